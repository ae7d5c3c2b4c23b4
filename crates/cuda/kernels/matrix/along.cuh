// Reductions along the rows of a matrix of any shape. Bound by bytes.
//
// A block takes a few rows and one share of the columns, with its lanes along whichever way the matrix is contiguous.
#pragma once
#include "common/matrix.cuh"

// `Along` in along.rs is the twin.
struct Along {
  Matrix a;
  int share;  // Columns to a block.
  int down;   // Whether lanes lie down the columns.

  // Sum() is the empty sum, add(sum, entry, col) extends one, and merge(sum, sum) joins two. Each row's share
  // ends in finish(row, share, sum).
  template <class Sum, class Add, class Merge, class Finish>
  void reduce(Add add, Merge merge, Finish finish) const {
    constexpr int WARPS = WORKERS / 32, BATCH = 8;
    __shared__ Sum sums[WARPS][33];
    int height = down ? 32 : WARPS, step = WORKERS / height, groups = (a.rows + height - 1) / height;
    int top = blockIdx.x % groups * height, part = blockIdx.x / groups, row = top + (down ? lane() : warp());
    int end = min(a.cols_in(row), (part + 1) * share);
    Sum sum = Sum();
    for (int first = part * share + (down ? warp() : lane()); first < end; first += BATCH * step) {
      T entries[BATCH];
#pragma unroll
      for (int n = 0; n < BATCH; n++) entries[n] = first + n * step < end ? *a.address(row, first + n * step) : T(0);
      Sum batch = Sum();
#pragma unroll
      for (int n = 0; n < BATCH; n++)
        if (first + n * step < end) batch = add(batch, conjugate_if(a.conjugated, entries[n]), first + n * step);
      sum = merge(sum, batch);
    }
    sums[warp()][lane()] = sum;
    __syncthreads();
    int own = threadIdx.x;
    if (own >= height || top + own >= a.rows) return;
    sum = Sum();
    for (int n = 0; n < step; n++) sum = merge(sum, down ? sums[n][own] : sums[own][n]);
    finish(top + own, part, sum);
  }
};

// The larger, or a NaN.
inline double larger(double most, double next) { return next > most || next != next ? next : most; }
