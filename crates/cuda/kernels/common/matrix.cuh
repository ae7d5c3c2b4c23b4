// A strided view of device memory, or of its lower trapezoid. `MatrixArgument` in launch.rs is its twin.
#pragma once
#include "common/scalar.cuh"

// start + count * stride in one instruction. Left to itself, the compiler turns an unrolled run of
// these into 64-bit additions, and holds on to them until registers spill.
inline T* strided(const T* start, int count, int stride) {
  T* address;
  asm volatile("mad.wide.s32 %0, %1, %2, %3;" : "=l"(address) : "r"(stride), "r"(count * int(sizeof(T))), "l"(start));
  __builtin_assume(__isGlobal(address));
  return address;
}

struct Matrix {
  T* origin;
  int row_stride, col_stride;
  int rows, cols;
  int diagonal;    // Entries with col > row + diagonal are not part of the view, and are never touched.
  int conjugated;  // Whether `read` conjugates.

  T* address(int row, int col) const { return origin + i64(row) * row_stride + i64(col) * col_stride; }
  int cols_in(int row) const { return row < rows ? min(cols, row + diagonal + 1) : 0; }
  bool holds(int row, int col) const { return col < cols_in(row); }
  bool column_major() const { return abs(row_stride) <= abs(col_stride); }

  // Zero outside the view.
  T read(int row, int col) const { return holds(row, col) ? conjugate_if(conjugated, *address(row, col)) : T(0); }

  // Ignored outside the view.
  void write(int row, int col, T value) const {
    if (holds(row, col)) *address(row, col) = value;
  }

  // All that lies from (row, col) on.
  Matrix from(int row, int col) const {
    return {address(row, col), row_stride, col_stride, rows - row, cols - col, diagonal + row - col, conjugated};
  }
};

// Numbers the places (i, j) with i >= j, row by row.
struct Lower {
  int i, j;
};
inline Lower place_in_lower_triangle(u32 index) {
  i64 i = sqrtf(2.0f * index);
  while (i * (i + 1) / 2 > index) i--;
  return {int(i), int(index - i * (i + 1) / 2)};
}
