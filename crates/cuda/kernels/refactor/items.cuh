// Sparse LU factors of one pattern. Items are interleaved in groups, so that the lanes which do the same to each of
// them read neighbouring addresses.
#pragma once
#include "common/matrix.cuh"
#include "common/relay.cuh"
#include "common/sync.cuh"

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

// The block's number in the order of starting. Blocks wait only for lower numbers, and so cannot deadlock.
inline u32 block_ticket(u32* counter) {
  __shared__ u32 ticket;
  if (threadIdx.x == 0) ticket = take_ticket(counter);
  __syncthreads();
  return ticket;
}

// A scale may be beyond the range of T.
inline Real scaled(Real x, double scale) { return x * scale; }
#if COMPLEX
inline T scaled(T x, double scale) { return {scaled(x.re, scale), scaled(x.im, scale)}; }
#endif
