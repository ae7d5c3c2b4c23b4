// Householder QR of up to MOST_COLUMNS columns, as LAPACK's `geqrf` does it, with the T of Q = I - V T Vᴴ.
//
// Each block has a slab of rows. One pass over it applies the last reflector and multiplies every column by the next
// one's, so that one reduction over the blocks gives its norm, its effect and its column of Vᴴ V. Bound by that
// reduction's trips through L2.
//
// Entries of R leave the slab as their column's turn comes, so that the pass finds zeros and needs to test no row.
#include "qr/sums.cuh"

// Columns are scaled to a largest entry near 1. What is left of one may still be so small that its squares
// underflow, and is then lifted until they do not, or until it can only be zero.
constexpr Real LIFT = SINGLE ? 0x1p30 : 0x1p250, LEAST_SQUARE = 1 / (LIFT * LIFT);
constexpr int MOST_LIFTS = 4, MOST_EXPONENT = SINGLE ? 126 : 1022;

struct Head {
  T results[2][MOST_COLUMNS], taus[MOST_COLUMNS];
  Real scales[MOST_COLUMNS];
  T alpha;  // The diagonal entry of the column whose turn it is.

  T total(int col) const { return results[0][col]; }
  T row(int col) const { return results[1][col]; }
};

// The H = I - τ v vᴴ for which Hᴴ x = β e₀, where v is 1 and then `shrink` times the tail of x.
struct Reflector {
  T tau = T(0), shrink = T(0);
  Real beta;

  Reflector(T alpha, Real tail_square, Real square) : beta(real_part(alpha)) {
    if (tail_square == 0 && is_zero(alpha - T(beta))) return;
    beta = -copysign(sqrt(square), beta);
    tau = divide(T(beta) - alpha, T(beta)), shrink = divide(T(1), alpha - T(beta));
  }
};

struct Leaf {
  Slab slab;
  Head& head;
  Mail* mails;
  int cols;
  u32 round = 0;
  T weights[OWNED] = {};  // How much of the last reflector each of the warp's columns has yet to lose.

  // Gives every block the total of each column's shares, and row k.
  template <class Merge>
  void reduce(T (&shares)[OWNED], int k, Merge merge) {
    Mail& mail = mails[++round % 2];
    __syncwarp();
    int col = min(team_col(), cols - 1);
    T remark = team_col() < cols ? slab.at(k, col) : T(0), alpha = head.alpha;
    send_shares(shares, cols, mail, round, merge);
    mail.remark(col).send(col == k ? alpha : remark, round, leads_team() && team_col() < cols && blockIdx.x == 0);
    receive_totals(head.results, cols, mail, round, merge);
  }

  void scale_columns() {
    auto larger = [](T x, T y) { return T(fmax(real_part(x), real_part(y))); };
    T tops[OWNED] = {};
#pragma unroll
    for (int n = 0; n < OWNED; n++)
      for (int row = lane(); row < slab.rows && owned_col(n) < cols; row += 32) tops[n] = larger(tops[n], T(largest_part(slab.at(row, owned_col(n)))));
    reduce(tops, 0, larger);
    int col = threadIdx.x;
    if (col < cols) head.scales[col] = ldexp(Real(1), -max(-MOST_EXPONENT, min(ilogb(real_part(head.total(col))), MOST_EXPONENT)));
    __syncthreads();
    slab.each(cols, [&](int row, int col) { slab.at(row, col) = slab.at(row, col) * head.scales[col]; });
    if (blockIdx.x == 0 && threadIdx.x == 0) head.alpha = slab.at(0, 0), slab.at(0, 0) = T(0);
    __syncthreads();
  }

  // Applies reflector k - 1 to the columns after k. Then every block learns row k, and xᴴ A over the rows below it.
  void multiply(int k) {
    T shares[OWNED] = {};
#pragma unroll 1
    for (int row = RUN * lane(); row < slab.rows; row += 32 * RUN) {
      Run<T> v = slab.run(row, max(k - 1, 0)), x = slab.run(row, k), runs[OWNED] = {};
#pragma unroll
      for (int n = 0; n < OWNED; n++)
        if (owned_col(n) < cols) runs[n] = slab.run(row, owned_col(n));
#pragma unroll
      for (int n = 0; n < OWNED; n++) {
#pragma unroll
        for (int i = 0; i < RUN; i++) {
          runs[n].at[i] = subtract_product(runs[n].at[i], v.at[i], weights[n]);
          shares[n] = add_product(shares[n], conjugate(x.at[i]), runs[n].at[i]);
        }
        if (owned_col(n) > k && owned_col(n) < cols) slab.run(row, owned_col(n)) = runs[n];
      }
    }
    reduce(shares, k, [](T x, T y) { return x + y; });
  }

