// What a triangle has on its diagonal.
#pragma once
#include "common/matrix.cuh"

// The twin of `DiagonalArgument` in triangular.rs.
enum Diagonal : int { REAL_DIAGONAL, UNIT_DIAGONAL, STORED_DIAGONAL };

// 1 / L[k][k] as it is stored, or zero past the end.
inline T inverse_pivot(const Matrix& l, int k, Diagonal diagonal) {
  if (k >= l.rows) return T(0);
  if (diagonal == UNIT_DIAGONAL) return T(1);
  return COMPLEX && diagonal == STORED_DIAGONAL ? divide(T(1), *l.address(k, k)) : T(1 / real_part(*l.address(k, k)));
}
