// Factors items of any order, each as one panel of tiles.
//
// Within each wave of `wave` items, blocks take the same tile of all before the next tile of any. So they
// seldom wait, and a wave's finished tiles are still in L2. Bound by latency on small items, else by flops.
#include "batch/items.cuh"
#include "cholesky/panel_tile.cuh"

// `counters` start at zero: the ticket, then the progress of each tile row of each item.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) tiled(Items items, Status* statuses, int* counters, int wave) {
  Shared& shared = shared_memory<Shared>();
  int tiles = (items.first.rows + TILE - 1) / TILE, each = tiles * (tiles + 1) / 2;
  if (threadIdx.x == 0) {
    int ticket = take_ticket(reinterpret_cast<u32*>(counters)), first = ticket / each / wave * wave;
    int size = min(i64(wave), items.count - first), rest = ticket - first * each, item = first + rest % size;
    shared.state = {items[item], statuses + item, counters + 1 + i64(item) * tiles};
    shared.ticket = rest / size;
    shared.failed = shared.state.has_failed();
  }
  __syncthreads();
  factor_tile(shared.state, place_of(shared.ticket, 0, tiles, tiles), 0, shared);
}
