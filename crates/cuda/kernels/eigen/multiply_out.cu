// Multiplies the reflectors of a chase out into square matrices, one for each group of sweeps and run of `steps` steps.
//
// A thread has one column of one square. The reflectors of a step, from the last sweep back, each begin one row further
// up, so the column passes through a window of registers. Bound by reading the reflectors from shared memory.
#include "common/matrix.cuh"

// The sweeps whose reflectors are staged together.
constexpr int CHUNK = 32;

// Reflects `entering` and the window below it, moves all down by one, and gives the entry that leaves.
inline T reflect(const T* v, T entering, T (&window)[BAND]) {
  T sums[4] = {entering, T(0), T(0), T(0)};
#pragma unroll
  for (int i = 1; i < BAND; i++) sums[i % 4] = add_product(sums[i % 4], conjugate(v[i]), window[i]);
  T weight = v[0] * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
  // There are no registers to keep v in, so it has to be read again.
  v += BAND * hidden_zero();
  T leaving = subtract_product(window[BAND - 1], v[BAND - 1], weight);
#pragma unroll
  for (int i = BAND - 1; i > 1; i--) window[i] = subtract_product(window[i - 1], v[i - 1], weight);
  window[1] = entering - weight;
  return leaving;
}

// Column s of `reflectors` has s fewer entries than the first. `squares` are stacked, and have contiguous rows.
extern "C" __global__ void __launch_bounds__(WORKERS) multiply_out(Matrix reflectors, int steps, Matrix squares) {
  __shared__ __align__(16) T staged[CHUNK][BAND];
  int side = squares.cols, square = blockIdx.x / (side / WORKERS), left = blockIdx.x % (side / WORKERS) * WORKERS;
  T* column = squares.address(square * side, left + threadIdx.x);
  for (int row = 0; row < side; row++) column[row * side] = T(row == left + threadIdx.x);

  // Goes on to this square's group, and counts from its first.
  int group = side / 2;
  for (int count = (reflectors.rows + group - 1) / group; square >= count; square -= count--) {
    reflectors = reflectors.from(0, group);
    reflectors.rows -= group;
  }
  reflectors.cols = min(reflectors.cols, group);

  for (int step = 0; step < steps; step++) {
    int first = (square * steps + step) * BAND, sweeps = min(reflectors.cols, reflectors.rows - first);
    // Columns beyond the last reflector have only zeros in its rows.
    if (sweeps <= 0 || left >= (step + 1) * BAND + sweeps - 1) continue;
    T *top = column + (step * BAND + sweeps) * side, window[BAND], ahead = top[-side];
#pragma unroll
    for (int i = 1; i < BAND; i++) window[i] = *strided(top, i - 1, side);
    for (int end = sweeps; end > 0; end -= CHUNK) {
      __syncthreads();
      for (int k = threadIdx.x; k < CHUNK * BAND; k += WORKERS) {
        int sweep = end - 1 - k / BAND, row = first + k % BAND;
        staged[k / BAND][k % BAND] = sweep >= 0 && row < reflectors.rows - sweep ? *reflectors.address(row, sweep) : T(0);
      }
      __syncthreads();
#pragma unroll 1
      for (int k = 0; k < min(CHUNK, end); k++) {
        T entering = ahead;
        top -= side;
        if (k + 1 < end) ahead = top[-side];
        top[(BAND - 1) * side] = reflect(staged[k], entering, window);
      }
    }
#pragma unroll
    for (int i = 1; i < BAND; i++) *strided(top, i - 1, side) = window[i];
  }
}
