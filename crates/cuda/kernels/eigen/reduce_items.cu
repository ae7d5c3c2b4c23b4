// Reduces each of many Hermitian matrices to a real tridiagonal one, by reflectors.
//
// A block has one item, in shared memory as soon as what is left of it fits. One warp finds a reflector, and then one pass of all threads
// both applies the reflector before it and multiplies by this one. Bound by the latency of that warp, or by bytes
// if the item is in global memory.
#include "common/sync.cuh"
#include "eigen/reflector.cuh"
#include "eigen/wave.cuh"

// A row's entries of the vectors in A -= w vᴴ + v wᴴ, and of the next reflector.
struct alignas(16) Row {
  T v, w, next;
  T leading;  // Its entry of A in the first column that is left.
};

struct Item {
  Row* rows;
  T *shares, *a;  // The shares of A times the next reflector.
  int n, pitch;
  int corner;  // The first row and column that `a` has.

  T& at(int i, int j) const { return a[(i - corner) + (j - corner) * pitch]; }

  // The threads to a row, when m rows are left. Each takes every so-manieth column.
  int groups(int m) const { return max(1, min(min(blockDim.x / m, m / 4), 8)); }

  template <class Visit>
  void each_lower(const Matrix& from, Visit visit) const {
    for (int outer = warp(); outer < n; outer += blockDim.x / 32)
      for (int inner = lane(); inner < n; inner += 32) {
        int i = from.column_major() ? inner : outer, j = inner + outer - i;
        if (i >= j) visit(i, j, i == j ? T(real_part(from.read(i, j))) : from.read(i, j));
      }
  }

  // The largest part of any entry, which is infinite unless all are finite.
  Real largest(const Matrix& from) const {
    Real most = 0, infinity = __int_as_float(0x7f800000);
    each_lower(from, [&](int, int, T x) { most = is_zero(x - x) ? fmax(most, largest_part(x)) : infinity; });
    for (int bits = 16; bits > 0; bits /= 2) most = fmax(most, from_partner(most, bits));
    if (lane() == 0) shares[warp()] = T(most);
    __syncthreads();
    for (int k = 0; k < blockDim.x / 32; k++) most = fmax(most, real_part(shares[k]));
    return most;
  }

  // Mirrors a lower triangle, times a power of two that may itself be out of range.
  void load(const Matrix& from, int power) const {
    Real first = ldexp(Real(1), power / 2), second = ldexp(Real(1), power - power / 2);
    each_lower(from, [&](int i, int j, T x) {
      x = x * first * second;
      at(j, i) = conjugate(x), at(i, j) = x;
      if (j == 0) rows[i] = {T(0), T(0), T(0), x};
    });
    __syncthreads();
  }

  // For one warp. Finds w for the reflector before column k, and applies both to that column alone. It gives the sum
  // of squares that the next reflector has to clear.
  double update_column(int k, T tau) const {
    int m = n - k, count = k ? groups(m) : 0;
    Real overlap = 0;
    for (int i = lane(); i < m; i += 32) {
      T p = T(0), v = rows[k + i].next;
      for (int group = 0; group < count; group++) p = p + shares[group * m + i];
      rows[k + i].v = v, rows[k + i].w = p, overlap += real_part(conjugate(v) * p);
    }
    overlap = sum_of_lanes(overlap);
    __syncwarp();
    T top_v = rows[k].v, top_w = two_sided(tau, rows[k].w, top_v, overlap);
    __syncwarp();
    double tail = 0;
    for (int i = k + lane(); i < n; i += 32) {
      Row& row = rows[i];
      row.w = two_sided(tau, row.w, row.v, overlap);
      row.leading = subtract_product(subtract_product(row.leading, row.w, conjugate(top_v)), row.v, conjugate(top_w));
      if (i > k + 1) tail += squared(row.leading);
    }
    __syncwarp();
    return sum_of_lanes(tail);
  }

  // For the same warp. Finds and records reflector k, and gives its tau.
  T find_reflector(int k, double tail, Real* tridiagonal, T* record) const {
    Reflector h = reflector_for(k + 1 < n ? rows[k + 1].leading : T(0), tail);
    if (lane() == 0) tridiagonal[k] = real_part(rows[k].leading), tridiagonal[n + k] = h.beta, record[k] = h.tau;
    for (int i = k + 1 + lane(); i < n; i += 32) record[i] = rows[i].next = i == k + 1 ? T(1) : rows[i].leading * h.shrink;
    return h.tau;
  }

  // The pass, from row and column `first` on.
  template <int BATCH>
  void update_rest(int first) const {
    int m = n - first, step = groups(m);
    for (int task = threadIdx.x; task < m * step; task += blockDim.x) {
      int group = task / m, i = first + task - group * m, j = first + group;
      T v = rows[i].v, w = rows[i].w, sum = T(0);
      auto update = [&](int j, T x) {
        at(i, j) = x = subtract_product(subtract_product(x, w, conjugate(rows[j].v)), v, conjugate(rows[j].w));
        sum = add_product(sum, x, rows[j].next);
        return x;
      };
      T leading = update(j, at(i, j));
      // Reading a batch first keeps its loads ahead of the stores.
      for (j += step; j + (BATCH - 1) * step < n; j += BATCH * step) {
        T batch[BATCH];
#pragma unroll
        for (int b = 0; b < BATCH; b++) batch[b] = at(i, j + b * step);
#pragma unroll
        for (int b = 0; b < BATCH; b++) update(j + b * step, batch[b]);
      }
      for (; j < n; j += step) update(j, at(i, j));
      shares[task] = sum;
      if (group == 0) rows[i].leading = leading;
    }
  }
};

// Shared memory has the rows, a share for each row or thread, and the last `kept` rows and columns of the matrix.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) reduce_items(Items items, Wave wave, int kept) {
  int n = wave.n, corner = n - kept;
  Matrix from = items[blockIdx.x];
  Row* rows = &shared_memory<Row>();
  T *shares = reinterpret_cast<T*>(rows + n), *record = wave.matrix(blockIdx.x), tau = T(0);
  Item outside = {rows, shares, record, n, wave.pitch(), 0}, inside = {rows, shares, shares + max(n, int(blockDim.x)), n, kept | 1, corner};
  Real most = outside.largest(from);
  int power = most == 0 || isinf(most) ? 0 : ilogb(most);
  if (threadIdx.x == 0) {
    wave.outcomes[blockIdx.x] = isinf(most) ? Outcome::NotFinite : Outcome::Unfinished;
    wave.progress[blockIdx.x] = {power, 0, 0, 0};
  }
  if (isinf(most)) return;
  corner ? outside.load(from, -power) : inside.load(from, -power);

  int k = 0;
  auto reflect = [&] {
    if (uniform_warp() == 0) tau = outside.find_reflector(k, outside.update_column(k, tau), wave.tridiagonals + 2ll * n * blockIdx.x, record);
    __syncthreads();
    record += wave.pitch();
    return ++k;
  };
  while (k + 1 < corner) outside.update_rest<sizeof(T) == 8 ? 8 : sizeof(T) == 4 ? 6 : 4>(reflect()), __syncthreads();
  for (int j = corner + warp(); j < n && corner; j += blockDim.x / 32)
    for (int i = corner + lane(); i < n; i += 32) inside.at(i, j) = outside.at(i, j);
  while (reflect() < n) inside.update_rest<4>(k), __syncthreads();
}
