// The threads that share one piece of sparse work: a whole block if it is large, or else each warp by itself.
#pragma once
#include "common/scalar.cuh"

struct Team {
  bool is_block;  // The same for all threads of a block.

  int index() const { return is_block ? 0 : warp(); }
  int size() const { return is_block ? WORKERS : 32; }
  int rank() const { return is_block ? threadIdx.x : lane(); }
  void sync() const { is_block ? __syncthreads() : __syncwarp(); }
};

// How many numbers of an ascending list are below `value`.
inline u32 count_below(const u32* list, u32 length, u32 value) {
  u32 count = 0;
  while (length > 0) {
    u32 half = length / 2;
    bool is_below = list[count + half] < value;
    count += is_below ? half + 1 : 0;
    length = is_below ? length - half - 1 : half;
  }
  return count;
}
