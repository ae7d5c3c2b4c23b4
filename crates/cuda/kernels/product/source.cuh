// One operand of a general product, over one run of columns. `SourceArgument` in product.rs is the twin.
#pragma once
#include "product/chosen.cuh"

// FP16 copies are of rows that are scaled by a power of two. A row's `top` is the exponent field of its
// largest entry, plus a bias that leaves 0 to a row of zeros. The scale puts that entry just under 2^14.
constexpr int TOP_BIAS = 512;
inline int scale_exponent(int top) { return TOP_BIAS + 127 + 13 - top; }

struct Source {
  Matrix matrix;
  char* packed;  // Each tile row holds a tile for every TILE columns.
  int* tops;

  // The columns in which tile row i has entries, in whole tiles if they are packed.
  int depth(int i) const {
    int columns = matrix.cols_in(min(matrix.rows, (i + 1) * TILE) - 1);
    return PACKED ? (max(columns, 0) + TILE - 1) / TILE * TILE : columns;
  }

#if PACKED
  Operand operand(int i) const { return {packed + i64(i) * ((matrix.cols + TILE - 1) / TILE) * Operand::TILE_BYTES}; }
#else
  Operand operand(int i) const { return matrix.from(i * TILE, 0); }
#endif
};
