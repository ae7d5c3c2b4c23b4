// T = Z Λ Zᵀ for many tridiagonal matrices whose largest entries are near 1, by divide and conquer from single rows up.
// `dense/src/eigen/divide.rs` has the method, and `deflation.rs` the vectors that deflate.
//
// A block has one item, and a thread one eigenvalue, with all the merges of a level side by side. Z stays in cache. Bound by
// the latency of the secular equations, and in large items by L1's speed in the products.
#include "common/sync.cuh"
#include "eigen/secular.cuh"
#include "eigen/wave.cuh"

// It stands for a group of rows, whose part of z has this length.
struct Pole {
  double value, weight, length;
};

// A row of D + ρ z zᵀ. They are listed in the order of d.
struct Row {
  double d, z;  // Later its group's pole, and its component of the new z.
  Real given;   // Its z, if it is in a group.
  int group;    // Or -1.
};

// The ranks of the rows that a deflated vector has. Its `Root` has its value as `origin`, the multiple of z before its last
// entry as `component`, and that entry as `scale`.
struct Span {
  u16 first, last;
};

// Shared memory, of which each array has a place for each row. A merge has the places of its rows.
struct Lists {
  Pole* poles;
  Root* roots;  // Those of the equation come first, and then the deflated vectors.
  Row* rows;
  double* values;  // Those of the columns of Z.
  Span* spans;
  u16 *ranks, *ends;  // At a merge's first place is the end of its poles.

  explicit Lists(int n)
      : poles(&shared_memory<Pole>()),
        roots(reinterpret_cast<Root*>(poles + n)),
        rows(reinterpret_cast<Row*>(roots + n)),
        values(reinterpret_cast<double*>(rows + n)),
        spans(reinterpret_cast<Span*>(values + n)),
        ranks(reinterpret_cast<u16*>(spans + n)),
        ends(ranks + n) {}

  int rank_of(int own, int first, int end) const {
    int rank = first;
#pragma unroll 4
    for (int k = first; k < end; k++) rank += values[k] < values[own] || (values[k] == values[own] && k < own);
    return rank;
  }

  // For one thread. Sorts a merge's rows into poles and deflated vectors, each of which changes the matrix by about `tolerance`.
  void deflate(int first, int end, double rho, double tolerance) const {
    int group = first - 1, known = end, group_rank = 0;
    double value = 0, length = 0;
    for (int rank = first; rank < end; rank++) {
      double d = rows[rank].d, z = rows[rank].z, gap = d - value, square = length * length + z * z;
      if (rho * fabs(z) <= tolerance) {
        roots[--known] = {d, 0, 0, 1}, spans[known] = {u16(rank), u16(rank)};
        continue;
      }
      if (group >= first && fabs(gap * z * length) <= tolerance * square) {
        double longer = sqrt(square), cosine = z / longer, sine = length / longer;
        roots[--known] = {value + gap * sine * sine, 0, cosine / length, -sine}, spans[known] = {u16(group_rank), u16(rank)};
        value += gap * cosine * cosine, length = longer;
      } else {
        group++, group_rank = rank, value = d, length = fabs(z);
      }
      poles[group] = {value, rho * length * length, length};
      rows[rank].given = z, rows[rank].group = group;
    }
    ends[first] = known;
  }
};
static_assert(sizeof(Pole) + sizeof(Root) + sizeof(Row) + sizeof(double) + sizeof(Span) + 2 * sizeof(u16) <= ROW_BYTES);

// Puts the eigenvectors of a level's merges into the row-major U, and their values into the list. Z is column-major.
inline void merge(const Lists& lists, const Real* e, int n, int half, double tolerance, const Real* z, Real* u, int side) {
  int own = threadIdx.x, first = own & -(2 * half), cut = min(first + half, n), end = min(first + 2 * half, n);
  bool is_row = own < n;
  double rho = is_row ? e[cut - 1] : 0;
  if (is_row) {
    int rank = lists.ranks[own] = lists.rank_of(own, first, end);
    lists.rows[rank] = {lists.values[own], own < cut ? z[cut - 1 + own * side] : z[cut + own * side] * copysign(1.0, rho), 0, -1};
  }
  __syncthreads();
  if (is_row && own == first) lists.deflate(first, end, fabs(rho), tolerance);
  __syncthreads();

  Secular<1, Pole> equation = {lists.poles, lists.roots, first, is_row ? lists.ends[first] : 0};
  bool is_root = own < equation.end;
  if (is_root) equation.find_root(own);
  __syncthreads();
  if (is_root) equation.find_component(own);
  __syncthreads();
  if (is_root) equation.find_scale(own);
  if (is_row) {
    Row& row = lists.rows[own];
    if (row.group >= 0) row.d = lists.poles[row.group].value, row.z *= lists.roots[row.group].component / lists.poles[row.group].length;
  }
  __syncthreads();
  if (!is_row) return;

  Root root = lists.roots[own];
  Span span = is_root ? Span{} : lists.spans[own];
  lists.values[own] = root.origin + root.offset;
  // The product reads whole patches, which in the first level hold two merges.
  for (int k = first & -PATCH; k < (first & -PATCH) + PATCH && k < n && 2 * half < PATCH; k++) u[k * side + own] = 0;
#pragma unroll 4
  for (int k = first; k < end; k++) {
    int rank = lists.ranks[k];
    Row row = lists.rows[rank];
    double of_root = row.group < 0 ? 0 : root.scale * row.z * reciprocal((row.d - root.origin) - root.offset);
    double of_span = rank == span.last ? root.scale : span.first <= rank && rank < span.last ? root.component * row.given : 0;
    u[k * side + own] = is_root ? of_root : of_span;
  }
}

