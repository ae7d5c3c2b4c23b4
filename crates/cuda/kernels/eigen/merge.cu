// Writes out the eigenvectors of one level of divide and conquer, each in the basis of its two halves' own.
//
// A thread has one row, in RUN columns. Bound by bytes.
#include "common/matrix.cuh"

// The twins of `MergeRow` and `MergeColumn` in core's `kernels/eigen.rs`, which explains them.
struct Row {
  double pole, component, z, rank;
};
struct Column {
  double origin, offset, scale, first, last, before, at_last;
};

inline double entry(const Row& row, const Column& column) {
  if (column.scale != 0) return row.component == 0 ? 0 : column.scale * row.component / ((row.pole - column.origin) - column.offset);
  return row.rank == column.last ? column.at_last : column.first <= row.rank && row.rank < column.last ? column.before * row.z : 0;
}

// The merges are stacked, and each has `height` rows and as many of the `count` columns, or what is left.
extern "C" __global__ void __launch_bounds__(WORKERS) merge(const Row* rows, const Column* columns, int count, int height, Matrix u) {
  int groups = (u.rows + WORKERS - 1) / WORKERS, i = blockIdx.x % groups * WORKERS + threadIdx.x, left = blockIdx.x / groups * RUN;
  if (i >= u.rows) return;
  Row row = rows[i];
  int first = i / height * height, end = min(left + RUN, min(u.cols, count - first));
  for (int j = left; j < end; j++) *u.address(i, j) = entry(row, columns[first + j]);
}
