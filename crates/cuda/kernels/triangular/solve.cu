// Solves X Lᴴ = B or X Lᵀ = B in place, for many rows of B. L is lower triangular.
//
// One block a tile of X, column by column: it subtracts the tiles to its left as they become final,
// then substitutes. Bound by that chain for a few rows, and by flops for many.
#include "product/direct.cuh"
#include "tile/substitute.cuh"

constexpr int PIECE = 4;  // Blocks of 8 columns between announcements.

struct Shared {
  union {
    Product::Stages stages;
    SharedTriangle triangle;
  };
  Product::Barriers barriers;
  int ticket, mailbox;
};

// `counters` start at zero: the ticket, then the progress of each tile row of X.
extern "C" __global__ void __launch_bounds__(THREADS, 1) solve(Matrix l, Diagonal diagonal, Matrix x, int* counters) {
  Shared& shared = shared_memory<Shared>();
  if (threadIdx.x == 0) shared.ticket = take_ticket(reinterpret_cast<u32*>(counters));
  __syncthreads();
  int tile_rows = (x.rows + TILE - 1) / TILE, i = shared.ticket % tile_rows, column = shared.ticket / tile_rows * TILE;
  int* progress = counters + 1 + i;

  Product product(shared.stages, shared.barriers, x.from(i * TILE, 0), l.from(column, 0), {progress, progress, &shared.mailbox, 0});
  Window window(x.from(i * TILE, column));
  Tile tile;
  product.accumulate(tile, 0, column);
  tile.map([&](T sum, int b, int r, int e) { return window.read(b, r, e) - sum; });

  substitute(tile, shared.triangle, l.from(column, column), diagonal, Gate::always_open(), 0, [&](int b, const Block& solved) {
    window.write(b, solved);
    if ((b + 1) % PIECE || column + TILE >= l.rows) return;
    sync_workers();
    if (threadIdx.x == 0) publish(progress, column + 8 * (b + 1));
  });
}
