// Tile += X Yᴴ from a packed copy of f64 or c64 operands, with Hopper's bulk copies and FP64 tensor cores.
//
// Copying scalars from the matrix, as the direct product does, costs a fifth of the speed on this card.
// Here the first warp starts one copy per operand and step. Bound by flops.
#pragma once
#include "product/ring.cuh"
#include "product/staged.cuh"
#include "tile/block_product.cuh"

static_assert(!SINGLE);

// A tile row is a stream of its blocks, 8 columns at a time, each exactly as a warp's registers held it.
struct Operand {
  static constexpr int TILE_BYTES = TILE * TILE * sizeof(T);
  char* blocks;

  char* column(int k) const { return blocks + u64(u32(k)) * (TILE * sizeof(T)); }

  // Rows 8 group onwards of the 8 columns at `columns`, in two halves that each warp moves without a gap.
  struct alignas(16) Half {
    T at[ROWS];
  };
  static Pair read(const char* columns, int group) {
    const Half* halves = reinterpret_cast<const Half*>(columns) + lane();
    if constexpr (COMPLEX) return {halves[64 * group].at[0], halves[64 * group + 32].at[0]};
    Half both = halves[32 * group];
    return {both.at[0], both.at[ROWS - 1]};
  }

  // Stores this thread's share of the block whose first column is k.
  void pack(int k, const Block& block) const {
    Half* halves = reinterpret_cast<Half*>(column(k)) + 64 * warp() + lane();
#pragma unroll
    for (int h = 0; h < 2; h++) {
      Half half;
#pragma unroll
      for (int e = 0; e < ROWS; e++) half.at[e] = COMPLEX ? block.get(0, h) : block.get(h, e);
      halves[32 * h] = half;
    }
  }
};

struct Product {
  static constexpr int DEPTH = 16, BYTES = DEPTH * TILE * sizeof(T), HALF = BLOCKS / 2;
  // Loading stays two stages clear of reading, so that the first warp seldom waits for the slowest.
  static constexpr int AHEAD = (Ring<BYTES>::STAGES - 2) * DEPTH;
  using Stages = Ring<BYTES>::Stages;
  using Barriers = Ring<BYTES>::Barriers;

  Ring<BYTES> ring;
  Operand x, y;
  Gate gate;

  Product(Stages& stages, Barriers& barriers, Operand x, Operand y, Gate gate) : ring{stages, barriers}, x(x), y(y), gate(gate) {}

  // Every thread is a worker.
  bool run_loader(int, int) { return false; }

  // Two warps trade half of their strips, so that each has both strips of half the columns, or trade
  // them back. That shape reads a third less from shared memory. The ring is idle meanwhile.
  void trade(Tile& tile, bool odd) {
    Real* mail = reinterpret_cast<Real*>(&ring.stages);
    auto each_traded = [&](auto visit) {
#pragma unroll
      for (int i = 0; i < 4 * HALF; i++) visit(tile.blocks[i / 4].v[i % 4], tile.blocks[HALF + i / 4].v[i % 4], i * WORKERS);
    };
    each_traded([&](Real low, Real high, int at) { mail[at + threadIdx.x] = odd ? low : high; });
    sync_workers();
    each_traded([&](Real& low, Real& high, int at) {
      Real value = mail[at + (threadIdx.x ^ 32)];
      low = odd ? value : low, high = odd ? high : value;
    });
    fence_shared();
    sync_workers();
  }

  // Adds columns [begin, end).
  void accumulate(Tile& sum, int begin, int end) {
    if (begin >= end) return;
    int warp = uniform_warp();
    trade(sum, warp % 2);
    as_columns_arrive(gate, begin, end, DEPTH, [&](int start, int stop) {
      if (warp == 0) fence_global_writes();
#pragma unroll 1
      for (int k = start - AHEAD; k < stop; k += DEPTH) {
        if (warp == 0 && k + AHEAD < stop) ring.load(x.column(k + AHEAD), y.column(k + AHEAD));
        if (k < start) continue;
        const char* stage = ring.acquire();
#pragma unroll
        for (int part = 0; part < DEPTH / 8; part++) step(sum, stage + part * (BYTES * 8 / DEPTH), warp);
        // Another kernel on this multiprocessor can hold the reads up for longer than the next copy takes to arrive.
        fence_shared();
        ring.release();
      }
      sync_workers();
    });
    trade(sum, warp % 2);
  }

  static void step(Tile& sum, const char* columns, int warp) {
    Block strips[2];
#pragma unroll
    for (int i = 0; i < 2 * ROWS; i++) strips[i / ROWS].set_row(i % ROWS, Operand::read(columns, warp / 2 * 2 * ROWS + i));
    Left upper(strips[0]), lower(strips[1]);
#pragma unroll
    for (int b = 0; b < HALF; b++) {
      Pair right = Operand::read(columns + BYTES, warp % 2 * HALF + b);
      upper.add_product(sum.blocks[b], right);
      lower.add_product(sum.blocks[HALF + b], right);
    }
  }
};
