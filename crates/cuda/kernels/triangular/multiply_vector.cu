// y = L x, or y minus that, for each of a few columns. L is lower triangular.
//
// One block a strip of TILE rows, the longest first. Bound by bytes.
#include "triangular/strip.cuh"

struct Shared {
  Shares<T> shares;
  alignas(16) T pieces[2][TILE];
};

extern "C" __global__ void __launch_bounds__(WORKERS, 1) multiply_vector(Matrix l, Matrix x, Matrix y, int subtract) {
  Shared& shared = shared_memory<Shared>();
  int index = gridDim.x - 1 - blockIdx.x, column = index % x.cols, row = index / x.cols * TILE;

  // conj(L) x = conj(L conj(x)), which keeps the conjugation out of the inner loop.
  Strip<T> strip;
  for (int k = 0; k <= row; k += TILE) {
    strip.load(l.from(row, k));
    if (k < row) strip.prefetch(l.from(row, k + TILE));
    T* piece = shared.pieces[k / TILE % 2];
    if (threadIdx.x < TILE) piece[threadIdx.x] = conjugate_if(l.conjugated, x.read(k + threadIdx.x, column));
    __syncthreads();
    strip.accumulate([&](T sum, T value, int col) { return add_product(sum, value, piece[col]); });
  }
  strip.share(shared.shares);
  if (threadIdx.x >= TILE) return;
  T product = conjugate_if(l.conjugated, shared.shares.total(threadIdx.x));
  y.write(row + threadIdx.x, column, subtract ? y.read(row + threadIdx.x, column) - product : product);
}
