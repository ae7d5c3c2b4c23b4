// Solves the secular equations of one level of divide and conquer, in three launches. It is f64 whatever the matrix's type.
//
// A warp has one pole, and the root above it. Bound by divisions.
#include "eigen/reflector.cuh"

// The twins of those in core's `kernels/eigen.rs`.
struct Pole {
  double value, weight, first, end;
};
struct Root {
  double origin, offset, component, scale;
};

enum class Phase { Roots, Components, Scales };

// The sums over some poles of weight / (pole - x), and of its derivative.
struct Terms {
  double sum, slope;
};

inline Terms terms_of(const Pole* poles, int first, int end, double origin, double offset) {
  Terms terms = {};
#pragma unroll 4
  for (int k = first + lane(); k < end; k += 32) {
    double reciprocal = 1 / ((poles[k].value - origin) - offset), term = poles[k].weight * reciprocal;
    terms.sum += term, terms.slope += term * reciprocal;
  }
  return {sum_of_lanes(terms.sum), sum_of_lanes(terms.slope)};
}

// The root between 0 and `gap` of c - p / x + q / (gap - x), which has the given value and slopes at x (Li 1993).
inline double interpolated(double x, double gap, double value, double near_slope, double far_slope) {
  double rest = gap - x, p = near_slope * x * x, q = far_slope * rest * rest, c = value + near_slope * x - far_slope * rest;
  double b = c * gap + p + q, root = sqrt((c * gap + q - p) * (c * gap + q - p) + 4 * p * q);
  return b > 0 ? 2 * p * gap / (b + root) : (b - root) / (2 * c);
}

// Finds the distance from the nearer pole, which therefore has full relative accuracy. If interpolation leaves the bracket
// or is slow, the bracket's bits are bisected.
inline void find_root(const Pole* poles, int first, int end, int own, Root& root) {
  constexpr int TRUSTED_STEPS = 16;
  double origin = poles[own].value, sign = 1, x = 0;
  if (own + 1 < end) {
    x = (poles[own + 1].value - origin) / 2;
  } else {
    for (int k = first + lane(); k < end; k += 32) x += poles[k].weight;
    x = sum_of_lanes(x);
  }
  double gap = 2 * x, low = 0, high = x;
  for (int steps = 0;; steps++) {
    Terms below = terms_of(poles, first, own + 1, origin, sign * x), above = terms_of(poles, own + 1, end, origin, sign * x);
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
  if (lane() == 0) root.origin = origin, root.offset = sign * x;
}

inline double distance(const Pole& pole, const Root& root) { return (pole.value - root.origin) - root.offset; }

extern "C" __global__ void __launch_bounds__(WORKERS) secular(const Pole* poles, int count, Root* roots, Phase phase) {
  int own = blockIdx.x * (WORKERS / 32) + uniform_warp();
  if (own >= count) return;
  int first = poles[own].first, end = poles[own].end;
  if (phase == Phase::Roots) {
    find_root(poles, first, end, own, roots[own]);
  } else if (phase == Phase::Components) {
    double product = 1;
    for (int k = first + lane(); k < end; k += 32) product *= distance(poles[own], roots[k]) / (k == own ? -1 : poles[own].value - poles[k].value);
    for (int bits = 16; bits > 0; bits /= 2) product *= from_partner(product, bits);
    if (lane() == 0) roots[own].component = sqrt(product);
  } else {
    double sum = 0;
    for (int k = first + lane(); k < end; k += 32) sum += squared(roots[k].component / distance(poles[k], roots[own]));
    sum = sum_of_lanes(sum);
    if (lane() == 0) roots[own].scale = 1 / sqrt(sum);
  }
}
