// Solves the secular equations of one level of divide and conquer, in three launches.
//
// A warp has one pole, and the root above it. Bound by divisions.
#include "eigen/secular.cuh"

// The twin of that in core's `kernels/eigen.rs`.
struct Pole {
  double value, weight, first, end;
};

enum class Phase { Roots, Components, Scales };

extern "C" __global__ void __launch_bounds__(WORKERS) secular(const Pole* poles, int count, Root* roots, Phase phase) {
  int own = blockIdx.x * (WORKERS / 32) + uniform_warp();
  if (own >= count) return;
  Secular<32, Pole> equation = {poles, roots, int(poles[own].first), int(poles[own].end)};
  if (phase == Phase::Roots) equation.find_root(own);
  if (phase == Phase::Components) equation.find_component(own);
  if (phase == Phase::Scales) equation.find_scale(own);
}
