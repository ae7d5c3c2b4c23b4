// One round of Jacobi's method, in two launches: a rotation for each pair of rows, and then A = Jᴴ A J and V = V J.
//
// A thread has the four entries where two pairs cross. Bound by bytes.
#include "common/matrix.cuh"

// The twin of `Rotation` in core's `kernels/jacobi.rs`.
struct alignas(4 * sizeof(T)) Rotation {
  T sine;
  Real versine, shift;
};

// The twin of `pair` there. With an odd order, one row is paired with a row beyond the matrix.
struct Pair {
  int at[2];
  Pair(int pairs, int round, int k) : at{k ? (round + k) % (2 * pairs - 1) : 2 * pairs - 1, (round + 2 * pairs - 1 - k) % (2 * pairs - 1)} {}
};

inline Rotation rotation_for(Real first, T below, Real second, double negligible) {
  double size = magnitude(below);
  if (size < fmax(negligible, SINGLE ? 0x1p-100 : 0x1p-900)) return {T(0), 0, 0};
  double ratio = (double(second) - first) / (2 * size), tangent = copysign(1 / (fabs(ratio) + hypot(ratio, 1.0)), ratio);
  double cosine = 1 / sqrt(1 + tangent * tangent), sine = tangent * cosine;
  return {below * Real(1 / size) * Real(sine), Real(sine * sine / (1 + cosine)), Real(tangent * size)};
}

// [x y] = [x y] J
inline void rotate(T& x, T& y, T sine, Real versine) {
  T from_x = add_product(x * versine, y, sine), from_y = subtract_product(y * versine, x, conjugate(sine));
  x = x - from_x, y = y - from_y;
}

// V may have no rows.
extern "C" __global__ void __launch_bounds__(WORKERS) jacobi(Matrix a, Matrix v, int round, double negligible, Rotation* rotations, int applies) {
  int pairs = (a.rows + 1) / 2, groups = (pairs + WORKERS - 1) / WORKERS, i = blockIdx.x % groups * WORKERS + threadIdx.x, j = blockIdx.x / groups;
  if (i >= pairs) return;
  Pair rows(pairs, round, i), cols(pairs, round, j);
  if (!applies) {
    auto [p, q] = rows.at;
    rotations[i] = rotation_for(real_part(a.read(p, p)), a.read(q, p), real_part(a.read(q, q)), negligible);
    return;
  }
  Rotation left = rotations[i], right = rotations[j];
  T x[2][2], y[2][2];
#pragma unroll
  for (int k = 0; k < 4; k++) x[k / 2][k % 2] = a.read(rows.at[k / 2], cols.at[k % 2]), y[k / 2][k % 2] = v.read(rows.at[k / 2], cols.at[k % 2]);
  if (i == j) {
    x[0][0] = T(real_part(x[0][0]) - left.shift), x[1][1] = T(real_part(x[1][1]) + left.shift), x[0][1] = x[1][0] = T(0);
  } else {
#pragma unroll
    for (int r = 0; r < 2; r++) rotate(x[r][0], x[r][1], right.sine, right.versine);
#pragma unroll
    for (int c = 0; c < 2; c++) rotate(x[0][c], x[1][c], conjugate(left.sine), left.versine);
  }
#pragma unroll
  for (int r = 0; r < 2; r++) rotate(y[r][0], y[r][1], right.sine, right.versine);
#pragma unroll
  for (int k = 0; k < 4; k++) a.write(rows.at[k / 2], cols.at[k % 2], x[k / 2][k % 2]), v.write(rows.at[k / 2], cols.at[k % 2], y[k / 2][k % 2]);
}
