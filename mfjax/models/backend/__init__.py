"""The elementwise functions of each array library, and every workaround for XLA's CPU compiler.

`python -m benchmarks workarounds` measures each gain: the time with plain JAX in the workaround's
place, over the time with it. These are from two cores of an AMD EPYC with AVX-512, where a ratio
within 0.15 of 1 can be noise.

| Workaround             | Work                   | JAX 0.10.2 | JAX 0.12.2 | It can go          |
|------------------------|------------------------|------------|------------|--------------------|
| `polynomials`          | A million points       | 1.5        | 1.4        | After 0.12.2       |
|                        | `fit_curves`           | 21         | 1.1        |                    |
| `cache_blocks`, values | A million points       | 1.0        | Not used   | At 0.11            |
| The same, derivatives  | A million gradients    | 1.9        | 2.0        | After 0.12.2       |
| `WIDE_VECTORS`         | A million points       | 1.4        | 1.3        | After 0.12.2       |
| `spliced`              | A Sobol study          | 3.7        | 4.2        | After 0.12.2       |
| `sums_of_products`     | `fit_curves`           | 1.1        | 1.1        | After 0.12.2       |
| `reduce_tiles`         | An Fy fit              | 1.0        | 1.4        | After 0.12.2       |
| `arranging`, stores    | An Fy fit              | 1.1        | 1.1        | After 0.12.2       |
| The same, kernels      | An Fy fit              | 1.3        | Not used   | At 0.11            |
|                        | A refit                | 2.7        | Not used   |                    |
| `padded_rows`          | A refit                | 1.0        | 1.1        | At 0.12            |
| `aligned_zeros`        | A small fit            | 1.2        | 1.1        | After 0.12.2       |
| `shared`               | A million gradients    | 1.1        | 0.9        | See below          |
| `barrier`              | `fit_curves`           | 1.0        | 1.0        | See below          |
| `stored`               | A fleet of cars        | 1.0        | 1.0        | See below          |
| `as_rows`              | An Fy fit              | 0.9        | 0.9        | See below          |

`QUICK_TO_COMPILE` is for JAX 0.10 alone, and goes with it. `kernels` shortens the compilation of a
run's gradient, which `benchmarks release` times. `is_brief` and `evaluation.ByWheel` each take an
eighth off that of a lap's gradient, which `benchmarks laps` times.

The last four gain nothing on the EPYC. They were made for a Xeon or for AVX2, so measure there too.

"After 0.12.2" means that the newest JAX that was measured still needs it. Delete a workaround when
the benchmark shows no gain on any supported version. JAX 0.10 ignores barriers, so `shared` and
`barrier` gain nothing there. The gain of `aligned_zeros` differs from one process to the next.
"""
