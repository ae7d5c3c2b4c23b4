// The items of a batch that are in progress, and what the kernels of their decomposition pass to each other.
#pragma once
#include "batch/items.cuh"

using u16 = unsigned short;

inline Real not_a_number() { return __int_as_float(0x7fc00000); }
inline void prefetch(const void* address) { asm volatile("prefetch.global.L1 [%0];" ::"l"(address)); }

// The twin of `Outcome` in core's `kernels/eigen.rs`, and one more.
enum class Outcome { Found, NotFinite, NotConverged, OutOfRange, Unfinished };

struct Turn {
  Real cosine, sine;
};

// With its `end`, the rotations of columns i and i + 1, for i from `end` - 1 down. Those that a sweep has no use for
// do nothing, and may lie before the first column.
struct alignas(16) Run {
  Turn turns[RUN];
};

struct Progress {
  int power, sweeps;  // The item was divided by that power of two.
  int runs;           // Those of this round, or -1 if it was over before.
  float norm;         // That of the tridiagonal matrix before the first sweep.
};

// The twin of `WaveArgument` in eigen/items.rs. Each array has a part for each item.
struct Wave {
  Outcome* outcomes;
  Progress* progress;
  Real* tridiagonals;  // The diagonal, and then what is below it, which ends with a zero.
  T* matrices;         // Column k ends up with reflector k below the diagonal, and its tau on it.
  Run* runs;
  Real* squares;  // Three for divide and conquer, of which the first ends up with the tridiagonal matrix's vectors.
  u16 *ends, *orders;  // An order lists the columns by their eigenvalues.
  int n, capacity;     // The runs that an item has room for, or 0 if none are to be listed.

  // An odd one spreads rows over the banks of shared memory as it does columns.
  int pitch() const { return n | 1; }
  // That of a square, which is cut into patches.
  int side() const { return (n + PATCH - 1) / PATCH * PATCH; }
  Real* square(i64 item, int which) const { return squares + (3 * item + which) * side() * side(); }
  T* matrix(i64 item) const { return matrices + item * n * pitch(); }
};
