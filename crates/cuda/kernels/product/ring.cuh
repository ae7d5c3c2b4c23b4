// A ring of stages in shared memory, which Hopper's bulk copies fill from packed operands.
#pragma once
#include "tile/tile.cuh"
#include "common/sync.cuh"

struct Barrier {
  u64 state;

  void initialize(int arrivals) { asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(shared_address(this)), "r"(arrivals)); }
  void arrive() { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(shared_address(this)) : "memory"); }
  void arrive_expecting(int bytes) {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(shared_address(this)), "r"(bytes) : "memory");
  }
  void await(int parity) {
    asm volatile("{.reg .pred p; again: mbarrier.try_wait.parity.shared::cta.b64 p, [%0], %1; @!p bra again;}" ::"r"(shared_address(this)),
                 "r"(parity)
                 : "memory");
  }
};

inline void copy_bulk(void* to, const void* from, int bytes, Barrier& done) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(shared_address(to)),
               "l"(from), "r"(bytes), "r"(shared_address(&done))
               : "memory");
}

// Order ordinary reads and writes, this thread's and those it has acquired, before later bulk copies.
inline void fence_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }
inline void fence_global_writes() { asm volatile("fence.proxy.async.global;" ::: "memory"); }

// A stage holds BYTES of each of two operands. Loading and reading go round it on their own.
template <int BYTES>
struct Ring {
  static constexpr int STAGES = (192 << 10) / (2 * BYTES);
  // In double precision each lane reads a stage, and so releases it. A warpgroup instruction reads for all lanes at once.
  static constexpr int READERS = SINGLE ? 1 : 32;

  struct Stages {
    alignas(128) char operands[STAGES][2][BYTES];
  };
  struct Barriers {
    Barrier full[STAGES], empty[STAGES];

    // For one thread, before a barrier of the whole block.
    void initialize() {
      for (int s = 0; s < STAGES; s++) full[s].initialize(1), empty[s].initialize(READERS * WARPS);
      fence_shared();
    }
  };
  struct Cursor {
    int stage = 0, lap = 0;
    void advance() {
      if (++stage == STAGES) stage = 0, lap ^= 1;
    }
  };

  Stages& stages;
  Barriers& barriers;
  Cursor loading, reading;

  // For one whole warp: waits until the next stage is free, and starts to fill it.
  void load(const char* x, const char* y) {
    Barrier& full = barriers.full[loading.stage];
    barriers.empty[loading.stage].await(loading.lap ^ 1);
    if (lane() == 0) {
      full.arrive_expecting(2 * BYTES);
      copy_bulk(stages.operands[loading.stage][0], x, BYTES, full);
      copy_bulk(stages.operands[loading.stage][1], y, BYTES, full);
    }
    __syncwarp();
    loading.advance();
  }

  // For every worker: waits until the next stage is full. The right operand lies BYTES after the left.
  const char* acquire() {
    barriers.full[reading.stage].await(reading.lap);
    return stages.operands[reading.stage][0];
  }

  void release() {
    if (READERS == 1) __syncwarp();
    if (READERS == 32 || lane() == 0) barriers.empty[reading.stage].arrive();
    reading.advance();
  }
};
