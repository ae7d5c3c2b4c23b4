// The eigenvalues and eigenvectors of many Hermitian matrices, by Householder's reduction and the QL iteration.
//
// A block has one item at a time, in shared memory if that fits, and a thread has one of its rows. One thread finds the
// rotations of a sweep, and all apply them. Bound by the latency of that thread, which the other items of a
// multiprocessor hide.
#include "batch/items.cuh"
#include "common/sync.cuh"
#include "eigen/ql.cuh"
#include "eigen/reflector.cuh"

// The twin of `Outcome` in core's `kernels/eigen.rs`.
enum class Outcome { Found, NotFinite, NotConverged, OutOfRange };

struct Head {
  double shares[2][WORKERS / 32];
  Sweep sweep;
  int is_over;
};
static_assert(sizeof(Head) <= HEAD_BYTES && HEAD_BYTES % 16 == 0);

struct Item {
  Head& head;
  // The matrix has an odd pitch, so that its rows are spread over the banks as its columns are.
  T *a, *tau, *w;
  Turn* turns;
  Real *d, *e;
  int n, row;
  int turn = 0;

  T& at(int i, int j) const { return a[i + j * (n | 1)]; }

  // Joins a value of each thread. This is a barrier.
  template <class Join>
  double joined(double x, Join join) {
#pragma unroll
    for (int bits = 16; bits > 0; bits /= 2) x = join(x, from_partner(x, bits));
    double* shares = head.shares[turn ^= 1];
    if (lane() == 0) shares[warp()] = x;
    __syncthreads();
    x = shares[0];
    for (int k = 1; k < blockDim.x / 32; k++) x = join(x, shares[k]);
    return x;
  }
  double sum(double x) {
    return joined(x, [](double x, double y) { return x + y; });
  }
  double largest(double x) {
    return joined(x, [](double x, double y) { return fmax(x, y); });
  }

  // Reads a lower triangle and mirrors it. Gives its largest part, which is infinite unless all are finite.
  double load(Matrix from) {
    Real most = 0, infinity = __int_as_float(0x7f800000);
    for (int k = 0; k < n && row < n; k++) {
      int i = from.column_major() ? row : k, j = row + k - i;
      if (i < j) continue;
      T x = i == j ? T(real_part(from.read(i, j))) : from.read(i, j);
      at(j, i) = conjugate(x), at(i, j) = x;
      most = is_zero(x - x) ? fmax(most, largest_part(x)) : infinity;
    }
    return largest(most);
  }

  // Multiplies by a power of two that may itself be out of range.
  void shift(int power) {
    Real first = ldexp(Real(1), power / 2), second = ldexp(Real(1), power - power / 2);
    for (int j = 0; j < n && row < n; j++) at(row, j) = at(row, j) * first * second;
  }

  // This thread's row times column k, from that column's reflector on.
  T times_reflector(int k) const {
    T sums[2] = {T(0), T(0)};
    int j = k + 1;
#pragma unroll 2
    for (; j + 1 < n; j += 2) sums[0] = add_product(sums[0], at(row, j), at(j, k)), sums[1] = add_product(sums[1], at(row, j + 1), at(j + 1, k));
    return j < n ? add_product(sums[0] + sums[1], at(row, j), at(j, k)) : sums[0] + sums[1];
  }

  // Changes this thread's row from column `first` on. Reading a run first keeps its loads ahead of the stores.
  template <class Change>
  void change_row(int first, Change changed) const {
    constexpr int RUN = 4;
    int j = first;
    for (; j + RUN <= n; j += RUN) {
      T run[RUN];
#pragma unroll
      for (int r = 0; r < RUN; r++) run[r] = changed(at(row, j + r), j + r);
#pragma unroll
      for (int r = 0; r < RUN; r++) at(row, j + r) = run[r];
    }
    for (; j < n; j++) at(row, j) = changed(at(row, j), j);
  }

  // Leaves d and e, and each reflector in its column.
  void reduce() {
    for (int k = 0; k + 1 < n; k++) {
      bool works = k < row && row < n;
      T v = works ? at(row, k) : T(0);
      if (row == k + 1) tau[k] = v;
      double tail = sum(row > k + 1 ? squared(v) : 0);
      Reflector h = reflector_for(tau[k], tail);
      v = row == k + 1 ? T(1) : v * h.shrink;
      if (works) at(row, k) = v;
      __syncthreads();
      if (row == k) tau[k] = h.tau, e[k] = h.beta;
      T p = works ? times_reflector(k) : T(0);
      T own = two_sided(h.tau, p, v, sum(real_part(conjugate(v) * p)));
      if (works) w[row] = own;
      __syncthreads();
      if (works) change_row(k + 1, [&](T x, int j) { return subtract_product(subtract_product(x, own, conjugate(at(j, k))), v, conjugate(w[j])); });
    }
    if (row < n) d[row] = real_part(at(row, row));
    if (row == n - 1) e[row] = 0;
    __syncthreads();
  }

