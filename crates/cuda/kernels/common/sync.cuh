// Shared memory, asynchronous copies into it, and synchronization within and between thread blocks.
#pragma once
#include "common/scalar.cuh"

// The block's dynamic shared memory, of which the launcher asks for SHARED_BYTES.
template <class Layout>
inline Layout& shared_memory() {
  static_assert(sizeof(Layout) <= SHARED_BYTES);
  extern __shared__ __align__(128) char bytes[];
  return *reinterpret_cast<Layout*>(bytes);
}

inline u32 shared_address(const void* p) { return u32(__cvta_generic_to_shared(p)); }

// A barrier for the threads that compute. It leaves out the loader warp of the wgmma product.
inline void sync_workers() { asm volatile("bar.sync 1, %0;" ::"n"(WORKERS) : "memory"); }

// Starts to copy one scalar, or a zero when it is not `wanted`.
inline void copy_scalar(T* to, const T* from, bool wanted) {
  asm volatile("{.reg .pred p; setp.eq.b32 p, %3, 0; cp.async.ca.shared.global [%0], [%1], %2, p;}" ::"r"(shared_address(to)), "l"(from),
               "n"(sizeof(T)), "r"(int(wanted)));
}
inline void copy_16_bytes(void* to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared_address(to)), "l"(from));
}
inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int STILL_RUNNING>
inline void await_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(STILL_RUNNING) : "memory");
}

// Blocks number themselves in the order in which they start. One that waits only for lower numbers
// therefore waits for blocks that are running, and cannot deadlock. The last block resets the counter.
inline int take_ticket(u32* counter) { return atomicInc(counter, gridDim.x - 1); }

// Announces that `columns` leading columns of a tile row are final. It covers the writes of every
// thread that has met this one at a barrier since.
inline void publish(int* progress, int columns) {
  asm volatile("red.release.gpu.global.max.s32 [%0], %1;" ::"l"(progress), "r"(columns) : "memory");
}

// Waits for columns that other blocks are still computing, in two tile rows at once.
struct Gate {
  const int *first, *second;
  int* mailbox;  // One word of shared memory.
  int open;      // Columns known to be final in both rows.

  static Gate always_open() { return {nullptr, nullptr, nullptr, 0x7fffffff}; }

  // For one whole warp.
  void await_in_warp(int columns) {
    while (open < columns) {
      asm volatile("ld.acquire.gpu.global.s32 %0, [%1];" : "=r"(open) : "l"(lane() % 2 ? first : second) : "memory");
      open = __reduce_min_sync(WHOLE_WARP, open);
    }
    __syncwarp();
  }

  // For all workers, which must meet at a barrier between two calls. Only one warp polls, since
  // every block polls the same few words.
  void await(int columns) {
    if (open >= columns) return;
    if (uniform_warp() == 0) {
      await_in_warp(columns);
      if (lane() == 0) *mailbox = open;
    }
    sync_workers();
    open = *mailbox;
  }
};