struct alignas(16) Strip {
  Real at[PATCH];
};

// The next Z = diag(Z₁, Z₂) U, for each merge. A thread takes a patch at a time.
inline void multiply(const Real* z, const Real* u, Real* next, int n, int half, int side) {
  int patches = side / PATCH, depth = max(half, PATCH), width = max(2 * half, PATCH);
  for (int task = threadIdx.x; task < patches * min(width / PATCH, patches); task += blockDim.x) {
    int row = task % patches * PATCH, col = (row & -width) + task / patches * PATCH, first = row & -depth;
    if (col >= n) continue;
    Strip sums[PATCH] = {};
#pragma unroll(SINGLE ? 8 : 4)
    for (int k = first; k < min(first + depth, n); k++) {
      Strip x = *reinterpret_cast<const Strip*>(z + k * side + row), y = *reinterpret_cast<const Strip*>(u + k * side + col);
#pragma unroll
      for (int entry = 0; entry < PATCH * PATCH; entry++) {
        Real& sum = sums[entry / PATCH].at[entry % PATCH];
        sum = fma(x.at[entry % PATCH], y.at[entry / PATCH], sum);
      }
    }
#pragma unroll
    for (int j = 0; j < PATCH; j++) *reinterpret_cast<Strip*>(next + (col + j) * side + row) = sums[j];
  }
}

// There is a thread, and ROW_BYTES of shared memory, for each row. The values of an item that fails are NaN.
extern "C" __global__ void __launch_bounds__(THREADS, 1) divide_items(Wave wave, Real* all_values, int has_vectors) {
  i64 item = blockIdx.x;
  int n = wave.n, side = wave.side(), own = threadIdx.x, levels = 32 - __clz(n - 1);
  Real* values = all_values + n * item;
  if (wave.outcomes[item] != Outcome::Unfinished) {
    if (own < n) values[own] = not_a_number();
    return;
  }
  const Real *d = wave.tridiagonals + 2 * n * item, *e = d + n;
  Lists lists(n);
  Real norm = 0;
  for (int k = lane(); k < n; k += 32) norm = fmax(norm, fabs(d[k]) + fabs(e[k]) + (k ? fabs(e[k - 1]) : 0));
  for (int bits = 16; bits > 0; bits /= 2) norm = fmax(norm, from_partner(norm, bits));
  if (own < n) {
    lists.values[own] = double(d[own]) - fabs(e[own]) - (own ? fabs(e[own - 1]) : 0);
    for (int k = own & -PATCH; k < (own & -PATCH) + PATCH; k++) wave.square(item, levels % 2)[k + own * side] = k == own;
  }
  __syncthreads();

  for (int half = 1; levels-- > 0; half *= 2) {
    Real *z = wave.square(item, 1 - levels % 2), *u = wave.square(item, 2);
    merge(lists, e, n, half, norm * (SINGLE ? 0x1p-24 : 0x1p-52), z, u, side);
    __syncthreads();
    if (levels > 0 || has_vectors) multiply(z, u, wave.square(item, levels % 2), n, half, side);
    __syncthreads();
  }

  Real value = own < n ? ldexp(Real(lists.values[own]), wave.progress[item].power) : 0;
  Outcome outcome = __syncthreads_or(isnan(value)) ? Outcome::NotConverged : __syncthreads_or(isinf(value)) ? Outcome::OutOfRange : Outcome::Found;
  if (own < n) {
    int rank = outcome == Outcome::Found ? lists.rank_of(own, 0, n) : own;
    wave.orders[n * item + rank] = own, values[rank] = outcome == Outcome::Found ? value : not_a_number();
  }
  if (own == 0) wave.outcomes[item] = outcome;
}
