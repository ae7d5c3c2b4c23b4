// One round of Jacobi's method by groups of rows: A = Jᴴ A J and V = V J, where J is many rotations within each pair of groups.
//
// A block has the tile where two such pairs cross, in shared memory, and a thread the four entries where two pairs of rows
// do. One launch takes the tiles on the diagonal and lists their rotations, and the next applies those to the others. Bound
// by the latency of one rotation after another.
#include "common/matrix.cuh"

// The twin of `Rotation` in core's `kernels/jacobi.rs`.
struct alignas(4 * sizeof(T)) Rotation {
  T sine;
  Real versine, shift;
};

// The twin of `pairs` there, for rows or for groups. Those beyond the matrix read as zero, and are never rotated.
struct Pair {
  int at[2];

  static Pair in_tournament(int pairs, int round, int k) {
    return {k ? (round + k) % (2 * pairs - 1) : 2 * pairs - 1, (round + 2 * pairs - 1 - k) % (2 * pairs - 1)};
  }

  // Rows of a tile. Those of one group meet each other in the first round alone.
  static int steps(int round) { return round ? GROUP : 2 * GROUP - 1; }
  static Pair in_tile(int round, int step, int k) { return round ? Pair{k, GROUP + (k + step) % GROUP} : in_tournament(GROUP, step, k); }

  // For a pair of groups, where a row of its tiles is in the matrix.
  int row(int in_tile) const { return GROUP * (in_tile < GROUP ? at[0] : at[1]) + in_tile % GROUP; }
};

inline Rotation rotation_for(Real first, T below, Real second, double negligible) {
  double square = squared(below), gap = double(second) - first;
  if (square < fmax(negligible * negligible, SINGLE ? 0x1p-200 : 0x1p-1000)) return {T(0), 0, 0};
  // cos 2θ = |gap| / radius, and sin 2θ = 2 |below| / radius.
  double over_radius = rsqrt(fma(gap, gap, 4 * square)), cosine_squared = fma(fabs(gap), over_radius / 2, 0.5);
  double secant = rsqrt(cosine_squared), stretch = copysign(over_radius * secant, gap), part = square * stretch;
  return {below * Real(stretch), Real(part * stretch / fma(cosine_squared, secant, 1.0)), Real(part * secant)};
}

// [x y] = [x y] J
inline void rotate(T& x, T& y, T sine, Real versine) {
  T from_x = add_product(x * versine, y, sine), from_y = subtract_product(y * versine, x, conjugate(sine));
  x = x - from_x, y = y - from_y;
}

// Column by column.
using Tile = T[2 * GROUP][2 * GROUP + 1];
static_assert(GROUP * GROUP == WORKERS);

// Visits the four entries where two pairs cross.
template <class Visit>
inline void each_crossing(Pair rows, Pair cols, Visit visit) {
#pragma unroll
  for (int k = 0; k < 4; k++) visit(k / 2, k % 2, rows.at[k / 2], cols.at[k % 2]);
}

inline void apply(Tile& a, Tile& v, Pair rows, Pair cols, Rotation left, Rotation right, bool is_pivot) {
  T x[2][2], y[2][2];
  each_crossing(rows, cols, [&](int r, int c, int row, int col) { x[r][c] = a[col][row], y[r][c] = v[col][row]; });
  if (is_pivot) {
    x[0][0] = T(real_part(x[0][0]) - left.shift), x[1][1] = T(real_part(x[1][1]) + left.shift), x[0][1] = x[1][0] = T(0);
  } else {
#pragma unroll
    for (int r = 0; r < 2; r++) rotate(x[r][0], x[r][1], right.sine, right.versine);
#pragma unroll
    for (int c = 0; c < 2; c++) rotate(x[0][c], x[1][c], conjugate(left.sine), left.versine);
  }
#pragma unroll
  for (int r = 0; r < 2; r++) rotate(y[r][0], y[r][1], right.sine, right.versine);
  each_crossing(rows, cols, [&](int r, int c, int row, int col) { a[col][row] = x[r][c], v[col][row] = y[r][c]; });
}

// V may have no rows. Each of the `pairs` of groups has a list with room for the first round's rotations.
extern "C" __global__ void __launch_bounds__(WORKERS) jacobi(Matrix a, Matrix v, int pairs, int round, double negligible, Rotation* lists, int finds) {
  __shared__ Tile of_a, of_v;
  __shared__ Rotation chosen[2][GROUP];
  int down = blockIdx.x % pairs, across = finds ? down : (down + 1 + blockIdx.x / pairs) % pairs, i = threadIdx.x % GROUP, j = threadIdx.x / GROUP;
  Pair rows = Pair::in_tournament(pairs, round, down), cols = Pair::in_tournament(pairs, round, across);
  auto each_entry = [&](auto visit) { each_crossing({i, GROUP + i}, {j, GROUP + j}, [&](int, int, int row, int col) { visit(row, col, rows.row(row), cols.row(col)); }); };
  each_entry([&](int r, int c, int row, int col) { of_a[c][r] = a.read(row, col), of_v[c][r] = v.read(row, col); });

  // The first warp serves the left side with one half, and the right with the other.
  Rotation* list = lists + (j ? across : down) * Pair::steps(0) * GROUP + i;
  Rotation next = j < 2 && !finds ? list[0] : Rotation{};
  __syncthreads();
  for (int step = 0, steps = Pair::steps(round); step < steps; step++) {
    Pair own = Pair::in_tile(round, step, i);
    if (j < 2) {
      auto [p, q] = own.at;
      if (finds) next = rotation_for(real_part(of_a[p][p]), of_a[p][q], real_part(of_a[q][q]), negligible);
      chosen[j][i] = next;
      if (finds && j == 0) list[step * GROUP] = next;
      if (!finds && step + 1 < steps) next = list[(step + 1) * GROUP];
    }
    __syncthreads();
    apply(of_a, of_v, own, Pair::in_tile(round, step, j), chosen[0][i], chosen[1][j], finds && i == j);
    __syncthreads();
  }
  each_entry([&](int r, int c, int row, int col) { a.write(row, col, of_a[c][r]), v.write(row, col, of_v[c][r]); });
}
