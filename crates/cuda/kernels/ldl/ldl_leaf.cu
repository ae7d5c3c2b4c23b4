// One panel of P A Pᵀ = L D Lᴴ or L D Lᵀ, with Bunch and Kaufman's pivots, as LAPACK's `lahef` and `lasyf` choose them.
//
// Each block has a slab of rows of L and of W = L D, and works out its rows of a column when that becomes a
// candidate. A itself is only read until the end. Bound by two trips through L2 a candidate.
//
// A panel has a fixed width, so that the host need not wait for it. If a block of two straddles its end, it takes
// one more column, which the next panel passes over.
#include "leaf/bid.cuh"
#include "leaf/slab.cuh"

// (1 + √17) / 8
constexpr Real ALPHA = 0.6403882032022076;
constexpr int ROOM = MOST_COLUMNS + 2;

struct Head {
  Bid bids[WARPS], largest;
  T diagonal;
  T row[ROOM];           // The candidate's own row of W, mirrored.
  T pivots[ROOM];        // The diagonal of D.
  int rows_at[ROOM];     // Which row is in each of the first places,
  int places_of[ROOM];   // and in which place each of the first rows is.
};

struct Mail {
  Letter<Bid> bids[MOST_BLOCKS];
  Letter<T> row[ROOM], diagonal;
};
static_assert(2 * sizeof(Mail) <= MAIL_BYTES);

struct Candidate {
  T diagonal;
  Bid largest;  // Of the other entries.
};

struct Leaf {
  Slab slab;
  Head& head;
  const Matrix& a;
  Mail* mails;
  int depth;  // The columns of L, which W follows.
  bool is_hermitian;
  int done;
  u32 round = 0;

  T& l(int row, int col) const { return slab.at(row, col); }
  T& w(int row, int col) const { return slab.at(row, depth + col); }
  T mirror(T entry) const { return conjugate_if(is_hermitian, entry); }
  T entry(int row, int col) const { return conjugate_if(is_hermitian && row < col, *a.address(max(row, col), min(row, col))); }

  // For one whole warp.
  Bid best_in_grid(Bid best) const {
    Letter<Bid>* bids = mails[round % 2].bids;
    bids[blockIdx.x].send(best, round, lane() == 0);
    return Bid::best_in_grid(bids, round);
  }

  // Puts a column of the matrix, less L Wᴴ, into column `slot` of W.
  Candidate candidate(int col, int slot) {
    constexpr int ROWS_A_WARP = 4, PARTS = 32 / ROWS_A_WARP;
    Mail& mail = mails[++round % 2];
    int own = col - slab.first, k = WORKERS - 1 - threadIdx.x;
    if (k < slot && own >= 0 && own < slab.rows) mail.row[k].send(mirror(w(own, k)), round);
#pragma unroll 1
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) w(row, slot) = entry(slab.first + row, col);
    if (k < slot) head.row[k] = mail.row[k].receive(round);
    __syncthreads();

    Bid bid;
#pragma unroll 1
    for (int first = ROWS_A_WARP * warp(); first < slab.rows; first += ROWS_A_WARP * WARPS) {
      int row = first + lane() % ROWS_A_WARP, part = lane() / ROWS_A_WARP;
      T sum = T(0);
#pragma unroll 4
      for (int j = part; j < done; j += PARTS) sum = add_product(sum, l(row, j), head.row[j]);
#pragma unroll
      for (int distance = ROWS_A_WARP; distance < 32; distance *= 2) sum = sum + shuffle(sum, lane() ^ distance);
      if (part || row >= slab.rows) continue;
      T value = w(row, slot) - sum;
      if (row == own) mail.diagonal.send(is_hermitian ? T(real_part(value)) : value, round);
      else if (slab.places[row] >= done) bid.keep_better(Bid::of(value, slab.places[row], slab.first + row));
      w(row, slot) = value;
    }
    bid = bid.best_in_warp();
    if (lane() == 0) head.bids[warp()] = bid;
    __syncthreads();

