// Solves X Lᴴ = A (or X Lᵀ = A) for a tile in registers, by true substitution, 8 columns at a time.
//
// Rows are independent, so warps do not talk to each other. Each step solves the leading block by
// shuffles within quads, then subtracts it from the later blocks on tensor cores. That also moves
// every block down one register, so the loop needs no unrolling and stays in the instruction cache.
#pragma once
#include "common/sync.cuh"
#include "tile/block_product.cuh"
#include "triangular/diagonal.cuh"

// A Cholesky factor's diagonal is real, and its kernels have no registers to spare.
#if ANY_DIAGONAL
using Inverse = T;
#else
using Inverse = Real;
#endif

// Later blocks are updated in groups, whose instructions overlap. The last may overshoot, but not in the first column.
constexpr int GROUP = 4;
static_assert(BLOCKS % GROUP == 0);

// The lower triangle of a diagonal tile in shared memory, as columns of row-major 8 x 8 blocks. The last column comes
// first, so that a group that overshoots reads finished columns, and races with no write.
struct SharedTriangle {
  Pair blocks[BLOCKS * (BLOCKS + 1) / 2][32];
  Inverse inverse[TILE];  // 1 / L[k][k], as a right operand.

  Pair* block(int q, int b) { return blocks[u32((BLOCKS - b) * (BLOCKS - 1 - b)) / 2 + q - b]; }

  // Loads block columns [begin, end) of the triangle that starts at entry (0, 0) of `l`.
  void load(const Matrix& l, Diagonal diagonal, int begin, int end) {
    for (int b = begin; b < end; b++)
      for (int q = b + warp(); q < BLOCKS; q += WARPS)
#pragma unroll
        for (int e = 0; e < 2; e++) {
          int row = 8 * q + lane() / 4, col = 8 * b + own_col() + e;
          copy_scalar(&block(q, b)[lane()].at[e], l.address(row, col), l.holds(row, col));
        }
    int k = 8 * begin + threadIdx.x;
#if ANY_DIAGONAL
    if (k < 8 * end) inverse[k] = as_right_operand(inverse_pivot(l, k, diagonal));
#else
    if (k < 8 * end) inverse[k] = real_part(inverse_pivot(l, k, REAL_DIAGONAL));
#endif
    commit_copies();
    await_copies<0>();
    sync_workers();
  }
};

// X_b = A_b L_bb⁻ᴴ. In each round one lane of the quad finishes its two columns and hands them on.
inline Block solve_block(Block a, SharedTriangle& l, int b) {
  int t = lane() % 4;
  const Pair *even = l.block(b, b) + 8 * t, *odd = even + 4;
  Inverse inverse0 = l.inverse[8 * b + 2 * t], inverse1 = l.inverse[8 * b + 2 * t + 1];
  T between = as_right_operand(odd[t].at[0]);
  Block x;
#pragma unroll
  for (int round = 0; round < 4; round++) {
    Pair factors[2] = {even[round], odd[round]};
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      x.set(r, 0, a.get(r, 0) * inverse0);
      x.set(r, 1, subtract_product(a.get(r, 1), x.get(r, 0), between) * inverse1);
      if (round == 3) continue;
#pragma unroll
      for (int k = 0; k < 2; k++) {
        T solved = shuffle(x.get(r, k), round, 4);
#pragma unroll
        for (int e = 0; e < 2; e++)
          if (t > round) a.set(r, e, subtract_product(a.get(r, e), solved, as_right_operand(factors[e].at[k])));
      }
    }
  }
  return x;
}

// A_q -= X_b L_qbᴴ for the `count` blocks after b, each of which moves down one place.
inline void eliminate_block(Tile& tile, const Block& x, SharedTriangle& l, int b, int count) {
  Left minus_x(x.negated());
  const Pair* column = l.block(b, b) + lane();
#pragma unroll
  for (int first = 0; first < BLOCKS; first += GROUP) {
    if (first > count) break;
#pragma unroll
    for (int q = first ? first : 1; q < first + GROUP; q++) {
      tile.blocks[q - 1] = tile.blocks[q];
      minus_x.add_product(tile.blocks[q - 1], column[32 * q]);
    }
  }
}

// Solves the tile against the triangle at entry (0, 0) of `l`, and hands each block to `finished`.
// The triangle is column `first_column` onwards to the gate, and is loaded as it becomes final.
template <class Finished>
inline void substitute(Tile& tile, SharedTriangle& triangle, const Matrix& l, Diagonal diagonal, Gate gate, int first_column, Finished finished) {
  int blocks = min(BLOCKS, (l.rows + 7) / 8), loaded = 0;
#pragma unroll 1
  for (int b = 0; b < blocks; b++) {
    if (b == loaded) {
      gate.await(first_column + 8 * (b + 1));
      loaded = min(blocks, (gate.open - first_column) / 8);
      triangle.load(l, diagonal, b, loaded);
    }
    Block x = solve_block(tile.blocks[0], triangle, b);
    finished(b, x);
    eliminate_block(tile, x, triangle, b, blocks - 1 - b);
  }
}
