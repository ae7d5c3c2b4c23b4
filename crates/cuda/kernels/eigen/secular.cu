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

// Bisects the bits of the distance from the nearer pole, which therefore has full relative accuracy.
inline void find_root(const Pole* poles, int first, int end, int own, Root& root) {
  auto is_above_root = [&](double origin, double offset) {
    double sum = 0;
#pragma unroll 4
    for (int k = first + lane(); k < end; k += 32) sum += poles[k].weight / ((poles[k].value - origin) - offset);
    return 1 + sum_of_lanes(sum) > 0;
  };
  double origin = poles[own].value, reach = 0, sign = 1;
  if (own + 1 < end) {
    reach = (poles[own + 1].value - origin) / 2;
    if (!is_above_root(origin, reach)) origin = poles[own + 1].value, sign = -1;
  } else {
    for (int k = first + lane(); k < end; k += 32) reach += poles[k].weight;
    reach = sum_of_lanes(reach);
  }
  i64 near = 0, far = __double_as_longlong(reach);
  while (far - near > 1) {
    i64 middle = near + (far - near) / 2;
    (is_above_root(origin, sign * __longlong_as_double(middle)) == (sign > 0) ? far : near) = middle;
  }
  if (lane() == 0) root.origin = origin, root.offset = sign * __longlong_as_double(far);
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