  // Finds reflector k, and applies it to the next column. Vᴴ v goes above the diagonal of `t`.
  void reflect(int k, const Matrix& a, const Matrix& t) {
    Real square, lowering = 1;
    for (int lifts = 0;; lifts++) {
      multiply(k);
      square = real_part(add_product(head.total(k), head.row(k), conjugate(head.row(k))));
      if (!(square < LEAST_SQUARE) || lifts == MOST_LIFTS) break;
      for (int row = threadIdx.x; row < slab.rows; row += WORKERS) slab.at(row, k) = slab.at(row, k) * LIFT;
      if (threadIdx.x == 0) head.alpha = head.row(k) * LIFT;
      for (T& weight : weights) weight = T(0);
      lowering /= LIFT;
      __syncthreads();
    }
    Reflector h(head.row(k), real_part(head.total(k)), square);
    auto overlap = [&](int col) { return add_product(head.row(col), conjugate(h.shrink), head.total(col)); };  // vᴴ a
    auto weight = [&](int col) { return conjugate(h.tau) * overlap(col); };
    int next = min(k + 1, cols - 1);
#pragma unroll 1
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) {
      int i = slab.first + row;
      T v = i == k ? T(1) : slab.at(row, k) * h.shrink, entry = subtract_product(slab.at(row, next), v, weight(next));
      slab.at(row, k) = v;
      if (next == k) continue;
      slab.at(row, next) = i > next ? entry : T(0);
      if (i == next) head.alpha = entry;
      if (i < next) *a.address(i, next) = entry;
    }
#pragma unroll
    for (int n = 0; n < OWNED; n++) weights[n] = owned_col(n) > next ? weight(owned_col(n)) : T(0);
    int col = WORKERS - 1 - threadIdx.x;
    if (col < k && blockIdx.x == 0) *t.address(col, k) = conjugate(overlap(col));
    if (col == k && blockIdx.x == 0) head.taus[k] = h.tau, *a.address(k, k) = T(h.beta * lowering);
    __syncthreads();
  }
};

// T[:, k] = -τ T Vᴴ v, whose rows are independent. A warp has OWNED of them, and each lane two of their columns.
inline void form_t(const Matrix& t, const Head& head, T (&overlaps)[MOST_COLUMNS][MOST_COLUMNS]) {
  static_assert(MOST_COLUMNS == 64);
  for (int i = threadIdx.x; i < MOST_COLUMNS * MOST_COLUMNS; i += WORKERS) {
    int row = i / MOST_COLUMNS, col = i % MOST_COLUMNS;
    overlaps[row][col] = row < col ? t.read(row, col) : T(0);
  }
  __syncthreads();
  T sums[OWNED][2] = {};
  for (int k = 0; k < t.cols; k++) {
#pragma unroll
    for (int n = 0; n < OWNED; n++) {
      T entry = owned_col(n) == k ? head.taus[k] : subtract_product(T(0), head.taus[k], shuffle(k < 32 ? sums[n][0] : sums[n][1], k % 32));
      if (lane() == 0 && owned_col(n) <= k) *t.address(owned_col(n), k) = entry;
      for (int half = 0; half < 2; half++) sums[n][half] = add_product(sums[n][half], entry, overlaps[k][32 * half + lane()]);
    }
  }
}

// `v` gets the reflectors with their ones and zeros. The first slab has at least as many rows as there are columns.
extern "C" __global__ void __launch_bounds__(THREADS, 1) qr_leaf(Matrix a, Matrix v, Matrix t, Slabs slabs, Mail* mail) {
  auto& shared = shared_memory<Shared<Head>>();
  Head& head = shared.head;
  with_slab(shared.slab, slabs, a.rows, [&](Slab slab) {
    Leaf leaf = {slab, head, mail, a.cols};
    slab.load(a, a.cols);
    __syncthreads();
    leaf.scale_columns();
    for (int k = 0; k < a.cols; k++) leaf.reflect(k, a, t);
    slab.each(a.cols, [&](int row, int col) {
      int i = slab.first + row;
      T entry = *v.address(i, col) = slab.at(row, col);
      *a.address(i, col) = i > col ? entry : *a.address(i, col) * (1 / head.scales[col]);
    });
  });
  if (blockIdx.x > 0) return;
  __syncthreads();
  static_assert(sizeof(T[MOST_COLUMNS][MOST_COLUMNS]) <= SLAB_BYTES);
  form_t(t, head, *reinterpret_cast<T(*)[MOST_COLUMNS][MOST_COLUMNS]>(shared.slab));
}
