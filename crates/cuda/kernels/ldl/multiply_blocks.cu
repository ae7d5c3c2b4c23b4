// X = D X, for a D with blocks of one or two rows. One thread an entry of X; bound by bytes.
#include "common/matrix.cuh"

// Row i of `d` holds D's diagonal entry, and if it is the first row of a block of two, the entries below and beside that.
extern "C" __global__ void __launch_bounds__(WORKERS) multiply_blocks(Matrix d, Matrix x) {
  i64 index = i64(blockIdx.x) * WORKERS + threadIdx.x;
  int row = index % x.rows, col = index / x.rows;
  if (col >= x.cols || (row > 0 && !is_zero(d.read(row - 1, 1)))) return;
  T first = x.read(row, col), product = d.read(row, 0) * first;
  if (!is_zero(d.read(row, 1))) {
    T second = x.read(row + 1, col);
    product = add_product(product, d.read(row, 2), second);
    x.write(row + 1, col, add_product(d.read(row, 1) * first, d.read(row + 1, 0), second));
  }
  x.write(row, col, product);
}
