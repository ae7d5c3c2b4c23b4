// Eigenvalues of a tridiagonal matrix, by counting those up to trial points. It is f64 whatever the matrix's type.
//
// LANES lanes cut the bracket of one eigenvalue into LANES + 1 parts. They cut the run of floating-point numbers, not the
// interval, so small eigenvalues are found as closely as large ones. Bound by divisions.
#include "common/scalar.cuh"

struct alignas(16) Row {
  double diagonal, square;  // The square is that of the entry to the left.
};

// The numbers whose last `coarseness` bits are zero, in their order.
inline double number_at(i64 place, int coarseness) {
  return place < 0 ? -__longlong_as_double(-place << coarseness) : __longlong_as_double(place << coarseness);
}

inline int count_up_to(const Row* rows, int n, double x) {
  double pivot = 1;
  int count = 0;
#pragma unroll 8
  for (int i = 0; i < n; i++) {
    Row row = rows[i];
    pivot = (row.diagonal - x) - row.square / pivot;
    if (pivot == 0) pivot = -0x1p-1022;
    count += pivot < 0;
  }
  return count;
}

// Finds `count` eigenvalues from number `first` on, each rounded up. All are smaller in size than `bound`.
extern "C" __global__ void __launch_bounds__(WORKERS) bisect(const Row* rows, int n, double bound, int coarseness, int first, int count, double* values) {
  int own = blockIdx.x * (WORKERS / LANES) + threadIdx.x / LANES;
  i64 below = -(__double_as_longlong(bound) >> coarseness);
  for (u64 width = 2 * u64(-below); width > 1;) {
    width = (width + LANES) / (LANES + 1);
    bool is_below = count_up_to(rows, n, number_at(below + width * (1 + lane() % LANES), coarseness)) <= first + min(own, count - 1);
    below += width * __popc(__ballot_sync(WHOLE_WARP, is_below) >> lane() / LANES * LANES & (1 << LANES) - 1);
  }
  if (own < count && lane() % LANES == 0) values[own] = number_at(below + 1, coarseness);
}
