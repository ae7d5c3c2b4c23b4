// The secular equation of a merge of divide and conquer, and the vectors that go with its roots. It is f64 whatever the
// matrix's type.
#pragma once
#include "eigen/reflector.cuh"

// The twin of that in core's `kernels/eigen.rs`.
struct Root {
  double origin, offset, component, scale;
};

// Within a unit in the last place, for a normal number whose reciprocal is one too. A division has a branch for the
// others, which keeps those of an unrolled loop from overlapping.
inline double reciprocal(double x) {
  double guess;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
  double error = fma(-x, guess, 1.0);
  guess = fma(guess, fma(error, error, error), guess);
  return fma(guess, fma(-x, guess, 1.0), guess);
}

// The sums over some poles of weight / (pole - x), and of its derivative.
struct Terms {
  double sum, slope;
};

// The root between 0 and `gap` of c - p / x + q / (gap - x), which has the given value and slopes at x (Li 1993).
inline double interpolated(double x, double gap, double value, double near_slope, double far_slope) {
  double rest = gap - x, p = near_slope * x * x, q = far_slope * rest * rest, c = value + near_slope * x - far_slope * rest;
  double b = c * gap + p + q, root = sqrt((c * gap + q - p) * (c * gap + q - p) + 4 * p * q);
  return b > 0 ? 2 * p * gap / (b + root) : (b - root) / (2 * c);
}

// LANES threads share a pole, which has a `value` and a `weight`, and the root above it. Each of the three steps needs the
// one before it, of every pole.
template <int LANES, class Pole>
struct Secular {
  const Pole* poles;
  Root* roots;
  int first, end;

  static int rank() { return lane() % LANES; }
  double distance(int pole, int root) const { return (poles[pole].value - roots[root].origin) - roots[root].offset; }

  Terms terms_of(int from, int to, double origin, double offset) const {
    Terms terms = {};
#pragma unroll 4
    for (int k = from + rank(); k < to; k += LANES) {
      double inverse = reciprocal((poles[k].value - origin) - offset), term = poles[k].weight * inverse;
      terms.sum += term, terms.slope += term * inverse;
    }
    return {sum_of_lanes<LANES>(terms.sum), sum_of_lanes<LANES>(terms.slope)};
  }

  // Finds the distance from the nearer pole, which therefore has full relative accuracy. If interpolation leaves the bracket
  // or is slow, the bracket's bits are bisected.
  void find_root(int own) const {
    constexpr int TRUSTED_STEPS = 16;
    double origin = poles[own].value, sign = 1, x = 0;
    if (own + 1 < end) {
      x = (poles[own + 1].value - origin) / 2;
    } else {
      for (int k = first + rank(); k < end; k += LANES) x += poles[k].weight;
      x = sum_of_lanes<LANES>(x);
    }
    double gap = 2 * x, low = 0, high = x;
    for (int steps = 0;; steps++) {
      Terms below = terms_of(first, own + 1, origin, sign * x), above = terms_of(own + 1, end, origin, sign * x);
      double value = 1 + below.sum + above.sum;
      if (fabs(value) <= 0x1p-52 * (1 - below.sum + above.sum)) break;
      if (steps == 0 && value < 0 && own + 1 < end) origin = poles[own + 1].value, sign = -1;
      value *= sign;
      (value > 0 ? high : low) = x;

      double next = sign > 0 ? interpolated(x, gap, value, below.slope, above.slope) : interpolated(x, gap, value, above.slope, below.slope);
      if (fabs(next - x) <= 0x1p-48 * x) {
        x = next;
        break;
      }
      i64 bits = __double_as_longlong(low), width = __double_as_longlong(high) - bits;
      if (width <= 1) break;
      bool is_trusted = low < next && next < high && (steps < TRUSTED_STEPS || steps % 2);
      x = is_trusted ? next : __longlong_as_double(bits + width / 2);
    }
    if (rank() == 0) roots[own].origin = origin, roots[own].offset = sign * x;
  }

  // The z for which the roots that were found are exact (Gu and Eisenstat 1994).
  void find_component(int own) const {
    double product = 1;
#pragma unroll 4
    for (int k = first + rank(); k < end; k += LANES) product *= distance(own, k) * reciprocal(k == own ? -1 : poles[own].value - poles[k].value);
    for (int bits = LANES / 2; bits > 0; bits /= 2) product *= from_partner(product, bits);
    if (rank() == 0) roots[own].component = sqrt(product);
  }

  void find_scale(int own) const {
    double sum = 0;
#pragma unroll 4
    for (int k = first + rank(); k < end; k += LANES) {
      double entry = roots[k].component * reciprocal(distance(k, own));
      sum += entry * entry;
    }
    sum = sum_of_lanes<LANES>(sum);
    if (rank() == 0) roots[own].scale = 1 / sqrt(sum);
  }
};
