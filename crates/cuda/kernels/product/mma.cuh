// Tile += X Yᴴ from packed operands, with the warp-level instructions of every card from sm_80 up.
//
// All workers copy into a ring of stages, and each warp multiplies its own 16 rows. Bound by flops on
// Ampere; on Hopper the reads of shared memory take about as long.
#pragma once
#include "product/fp16_operand.cuh"
#include "product/staged.cuh"

// Four cells as tensor-core fragments. Lane 8 i + r brings the address of row r of cell i.
inline void load_cells(u32* to, const char* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0,%1,%2,%3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(shared_address(row)));
}

// sum += x yᵀ, for 16 rows of x, 8 of y and 16 of k.
inline void add_fp16_product(float (&sum)[4], const u32* x, const u32* y) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(x[0]), "r"(x[1]), "r"(x[2]), "r"(x[3]), "r"(y[0]), "r"(y[1]));
}

struct Product {
  // A stage holds four planes of each operand: hi, lo, hi, lo, or four of hi.
  static constexpr int BYTES = 4 * PLANE, DEPTH = BYTES / SLICE * 16, STAGES = 3, COPIES = BYTES / 16 / WORKERS;

  struct Stages {
    alignas(128) char operands[STAGES][2][BYTES];
  };
  struct Barriers {
    void initialize() {}
  };

  Stages& stages;
  Operand x, y;
  Gate gate;

  Product(Stages& stages, Barriers&, Operand x, Operand y, Gate gate) : stages(stages), x(x), y(y), gate(gate) {}

  // Every thread is a worker.
  bool run_loader(int, int) { return false; }

  // Adds columns [begin, end).
  void accumulate(Tile& sum, int begin, int end) {
    int row = lane() % 8 * 16;
    int left_row = lane() / 16 * STRIP + (2 * warp() + lane() / 8 % 2) * CELL + row, right_row = lane() / 8 * STRIP + row;
    as_columns_arrive(gate, begin, end, DEPTH, [&](int start, int stop) {
      auto copy = [&](int stage, int k, int i) {
        int at = (i / 2 * WORKERS + threadIdx.x) * 16;
        if (k < stop) copy_16_bytes(stages.operands[stage][i % 2] + at, (i % 2 ? y : x).column(k) + at);
      };
      auto fill = [&](int stage, int k) {
#pragma unroll
        for (int i = 0; i < 2 * COPIES; i++) copy(stage, k, i);
      };
      pipeline<STAGES>(start, stop, DEPTH, fill, [&](int stage, int spare, int k) {
        u32 left[4][4];
#pragma unroll
        for (int p = 0; p < 4; p++) load_cells(left[p], stages.operands[stage][0] + p * PLANE + left_row);
#pragma unroll
        for (int group = 0; group < 16; group++) {
          if (group % 6 == 5) end_batch(group);
          u32 right[8];
#pragma unroll
          for (int p = 0; p < 4; p += 2) load_cells(right + 2 * p, stages.operands[stage][1] + p * PLANE + group * CELL + right_row);
          // Small terms first, so that they are not truncated against the large ones.
          float part[4] = {};
#pragma unroll
          for (int p = 0; p < 4 && PLANES == 2; p++) add_fp16_product(part, left[p], right + 2 * (p ^ 1));
#pragma unroll
          for (int p = 0; p < 4; p += PLANES) add_fp16_product(part, left[p], right + 2 * p);
          add_part(sum, group, part);
          if (group < 2 * COPIES) copy(spare, k, group);
        }
      });
    });
  }
};
