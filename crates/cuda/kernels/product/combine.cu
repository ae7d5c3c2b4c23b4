// C = the sum of a product's shares, or C plus that. Each row of `shares` is one entry of C, column after column.
#include "matrix/along.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) combine(Along shares, Matrix c, int adds) {
  shares.reduce<T>([](T sum, T share, int) { return sum + share; }, [](T x, T y) { return x + y; }, [&](int index, int, T sum) {
    int row = index % c.rows, col = index / c.rows;
    c.write(row, col, adds ? c.read(row, col) + sum : sum);
  });
}
