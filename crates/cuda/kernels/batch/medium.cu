// Factors items that are too large for the registers of a warp and too small to fill tiles, one to a warp.
//
// It is left-looking, in panels of WIDTH columns. A panel is cut into strips, of which a lane holds every 32nd
// row. The top strip leaves its triangle in shared memory for the others. Bound by issue, and by reading L again.
#include "batch/items.cuh"
#include "cholesky/pivot.cuh"

constexpr int RUN = 16 / sizeof(T), WIDTH = RUN > 1 ? 16 : 8, DEPTH = 4;
constexpr int MOST_ROWS = 2 + RUN / 2, RESIDENT_WARPS = sizeof(T) == 4 ? 16 : 12;

// One number for each column of a panel, conjugated.
struct alignas(16) Line {
  T at[WIDTH];
};

struct Scratch {
  Line earlier[DEPTH];  // The panel's own rows, in some finished columns.
  Line below[WIDTH];    // What follows each diagonal entry of the panel.
  Real inverses[WIDTH];
};

// Rows `top` onwards of the panel that starts at column `first`. A row past the end has no entries.
template <int ROWS>
struct Strip {
  T a[ROWS][WIDTH], *starts[ROWS];
  int lengths[ROWS], first, stride;  // A length leaves out the diagonal.

  Strip(const Matrix& item, int top, int first) : first(first), stride(item.col_stride) {
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      int row = top + 32 * r + lane();
      starts[r] = item.address(row, 0), lengths[r] = row < item.rows ? row : -1;
#pragma unroll
      for (int j = 0; j < WIDTH; j++) a[r][j] = read(r, first + j);
    }
  }

  T read(int r, int column) const {
    const T* address = strided(starts[r], column, stride);
    return column < lengths[r] ? *address : T(0);
  }

  // a -= l line, moving the result down by SHIFT registers.
  template <int SHIFT>
  void subtract(const T (&l)[ROWS], const Line& line) {
    struct alignas(16) Run {
      T at[RUN];
    };
#pragma unroll
    for (int j = 0; j < WIDTH; j += RUN) {
      Run run = reinterpret_cast<const Run&>(line.at[j]);
#pragma unroll
      for (int i = 0; i < RUN * ROWS; i++) {
        int e = i / ROWS, r = i % ROWS;
        if (j + e + SHIFT < WIDTH) a[r][j + e] = subtract_product(a[r][j + e + SHIFT], l[r], run.at[e]);
      }
    }
  }

  // A21 -= L20 L10ᴴ
  void subtract_earlier(const Matrix& item, Scratch& scratch) {
    constexpr int AT_ONCE = 32 / WIDTH;
    int row = first + lane() % WIDTH;
    const T* own = item.address(row, lane() / WIDTH);
#pragma unroll 1
    for (int k = 0; k < first; k += DEPTH) {
      T l[DEPTH][ROWS];
#pragma unroll
      for (int i = 0; i < DEPTH * ROWS; i++) l[i / ROWS][i % ROWS] = read(i % ROWS, k + i / ROWS);
      T shared[DEPTH / AT_ONCE];
#pragma unroll
      for (int d = 0; d < DEPTH / AT_ONCE; d++) {
        const T* address = strided(own, k + d * AT_ONCE, stride);
        shared[d] = row < item.rows ? *address : T(0);
      }
#pragma unroll
      for (int d = 0; d < DEPTH / AT_ONCE; d++) scratch.earlier[d * AT_ONCE + lane() / WIDTH].at[lane() % WIDTH] = conjugate(shared[d]);
      __syncwarp();
#pragma unroll
      for (int d = 0; d < DEPTH; d++) subtract<0>(l[d], scratch.earlier[d]);
      __syncwarp();
    }
  }

  // A11 = L11 L11ᴴ,  L21 = A21 L11⁻ᴴ. Column k is in the first register at step k, so that the steps make a loop.
  void finish(int columns, bool is_top, Scratch& scratch, Status& status) {
    // A diagonal entry is apt to dwarf the terms of its sum, so it comes last.
    const T* address = strided(starts[0], first + lane(), stride);
    Real entry = is_top && lane() < columns ? real_part(*address) : 0;
#pragma unroll 1
    for (int k = 0; k < columns; k++) {
      Real inverse, diagonal;
      if (is_top) {
        Real pivot = shuffle(entry + real_part(a[0][0]), k);
        if (!status.info && !is_sound(pivot)) status = {first + k + 1, 0, pivot};
        Root root(pivot, quick_inverse_root(pivot));
        inverse = root.inverse, diagonal = root.value;
        if (lane() == k) scratch.inverses[k] = inverse;
        if (lane() > k && lane() < WIDTH) scratch.below[k].at[lane() - k - 1] = conjugate(a[0][0] * inverse);
        __syncwarp();
      } else {
        inverse = diagonal = scratch.inverses[k];
      }
      T l[ROWS];
#pragma unroll
      for (int r = 0; r < ROWS; r++) {
        l[r] = r == 0 && is_top && lane() == k ? T(diagonal) : a[r][0] * inverse;
        T* address = strided(starts[r], first + k, stride);
        if (first + k <= lengths[r]) *address = l[r];
      }
      subtract<1>(l, scratch.below[k]);
    }
    __syncwarp();
  }
};

// With as few rows to a lane as the strip needs.
template <int ROWS>
inline void factor_strip(const Matrix& item, int top, int first, Scratch& scratch, Status& status) {
  if constexpr (ROWS > 1) {
    if (item.rows - top <= 32 * (ROWS - 1)) return factor_strip<ROWS - 1>(item, top, first, scratch, status);
  }
  Strip<ROWS> strip(item, top, first);
  strip.subtract_earlier(item, scratch);
  strip.finish(min(WIDTH, item.rows - first), top == first, scratch, status);
}

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT_WARPS * 32 / THREADS) medium(Items items, Status* statuses) {
  __shared__ Scratch scratches[THREADS / 32];
  i64 index = thread_in_grid() / 32;
  if (index >= items.count) return;
  Matrix item = items[index];
  Status status = {};
  for (int first = 0; first < item.rows; first += WIDTH) {
    for (int top = first; top < item.rows; top += 32 * MOST_ROWS) factor_strip<MOST_ROWS>(item, top, first, scratches[warp()], status);
  }
  if (lane() == 0) statuses[index] = status;
}
