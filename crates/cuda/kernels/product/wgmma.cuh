// Tile += X Yᴴ from packed operands, with Hopper's bulk copies and warpgroup instructions.
//
// One extra warp feeds a ring of stages. Each of the two warpgroups multiplies half of the rows, and
// adds its partial sums while the other has the tensor cores. Bound by flops.
#pragma once
#include "product/fp16_operand.cuh"
#include "product/ring.cuh"

// Describes a plane in shared memory: its address, the step between cells along k, and along the rows.
// Adding bytes / 16 moves it.
inline u64 describe(const void* plane) {
  return (shared_address(plane) & 0x3ffff) >> 4 | u64(STRIP >> 4) << 16 | u64(CELL >> 4) << 32;
}

#define FOUR(i) "+f"(d[i]), "+f"(d[i + 1]), "+f"(d[i + 2]), "+f"(d[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
// Starts d = x yᵀ + (keep ? d : 0), for 64 rows of x, 128 of y and 16 of k.
inline void start_product(float (&d)[64], u64 x, u64 y, bool keep) {
  asm volatile(
      "{.reg .pred p; setp.ne.b32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k16.f32.f16.f16 "
      "{%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31,"
      "%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,"
      "%62,%63}, %64, %65, p, 1, 1, 0, 0;}"
      : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)
      : "l"(x), "l"(y), "r"(int(keep)));
}
inline void open_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
inline void await_products(float (&d)[64]) {
  asm volatile("wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
               : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48)::"memory");
}

struct Product {
  static constexpr int DEPTH = 64, SLICES = DEPTH / 16, BYTES = SLICES * SLICE;
  using Stages = Ring<BYTES>::Stages;
  using Barriers = Ring<BYTES>::Barriers;

  Ring<BYTES> ring;
  Operand x, y;
  Gate gate;

  Product(Stages& stages, Barriers& barriers, Operand x, Operand y, Gate gate) : ring{stages, barriers}, x(x), y(y), gate(gate) {}

  // The extra warp loads all of [begin, end), and is told so; the workers return at once.
  bool run_loader(int begin, int end) {
    if (uniform_warp() < WARPS) return false;
    for (int k = begin; k < end; k += DEPTH) {
      if (gate.open < k + DEPTH) gate.await_in_warp(k + DEPTH), fence_global_writes();
      ring.load(x.column(k), y.column(k));
    }
    return true;
  }

  // Adds columns [begin, end), which must be the next that the loader brings.
  void accumulate(Tile& sum, int begin, int end) {
    constexpr int NEXT = SLICE / 16, LO = PLANE / 16;
    int half = uniform_warp() / 4;
    float part[64];
#pragma unroll 1
    for (int k = begin; k < end; k += DEPTH) {
      const char* stage = ring.acquire();
      u64 left = describe(stage + half * STRIP / 2), right = describe(stage + BYTES);
      open_products();
      // Small terms first, so that they are not truncated against the large ones.
#pragma unroll
      for (int s = 0; s < SLICES && PLANES == 2; s++) {
        start_product(part, left + s * NEXT + LO, right + s * NEXT, s > 0);
        start_product(part, left + s * NEXT, right + s * NEXT + LO, true);
      }
#pragma unroll
      for (int s = 0; s < SLICES; s++) start_product(part, left + s * NEXT, right + s * NEXT, s > 0 || PLANES == 2);
      await_products(part);
      ring.release();
#pragma unroll
      for (int group = 0; group < 16; group++) add_part(sum, group, part + 4 * group);
    }
  }
};
