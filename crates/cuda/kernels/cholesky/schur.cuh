// Brings one tile up to date: A_ij - L_ik L_jkᴴ over a range of k, by the product that was chosen.
#pragma once
#include "cholesky/state.cuh"
#if !PLANES
#include "product/direct.cuh"
#elif HOPPER
#include "product/wgmma.cuh"
#else
#include "product/mma.cuh"
#endif

#if PLANES
inline Operand operand(const State& state, int i) { return {state.packed + i64(i) * (i - 1) / 2 * (TILE / 16 * SLICE)}; }

// The products are of scaled rows. Powers of two make the way there and back exact.
struct Scaling {
  struct Columns {
    float scales[TILE];
  };
  float rows[ROWS];
  const float* cols;

  // For all workers, which meet at a barrier in here.
  Scaling(const State& state, Columns& shared, int i, int j) : cols(shared.scales + own_col()) {
    if (threadIdx.x < TILE) shared.scales[threadIdx.x] = state.scales[j * TILE + threadIdx.x];
#pragma unroll
    for (int r = 0; r < ROWS; r++) rows[r] = state.scales[i * TILE + own_row(r)];
    sync_workers();
  }

  static float inverse(float power_of_two) { return __uint_as_float(0x7f000000 - __float_as_uint(power_of_two)); }
  T apply(T x, int b, int r, int e) const { return x * rows[r] * cols[8 * b + e]; }
  T undo(T x, int b, int r, int e) const { return x * inverse(rows[r]) * inverse(cols[8 * b + e]); }

  // Keeps a finished block of L, whose first column is k, for later products.
  void keep(Operand to, int k, Block x) const {
#pragma unroll
    for (int i = 0; i < 4; i++) x.v[i] *= rows[i / 2 % ROWS];
    to.pack(k, x);
  }
};
#else
inline Operand operand(const State& state, int i) { return state.a.from(i * TILE, 0); }

// The direct product reads L where it lies.
struct Scaling {
  struct Columns {};
  Scaling(const State&, Columns&, int, int) {}
  T apply(T x, int, int, int) const { return x; }
  T undo(T x, int, int, int) const { return x; }
  void keep(Operand, int, Block) const {}
};
#endif

// The products are summed before they meet A, so that small terms are not rounded against a large
// entry. A is read on reaching column `middle`, where the caller expects to wait anyway.
inline Tile schur_complement(Product& product, const Scaling& scaling, const Window& a, int begin, int middle, int end) {
  Tile tile;
#pragma unroll 1
  for (int pass = 0; pass < 2; pass++) {
    product.accumulate(tile, pass ? middle : begin, pass ? end : middle);
    if (!pass) tile.map([&](T sum, int b, int r, int e) { return sum - scaling.apply(a.read(b, r, e), b, r, e); });
  }
  tile.map([&](T sum, int b, int r, int e) { return T(0) - scaling.undo(sum, b, r, e); });
  return tile;
}
