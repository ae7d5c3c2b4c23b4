// Finds the first (row, col) of the lower triangle, column by column, that its mirror image disagrees with.
// One block a square; bound by bytes.
#include "matrix/square.cuh"

// The twin of `mirrors` in the core crate.
inline bool mirrors(T lower, T upper, double left, double right, double tolerance) {
  double gap = magnitude(lower - conjugate(upper));
  if (gap == 0) return true;
  double size = fmin(magnitude(lower), magnitude(upper)), lesser = fmin(left, right);
  return gap <= tolerance * fmax(size, left * right) && gap <= sqrt(tolerance) * fmax(size, lesser * lesser);
}

// `image` is A, or its conjugate to look for symmetry without conjugation. `first` starts as all ones, and
// ends as col << 32 | row.
extern "C" __global__ void __launch_bounds__(WORKERS) asymmetry(Matrix a, Matrix image, double tolerance, u64* first) {
  __shared__ Square mirror;
  __shared__ double roots[2][SQUARE];
  int squares = (a.rows + SQUARE - 1) / SQUARE, top = blockIdx.x % squares * SQUARE, left = blockIdx.x / squares * SQUARE;
  if (left > top) return;
  if (warp() < 2) {
    int k = (warp() ? left : top) + lane();
    roots[warp()][lane()] = sqrt(magnitude(a.read(k, k)));
  }
  mirror.load(image.from(left, top));
  in_storage_order(a, [&](int row, int col) {
    if (top + row < left + col || top + row >= a.rows) return;
    bool agree = mirrors(a.read(top + row, left + col), mirror.at[col][row], roots[0][row], roots[1][col], tolerance);
    u64 place = u64(left + col) << 32 | u32(top + row);
    if (!agree && place < *static_cast<volatile u64*>(first)) atomicMin(first, place);
  });
}
