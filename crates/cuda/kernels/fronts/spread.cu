// Moves a column of values to their places in the panels or, if it `gathers`, fetches them from there.
//
// One thread a value. Bound by bytes, of which the scattered side moves a whole sector for each value.
#include "common/matrix.cuh"

// A target is twice a place, plus one if the value is to be conjugated: `Target` in the core crate.
constexpr u64 IGNORED = ~0ull;

extern "C" __global__ void __launch_bounds__(THREADS) spread(Matrix values, const u64* targets, T* panels, int gathers) {
  int index = blockIdx.x * THREADS + threadIdx.x;
  u64 target = index < values.rows ? targets[index] : IGNORED;
  if (target == IGNORED) return;
  if (gathers) {
    values.write(index, 0, panels[target / 2]);
  } else {
    panels[target / 2] = conjugate_if(target % 2, values.read(index, 0));
  }
}
