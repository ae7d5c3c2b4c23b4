// Shares of sign X Yᴴ, for a Y of up to VECTORS rows. Share s fills the columns from s × y.rows on.
#include "matrix/along.cuh"

struct Sums {
  T of[VECTORS];
};

extern "C" __global__ void __launch_bounds__(WORKERS) few(Along x, Matrix y, Matrix shares, int sign) {
  auto add = [&](Sums sums, T entry, int k) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++) sums.of[v] = add_product(sums.of[v], entry, conjugate(y.read(v, k)));
    return sums;
  };
  auto merge = [](Sums sums, Sums more) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++) sums.of[v] = sums.of[v] + more.of[v];
    return sums;
  };
  x.reduce<Sums>(add, merge, [&](int row, int share, Sums sums) {
#pragma unroll
    for (int v = 0; v < VECTORS; v++)
      if (v < y.rows) *shares.address(row, share * y.rows + v) = sums.of[v] * Real(sign);
  });
}
