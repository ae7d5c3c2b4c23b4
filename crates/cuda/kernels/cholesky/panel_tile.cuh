// One block's share of a panel: a tile, left-looking.
//
// It subtracts the panel's earlier columns as they become final, then factors or substitutes without leaving
// its registers, and writes L and its packed copy once. Tiles follow each other through counters rather than
// launches, so later columns work ahead while the pivots are found.
#pragma once
#include "cholesky/diagonal.cuh"
#include "cholesky/operands.cuh"

// How many blocks of 8 columns the two tiles on the critical path finish between announcements.
constexpr int DIAGONAL_PIECE = 4, SUBDIAGONAL_PIECE = Product::DEPTH > 32 ? Product::DEPTH / 8 : 4;

struct Shared {
  union {
    Product::Stages stages;
    SharedTriangle triangle;
  };
  Product::Barriers barriers;
  Scaling::Columns columns;
  State state;  // For a kernel whose blocks work on different matrices.
  int ticket, failed, mailbox;
};

struct Place {
  int i, j;
};

// Tiles go column by column, except that a diagonal tile comes as early as it can: straight after
// its left neighbour. It is then up to date, and often done, before the tiles below need it.
inline Place place_of(int ticket, int first, int last, int tiles) {
  if (ticket-- == 0) return {first, first};
  for (int j = first;; j++) {
    int next_diagonal = j + 1 < last, count = tiles - j - 1 + next_diagonal;
    if (ticket == 0) return {j + 1, j};
    if (ticket == 1 && next_diagonal) return {j + 1, j + 1};
    if (ticket < count) return {j + 1 + ticket - next_diagonal, j};
    ticket -= count;
  }
}

// A_ij - L_ik L_jkᴴ over the columns [begin, end). The products are summed before they meet A, so that
// small terms are not rounded against a large entry; but A is read a tile early, off the critical path.
inline Tile up_to_date(Product& product, const Scaling& scaling, const Window& a, int begin, int end) {
  Tile tile;
  int middle = max(begin, end - TILE);
  product.accumulate(tile, begin, middle);
  tile.map([&](T sum, int b, int r, int e) { return sum - scaling.apply(a.read(b, r, e), b, r, e); });
  end_batch(2);
  product.accumulate(tile, middle, end);
  tile.map([&](T sum, int b, int r, int e) { return T(0) - scaling.undo(sum, b, r, e); });
  return tile;
}

// For a panel that starts at tile column `first`.
inline void factor_tile(const State& state, Place place, int first, Shared& shared) {
  int i = place.i, j = place.j, begin = first * TILE, column = j * TILE;
  if (shared.failed) {
    if (threadIdx.x == 0) publish(state.progress + i, column + TILE);
    return;
  }

  Gate gate = {state.progress + i, state.progress + j, &shared.mailbox, begin};
  Product product(shared.stages, shared.barriers, operand(state, i), operand(state, j), gate);
  if (product.run_loader(begin, column)) return;
  Scaling scaling(state, shared.columns, i, j);
  Window window(state.a.from(i * TILE, column));
  Tile tile = up_to_date(product, scaling, window, begin, column);
  sync_workers();  // The triangle takes over the stages' memory.

  if (i == j) return factor_diagonal(tile, shared.triangle, window, state, j, DIAGONAL_PIECE);

  int piece = i == j + 1 ? SUBDIAGONAL_PIECE : BLOCKS;
  Gate diagonal = {state.progress + j, state.progress + j, &shared.mailbox, column};
  substitute(tile, shared.triangle, state.a.from(column, column), REAL_DIAGONAL, diagonal, column, [&](int b, const Block& x) {
    window.write(b, x);
    keep(state, i, column + 8 * b, scaling.apply_to_rows(x));
    if ((b + 1) & (piece - 1)) return;
    sync_workers();
    if (threadIdx.x == 0) publish(state.progress + i, column + 8 * (b + 1));
  });
}
