"""The elementwise functions of each array library, and every workaround for XLA's CPU compiler.

`python -m benchmarks workarounds` measures each gain: the time with plain JAX in the workaround's
place, over the time with it. These are from two cores of a 2.6 GHz Xeon with AVX-512, where a ratio
within 0.1 of 1 can be noise.

| Workaround             | Work                   | JAX 0.10.2 | JAX 0.12.2 | It can go          |
|------------------------|------------------------|------------|------------|--------------------|
| `polynomials`          | A million points       | 3.0        | 1.9        | After 0.12.2       |
|                        | `fit_curves`           | 21         | 1.1        |                    |
| `shared`               | A million gradients    | 1.0        | 1.3        | After 0.12.2       |
| `stored`               | A fleet of cars        | 2.8        | 2.8        | After 0.12.2       |
| `cache_blocks`, values | A million points       | 1.4        | Not used   | At 0.11            |
| The same, derivatives  | A million gradients    | 1.6        | 1.7        | After 0.12.2       |
| `WIDE_VECTORS`         | A million points       | 1.4        | 1.6        | After 0.12.2       |
|                        | `fit_curves`           | 1.2        | 1.1        |                    |
| `spliced`              | A Sobol study          | 3.7        | 2.8        | After 0.12.2       |
| `barrier`              | `fit_curves`           | 1.0        | 1.2        | After 0.12.2       |
| `sums_of_products`     | `fit_curves`           | 1.15       | 1.2        | After 0.12.2       |
| `reduce_tiles`         | An Fy fit              | 1.8        | 1.5        | After 0.12.2       |
| `arranging`, stores †  | `fit_curves`           | 1.1        | Unmeasured | After 0.12.2       |
|                        | An Fy fit              | 1.0        | Unmeasured |                    |
| The same, kernels †    | An Fy fit              | 1.3        | Not used   | At 0.11            |
|                        | A refit                | 2.6        | Not used   |                    |
| `as_rows` *            | An Fy fit              | 1.05       | 1.0        | At 0.12            |
| `padded_rows` *        | A refit                | Unmeasured | 1.0        | At 0.12            |
| `aligned_zeros`        | A small fit            | 1.0        | 1.0 or 2.3 | After 0.12.2       |

`QUICK_TO_COMPILE` is for JAX 0.10 alone, and goes with it. `kernels` shortens the compilation of a
run's gradient, which `benchmarks release` times. `is_brief` and `evaluation.ByWheel` each take an
eighth off that of a lap's gradient, which `benchmarks laps` times.

* These are from two AVX2 cores of an AMD EPYC, and those with † from two with AVX-512.

"After 0.12.2" means that the newest JAX that was measured still needs it. Delete a workaround when
the benchmark shows no gain on any supported version. JAX 0.10 ignores barriers, so `shared` and
`barrier` gain nothing there. The gain of `aligned_zeros` differs from one process to the next.
"""
