// Factors items of order up to LANES * ROWS, each in the registers of LANES lanes of one warp.
//
// A lane holds every LANES-th row. Each finished column goes through shared memory, from which a lane reads
// several entries at a time. Only warps synchronize. Bound by bytes up to order 32, and by issue above it.
#include "batch/items.cuh"
#include "cholesky/pivot.cuh"
#include "product/staged.cuh"

constexpr int ORDER = LANES * ROWS, RUN = 16 / sizeof(T), PHASE = ORDER > 32 ? 8 : 4;

// Left to itself, the compiler reads ahead until it has used every register. This leaves it 64 beyond those of
// the entries, in whole warps for each of the four schedulers.
constexpr int RESIDENT = 512 / (LANES * ROWS * (ROWS + 1) / 2 * int(sizeof(T)) / 4 + 64) * (128 / THREADS);

struct alignas(16) Run {
  T at[RUN];
};

// Two columns take turns. The odd length puts the items of a warp in different banks.
using Columns = Run[2][THREADS / LANES][ORDER / RUN | 1];

// Those of each lane's rows. They are read once, at the end, and registers are scarce.
__shared__ Real pivots[ROWS][THREADS];

// Rows that are contiguous come and go by way of this, so that neighbouring lanes are on neighbouring addresses.
__shared__ T triangles[THREADS / LANES][COLUMN_MAJOR ? 1 : ORDER * (ORDER + 1) / 2];
inline T& staged(int row, int col) { return triangles[threadIdx.x / LANES][u32(row * (row + 1)) / 2 + col]; }

// A lane's share of an item. A row past the end has no entries, and no effect on the rows before it.
struct Rows {
  T a[ROWS][ORDER], *origin;
  int count;  // Of its rows that exist.
  int row_stride, col_stride, own = lane() % LANES;

  Rows(const Matrix& item, bool exists) : row_stride(item.row_stride), col_stride(item.col_stride) {
    origin = item.address(own, 0);
    count = exists ? (item.rows + LANES - 1 - own) / LANES : 0;
    if (!COLUMN_MAJOR) {
      each_staged(item, exists, [](T& entry, const T* address) { copy_scalar(&entry, address, true); });
      commit_copies(), await_copies<0>(), __syncwarp();
    }
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      int length = r < count ? r * LANES + own + 1 : 0;
      T* row = start(r);
#pragma unroll
      for (int k = 0; k < ORDER; k++) {
        if (k >= (r + 1) * LANES) continue;
        const T* address = entry(row, k);
        a[r][k] = k < length ? *address : T(0);
      }
      pivots[r][threadIdx.x] = 1;
    }
  }

  // Registers are too scarce to keep these.
  T* start(int r) const { return COLUMN_MAJOR ? strided(origin, r * LANES, row_stride) : &staged(r * LANES + own, 0); }
  T* entry(T* row, int k) const { return COLUMN_MAJOR ? strided(row, k, col_stride) : row + k; }

  // For the lanes of an item: calls move(staged entry, its address) on each of theirs.
  template <class Move>
  void each_staged(const Matrix& item, bool exists, Move move) const {
    int n = exists ? item.rows : 0;
    const T* first = item.address(0, own);
    __syncwarp();
#pragma unroll
    for (int r = 0; r < ROWS; r++) {
      const T* top = strided(first, r * LANES, col_stride);
#pragma unroll
      for (int row = r * LANES, col = row + own; row < ORDER; row++) {
        T* address = strided(top, row, row_stride);
        if (col <= row && row < n) move(staged(row, col), address);
      }
    }
  }

  // Finishes the columns from FIRST on. Each step moves the rest of every row down one register, so a phase of
  // steps is one loop and the code stays in the instruction cache. Each phase leaves out what is finished.
  template <int FIRST>
  void factor(Columns& columns, int n) {
    constexpr int TOP = FIRST / LANES;
#pragma unroll 1
    for (int k = FIRST; k < min(FIRST + PHASE, n); k++) {
      Real pivot = shuffle(real_part(a[TOP][0]), k, LANES);
      bool is_own = TOP * LANES + own == k;
      if (is_own) pivots[TOP][threadIdx.x] = pivot;
      Root root(pivot, quick_inverse_root(pivot));
      Run* below = columns[k % 2][threadIdx.x / LANES];
      T l[ROWS];
#pragma unroll
      for (int r = TOP; r < ROWS; r++) {
        int distance = r * LANES + own - k;
        l[r] = r == TOP && is_own ? T(root.value) : a[r][0] * root.inverse;
        if (r > TOP || distance > 0) reinterpret_cast<T*>(below)[distance - 1] = conjugate(l[r]);
        T* address = entry(start(r), k);
        if (r < count && (r > TOP || distance >= 0)) *address = l[r];
      }
      __syncwarp();
#pragma unroll
      for (int first = 0; first < ORDER - FIRST; first += RUN) {
        Run run = below[first / RUN];
#pragma unroll
        for (int i = 0; i < RUN * ROWS; i++) {
          int j = first + i / ROWS, r = i % ROWS;
          if (FIRST + j + 1 < (r + 1) * LANES) a[r][j] = subtract_product(a[r][j + 1], l[r], run.at[j - first]);
        }
      }
    }
    if constexpr (FIRST + PHASE < ORDER) factor<FIRST + PHASE>(columns, n);
  }

  // The first failing pivot of the item, for all its lanes.
  Status status() const {
    Status first = {};
#pragma unroll
    for (int r = ROWS - 1; r >= 0; r--) {
      Real pivot = pivots[r][threadIdx.x];
      u32 failing = __ballot_sync(WHOLE_WARP, !is_sound(pivot)) >> (lane() - own) & (~0u >> (32 - LANES));
      pivot = shuffle(pivot, __ffs(failing) - 1, LANES);
      if (failing) first = {r * LANES + __ffs(failing), 0, pivot};
    }
    return first;
  }
};

extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) small(Items items, Status* statuses) {
  __shared__ Columns columns;
  i64 item = thread_in_grid() / LANES;
  Rows rows(items[item], item < items.count);
  rows.factor<0>(columns, items.first.rows);
  // Working it out afresh frees two registers.
  item = (i64(blockIdx.x ^ hidden_zero()) * THREADS + threadIdx.x) / LANES;
  if (!COLUMN_MAJOR) rows.each_staged(items[item], item < items.count, [](const T& entry, T* address) { *address = entry; });
  Status status = rows.status();
  if (rows.own == 0 && item < items.count) statuses[item] = status;
}
