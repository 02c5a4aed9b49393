/* MF 6.1 combined Fx, Fy and Mz for a compiler to vectorise, as in numpy_model.py.
   c_model.py defines `real` and each coefficient as an index into p. */
#include <tgmath.h>

#define SIGN(x) copysign((real)1, (x))

static inline real angle(real B, real C, real E, real x) {
    real Bx = B * x;
    return C * atan(Bx - E * (Bx - atan(Bx)));
}

static inline real cos_atan(real x) { return 1 / sqrt(1 + x * x); }

static inline real weight(real B, real C, real E, real slip, real shift) {
    return cos(angle(B, C, E, slip + shift)) / cos(angle(B, C, E, shift));
}

static inline real equivalent(real a, real ke) {
    real t = tan(a);
    return atan(sqrt(t * t + ke * ke));
}

typedef struct { real force, mu, K, SH, SV; } Lateral;

static inline __attribute__((always_inline))
Lateral lateral(const real *p, real fz, real df, real dp, real a, real g) {
    Lateral y;
    real stiffest = FNOMIN * (PKY2 + PKY5 * g * g) * (1 + PPY2 * dp);
    y.K = PKY1 * FNOMIN * (1 + PPY1 * dp) * (1 - PKY3 * fabs(g)) * sin(PKY4 * atan(fz / stiffest));
    y.mu = (PDY1 + PDY2 * df) * (1 + (PPY3 + PPY4 * dp) * dp) * (1 - PDY3 * g * g);
    real lift = fz * g * (PVY3 + PVY4 * df);
    y.SV = fz * (PVY1 + PVY2 * df) + lift;
    y.SH = PHY1 + PHY2 * df + (fz * g * (PKY6 + PKY7 * df) * (1 + PPY5 * dp) - lift) / y.K;
    real x = a + y.SH, D = y.mu * fz;
    real E = (PEY1 + PEY2 * df) * (1 + PEY5 * g * g - (PEY3 + PEY4 * g) * SIGN(x));
    y.force = D * sin(angle(y.K / (PCY1 * D), PCY1, E, x)) + y.SV;
    return y;
}

void combined(long n, const real *restrict p, const real *restrict in, real *restrict out) {
#pragma omp parallel for simd
    for (long i = 0; i < n; i++) {
        real fz = in[i], k = in[n + i], a = in[2 * n + i], g = in[3 * n + i];
        real df = fz / FNOMIN - 1, dp = in[4 * n + i] / NOMPRES - 1;

        real x = k + PHX1 + PHX2 * df;
        real D = (PDX1 + PDX2 * df) * (1 + (PPX3 + PPX4 * dp) * dp) * (1 - PDX3 * g * g) * fz;
        real E = (PEX1 + (PEX2 + PEX3 * df) * df) * (1 - PEX4 * SIGN(x));
        real Kx = fz * (PKX1 + PKX2 * df) * exp(PKX3 * df) * (1 + (PPX1 + PPX2 * dp) * dp);
        real fx = D * sin(angle(Kx / (PCX1 * D), PCX1, E, x)) + fz * (PVX1 + PVX2 * df);
        fx *= weight((RBX1 + RBX3 * g * g) * cos_atan(RBX2 * k), RCX1, REX1 + REX2 * df, a, RHX1);

        Lateral y = lateral(p, fz, df, dp, a, g);
        real B = (RBY1 + RBY4 * g * g) * cos_atan(RBY2 * (a - RBY3));
        real Gy = weight(B, RCY1, REY1 + REY2 * df, k, RHY1 + RHY2 * df);
        real induced = y.mu * fz * (RVY1 + RVY2 * df + RVY3 * g) * cos_atan(RVY4 * a);
        real fy = Gy * y.force + induced * sin(RVY5 * atan(RVY6 * k));

        real ke = k * Kx / y.K, at = a + QHZ1 + QHZ2 * df + (QHZ3 + QHZ4 * df) * g;
        B = (QBZ1 + (QBZ2 + QBZ3 * df) * df) * (1 + QBZ4 * g + QBZ5 * fabs(g));
        D = (QDZ1 + QDZ2 * df) * (1 - PPZ1 * dp) * (1 + (QDZ3 + QDZ4 * g) * g) / FNOMIN;
        E = 1 + (QEZ4 + QEZ5 * g) * (real)M_2_PI * atan(B * QCZ1 * at);
        E *= QEZ1 + (QEZ2 + QEZ3 * df) * df;
        real trail = D * cos(angle(B, QCZ1, E, equivalent(at, ke)));
        D = (QDZ8 + QDZ9 * df) * (1 + PPZ2 * dp) + (QDZ10 + QDZ11 * df) * fabs(g);
        B = QBZ9 + QBZ10 * y.K / (y.mu * fz);
        real residual = (QDZ6 + QDZ7 * df + D * g) * cos_atan(B * equivalent(a + y.SH + y.SV / y.K, ke));
        real upright = lateral(p, fz, df, dp, a, 0).force;
        real arm = SSZ1 + SSZ2 / FNOMIN * fy + (SSZ3 + SSZ4 * df) * g;

        out[i] = fx;
        out[n + i] = fy;
        out[2 * n + i] = UNLOADED_RADIUS * (fz * cos(a) * (residual - trail * Gy * upright) + arm * fx);
    }
}
