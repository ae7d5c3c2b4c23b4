// The scalar type T of this module. The launcher defines REAL and COMPLEX.
#pragma once

using u32 = unsigned;
using u64 = unsigned long long;
using i64 = long long;
using Real = REAL;
constexpr bool SINGLE = sizeof(Real) == 4;
constexpr u32 WHOLE_WARP = ~0u;

inline Real real_part(Real x) { return x; }
inline Real conjugate(Real x) { return x; }
inline double magnitude(Real x) { return fabs(x); }
inline double squared(Real x) { return double(x) * x; }
inline Real cheap_size(Real x) { return fabs(x); }  // LAPACK's measure of a pivot.
inline Real largest_part(Real x) { return fabs(x); }
inline bool is_zero(Real x) { return x == 0; }
inline Real divide(Real x, Real y) { return x / y; }
inline Real shuffle(Real x, int lane, int width = 32) { return __shfl_sync(WHOLE_WARP, x, lane, width); }

#if COMPLEX
// Aligned to its size, like cuComplex, so that one instruction moves it.
struct alignas(2 * sizeof(Real)) T {
  Real re, im;
  T() = default;
  T(Real re, Real im = 0) : re(re), im(im) {}
};
inline T operator+(T x, T y) { return {x.re + y.re, x.im + y.im}; }
inline T operator-(T x, T y) { return {x.re - y.re, x.im - y.im}; }
inline T operator*(T x, Real y) { return {x.re * y, x.im * y}; }
inline Real real_part(T x) { return x.re; }
inline T conjugate(T x) { return {x.re, -x.im}; }
inline double magnitude(T x) { return hypot(x.re, x.im); }
inline double squared(T x) { return squared(x.re) + squared(x.im); }
inline T shuffle(T x, int lane, int width = 32) { return {shuffle(x.re, lane, width), shuffle(x.im, lane, width)}; }

// z + x y and z - x y
inline T add_product(T z, T x, T y) {
  return {fma(x.re, y.re, fma(-x.im, y.im, z.re)), fma(x.re, y.im, fma(x.im, y.re, z.im))};
}
inline T subtract_product(T z, T x, T y) { return add_product(z, {-x.re, -x.im}, y); }
inline T operator*(T x, T y) { return {fma(x.re, y.re, -x.im * y.im), fma(x.re, y.im, x.im * y.re)}; }

inline Real cheap_size(T x) { return fabs(x.re) + fabs(x.im); }
inline Real largest_part(T x) { return fmax(fabs(x.re), fabs(x.im)); }
inline bool is_zero(T x) { return x.re == 0 && x.im == 0; }

// Smith's division, which squares nothing.
inline T divide(T x, T y) {
  if (fabs(y.re) < fabs(y.im)) x = {x.im, -x.re}, y = {y.im, -y.re};
  Real ratio = y.im / y.re, size = fma(y.im, ratio, y.re);
  return {fma(x.im, ratio, x.re) / size, fma(-x.re, ratio, x.im) / size};
}
#else
using T = Real;
inline T add_product(T z, T x, T y) { return fma(x, y, z); }
inline T subtract_product(T z, T x, T y) { return fma(-x, y, z); }
#endif

inline T conjugate_if(bool wanted, T x) { return wanted ? conjugate(x) : x; }

// Zero, since grids are flat. The compiler cannot know that, so it takes a value that is combined
// with this for a new one.
inline u32 hidden_zero() { return blockIdx.z; }

// A branch that is never taken. No load moves up across it, which limits the registers in flight.
// Branches with the same positive `label` are merged.
inline void end_batch(int label) {
  if (hidden_zero() == label) __trap();
}

inline int lane() { return threadIdx.x % 32; }
inline int warp() { return threadIdx.x / 32; }
// For a whole warp: the same number, in a form that the compiler knows its lanes to agree on.
inline int uniform_warp() { return __shfl_sync(WHOLE_WARP, warp(), 0); }
