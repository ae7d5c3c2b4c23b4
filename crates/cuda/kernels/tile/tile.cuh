// A TILE x TILE tile, spread over the registers of the workers as tensor cores leave their results.
//
// Each warp holds a strip of rows (16 real, 8 complex), cut into blocks of 8 columns. Lane 4 g + t
// holds columns 2 t and 2 t + 1 of row g of each block, and of row g + 8 for real types. Complex types
// keep the imaginary parts where those second rows would be, so a complex tile is a real tile to the
// tensor cores.
#pragma once
#include "common/matrix.cuh"

constexpr int WARPS = WORKERS / 32, ROWS = COMPLEX ? 1 : 2, BLOCKS = TILE / 8;
static_assert(TILE == WARPS * 8 * ROWS);

// This thread's r-th row in the tile, and its first column in each block.
inline int own_row(int r) { return (warp() * ROWS + r) * 8 + lane() / 4; }
inline int own_col() { return lane() % 4 * 2; }

struct alignas(2 * sizeof(T) < 16 ? 2 * sizeof(T) : 16) Pair {
  T at[2];
};

struct Block {
  Real v[4];

#if COMPLEX
  T get(int, int e) const { return {v[e], v[2 + e]}; }
  void set(int, int e, T x) { v[e] = x.re, v[2 + e] = x.im; }
#else
  T get(int r, int e) const { return v[2 * r + e]; }
  void set(int r, int e, T x) { v[2 * r + e] = x; }
#endif
  Pair row(int r) const { return {get(r, 0), get(r, 1)}; }
  void set_row(int r, Pair x) { set(r, 0, x.at[0]), set(r, 1, x.at[1]); }
  Block negated() const { return {-v[0], -v[1], -v[2], -v[3]}; }
};

// The part of a matrix that this thread's share of a tile covers.
struct Window {
  T* start[ROWS];
  int cols[ROWS];
  int col_stride;

  // The tile starts at entry (0, 0) of `matrix`.
  explicit Window(const Matrix& matrix) : col_stride(matrix.col_stride) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      start[r] = matrix.address(own_row(r), own_col());
      cols[r] = matrix.cols_in(own_row(r)) - own_col();
    }
  }

  // Itself, or one that reads as zeros. Testing at each read instead would make each wait for the last.
  Window only_if(bool wanted) const {
    Window window = *this;
    for (int& count : window.cols) count = wanted ? count : 0;
    return window;
  }

  T read(int b, int r, int e) const {
    const T* address = strided(start[r], 8 * b + e, col_stride);
    return 8 * b + e < cols[r] ? *address : T(0);
  }

  void write(int b, const Block& block) const {
#pragma unroll
    for (int i = 0; i < 2 * ROWS; i++) {
      T* address = strided(start[i / 2], 8 * b + i % 2, col_stride);
      if (8 * b + i % 2 < cols[i / 2]) *address = block.get(i / 2, i % 2);
    }
  }
};

struct Tile {
  Block blocks[BLOCKS] = {};

  // Replaces each value of blocks [first, first + count) by change(value, block, r, e).
  template <class Change>
  void map(Change change, int first = 0, int count = BLOCKS) {
#pragma unroll
    for (int b = first; b < first + count; b++) {
      if (!SINGLE && b == first + 8) end_batch(1);
#pragma unroll
      for (int i = 0; i < 2 * ROWS; i++) blocks[b].set(i / 2, i % 2, change(blocks[b].get(i / 2, i % 2), b, i / 2, i % 2));
    }
  }

  // Writes change(value, block, r, e), which may read the window, in batches that fit in registers.
  template <int BATCH = 4, class Change>
  void write(const Window& to, Change change) {
#pragma unroll
    for (int first = 0; first < BLOCKS; first += BATCH) {
      map(change, first, BATCH);
#pragma unroll
      for (int b = first; b < first + BATCH; b++) to.write(b, blocks[b]);
    }
  }
};
