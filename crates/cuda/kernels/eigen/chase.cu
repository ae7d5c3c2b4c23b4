// Reduces a Hermitian band of BAND subdiagonals to a real tridiagonal matrix, by chasing bulges (Lang 1993).
//
// Sweep s clears column s. Each of its steps reflects a diagonal block D from both sides, and the block B below it, whose
// first column gives the next reflector. A block of threads makes a whole sweep, and holds D and B in registers.
//
// Step k needs step k of the sweep before, and of its step k + 1 only the first column, which is therefore stored and
// announced halfway. Two further warps do the waiting and the announcing. The band stays in L2. Bound by the latency of
// about 2 n steps.
#include "common/matrix.cuh"
#include "common/sync.cuh"
#include "eigen/reflector.cuh"

// The threads form a square. Each has every SIDE-th row and column.
constexpr int SIDE = 16, OWN = BAND / SIDE, PER_LANE = BAND / 32;
static_assert(SIDE * SIDE == WORKERS);

struct Held {
  T v[BAND], tau;
};

struct Shared {
  // This step's reflector, and the next one's.
  Held reflectors[2];
  // Shares of D v and of B v. Those of D's upper triangle are sums down the columns of its lower one.
  T dv[2 * SIDE][BAND + 1], bv[SIDE][BAND];
  // The first column of D and B, and the vectors in D -= w vᴴ + v wᴴ and B -= q vᴴ.
  T first[2 * BAND], w[BAND], q[BAND];
  int sweep;
};

// Barriers for the workers and one more warp: the watcher when a step may begin, and the herald when it is half done.
inline void meet_watcher() { asm volatile("bar.sync 2, %0;" ::"n"(WORKERS + 32) : "memory"); }
inline void meet_herald() { asm volatile("bar.sync 3, %0;" ::"n"(WORKERS + 32) : "memory"); }

// A column of the band has 2 BAND entries, from the diagonal down. Beyond the matrix there are zeros.
inline T& at(T* corner, int row, int col) { return corner[row + col * (2 * BAND - 1)]; }

// For one warp. It also records the reflector, with tau in place of v₀, and stores what that leaves of x in `column`.
inline void find_reflector(const T (&x)[PER_LANE], T* column, Held& held, Matrix record) {
  double tail = 0;
#pragma unroll
  for (int k = 0; k < PER_LANE; k++) tail += k || lane() ? squared(x[k]) : 0;
  Reflector h = reflector_for(shuffle(x[0], 0), sum_of_lanes(tail));
#pragma unroll
  for (int k = 0; k < PER_LANE; k++) {
    int i = lane() + 32 * k;
    column[i] = T(i ? 0 : h.beta);
    held.v[i] = i ? x[k] * h.shrink : T(1);
    record.write(i, 0, i ? x[k] * h.shrink : h.tau);
  }
  if (lane() == 0) held.tau = h.tau;
}

template <int SHARES, int PITCH>
inline T total(const T (&shares)[SHARES][PITCH], int i) {
  T sums[4] = {};
#pragma unroll
  for (int k = 0; k < SHARES; k++) sums[k % 4] = sums[k % 4] + shares[k][i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// One warp finds w, while another finds q and the next reflector. Each stores its half of the first column.
inline void between_products(Shared& s, T* corner, const Held& own, Held& next, Matrix record) {
  T x[PER_LANE];
  if (uniform_warp() == 0) {
    Real overlap = 0;
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) x[k] = total(s.dv, i), overlap += real_part(conjugate(own.v[i]) * x[k]);
    overlap = sum_of_lanes(overlap);
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) s.w[i] = x[k] = two_sided(own.tau, x[k], own.v[i], overlap);
    T top = conjugate(shuffle(x[0], 0));
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) corner[i] = subtract_product(s.first[i] - x[k], own.v[i], top);
  } else if (uniform_warp() == 1) {
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) x[k] = s.first[BAND + i] - (s.q[i] = own.tau * total(s.bv, i));
    find_reflector(x, corner + BAND, next, record);
  }
}

