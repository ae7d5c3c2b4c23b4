// Reads a SQUARE x SQUARE piece of a matrix into shared memory, so that it can be used in either order.
#pragma once
#include "common/matrix.cuh"

// Calls visit(row, col) for this thread's share of a square, with lanes along the memory of `a`.
template <class Visit>
inline void in_storage_order(const Matrix& a, Visit visit) {
  static_assert(SQUARE == 32);
#pragma unroll
  for (int across = warp(); across < SQUARE; across += WORKERS / 32)
    visit(a.column_major() ? lane() : across, a.column_major() ? across : lane());
}

struct Square {
  T at[SQUARE][SQUARE + 1];

  // The square at entry (0, 0) of `a`. Threads meet at a barrier in here.
  void load(const Matrix& a) {
    in_storage_order(a, [&](int row, int col) { at[row][col] = a.read(row, col); });
    __syncthreads();
  }
};

// The block's square, in a grid with one block for each square that meets a lower triangle.
struct Corner {
  int top, left;
};
inline Corner corner_in_lower_triangle() {
  Lower place = place_in_lower_triangle(blockIdx.x);
  return {place.i * SQUARE, place.j * SQUARE};
}
