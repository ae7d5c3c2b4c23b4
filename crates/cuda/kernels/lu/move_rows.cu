// Makes the moves of `count` exchanges. One block a column, which stays in L2 from run to run; bound by sectors.
#include "lu/moves.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) move_rows(Matrix a, int count, const Move* __restrict__ moves) {
  __shared__ T held[2 * RUN];
  for (int first = 0; first < 2 * count; first += 2 * RUN) {
    int length = min(2 * RUN, 2 * count - first);
#pragma unroll 4
    for (int k = threadIdx.x; k < length; k += WORKERS) {
      Move move = moves[first + k];
      held[k] = move.from != move.to ? *a.address(move.from, blockIdx.x) : T(0);
    }
    __syncthreads();
#pragma unroll 4
    for (int k = threadIdx.x; k < length; k += WORKERS) {
      Move move = moves[first + k];
      if (move.from != move.to) *a.address(move.to, blockIdx.x) = held[k];
    }
    __syncthreads();
  }
}