    if (uniform_warp() == 0) {
      bid = best_in_grid(Bid::best_of(head.bids, WARPS));
      if (lane() == 0) head.largest = bid;
    }
    if (threadIdx.x == 32) head.diagonal = mail.diagonal.receive(round);
    __syncthreads();
    return {head.diagonal, head.largest};
  }

  // For one thread. `chosen` is to be the pivot's last row.
  void note_exchange(int last, Bid chosen) const {
    int displaced = head.rows_at[last];
    head.places_of[displaced] = chosen.place;
    if (chosen.row < ROOM) head.places_of[chosen.row] = last;
    if (chosen.place < ROOM) head.rows_at[chosen.place] = displaced;
  }

  // Chooses the next pivot, and finishes its columns: L = W D⁻¹.
  void step(double* exchanges, T* below) {
    int k = done, size = 1, slot = k;
    Bid chosen = {0, k, head.rows_at[k]};
    Candidate own = candidate(chosen.row, k), other;
    Real diagonal = cheap_size(own.diagonal), in_column = own.largest.size();
    if (diagonal < ALPHA * in_column) {
      other = candidate(own.largest.row, k + 1);
      Real in_row = other.largest.size();
      if (!(diagonal >= ALPHA * in_column * (in_column / in_row)) || diagonal == 0) {
        chosen = own.largest;
        if (cheap_size(other.diagonal) >= ALPHA * in_row) slot = k + 1, own.diagonal = other.diagonal;
        else size = 2;
      }
    }
    int last = k + size - 1;
    T between = size == 2 ? mirror(head.row[k]) : T(0);
#pragma unroll 1
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) {
      bool remains = slab.exchange(row, last, chosen.place) > last;
      if (size == 1) {
        T value = w(row, k) = w(row, slot);
        // A pivot is zero only if its whole column is.
        l(row, k) = remains && !is_zero(own.diagonal) ? divide(value, own.diagonal) : T(0);
        continue;
      }
      // As in LAPACK, the block is divided by its off-diagonal entries, which keeps its determinant in range.
      T first = divide(own.diagonal, mirror(between)), second = divide(other.diagonal, between);
      T w0 = w(row, k), w1 = w(row, k + 1), determinant = add_product(T(-1), first, second);
      l(row, k) = remains ? divide(subtract_product(w1, w0, second), T(0) - determinant * mirror(between)) : T(0);
      l(row, k + 1) = remains ? divide(subtract_product(w0, w1, first), T(0) - determinant * between) : T(0);
    }
    if (threadIdx.x == WORKERS - 1) {
      note_exchange(last, chosen);
      head.pivots[k] = own.diagonal;
      if (size == 2) head.pivots[last] = other.diagonal;
      if (blockIdx.x == 0) exchanges[last] = chosen.place - last, below[k] = between;
    }
    done += size;
    __syncthreads();
  }

  // The rows that pivots displaced all come from the panel's own, so this reads only the panel's columns, and
  // writes only later ones. It ends with a round that tells every block that the others have read theirs.
  void exchange_the_rest() {
    slab.each(done, [&](int row, int col) {
      int i = slab.places[row], j = head.places_of[col];
      if (i < done || j < done || (i < j && i != slab.first + row)) return;
      *a.address(max(i, j), min(i, j)) = conjugate_if(is_hermitian && i < j, entry(slab.first + row, col));
    });
    __syncthreads();
    round++;
    if (uniform_warp() == 0) best_in_grid(Bid());
    __syncthreads();
  }
};

// `a` is the lower triangle of what is left of the matrix. `l` and `w` get its rows from the panel's width on, and have
// one column more than that width. Subtracting their product finishes the step. Row k is exchanged with row
// k + exchanges[k]. `below` is the subdiagonal of D, with an entry before its first. Both start as zeros.
extern "C" __global__ void __launch_bounds__(THREADS, 1)
    ldl_leaf(Matrix a, Matrix l, Matrix w, double* exchanges, T* below, int is_hermitian, Slabs slabs, Mail* mail) {
  auto& shared = shared_memory<Shared<Head>>();
  Head& head = shared.head;
  int width = l.cols - 1, skipped = !is_zero(below[-1]);
  if (threadIdx.x < ROOM) head.rows_at[threadIdx.x] = head.places_of[threadIdx.x] = threadIdx.x;
  with_slab(shared.slab, slabs, a.rows, [&](Slab slab) {
    Leaf leaf = {slab, head, a, mail, l.cols, bool(is_hermitian), skipped};
    // A column that is passed over has been subtracted already, but its rows are exchanged with the others.
    slab.load(a, skipped);
    slab.each(skipped, [&](int row, int col) { leaf.w(row, col) = T(0); });
    __syncthreads();
    while (leaf.done < width) leaf.step(exchanges, below);
    leaf.exchange_the_rest();
    slab.each(l.cols, [&](int row, int col) {
      int place = slab.places[row];
      if (col < leaf.done && place >= max(col, skipped)) *a.address(place, col) = place == col ? head.pivots[col] : leaf.l(row, col);
      if (place < width) return;
      bool counts = col < leaf.done && place >= leaf.done;
      *l.address(place - width, col) = counts ? leaf.l(row, col) : T(0);
      *w.address(place - width, col) = counts ? leaf.w(row, col) : T(0);
    });
  });
}
