// Makes the moves of `count` exchanges. One block a column; bound by the sectors of far rows.
#include "lu/moves.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) move_rows(Matrix a, int count, const Move* __restrict__ moves) {
  constexpr int BATCH = 4;
  __shared__ T before[RUN], after[RUN];
  for (int first = 0; first < count; first += RUN) {
    int length = min(RUN, count - first);
    auto at = [&](int row) -> T& { return *a.address(first + row, blockIdx.x); };
#pragma unroll BATCH
    for (int row = threadIdx.x; row < length; row += WORKERS) before[row] = at(row);
    __syncthreads();
    for (int start = threadIdx.x; start < length; start += BATCH * WORKERS) {
      Move batch[BATCH];
      T entries[BATCH];
      auto each = [&](auto visit) {
#pragma unroll
        for (int n = 0; n < BATCH; n++)
          if (start + n * WORKERS < length) visit(start + n * WORKERS, batch[n], entries[n]);
      };
      each([&](int index, Move& move, T&) { move = moves[first + index]; });
      each([&](int, Move move, T& entry) { entry = move.from < length ? before[move.from] : at(move.from); });
      each([&](int, Move move, T entry) {
        after[move.to] = entry;
        if (move.from >= length) at(move.from) = before[move.refill];
      });
    }
    __syncthreads();
    for (int row = threadIdx.x; row < length; row += WORKERS) at(row) = after[row];
    __syncthreads();
  }
}
