// The eigenvectors of many matrices: the identity, times the reflectors, times the rotations of the QL iteration.
//
// Those all act from the right, so rows are independent. A thread has one row in shared memory, and a block is a warp
// that may straddle items, so no order wastes lanes. Bound by shared memory: its speed for small items, and its size
// for large ones.
#include "common/sync.cuh"
#include "eigen/wave.cuh"

struct Row {
  T* entries;
  int n;

  T& operator[](int col) const { return entries[col * int(blockDim.x)]; }

  // Becomes a row of the product of the reflectors. The pass that applies one also multiplies by the next.
  void reflect(int row, const T* v, int pitch) const {
    constexpr int BATCH = 4, SECTOR = 32 / sizeof(T);
    for (int j = 0; j < n; j++) (*this)[j] = T(j == row);
    T overlap = row ? v[row] : T(0);
    for (int k = 0; k + 1 < n; k++, v += pitch) {
      for (int j = k + 2 + SECTOR * threadIdx.x; j < n; j += SECTOR * blockDim.x) prefetch(v + 2 * pitch + j);
      T weight = overlap * v[k];
      (*this)[k + 1] = (*this)[k + 1] - weight, overlap = T(0);
      auto update = [&](int j, T x, T own, T next) {
        (*this)[j] = x = subtract_product(x, weight, conjugate(own));
        overlap = add_product(overlap, x, next);
      };
      int j = k + 2;
      for (; j + BATCH <= n; j += BATCH) {
        T x[BATCH], own[BATCH], next[BATCH];
#pragma unroll
        for (int b = 0; b < BATCH; b++) x[b] = (*this)[j + b], own[b] = v[j + b], next[b] = v[pitch + j + b];
#pragma unroll
        for (int b = 0; b < BATCH; b++) update(j + b, x[b], own[b], next[b]);
      }
      for (; j < n; j++) update(j, (*this)[j], v[j], v[pitch + j]);
    }
  }

  void rotate(int end, const Run& run) const {
    T x[RUN], carried = (*this)[end];
#pragma unroll
    for (int r = 0; r < RUN; r++) x[r] = (*this)[end - 1 - r];
#pragma unroll
    for (int r = 0; r < RUN; r++) {
      Turn turn = run.turns[r];
      (*this)[end - r] = x[r] * turn.sine + carried * turn.cosine;
      carried = x[r] * turn.cosine - carried * turn.sine;
    }
    (*this)[end - RUN] = carried;
  }

  // Each run is read while those before it are applied, and asked for long before that.
  void rotate(const u16* ends, const Run* runs, int count) const {
    constexpr int DEPTH = 2, AHEAD = 32;
    if (count == 0) return;
    Run coming[DEPTH];
    int coming_ends[DEPTH];
    auto read = [&](int slot, int r) { coming[slot] = runs[min(r, count - 1)], coming_ends[slot] = ends[min(r, count - 1)]; };
#pragma unroll
    for (int slot = 0; slot < DEPTH; slot++) read(slot, slot);
    for (int r = 0; r < count; r += DEPTH) {
      int far = min(r + AHEAD + lane() % DEPTH, count - 1);
      prefetch(lane() % 8 < 6 ? static_cast<const void*>(&runs[far].turns[lane() & 2]) : ends + far);
#pragma unroll
      for (int slot = 0; slot < DEPTH; slot++) {
        if (r + slot < count) rotate(coming_ends[slot], coming[slot]);
        read(slot, r + slot + DEPTH);
      }
    }
  }
};

// Shared memory has n + RUN scalars for each thread. After the first round, the vectors go on from what they hold.
extern "C" __global__ void __launch_bounds__(THREADS) rotate_items(Wave wave, Items vectors, int is_first_round) {
  int n = wave.n;
  i64 item = thread_in_grid() / n;
  if (item >= vectors.count || wave.progress[item].runs < 0) return;
  int index = thread_in_grid() - item * n;
  Matrix to = vectors[item].from(index, 0);
  Outcome outcome = wave.outcomes[item];
  if (outcome != Outcome::Found && outcome != Outcome::Unfinished) {
    for (int j = 0; j < n; j++) *to.address(0, j) = T(not_a_number());
    return;
  }
  Row row = {&shared_memory<T>() + RUN * blockDim.x + threadIdx.x, n};
  for (int j = -RUN; j < 0; j++) row[j] = T(0);
  if (is_first_round) row.reflect(index, wave.matrix(item), wave.pitch());
  for (int j = 0; j < n && !is_first_round; j++) row[j] = *to.address(0, j);
  row.rotate(wave.ends + item * wave.capacity, wave.runs + item * wave.capacity, wave.progress[item].runs);
  const u16* order = wave.orders + item * n;
#pragma unroll 4
  for (int j = 0; j < n; j++) *to.address(0, j) = row[outcome == Outcome::Found ? order[j] : j];
}
