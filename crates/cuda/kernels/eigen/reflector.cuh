// Householder reflectors, for matrices that are scaled to a largest entry near 1, and the sums that they need.
#pragma once
#include "common/scalar.cuh"

// The value of the lane whose number differs from this one's in the given bits.
template <class V>
inline V from_partner(V x, int bits) {
  u32 words[sizeof(V) / 4];
  memcpy(words, &x, sizeof(V));
#pragma unroll
  for (u32& word : words) word = __shfl_xor_sync(WHOLE_WARP, word, bits);
  memcpy(&x, words, sizeof(V));
  return x;
}

// Every lane gets the same bits.
template <int LANES = 32, class V>
inline V sum_of_lanes(V x) {
#pragma unroll
  for (int bits = LANES / 2; bits > 0; bits /= 2) x = x + from_partner(x, bits);
  return x;
}

// H = I - tau v vᴴ, for which Hᴴ x is beta e₀. v₀ is 1, and the rest of v is that of x times `shrink`.
struct Reflector {
  T tau, shrink;
  Real beta;
};

// `tail` is the sum of the squares of x, without its first entry `alpha`.
inline Reflector reflector_for(T alpha, double tail) {
  constexpr double NEGLIGIBLE = SINGLE ? 0x1p-200 : 0x1p-900;
  double square = squared(alpha) + tail;
  if (square < NEGLIGIBLE || (tail == 0 && is_zero(alpha - T(real_part(alpha))))) return {T(0), T(0), real_part(alpha)};
  Real beta = -copysign(sqrt(square), double(real_part(alpha)));
  return {divide(T(beta) - alpha, T(beta)), divide(T(1), alpha - T(beta)), beta};
}

// The w for which Hᴴ A H = A - w vᴴ - v wᴴ. These are entries of p = A v and of v, and `overlap` is vᴴ p.
inline T two_sided(T tau, T p, T v, Real overlap) { return tau * p - v * (Real(squared(tau) / 2) * overlap); }
