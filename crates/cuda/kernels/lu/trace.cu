// Turns exchanges into moves. One thread follows a row and its partner back through their run; bound by that chain.
#include "lu/moves.cuh"

static_assert(RUN % WORKERS == 0);

extern "C" __global__ void __launch_bounds__(WORKERS) trace(const double* exchanges, int count, Move* moves) {
  __shared__ int partners[RUN];
  int first = blockIdx.x * WORKERS / RUN * RUN, length = min(RUN, count - first);
  for (int k = threadIdx.x; k < length; k += WORKERS) partners[k] = k + int(exchanges[first + k]);
  __syncthreads();
  int row = blockIdx.x * WORKERS + threadIdx.x - first;
  if (row >= length) return;
  int own = partners[row], from = row, refill = own, rank = 0;
#pragma unroll 8
  for (int k = length - 1; k >= 0; k--) {
    int partner = partners[k];
    auto before = [&](int place) { return place == k ? partner : place == partner ? k : place; };
    from = before(from), refill = before(refill), rank += partner < own + (k < row);
  }
  moves[first + rank] = {from, (unsigned short)row, (unsigned short)refill};
}
