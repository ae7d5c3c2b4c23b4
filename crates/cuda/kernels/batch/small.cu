// Factors items of order up to LANES * ROWS, each in the registers of LANES lanes of one warp.
//
// A lane holds every LANES-th row. Each finished column goes through shared memory, from which a lane reads
// several entries at a time. Only warps synchronize. Bound by bytes up to order 32, and by issue above it.
#include "batch/items.cuh"
#include "cholesky/pivot.cuh"

constexpr int ORDER = LANES * ROWS, RUN = 16 / sizeof(T);

struct alignas(16) Run {
  T at[RUN];
};

extern "C" __global__ void __launch_bounds__(THREADS) small(Items items, Status* statuses) {
  // Two columns take turns. The odd length puts the items of a warp in different banks.
  __shared__ Run columns[2][THREADS / LANES][ORDER / RUN | 1];
  i64 item = thread_in_grid() / LANES;
  int own = lane() % LANES, n = items.first.rows, stride = items.first.col_stride;

  // A row past the end has no entries, and no effect on the rows before it.
  T a[ROWS][ORDER], *starts[ROWS];
  int lengths[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; r++) {
    int row = r * LANES + own;
    starts[r] = items[item].address(row, 0);
    lengths[r] = row < n && item < items.count ? row + 1 : 0;
#pragma unroll
    for (int k = 0; k < (r + 1) * LANES; k++) a[r][k] = k < lengths[r] ? *strided(starts[r], k, stride) : T(0);
  }

  int info = 0;
  Real failed = 0;
#pragma unroll
  for (int k = 0; k < ORDER; k++) {
    if (k >= n) break;
    Real pivot = shuffle(real_part(a[k / LANES][k]), k % LANES, LANES);
    if (!info && !is_sound(pivot)) info = k + 1, failed = pivot;
    Root root(pivot, quick_inverse_root(pivot));
    Run* column = columns[k % 2][threadIdx.x / LANES];
#pragma unroll
    for (int r = k / LANES; r < ROWS; r++) {
      a[r][k] = r * LANES + own == k ? T(root.value) : a[r][k] * root.inverse;
      reinterpret_cast<T*>(column)[r * LANES + own] = conjugate(a[r][k]);
      T* address = strided(starts[r], k, stride);
      if (k < lengths[r]) *address = a[r][k];
    }
    __syncwarp();
#pragma unroll
    for (int first = (k + 1) / RUN * RUN; first < ORDER; first += RUN) {
      Run run = column[first / RUN];
#pragma unroll
      for (int j = first; j < first + RUN; j++)
#pragma unroll
        for (int r = j / LANES; r < ROWS; r++)
          if (j > k) a[r][j] = subtract_product(a[r][j], a[r][k], run.at[j - first]);
    }
  }
  if (own == 0 && item < items.count) statuses[item] = {info, 0, failed};
}
