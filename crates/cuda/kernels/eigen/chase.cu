// Reduces a Hermitian band of BAND subdiagonals to a real tridiagonal matrix, by chasing bulges (Lang 1993).
//
// Sweep s clears column s. Each of its steps reflects a diagonal block D from both sides, and the block B below it, whose
// first column gives the next reflector. A block of threads makes a whole sweep, two steps behind the sweep before, and
// holds D and B in registers. The band stays in L2. Bound by the latency of 2 n steps.
#include "common/matrix.cuh"
#include "common/sync.cuh"
#include "eigen/reflector.cuh"

// The threads form a square. Each has every SIDE-th row and column.
constexpr int SIDE = 16, OWN = BAND / SIDE, PER_LANE = BAND / 32;
static_assert(SIDE * SIDE == WORKERS);

struct Held {
  T v[BAND], tau;
  Real beta;
};

struct Shared {
  // This step's reflector, and the next one's.
  Held reflectors[2];
  // Shares of D v and of B v. Those of D's upper triangle are sums down the columns of its lower one.
  T dv[2 * SIDE][BAND + 1], bv[SIDE][BAND];
  // B's first column, and the vectors in D -= w vᴴ + v wᴴ and B -= q vᴴ.
  T first[BAND], w[BAND], q[BAND];
  int sweep, mailbox;
};

// A column of the band has 2 BAND entries, from the diagonal down. Beyond the matrix there are zeros.
inline T& at(T* corner, int row, int col) { return corner[row + col * (2 * BAND - 1)]; }

// For one warp. It also records the reflector, with tau in place of v₀.
inline void find_reflector(const T (&x)[PER_LANE], Held& held, Matrix record) {
  double tail = 0;
#pragma unroll
  for (int k = 0; k < PER_LANE; k++) tail += k || lane() ? squared(x[k]) : 0;
  Reflector h = reflector_for(shuffle(x[0], 0), sum_of_lanes(tail));
#pragma unroll
  for (int k = 0; k < PER_LANE; k++) {
    int i = lane() + 32 * k;
    held.v[i] = i ? x[k] * h.shrink : T(1);
    record.write(i, 0, i ? x[k] * h.shrink : h.tau);
  }
  if (lane() == 0) held.tau = h.tau, held.beta = h.beta;
}

template <int SHARES, int PITCH>
inline T total(const T (&shares)[SHARES][PITCH], int i) {
  T sums[4] = {};
#pragma unroll
  for (int k = 0; k < SHARES; k++) sums[k % 4] = sums[k % 4] + shares[k][i];
  return (sums[0] + sums[1]) + (sums[2] + sums[3]);
}

// One warp finds w, while another finds q and the next reflector.
inline void between_products(Shared& s, const Held& own, Held& next, Matrix record) {
  T x[PER_LANE];
  if (uniform_warp() == 0) {
    Real overlap = 0;
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) x[k] = total(s.dv, i), overlap += real_part(conjugate(own.v[i]) * x[k]);
    overlap = sum_of_lanes(overlap);
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) s.w[i] = two_sided(own.tau, x[k], own.v[i], overlap);
  } else if (uniform_warp() == 1) {
#pragma unroll
    for (int k = 0, i = lane(); k < PER_LANE; k++, i += 32) x[k] = s.first[i] - (s.q[i] = own.tau * total(s.bv, i));
    find_reflector(x, next, record);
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
    if (j == 0) s.first[i] = b[r][c];
    if (r < c) return;
    dv[r] = add_product(dv[r], i == j ? T(real_part(d[r][c])) : d[r][c], own.v[j]);
    if (i > j) upper[c] = add_product(upper[c], conjugate(d[r][c]), own.v[i]);
  });
#pragma unroll
  for (int k = 0; k < OWN; k++) s.dv[col][row + SIDE * k] = dv[k], s.dv[SIDE + row][col + SIDE * k] = upper[k], s.bv[col][row + SIDE * k] = bv[k];
  __syncthreads();
  between_products(s, own, next, record);
  __syncthreads();

  T overlaps[OWN] = {};
  each([&](int r, int c, int i, int j) {
    b[r][c] = subtract_product(b[r][c], s.q[i], conjugate(own.v[j]));
    overlaps[c] = add_product(overlaps[c], conjugate(next.v[i]), b[r][c]);
    if (r >= c && i >= j) at(corner, i, j) = subtract_product(subtract_product(d[r][c], s.w[i], conjugate(own.v[j])), own.v[i], conjugate(s.w[j]));
  });
#pragma unroll
  for (T& overlap : overlaps) overlap = conjugate(next.tau) * sum_of_lanes<SIDE>(overlap);
  each([&](int r, int c, int i, int j) { at(corner, BAND + i, j) = j ? subtract_product(b[r][c], next.v[i], overlaps[c]) : T(i ? 0 : next.beta); });
  __syncthreads();
}

// Column s of `reflectors` gets those of sweep s, one after another. `counters` are zeros: one for the sweeps that have been
// taken, and then the steps that each has made. A block waits only for sweeps that running blocks have taken.
extern "C" __global__ void __launch_bounds__(WORKERS) chase(T* band, Matrix reflectors, int* counters) {
  __shared__ Shared s;
  for (int n = reflectors.rows;;) {
    if (threadIdx.x == 0) s.sweep = atomicAdd(counters, 1);
    __syncthreads();
    int sweep = s.sweep, *progress = counters + 1 + sweep;
    if (sweep >= n - 1) return;
    Gate gate = sweep ? Gate{progress - 1, progress - 1, &s.mailbox, 0} : Gate::always_open();
    Matrix record = reflectors.from(0, sweep);
    record.rows = n - 1 - sweep;
    T* column = band + i64(sweep) * 2 * BAND;

    gate.await(1);
    if (uniform_warp() == 0) {
      T x[PER_LANE];
#pragma unroll
      for (int k = 0; k < PER_LANE; k++) x[k] = column[1 + lane() + 32 * k];
      find_reflector(x, s.reflectors[0], record);
      if (lane() == 0) column[1] = T(s.reflectors[0].beta);
    }
    __syncthreads();
    for (int k = 0; k * BAND < record.rows; k++) {
      gate.await(k + 2);
      step(s, column + i64(1 + k * BAND) * 2 * BAND, s.reflectors[k % 2], s.reflectors[1 - k % 2], record.from((k + 1) * BAND, 0));
      // The last warp has the least to do next.
      if (threadIdx.x == WORKERS - 1) publish(progress, (k + 1) * BAND < record.rows ? k + 1 : n + 2);
    }
  }
}
