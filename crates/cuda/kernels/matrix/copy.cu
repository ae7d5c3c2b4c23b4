// Copies a matrix or its lower trapezoid between any two layouts. One block a square; bound by bytes.
#include "matrix/square.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) copy(Matrix from, Matrix to) {
  __shared__ Square square;
  int squares = (to.rows + SQUARE - 1) / SQUARE, top = blockIdx.x % squares * SQUARE, left = blockIdx.x / squares * SQUARE;
  if (left >= top + SQUARE + to.diagonal) return;
  square.load(from.from(top, left));
  in_storage_order(to, [&](int row, int col) { to.write(top + row, left + col, square.at[row][col]); });
}
