// Turns exchanges into moves. One thread follows one row through its run; bound by that chain.
#include "lu/moves.cuh"

static_assert(2 * RUN % WORKERS == 0);

extern "C" __global__ void __launch_bounds__(WORKERS) trace(const double* exchanges, int count, Move* moves) {
  __shared__ int partners[RUN];
  int first = blockIdx.x * WORKERS / (2 * RUN) * RUN, length = min(RUN, count - first);
  for (int k = threadIdx.x; k < length; k += WORKERS) partners[k] = k + int(exchanges[first + k]);
  __syncthreads();
  int index = blockIdx.x * WORKERS + threadIdx.x - 2 * first;
  if (index >= 2 * length) return;
  int from = index < length ? index : partners[index - length], row = from;
#pragma unroll 8
  for (int k = 0; k < length; k++) row = row == k ? partners[k] : row == partners[k] ? k : row;
  // A partner within the run has a move of its own.
  moves[2 * first + index] = {first + from, first + (index >= length && from < length ? from : row)};
}
