// The FP16 copy of an f32 or c32 operand, in the layout that tensor cores read.
//
// Each row is multiplied by a power of two, and each number kept as hi + lo (PLANES = 2) or as hi alone.
// A tile row is a stream of slices of 16 columns. A slice is [plane][8 columns][8 rows] cells of 8 x 8
// numbers, 128 bytes each. A warp writes a cell with one store, and any run of slices is one plain
// copy, so there is no tensor map and no swizzle. Cells of real and of imaginary parts alternate.
#pragma once
#include "tile/tile.cuh"

static_assert(SINGLE);
constexpr int CELL = 128, STRIP = 2 * WARPS * CELL, PLANE = 2 * STRIP, SLICE = PLANES * PLANE;

struct Operand {
  static constexpr int TILE_BYTES = TILE / 16 * SLICE;
  char* slices;

  char* column(int k) const { return slices + u32(k) / 16 * u64(SLICE); }

  // Stores this thread's share of the scaled block whose first column is k.
  void pack(int k, const Block& scaled) const {
    u32* cell = reinterpret_cast<u32*>(column(k) + k / 8 % 2 * STRIP + 2 * warp() * CELL) + lane();
#pragma unroll
    for (int r = 0; r < 2; r++) {
      // Only a matrix that is not positive definite overflows. Saturating keeps its pivot negative,
      // while x + 0 x turns a true infinity into a NaN that survives.
      float x0 = fmaf(scaled.v[2 * r], 0, scaled.v[2 * r]), x1 = fmaf(scaled.v[2 * r + 1], 0, scaled.v[2 * r + 1]);
#pragma unroll
      for (int plane = 0; plane < PLANES; plane++) {
        u32 halves;
        float kept0, kept1;
        asm("cvt.rn.satfinite.f16x2.f32 %0, %1, %2;" : "=r"(halves) : "f"(x1), "f"(x0));
        asm("{.reg .b16 a, b; mov.b32 {a, b}, %2; cvt.f32.f16 %0, a; cvt.f32.f16 %1, b;}" : "=f"(kept0), "=f"(kept1) : "r"(halves));
        cell[(plane * PLANE + r * CELL) / 4] = halves;
        x0 -= kept0, x1 -= kept1;
      }
    }
  }
};

// Adds the product with the right operand's `group`-th row of cells to a tile of X Yᴴ.
//
// Tensor cores truncate as they accumulate, which biases a long sum. So each short run of k starts
// from zero, and is added here with rounding.
inline void add_part(Tile& sum, int group, const float* part) {
  Block& block = sum.blocks[COMPLEX ? group / 2 : group];
  if (COMPLEX && group % 2) {
    block.v[0] += part[2], block.v[1] += part[3], block.v[2] -= part[0], block.v[3] -= part[1];
  } else {
#pragma unroll
    for (int i = 0; i < 4; i++) block.v[i] += part[i];
  }
}
