// Taking the root of a pivot, and recording one that has none. `StatusWord` in cholesky.rs is a twin.
#pragma once
#include "common/scalar.cuh"

struct Status {
  int info;  // The first failing pivot, counted from 1, or 0.
  u32 ticket;
  double pivot;
};

inline bool is_sound(Real pivot) { return pivot > 0 && isfinite(pivot); }

// 1 / sqrt(x) to about an ulp, as quickly as it comes: each pivot waits for the one before.
inline float quick_inverse_root(float x) { return rsqrtf(x); }
inline double quick_inverse_root(double x) { return rsqrt(x); }

// One Newton step on both, for the values that are kept. Both are NaN unless the pivot is sound.
struct Root {
  Real value, inverse;
  Root(Real x, Real guess) {
    Real root = x * guess, half = guess / 2;
    value = fma(fma(-root, root, x), half, root);
    inverse = fma(fma(-root, guess, Real(1)), half, guess);
  }
};
