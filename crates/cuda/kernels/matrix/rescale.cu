// Copies a matrix with its rows in another order, its rows and columns scaled, or in single precision. It rounds once,
// and may work in place if the order is kept. One block a square; bound by bytes.
#include "matrix/square.cuh"

template <class R>
struct alignas(sizeof(R) << COMPLEX) Entry {
  R parts[1 + COMPLEX];
};

// `order`, `rows` and `cols` may each be null.
extern "C" __global__ void __launch_bounds__(WORKERS) rescale(Matrix from, Matrix to, const double* order, const double* rows, const double* cols, int narrows) {
  __shared__ Square square;
  int squares = (to.rows + SQUARE - 1) / SQUARE, top = blockIdx.x % squares * SQUARE, left = blockIdx.x / squares * SQUARE;
  in_storage_order(from, [&](int row, int col) {
    int i = top + row;
    square.at[row][col] = i < to.rows ? from.read(order ? int(order[i]) : i, left + col) : T(0);
  });
  __syncthreads();
  in_storage_order(to, [&](int row, int col) {
    int i = top + row, j = left + col;
    if (!to.holds(i, j)) return;
    double first = rows ? rows[i] : 1, second = cols ? cols[j] : 1;
    auto write = [&]<class R>(Entry<R>* origin) {
      Entry<R> entry;
#pragma unroll
      for (int p = 0; p <= COMPLEX; p++) entry.parts[p] = reinterpret_cast<const Real*>(&square.at[row][col])[p] * first * second;
      origin[i64(i) * to.row_stride + i64(j) * to.col_stride] = entry;
    };
    if (narrows) write(reinterpret_cast<Entry<float>*>(to.origin));
    else write(reinterpret_cast<Entry<Real>*>(to.origin));
  });
}
