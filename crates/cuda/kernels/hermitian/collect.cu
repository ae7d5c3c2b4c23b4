// The second half of R -= A X: adds up the slots that `shares` left, in a fixed order.
// One block for 32 rows of a column, with the slots dealt out to its warps. Bound by latency.
#include "common/matrix.cuh"

constexpr int WARPS = WORKERS / 32;

extern "C" __global__ void __launch_bounds__(WORKERS) collect(Matrix slots, Matrix r) {
  __shared__ T sums[WARPS][32];
  int tiles = (r.rows + TILE - 1) / TILE, row = blockIdx.x / r.cols * 32 + lane(), column = blockIdx.x % r.cols;
  T sum = 0;
#pragma unroll 4
  for (int slot = warp(); slot < tiles; slot += WARPS) sum = sum + *slots.address(slot * tiles * TILE + row, column);
  sums[warp()][lane()] = sum;
  __syncthreads();
  if (warp()) return;
#pragma unroll
  for (int w = 1; w < WARPS; w++) sum = sum + sums[w][lane()];
  r.write(row, column, r.read(row, column) - sum);
}
