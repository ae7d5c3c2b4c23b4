// The eigenvectors of many matrices: the reflectors, times the vectors of the tridiagonal matrix.
//
// Columns are independent. A few lanes share COLS of them, in registers, and a warp may straddle items. Bound by
// instructions, or with few items by the latency of one reflector after another.
#include "eigen/reflector.cuh"
#include "eigen/wave.cuh"

// `lanes` is a power of two, and times ROWS at least the order.
extern "C" __global__ void __launch_bounds__(THREADS) reflect_items(Wave wave, Items vectors, int lanes) {
  constexpr int AHEAD = 4, SECTOR = 32 / sizeof(T);
  int n = wave.n, teams = (n + COLS - 1) / COLS, rank = lane() % lanes;
  // Lanes beyond the last item take part in the shuffles, and write nothing.
  i64 team = thread_in_grid() / lanes, item = min(team / teams, vectors.count - 1);
  int first = min(team - item * teams, i64(teams)) * COLS;
  bool is_found = wave.outcomes[item] == Outcome::Found;

  T x[COLS][ROWS];
#pragma unroll
  for (int c = 0; c < COLS; c++) {
    bool is_wanted = is_found && first + c < n;
    const Real* z = wave.square(item, 0) + (is_wanted ? wave.orders[n * item + first + c] : 0) * wave.side();
#pragma unroll
    for (int r = 0; r < ROWS; r++) x[c][r] = T(is_wanted && rank + r * lanes < n ? z[rank + r * lanes] : 0);
  }

  for (int k = n - 2; k >= 0; k--) {
    const T* reflector = wave.matrix(item) + k * wave.pitch();
    for (int i = k - AHEAD + SECTOR * lane(); i < n && k >= AHEAD; i += SECTOR * 32) prefetch(reflector - AHEAD * wave.pitch() + i);
    T tau = reflector[k], v[ROWS], overlaps[COLS];
#pragma unroll
    for (int r = 0; r < ROWS; r++) v[r] = u32(rank + r * lanes - k - 1) < u32(n - k - 1) ? reflector[rank + r * lanes] : T(0);
#pragma unroll
    for (int c = 0; c < COLS; c++) {
      overlaps[c] = T(0);
#pragma unroll
      for (int r = 0; r < ROWS; r++) overlaps[c] = add_product(overlaps[c], conjugate(v[r]), x[c][r]);
    }
    for (int bits = lanes / 2; bits > 0; bits /= 2)
#pragma unroll
      for (T& overlap : overlaps) overlap = overlap + from_partner(overlap, bits);
#pragma unroll
    for (int c = 0; c < COLS; c++) {
      T weight = tau * overlaps[c];
#pragma unroll
      for (int r = 0; r < ROWS; r++) x[c][r] = subtract_product(x[c][r], v[r], weight);
    }
  }

  Matrix to = vectors[item];
#pragma unroll
  for (int c = 0; c < COLS; c++)
#pragma unroll
    for (int r = 0; r < ROWS; r++) to.write(rank + r * lanes, first + c, is_found ? x[c][r] : T(not_a_number()));
}
