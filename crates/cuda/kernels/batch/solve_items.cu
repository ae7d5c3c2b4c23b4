// X = L⁻¹ X for each item. L is lower triangular with a real diagonal.
//
// `lanes` lanes a column of X, a row each. They subtract the rows that are solved already, and then
// substitute among themselves by shuffles. Bound by bytes when there are many columns in all.
#include "batch/items.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) solve_items(Items ls, Items xs, int lanes) {
  i64 task = thread_in_grid() / lanes, item = task / xs.first.cols;
  int column = task - item * xs.first.cols, n = ls.first.rows, own = lane() % lanes;
  Matrix l = ls[item], x = xs[item];
  // Lanes past the end still take part in the shuffles, on views with no entries.
  if (item >= xs.count) l.rows = x.rows = 0;
  for (int top = 0; top < n; top += lanes) {
    int row = top + own;
    T sum = 0;
#pragma unroll 8
    for (int k = 0; k < top; k++) sum = add_product(sum, l.read(row, k), x.read(k, column));
    T rest = x.read(row, column) - sum;
    Real inverse = 1 / real_part(l.read(row, row));
#pragma unroll 4
    for (int k = 0; k < lanes; k++) {
      T entry = l.read(row, top + k), solved = shuffle(rest * inverse, k, lanes);
      if (own > k) rest = subtract_product(rest, entry, solved);
    }
    x.write(row, column, rest * inverse);
    __syncwarp();
  }
}
