// Eliminates the assembled fronts of one level: A11 = L11 L11ᴴ, L21 = A21 L11⁻ᴴ and U -= L21 L21ᴴ.
//
// One block a tile, left-looking, as in a dense panel. Tiles are cut afresh where the border starts, so that each lies
// in one of the three parts. Blocks take the tiles in the launcher's order, and wait through a counter for each tile
// row. Bound by the chain of pivots near the root, and by flops on tall fronts.
#include "cholesky/panel_tile.cuh"
#include "fronts/tree.cuh"

// The twin of `FrontTile` in fronts/schedule.rs.
struct FrontTile {
  u32 front;
  int i, j;
  u32 counters;  // Where those of the front start.
};

// `counters` start at zero. The first is the ticket.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) eliminate(Tree tree, const FrontTile* tiles, int* counters) {
  Shared& shared = shared_memory<Shared>();
  State& state = shared.state;  // Of A11.
  if (threadIdx.x == 0) {
    shared.ticket = take_ticket(reinterpret_cast<u32*>(counters));
    FrontTile task = tiles[shared.ticket];
    state = {tree.panel(tree.nodes[task.front]), tree.statuses + task.front, counters + task.counters};
    state.a.rows = state.a.cols;
  }
  __syncthreads();
  FrontTile task = tiles[shared.ticket];
  Matrix panel = tree.panel(tree.nodes[task.front]);
  int i = task.i, j = task.j, top = state.tiles(), column = j * TILE;
  auto tile_row = [&](int k) {
    Matrix rows = panel.from(k < top ? k * TILE : panel.cols + (k - top) * TILE, 0);
    if (k < top) rows.rows = panel.cols - k * TILE;
    return rows;
  };

  Gate gate = {state.progress + i, state.progress + j, &shared.mailbox, 0};
  Product product(shared.stages, shared.barriers, tile_row(i), tile_row(j), gate);
  Window window(j < top ? tile_row(i).from(0, column) : tree.update(task.front).from((i - top) * TILE, (j - top) * TILE));
  // In whole steps, which are the same however the columns arrive. Otherwise the rounding would depend on timing.
  int depth = min(column, (panel.cols + Product::DEPTH - 1) / Product::DEPTH * Product::DEPTH);
  Tile tile = up_to_date(product, Scaling(state, shared.columns, i, j), window, 0, depth);
  if (j >= top) return tile.write(window, [](T value, int, int, int) { return value; });
  sync_workers();  // The triangle takes over the stages' memory.

  // Unlike a dense panel's, a ragged last column has tiles that wait for it. It is announced as if it were whole.
  if (i == j) {
    factor_diagonal(tile, shared.triangle, window, state, j, DIAGONAL_PIECE);
    if (threadIdx.x == 0) publish(state.progress + j, column + TILE);
    if (threadIdx.x == 0 && state.has_failed()) tree.record_failure(tiles[shared.ticket].front);
    return;
  }
  int piece = i == j + 1 ? SUBDIAGONAL_PIECE : BLOCKS;
  Gate diagonal = {state.progress + j, state.progress + j, &shared.mailbox, column};
  substitute(tile, shared.triangle, state.a.from(column, column), REAL_DIAGONAL, diagonal, column, [&](int b, const Block& x) {
    window.write(b, x);
    int blocks = column + 8 * (b + 1) < state.a.cols ? b + 1 : BLOCKS;
    if (blocks & (piece - 1)) return;
    sync_workers();
    if (threadIdx.x == 0) publish(state.progress + i, column + 8 * blocks);
  });
}
