// The implicit QL iteration on many tridiagonal matrices whose largest entries are near 1.
//
// A thread has one item, in shared memory, and lists its rotations until it is done or has no more room for them. Bound
// by the latency of one rotation after another.
#include "common/sync.cuh"
#include "eigen/wave.cuh"

// Without a bias, which thousands of rotations would add up.
inline Real reciprocal_root(Real x) {
  Real root = rsqrt(x);
  return SINGLE ? fma(fma(-x * root, root, Real(1)), root / 2, root) : root;
}

struct Ql {
  Real *d, *e;  // e[i] is below d[i], and the last is zero.
  int n;
  Real negligible;  // Entries of e up to this size count as zero.
  // The rows of the next sweep. Eigenvalues before the first are found.
  int first = 0, last = 0;

  // Finds those rows, unless all eigenvalues are found.
  bool advance() {
    while (first < n && fabs(e[first]) <= negligible) first++;
    if (first == n) return false;
    if (last <= first)
      for (last = first + 1; fabs(e[last]) > negligible;) last++;
    return true;
  }

  // `record(end, run)` gets the rotations.
  template <class Record>
  void sweep(Record record) {
    constexpr Real VANISHED = SINGLE ? 0x1p-120 : 0x1p-1000;
    // Wilkinson's shift.
    Real g = (d[first + 1] - d[first]) / (2 * e[first]), below = d[last], sine = 1, cosine = 1, carried = 0;
    g = below - d[first] + e[first] / (g + copysign(sqrt(fma(g, g, Real(1))), g));
    int i = last - 1, stop = first, split = last;
    Real off = e[i], diagonal = d[i];
    while (i >= stop) {
      int end = i + 1;
      Run run;
#pragma unroll
      for (Turn& turn : run.turns) {
        turn = {1, 0};
        if (i < stop) continue;
        // The next entries are fetched outside the chain of rotations.
        Real next_off = e[max(i - 1, 0)], next_diagonal = d[max(i - 1, 0)];
        Real f = sine * off, b = cosine * off, square = fma(f, f, g * g), reciprocal = reciprocal_root(square);
        if (square < VANISHED) {
          e[i] = b, g = 0, stop = n, split = 0;
          continue;
        }
        e[i + 1] = square * reciprocal, sine = f * reciprocal, cosine = g * reciprocal;
        if (square * reciprocal <= negligible) split = i + 1;
        g = below - carried;
        Real r = fma(diagonal - g, sine, 2 * cosine * b);
        carried = sine * r;
        d[i + 1] = g + carried, turn = {cosine, sine};
        g = fma(cosine, r, -b), below = diagonal, off = next_off, diagonal = next_diagonal, i--;
      }
      record(end, run);
    }
    d[i + 1] = below - carried, e[i + 1] = g, e[last] = 0, last = split;
  }
};

// One round of sweeps.
inline Outcome iterate(const Wave& wave, i64 item, Real* d, Progress& progress) {
  int n = wave.n;
  Real* e = d + n;
  for (int i = 0; i < n && progress.sweeps == 0; i++) progress.norm = fmaxf(progress.norm, fabs(d[i]) + fabs(e[i]) + (i ? fabs(e[i - 1]) : 0));
  Run* runs = wave.runs + item * wave.capacity;
  u16* ends = wave.ends + item * wave.capacity;
  for (Ql ql = {d, e, n, progress.norm * (SINGLE ? 0x1p-24f : 0x1p-53f)}; ql.advance(); progress.sweeps++) {
    if (progress.sweeps == MOST_SWEEPS_EACH * n) return Outcome::NotConverged;
    if (wave.capacity && (wave.capacity - progress.runs) * RUN < n) return Outcome::Unfinished;
    ql.sweep([&](int end, const Run& run) {
      if (wave.capacity) runs[progress.runs] = run, ends[progress.runs++] = end;
    });
  }
  return Outcome::Found;
}

// Sorts the eigenvalues, and undoes their scaling.
inline Outcome conclude(const Real* d, int n, int power, Real* values, u16* order) {
  Outcome outcome = Outcome::Found;
  for (int i = 0; i < n; i++) {
    int rank = 0;
#pragma unroll 4
    for (int j = 0; j < n; j++) rank += d[j] < d[i] || (d[j] == d[i] && j < i);
    Real value = ldexp(d[i], power);
    order[rank] = i, values[rank] = value;
    if (isinf(value)) outcome = Outcome::OutOfRange;
  }
  return outcome;
}

// Shared memory has 2 n + 1 numbers for each thread. The values of an item that fails are NaN.
extern "C" __global__ void __launch_bounds__(THREADS) iterate_items(Wave wave, int count, Real* values) {
  i64 item = thread_in_grid();
  if (item >= count) return;
  int n = wave.n;
  Outcome outcome = wave.outcomes[item];
  Progress progress = wave.progress[item];
  progress.runs = outcome == Outcome::Found ? -1 : 0;
  if (outcome == Outcome::Unfinished) {
    Real *kept = wave.tridiagonals + 2 * n * item, *d = &shared_memory<Real>() + (2 * n + 1) * threadIdx.x;
#pragma unroll 8
    for (int i = 0; i < 2 * n; i++) d[i] = kept[i];
    outcome = iterate(wave, item, d, progress);
    if (outcome == Outcome::Found) outcome = conclude(d, n, progress.power, values + n * item, wave.orders + n * item);
    for (int i = 0; i < 2 * n && outcome == Outcome::Unfinished; i++) kept[i] = d[i];
  }
  for (int i = 0; i < n && outcome != Outcome::Found && outcome != Outcome::Unfinished; i++) values[n * item + i] = not_a_number();
  wave.outcomes[item] = outcome, wave.progress[item] = progress;
}
