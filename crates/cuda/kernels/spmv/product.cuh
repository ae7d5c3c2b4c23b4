// What the sparse products share. The structs are the twins of those in spmv/format.rs and spmv/csr.rs.
#pragma once
#include "common/scalar.cuh"

// A product that starts while the kernel before it still runs hides its launch and its first loads. It may
// read the matrix at once, but has to await that kernel before it touches anything else.
#if STARTS_EARLY
inline void let_next_kernel_start() { asm volatile("griddepcontrol.launch_dependents;"); }
inline void await_last_kernel() { asm volatile("griddepcontrol.wait;" ::: "memory"); }
#else
inline void let_next_kernel_start() {}
inline void await_last_kernel() {}
#endif

// Loads of data that no running kernel writes; they may be moved up, past that wait. What is read `once` is
// the first to leave the caches, which keeps x there.
inline Real load(const Real* from) { return __ldg(from); }
inline Real load_once(const Real* from) { return __ldcs(from); }
#if COMPLEX
float2 pair_of(float);
double2 pair_of(double);
using RealPair = decltype(pair_of(Real()));
inline T from_pair(RealPair pair) { return {pair.x, pair.y}; }
inline T load(const T* from) { return from_pair(__ldg(reinterpret_cast<const RealPair*>(from))); }
inline T load_once(const T* from) { return from_pair(__ldcs(reinterpret_cast<const RealPair*>(from))); }
#endif

// The sum over each group of WIDTH lanes, in all of them.
template <int WIDTH>
inline T sum_over_lanes(T sum) {
#pragma unroll
  for (int distance = WIDTH / 2; distance; distance /= 2) sum = sum + shuffle(sum, lane() ^ distance);
  return sum;
}

// y = alpha A x + beta y
struct Vectors {
  T alpha, beta;
  const T* x;
  T* y;
  int reads_y;

  void write(u32 row, T product) const { y[row] = add_product(reads_y ? add_product(T(0), beta, y[row]) : T(0), alpha, product); }
};

struct Csr {
  const u32 *row_offsets, *columns;
  const T* values;

  // Adds every STRIDE-th of the entries [begin, end), BATCH at a time so that their loads overlap.
  template <int STRIDE, int BATCH>
  T add_entries(T sum, u32 begin, u32 end, const T* x) const {
#pragma unroll 1
    for (u32 first = begin; first < end; first += STRIDE * BATCH) {
      u32 column[BATCH];
      T value[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        u32 at = min(first + i * STRIDE, end - 1);
        column[i] = __ldg(columns + at), value[i] = load(values + at);
      }
      await_last_kernel();
      T gathered[BATCH];
#pragma unroll
      for (int i = 0; i < BATCH; i++) gathered[i] = STARTS_EARLY ? x[column[i]] : load(x + column[i]);
#pragma unroll
      for (int i = 0; i < BATCH; i++) {
        T term = add_product(sum, value[i], gathered[i]);
        if (first + i * STRIDE < end) sum = term;
      }
    }
    return sum;
  }
};
