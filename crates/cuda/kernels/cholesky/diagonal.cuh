// Factors a diagonal tile in registers, 8 columns at a time. Bound by latency.
//
// The warp that holds the next 8 x 8 diagonal block factors it by shuffles. The warps below solve
// their rows against it and share them, and all update. That warp has the least to update, so it is
// on its way to the next pivot while the others still work.
#pragma once
#include "cholesky/state.cuh"
#include "tile/substitute.cuh"

// Factors the 8 x 8 block of which lane 4 g + t holds a[g][2 t] and a[g][2 t + 1]. Its first column
// is `column` of the matrix. Entries above the diagonal are never used.
inline Pair factor_block(Pair a, Real* inverses, const State& state, int column) {
  int g = lane() / 4, t = lane() % 4;
  Real pivots[2] = {}, guesses[2] = {};
#pragma unroll
  for (int k = 0; k < 8; k++) {
    T held = a.at[k % 2];
    Real pivot = shuffle(real_part(held), 4 * k + k / 2);
    T in_row = shuffle(held, 4 * g + k / 2), in_col[2] = {shuffle(held, 8 * t + k / 2), shuffle(held, 8 * t + 4 + k / 2)};
    Real guess = quick_inverse_root(pivot);
    if (t == k / 2) pivots[k % 2] = pivot, guesses[k % 2] = guess;
#pragma unroll
    for (int e = 0; e < 2; e++)
      if (2 * t + e > k) a.at[e] = subtract_product(a.at[e], in_row * guess, conjugate(in_col[e] * guess));
  }
  int failing = 8;
#pragma unroll
  for (int e = 1; e >= 0; e--) {
    Root root(pivots[e], guesses[e]);
    a.at[e] = g == 2 * t + e ? T(root.value) : a.at[e] * root.inverse;
    if (g == 0) inverses[2 * t + e] = root.inverse;
    if (!is_sound(pivots[e]) && column + 2 * t + e < state.a.rows) failing = 2 * t + e;
  }
  // Pivots are found strictly in order, so the first to be recorded is the first that failed.
  u32 failures = __ballot_sync(WHOLE_WARP, failing < 8);
  if (failures && lane() == __ffs(failures) - 1 && atomicCAS(&state.status->info, 0, column + failing + 1) == 0)
    state.status->pivot = failing % 2 ? pivots[1] : pivots[0];
  return a;
}

// Factors tile (j, j), stores it, and publishes it piece by piece to the tiles that wait below.
inline void factor_diagonal(Tile& tile, SharedTriangle& l, const Window& window, const State& state, int j, int piece) {
  int blocks = min(BLOCKS, (state.a.rows - j * TILE + 7) / 8), first = uniform_warp() * ROWS, last = first + ROWS - 1;
#pragma unroll 1
  for (int b = 0; b < blocks; b++) {
    if (first <= b && b <= last) {
      Pair a = b % ROWS ? tile.blocks[0].row(ROWS - 1) : tile.blocks[0].row(0);
      l.block(b, b)[lane()] = factor_block(a, l.inverse + 8 * b, state, j * TILE + 8 * b);
    }
    sync_workers();
    Block x = {};
    if (last >= b) {
      x = solve_block(tile.blocks[0], l, b);
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        int q = first + r;
        if (q == b) x.set_row(r, l.block(b, b)[lane()]);
        if (q > b) l.block(q, b)[lane()] = x.row(r);
      }
      window.write(b, x);
    }
    sync_workers();
    // The first warp has run out of rows by now, so its fence delays nobody.
    if (threadIdx.x == 0 && (b + 1) % piece == 0) publish(state.progress + j, j * TILE + 8 * (b + 1));
    if (last > b) eliminate_block(tile, x, l, b, last - b);
  }
}
