// Householder QR of up to MOST_COLUMNS columns, as LAPACK's `geqrf` does it, with the T of Q = I - V T Vᴴ.
//
// Each block has a slab of rows. One pass over it applies the last reflector and multiplies every column by the next
// one's, so that one reduction over the blocks gives its norm, its effect and its column of Vᴴ V. Bound by that
// reduction's trips through L2.
#include "qr/sums.cuh"

// Columns are scaled to a largest entry near 1. What is left of one may still be so small that its squares
// underflow, and is then lifted until they do not, or until it can only be zero.
constexpr Real LIFT = SINGLE ? 0x1p30 : 0x1p250, LEAST_SQUARE = 1 / (LIFT * LIFT);
constexpr int MOST_LIFTS = 4, MOST_EXPONENT = SINGLE ? 126 : 1022;

struct Head {
  T products[MOST_COLUMNS], row[MOST_COLUMNS], taus[MOST_COLUMNS];
  Real betas[MOST_COLUMNS], scales[MOST_COLUMNS];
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

  void scale_columns() {
    auto larger = [](T x, T y) { return T(fmax(real_part(x), real_part(y))); };
    T tops[OWNED] = {};
#pragma unroll
    for (int n = 0; n < OWNED; n++)
      for (int row = lane(); row < slab.rows && owned_col(n) < cols; row += 32) tops[n] = larger(tops[n], T(largest_part(slab.at(row, owned_col(n)))));
    Mail& mail = mails[++round % 2];
    send_shares(tops, cols, mail, round, larger);
    int exponent = ilogb(real_part(receive_total(cols, mail, round, larger)));
    if (leads_team()) head.scales[team_col()] = ldexp(Real(1), -max(-MOST_EXPONENT, min(exponent, MOST_EXPONENT)));
    __syncthreads();
    slab.each(cols, [&](int row, int col) { slab.at(row, col) = slab.at(row, col) * head.scales[col]; });
    __syncthreads();
  }

  // Applies reflector k - 1 to the columns after k. Then every block learns row k, and xᴴ A over the rows below it.
  void multiply(int k) {
    constexpr int BATCH = 16 / sizeof(T);
    T shares[OWNED] = {};
    for (int first = lane(); first < slab.rows; first += 32 * BATCH) {
      T v[BATCH], x[BATCH], entries[BATCH][OWNED];
      auto each = [&](auto visit) {
#pragma unroll
        for (int i = 0; i < BATCH * OWNED; i++) {
          int b = i / OWNED, n = i % OWNED, row = first + 32 * b;
          if (row < slab.rows && owned_col(n) < cols) visit(b, n, row);
        }
      };
      each([&](int b, int n, int row) {
        if (n == 0) v[b] = k ? slab.at(row, k - 1) : T(0), x[b] = conjugate(slab.at(row, k));
        entries[b][n] = slab.at(row, owned_col(n));
      });
      each([&](int b, int n, int row) {
        T entry = entries[b][n];
        if (owned_col(n) > k && slab.first + row >= k - 1) slab.at(row, owned_col(n)) = entry = subtract_product(entry, v[b], weights[n]);
        if (slab.first + row > k) shares[n] = add_product(shares[n], x[b], entry);
      });
    }
    auto sum = [](T x, T y) { return x + y; };
    Mail& mail = mails[++round % 2];
    int col = team_col();
    bool has_column = leads_team() && col < cols;
    __syncwarp();
    if (has_column && blockIdx.x == 0) mail.row[col].send(slab.at(k, col), round);
    send_shares(shares, cols, mail, round, sum);
    T total = receive_total(cols, mail, round, sum);
    if (has_column) head.products[col] = total, head.row[col] = mail.row[col].receive(round);
    __syncthreads();
  }

  // Finds reflector k, and applies it to the next column. Vᴴ v goes above the diagonal of `t`.
  void reflect(int k, const Matrix& t) {
    Real square, lowering = 1;
    for (int lifts = 0;; lifts++) {
      multiply(k);
      square = real_part(add_product(head.products[k], head.row[k], conjugate(head.row[k])));
      if (!(square < LEAST_SQUARE) || lifts == MOST_LIFTS) break;
      for (int row = threadIdx.x; row < slab.rows; row += WORKERS)
        if (slab.first + row >= k) slab.at(row, k) = slab.at(row, k) * LIFT;
      for (T& weight : weights) weight = T(0);
      lowering /= LIFT;
      __syncthreads();
    }
    Reflector h(head.row[k], real_part(head.products[k]), square);
    auto overlap = [&](int col) { return col < cols ? add_product(head.row[col], conjugate(h.shrink), head.products[col]) : T(0); };  // vᴴ a
    auto weight = [&](int col) { return conjugate(h.tau) * overlap(col); };
    T next = weight(k + 1);
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) {
      if (slab.first + row < k) continue;
      T v = slab.at(row, k) = slab.first + row == k ? T(1) : slab.at(row, k) * h.shrink;
      if (k + 1 < cols) slab.at(row, k + 1) = subtract_product(slab.at(row, k + 1), v, next);
    }
#pragma unroll
    for (int n = 0; n < OWNED; n++) weights[n] = weight(owned_col(n));
    int col = WORKERS - 1 - threadIdx.x;
    if (col < k && blockIdx.x == 0) *t.address(col, k) = conjugate(overlap(col));
    if (col == k) head.taus[k] = h.tau, head.betas[k] = h.beta * lowering;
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
    for (int k = 0; k < a.cols; k++) leaf.reflect(k, t);
    slab.each(a.cols, [&](int row, int col) {
      int i = slab.first + row;
      T entry = slab.at(row, col);
      *v.address(i, col) = i < col ? T(0) : entry;
      *a.address(i, col) = i > col ? entry : (i == col ? T(head.betas[col]) : entry) * (1 / head.scales[col]);
    });
  });
  if (blockIdx.x > 0) return;
  __syncthreads();
  static_assert(sizeof(T[MOST_COLUMNS][MOST_COLUMNS]) <= SLAB_BYTES);
  form_t(t, head, *reinterpret_cast<T(*)[MOST_COLUMNS][MOST_COLUMNS]>(shared.slab));
}
