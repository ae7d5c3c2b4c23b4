// Sparse LU factors of one pattern. Items are interleaved in groups, so that the lanes which do the same to each of
// them read neighbouring addresses.
#pragma once
#include "common/matrix.cuh"
#include "common/relay.cuh"

constexpr int WARPS = WORKERS / 32;

// The twin of `LuColumn` in the core crate.
struct Column {
  u32 start, upper, pivot, end, first_input, end_input;
};

// One item's part of an interleaved array.
struct Interleaved {
  T* origin;
  int shift;

  T& operator[](u32 index) const { return origin[u64(index) << shift]; }
};

// The twin of `FactorsArgument` in refactor/mod.rs.
struct Factors {
  T* entries;
  u64 step;  // From one group to the next.
  int n, groups;
  int shift;  // A group has 2^shift items, at most 32.

  int width() const { return 1 << shift; }
  Interleaved of(int group, int item) const { return {entries + group * step + item, shift}; }
};

// One ticket for the whole block.
inline u32 block_ticket(u64* counter) {
  __shared__ u32 ticket;
  if (threadIdx.x == 0) ticket = next_ticket(counter);
  __syncthreads();
  return ticket;
}

// A scale may be beyond the range of T.
inline Real scaled(Real x, double scale) { return x * scale; }
#if COMPLEX
inline T scaled(T x, double scale) { return {scaled(x.re, scale), scaled(x.im, scale)}; }
#endif
