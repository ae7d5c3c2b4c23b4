// Factors the tile columns [first, last), from the diagonal down, once all earlier columns are subtracted.
//
// One block a tile. Bound by the chain of pivots when the panel is short, and by flops when it is tall.
#include "cholesky/panel_tile.cuh"

extern "C" __global__ void __launch_bounds__(THREADS, 1) panel(State state, int first, int last) {
  Shared& shared = shared_memory<Shared>();
  if (threadIdx.x == 0) shared.ticket = take_ticket(&state.status->ticket);
  if (threadIdx.x == 32) shared.failed = state.has_failed();
  if (threadIdx.x == 64) shared.barriers.initialize();
  __syncthreads();
  factor_tile(state, place_of(shared.ticket, first, last, state.tiles()), first, shared);
}
