// Streams a strip of TILE rows through one block's registers, and sums along the rows. Bound by bytes.
//
// Lanes lie along whichever way the matrix is contiguous (COLUMN_MAJOR), and warps across it.
#pragma once
#include "common/matrix.cuh"
#include "common/sync.cuh"

constexpr int WARPS = WORKERS / 32, PER_LANE = TILE / 32, PER_WARP = TILE / WARPS;

// The partial sums that the warps leave for each row.
constexpr int SHARES = COLUMN_MAJOR ? WARPS : 1;
template <class Sum>
struct alignas(16) Shares {
  Sum of[SHARES][TILE];

  Sum total(int row) const {
    Sum sum = of[0][row];
#pragma unroll
    for (int s = 1; s < SHARES; s++) sum = sum + of[s][row];
    return sum;
  }
};

inline double shuffle_sum(double x, int lane) { return __shfl_sync(WHOLE_WARP, x, lane); }
inline float shuffle_sum(float x, int lane) { return __shfl_sync(WHOLE_WARP, x, lane); }
#if COMPLEX
inline T shuffle_sum(T x, int lane) { return shuffle(x, lane); }
#endif

template <class Sum>
struct Strip {
  static constexpr int SUMS = COLUMN_MAJOR ? PER_LANE : PER_WARP;
  T values[PER_WARP][PER_LANE];
  Sum sums[SUMS] = {};

  static int along(int p) { return 32 * p + lane(); }
  static int across(int q) { return PER_WARP * warp() + q; }
  static int row_of(int q, int p) { return COLUMN_MAJOR ? along(p) : across(q); }
  static int col_of(int q, int p) { return COLUMN_MAJOR ? across(q) : along(p); }

  // Starts to load the tile at entry (0, 0) of `a`. It is not conjugated.
  void load(const Matrix& a) {
    const T* start = a.address(row_of(0, 0), col_of(0, 0));
    auto load_if = [&](auto wanted) {
#pragma unroll
      for (int q = 0; q < PER_WARP; q++) {
        const T* line = strided(start, q, COLUMN_MAJOR ? a.col_stride : a.row_stride);
#pragma unroll
        for (int p = 0; p < PER_LANE; p++) {
          const T* address = strided(line, 32 * p, COLUMN_MAJOR ? a.row_stride : a.col_stride);
          values[q][p] = wanted(row_of(q, p), col_of(q, p)) ? *address : T(0);
        }
      }
    };
    if (a.rows >= TILE && a.holds(0, TILE - 1)) {
      load_if([](int, int) { return true; });
    } else {
      load_if([&](int row, int col) { return a.holds(row, col); });
    }
  }

  // Asks L2 for the tile at entry (0, 0) of `a`, a line at a time.
  static void prefetch(const Matrix& a) {
    constexpr int LINE = 128 / sizeof(T), LINES = TILE / LINE;
#pragma unroll
    for (int i = threadIdx.x; i < TILE * LINES; i += WORKERS) {
      int row = COLUMN_MAJOR ? i % LINES * LINE : i / LINES, col = COLUMN_MAJOR ? i / LINES : i % LINES * LINE;
      if (a.holds(row, col)) asm volatile("prefetch.global.L2 [%0];" ::"l"(a.address(row, col)));
    }
  }

  // sum = add(sum, value, col) for each value of the loaded tile.
  template <class Add>
  void accumulate(Add add) {
#pragma unroll
    for (int i = 0; i < PER_WARP * PER_LANE; i++) {
      int q = i / PER_LANE, p = i % PER_LANE;
      Sum& sum = sums[COLUMN_MAJOR ? p : q];
      sum = add(sum, values[q][p], col_of(q, p));
    }
  }

  // Hands in the sums, and meets the other threads at a barrier.
  void share(Shares<Sum>& shares) {
    if constexpr (COLUMN_MAJOR) {
#pragma unroll
      for (int p = 0; p < PER_LANE; p++) shares.of[warp()][along(p)] = sums[p];
    } else {
      // Each exchange halves the rows that a lane keeps, until it has one.
#pragma unroll
      for (int step = 0; step < 5; step++) {
        int distance = 16 >> step, kept = SUMS >> (step + 1);
        bool upper = lane() & distance;
        if (kept == 0) sums[0] = sums[0] + shuffle_sum(sums[0], lane() ^ distance);
#pragma unroll
        for (int q = 0; q < SUMS / 2; q++)
          if (q < kept) sums[q] = (upper ? sums[q + kept] : sums[q]) + shuffle_sum(upper ? sums[q] : sums[q + kept], lane() ^ distance);
      }
      if (lane() % (32 / SUMS) == 0) shares.of[0][across(lane() / (32 / SUMS))] = sums[0];
    }
    __syncthreads();
  }
};