  // Multiplies Qᴴ out from the last reflector back, which works on rows, and then turns it over.
  void form_q() {
    for (int k = n - 2; k >= -1; k--) {
      if (k < row && row < n) at(row, k + 1) = at(k + 1, row) = T(row == k + 1);
      __syncthreads();
      if (k >= 0 && k < row && row < n) {
        T weight = conjugate(tau[k]) * times_reflector(k);
        change_row(k + 1, [&](T x, int j) { return subtract_product(x, weight, conjugate(at(j, k))); });
      }
      __syncthreads();
    }
    for (int j = 0; j <= row && row < n; j++) {
      T x = at(row, j), y = at(j, row);
      at(row, j) = conjugate(y), at(j, row) = conjugate(x);
    }
  }

  void rotate_row(Sweep sweep) const {
    constexpr int RUN = 4;
    T carried = at(row, sweep.end);
    auto rotate = [&](int i, T x, Turn turn) {
      at(row, i + 1) = x * turn.sine + carried * turn.cosine;
      carried = x * turn.cosine - carried * turn.sine;
    };
    int i = sweep.end - 1;
    for (; i - RUN + 1 >= sweep.first; i -= RUN) {
      T run[RUN];
      Turn some[RUN];
#pragma unroll
      for (int r = 0; r < RUN; r++) run[r] = at(row, i - r), some[r] = turns[i - r];
#pragma unroll
      for (int r = 0; r < RUN; r++) rotate(i - r, run[r], some[r]);
    }
    for (; i >= sweep.first; i--) rotate(i, at(row, i), turns[i]);
    at(row, sweep.first) = carried;
  }

  // Whether it converges.
  bool iterate(bool has_vectors) {
    constexpr int MOST_SWEEPS_EACH = 30;
    Real norm = largest(row < n ? fabs(d[row]) + fabs(e[row]) + (row ? fabs(e[row - 1]) : 0) : 0);
    Ql ql{d, e, turns, n, norm * (SINGLE ? 0x1p-24f : 0x1p-53f)};
    for (int sweeps = 0; sweeps < MOST_SWEEPS_EACH * n; sweeps++) {
      if (row == 0) head.sweep = ql.advance(), head.is_over = ql.done == n;
      __syncthreads();
      if (head.is_over) return true;
      if (has_vectors && row < n) rotate_row(head.sweep);
      __syncthreads();
    }
    return false;
  }

  Outcome decompose(Matrix from, Real* values, Matrix vectors) {
    double most = load(from);
    if (isinf(most)) return Outcome::NotFinite;
    int power = most == 0 ? 0 : ilogb(most);
    shift(-power);
    reduce();
    if (vectors.cols) form_q();
    if (!iterate(vectors.cols)) return Outcome::NotConverged;

    int *order = reinterpret_cast<int*>(w), rank = 0;
    Real value = row < n ? ldexp(d[row], power) : 0;
    for (int j = 0; j < n && row < n; j++) rank += d[j] < d[row] || (d[j] == d[row] && j < row);
    if (row < n) order[rank] = row, values[rank] = value;
    if (sum(isinf(value))) return Outcome::OutOfRange;
    for (int k = 0; k < vectors.cols && row < n; k++) {
      int i = vectors.column_major() ? row : k, j = row + k - i;
      *vectors.address(i, j) = at(i, order[j]);
    }
    return Outcome::Found;
  }
};

// Shared memory has the head, six vectors and perhaps the matrix. `matrix` is otherwise room in global memory.
template <bool IS_SHARED>
inline void decompose_all(Items from, Real* values, Items vectors, Outcome* outcomes, T* matrix) {
  int n = from.first.rows, row = threadIdx.x;
  Head& head = shared_memory<Head>();
  Turn* turns = reinterpret_cast<Turn*>(reinterpret_cast<char*>(&head) + HEAD_BYTES);
  Real* d = reinterpret_cast<Real*>(turns + n);
  T* tau = reinterpret_cast<T*>(d + 2 * n);
  for (i64 index = blockIdx.x; index < from.count; index += gridDim.x) {
    Item item{head, IS_SHARED ? tau + 2 * n : matrix, tau, tau + n, turns, d, d + n, n, row};
    Outcome outcome = item.decompose(from[index], values + index * n, vectors[index]);
    if (row == 0) outcomes[index] = outcome;
    if (outcome != Outcome::Found && row < n) {
      Real nan = __int_as_float(0x7fc00000);
      values[index * n + row] = nan;
      for (int j = 0; j < vectors.first.cols; j++) *vectors[index].address(row, j) = T(nan);
    }
    __syncthreads();
  }
}

// `vectors` may have no columns. `spill` is null, or has room for a matrix of each block.
extern "C" __global__ void __launch_bounds__(WORKERS, RESIDENT) items(Items from, Real* values, Items vectors, Outcome* outcomes, T* spill) {
  int n = from.first.rows;
  if (spill) decompose_all<false>(from, values, vectors, outcomes, spill + i64(blockIdx.x) * n * (n | 1));
  else decompose_all<true>(from, values, vectors, outcomes, nullptr);
}
