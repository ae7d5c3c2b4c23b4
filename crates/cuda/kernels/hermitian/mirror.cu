// Fills in the upper triangle from the lower, and makes the diagonal real. One block a square; bound by bytes.
#include "matrix/square.cuh"

// Both are lower triangles: that of the matrix, and that of its transpose.
extern "C" __global__ void __launch_bounds__(WORKERS) mirror(Matrix a, Matrix transpose) {
  __shared__ Square square;
  Corner corner = corner_in_lower_triangle();
  square.load(a.from(corner.top, corner.left));
  in_storage_order(transpose, [&](int row, int col) {
    int i = corner.top + row, j = corner.left + col;
    transpose.write(i, j, i == j ? T(real_part(square.at[row][col])) : conjugate(square.at[row][col]));
  });
}