inline void step(Shared& s, T* corner, const Held& own, Held& next, Matrix record) {
  int row = threadIdx.x % SIDE, col = threadIdx.x / SIDE;
  // Visits this thread's entries: their place among its own, and in the block.
  auto each = [&](auto visit) {
#pragma unroll
    for (int c = 0; c < OWN; c++) {
#pragma unroll
      for (int r = 0; r < OWN; r++) visit(r, c, row + SIDE * r, col + SIDE * c);
    }
  };
  T d[OWN][OWN], b[OWN][OWN], dv[OWN] = {}, upper[OWN] = {}, bv[OWN] = {};
  each([&](int r, int c, int i, int j) {
    b[r][c] = at(corner, BAND + i, j);
    if (r >= c) d[r][c] = i >= j ? at(corner, i, j) : T(0);
  });
  each([&](int r, int c, int i, int j) {
    bv[r] = add_product(bv[r], b[r][c], own.v[j]);
    if (j == 0) s.first[i] = d[r][c], s.first[BAND + i] = b[r][c];
    if (r < c) return;
    dv[r] = add_product(dv[r], i == j ? T(real_part(d[r][c])) : d[r][c], own.v[j]);
    if (i > j) upper[c] = add_product(upper[c], conjugate(d[r][c]), own.v[i]);
  });
#pragma unroll
  for (int k = 0; k < OWN; k++) s.dv[col][row + SIDE * k] = dv[k], s.dv[SIDE + row][col + SIDE * k] = upper[k], s.bv[col][row + SIDE * k] = bv[k];
  sync_workers();
  between_products(s, corner, own, next, record);
  meet_herald();

  T overlaps[OWN] = {};
  each([&](int r, int c, int i, int j) {
    b[r][c] = subtract_product(b[r][c], s.q[i], conjugate(own.v[j]));
    overlaps[c] = add_product(overlaps[c], conjugate(next.v[i]), b[r][c]);
    if (r >= c && i >= j && j) at(corner, i, j) = subtract_product(subtract_product(d[r][c], s.w[i], conjugate(own.v[j])), own.v[i], conjugate(s.w[j]));
  });
#pragma unroll
  for (T& overlap : overlaps) overlap = conjugate(next.tau) * sum_of_lanes<SIDE>(overlap);
  each([&](int r, int c, int i, int j) {
    if (j) at(corner, BAND + i, j) = subtract_product(b[r][c], next.v[i], overlaps[c]);
  });
}

// `column` is the one to clear, from the diagonal down.
inline void make_sweep(Shared& s, T* column, int steps, Matrix record) {
  meet_watcher();
  if (uniform_warp() == 0) {
    T x[PER_LANE];
#pragma unroll
    for (int k = 0; k < PER_LANE; k++) x[k] = column[1 + lane() + 32 * k];
    find_reflector(x, column + 1, s.reflectors[0], record);
  }
  for (int k = 0; k < steps; k++) {
    meet_watcher();
    step(s, column + i64(1 + k * BAND) * 2 * BAND, s.reflectors[k % 2], s.reflectors[1 - k % 2], record.from((k + 1) * BAND, 0));
  }
}

// Column s of `reflectors` gets those of sweep s, one after another. `counters` are zeros: one for the sweeps that have been
// taken, and then the steps that each has half made. A block waits only for sweeps that running blocks have taken.
extern "C" __global__ void __launch_bounds__(THREADS, 1) chase(T* band, Matrix reflectors, int* counters) {
  constexpr int WATCHER = WORKERS / 32, HERALD = WATCHER + 1;
  __shared__ Shared s;
  for (int n = reflectors.rows;;) {
    if (threadIdx.x == 0) s.sweep = atomicAdd(counters, 1);
    __syncthreads();
    int sweep = s.sweep, *progress = counters + 1 + sweep;
    if (sweep >= n - 1) return;
    Matrix record = reflectors.from(0, sweep);
    record.rows = n - 1 - sweep;
    int steps = (record.rows + BAND - 1) / BAND;

    if (uniform_warp() == WATCHER) {
      Gate gate = sweep ? Gate{progress - 1, progress - 1, nullptr, 0} : Gate::always_open();
      for (int k = 1; k <= steps + 1; k++) gate.await_in_warp(k), meet_watcher();
    } else if (uniform_warp() == HERALD) {
      for (int k = 1; k <= steps; k++) {
        meet_herald();
        if (k < steps && lane() == 0) publish(progress, k);
        __syncwarp();
      }
    } else {
      make_sweep(s, band + i64(sweep) * 2 * BAND, steps, record);
    }
    __syncthreads();
    if (threadIdx.x == 32 * HERALD) publish(progress, n + 2);
  }
}
