// Matrices of one shape at equal distances. `ItemsArgument` in batch.rs is the twin.
#pragma once
#include "common/matrix.cuh"

struct Items {
  Matrix first;
  i64 step, count;

  Matrix operator[](i64 index) const {
    Matrix item = first;
    item.origin += index * step;
    return item;
  }
};

inline i64 thread_in_grid() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
