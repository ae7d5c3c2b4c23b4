// Scales a lower triangle on both sides, shifts its diagonal, and rounds it to single precision.
// One block a square; bound by bytes.
#include "matrix/square.cuh"

struct alignas(sizeof(float) << COMPLEX) Single {
  float parts[1 + COMPLEX];
};

// `to` is a matrix of `Single`.
extern "C" __global__ void __launch_bounds__(WORKERS) narrow(Matrix from, Matrix to, const double* scales, double shift) {
  __shared__ Square square;
  Corner corner = corner_in_lower_triangle();
  square.load(from.from(corner.top, corner.left));
  in_storage_order(to, [&](int row, int col) {
    int i = corner.top + row, j = corner.left + col;
    if (!to.holds(i, j)) return;
    T value = square.at[row][col] * Real(scales[i]) * Real(scales[j]);
    if (i == j) value = real_part(value) * Real(1 + shift);
    Single* entry = reinterpret_cast<Single*>(to.origin) + i64(i) * to.row_stride + i64(j) * to.col_stride;
#if COMPLEX
    *entry = {float(value.re), float(value.im)};
#else
    *entry = {float(value)};
#endif
  });
}
