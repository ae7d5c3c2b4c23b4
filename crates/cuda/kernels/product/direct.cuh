// Tile += X Yᴴ (or X Yᵀ), read straight from strided matrices: FP64 tensor cores, or three TF32 products.
//
// It needs no workspace and no alignment. Every worker copies scalars into a ring of stages, between
// its tensor-core instructions so that neither waits for the other. Bound by flops.
#pragma once
#include "product/staged.cuh"
#include "tile/block_product.cuh"

// TILE rows from entry (0, 0) on.
using Operand = Matrix;

struct Product {
  static constexpr int DEPTH = 16, STAGES = 3, COPIES = TILE * DEPTH / WORKERS, BURST = COPIES * 8 / BLOCKS;
  // A slab holds CHUNK columns, row after row. Its 16 spare bytes keep the loads, and the copies from
  // either storage order, from meeting in a bank.
  static constexpr int CHUNK = sizeof(T) < 16 ? 2 : 1, SLAB = TILE * CHUNK + 16 / sizeof(T);

  struct Stages {
    alignas(16) T operands[STAGES][2][DEPTH / CHUNK * SLAB];
  };
  struct Barriers {
    void initialize() {}
  };

  static constexpr int place(int row, int k) { return k / CHUNK * SLAB + row * CHUNK + k % CHUNK; }

  // What a lane brings to the `half`-th product of rows 8 group onwards. Lane 4 g + t starts from row g
  // of slab 2 t.
  static Pair fragment(const T* start, int group, int half) {
    const T* first = start + place(8 * group, half / CHUNK * 8 * CHUNK + half % CHUNK * 2);
    return CHUNK == 2 ? *reinterpret_cast<const Pair*>(first) : Pair{first[0], first[SLAB]};
  }

  // This thread's share of copying one operand, with neighbouring lanes on neighbouring addresses.
  struct Copier {
    static constexpr int ROW_STEP = WORKERS / DEPTH, K_STEP = WORKERS / TILE;
    const Operand& from;
    bool down;
    int row, k;
    u32 inside_rows;  // One bit a copy.
    // The next copy, and which of those to come are entries rather than zeros.
    const T* source;
    T* target;
    u32 inside;

    explicit Copier(const Operand& from) : from(from), down(from.column_major()) {
      int id = threadIdx.x;
      row = down ? id / CHUNK % TILE : id / DEPTH;
      k = down ? id % CHUNK + id / (CHUNK * TILE) * CHUNK : id % DEPTH;
      inside_rows = which([&](int r, int) { return r < from.rows; });
    }

    template <class Test>
    u32 which(Test test) const {
      u32 bits = 0;
#pragma unroll 1
      for (int i = 0; i < COPIES; i++) bits |= test(row + (down ? 0 : i * ROW_STEP), k + (down ? i * K_STEP : 0)) << i;
      return bits;
    }

    void aim(T* operand, int begin, int end) {
      source = from.address(row, begin + k);
      target = operand + place(row, k);
      inside = begin < end ? inside_rows : 0;
      if (begin < end && begin + DEPTH > min(end, from.cols_in(0)))
        inside = which([&](int r, int c) { return begin + c < min(end, from.cols_in(r)); });
    }

    void copy(int i) {
      copy_scalar(target, source, inside & 1 << i);
      source = strided(source, down ? K_STEP : ROW_STEP, down ? from.col_stride : from.row_stride);
      target += down ? place(0, K_STEP) : place(ROW_STEP, 0);
    }
  };

  Stages& stages;
  Operand x, y;
  Gate gate;

  Product(Stages& stages, Barriers&, Operand x, Operand y, Gate gate) : stages(stages), x(x), y(y), gate(gate) {}

  // Every thread is a worker.
  bool run_loader(int, int) { return false; }

  // Adds columns [begin, end).
  void accumulate(Tile& sum, int begin, int end) {
    Copier copiers[2] = {Copier(x), Copier(y)};
    as_columns_arrive(gate, begin, end, DEPTH, [&](int start, int stop) {
      auto aim = [&](int stage, int k) {
        copiers[0].aim(stages.operands[stage][0], k, stop);
        copiers[1].aim(stages.operands[stage][1], k, stop);
      };
      auto copy = [&](int first, int count) {
#pragma unroll
        for (int i = first; i < first + count; i++) copiers[i / COPIES].copy(i % COPIES);
      };
      auto fill = [&](int stage, int k) { aim(stage, k), copy(0, 2 * COPIES); };
      pipeline<STAGES>(start, stop, DEPTH, fill, [&](int stage, int spare, int k) {
        int mine = place(lane() / 4, lane() % 4 * 2 * CHUNK);
        const T *lefts = stages.operands[stage][0] + mine + place(8 * ROWS * warp(), 0), *rights = stages.operands[stage][1] + mine;
#pragma unroll
        for (int half = 0; half < DEPTH / 8; half++) {
          if ((!HOPPER || WORKERS < 256) && half) end_batch(3);
          Block rows;
#pragma unroll
          for (int r = 0; r < ROWS; r++) rows.set_row(r, fragment(lefts, r, half));
          Left left(rows);
#pragma unroll
          for (int b = 0; b < BLOCKS; b++) {
            left.add_product(sum.blocks[b], fragment(rights, b, half));
            if (half == 0 && b == 3) aim(spare, k);
            if (b % 8 == 5) copy((half * BLOCKS + b) / 8 * BURST, BURST);
          }
        }
      });
    });
  }
};
