// Clears the status and the progress counters, and chooses each row's scale. One thread a row; bound
// by latency.
#include "cholesky/state.cuh"

// |l_ij| <= sqrt(a_ii), so this puts every row of L under 2^14 before L is known: FP16 cannot overflow.
inline float scale_for(float diagonal) {
  if (!(diagonal > 0) || isinf(diagonal)) return 1;
  int exponent;
  frexpf(sqrtf(diagonal), &exponent);
  return ldexpf(1, 14 - exponent);
}

extern "C" __global__ void prepare(State state) {
  int row = blockIdx.x * TILE + threadIdx.x;
  if (row == 0) *state.status = {};
  if (threadIdx.x == 0) state.progress[blockIdx.x] = 0;
  if (state.scales) state.scales[row] = scale_for(real_part(state.a.read(row, row)));
}
