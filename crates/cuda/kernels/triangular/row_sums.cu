// For each row of a lower triangle, the sum of its magnitudes or of their squares, in FP64.
//
// One block a strip of TILE rows, the longest first. Bound by bytes.
#include "triangular/strip.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS, 1) row_sums(Matrix l, double* sums, int squares) {
  auto& shares = shared_memory<Shares<double>>();
  int row = (gridDim.x - 1 - blockIdx.x) * TILE;
  Strip<double> strip;
  for (int k = 0; k <= row; k += TILE) {
    strip.load(l.from(row, k));
    if (squares) {
      strip.accumulate([](double sum, T value, int) { return sum + squared(value); });
    } else {
      strip.accumulate([](double sum, T value, int) { return sum + magnitude(value); });
    }
  }
  strip.share(shares);
  if (threadIdx.x < TILE && row + threadIdx.x < l.rows) sums[row + threadIdx.x] = shares.total(threadIdx.x);
}
