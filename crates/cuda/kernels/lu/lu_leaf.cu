// P A = L U for up to MOST_COLUMNS columns, as LAPACK's `getrf` does it.
//
// Each block has a slab of rows, and an extra warp as its courier. A step looks ahead: it updates the next column
// first, and the courier settles that column's pivot with the other blocks while the workers update the rest. Bound
// by the courier's two trips through L2 a column.
#include "leaf/bid.cuh"
#include "leaf/slab.cuh"

static_assert(MOST_COLUMNS <= 32 * AT_ONCE);

struct Head {
  Bid bids[WARPS];
  int pivot_place;
  T pivot_rows[2][MOST_COLUMNS];
};

// The best row of each block.
struct Mail {
  Letter<Bid> bids[MOST_BLOCKS];
  Letter<T> rows[MOST_BLOCKS][MOST_COLUMNS];
};
static_assert(2 * sizeof(Mail) <= MAIL_BYTES);

struct Leaf {
  Slab slab;
  Head& head;
  int cols;

  const T* last_pivot_row(int k) const { return head.pivot_rows[(k + 1) % 2]; }

  // Finishes column k - 1 of L, brings column k up to date, and bids for its pivot.
  void look_ahead(int k) const {
    const T* u = last_pivot_row(k);
    Bid bid;
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) {
      int place = k ? slab.exchange(row, k - 1, head.pivot_place) : slab.places[row];
      if (place < k) continue;
      // A pivot is zero only if its whole column is.
      T l = k && !is_zero(u[k - 1]) ? divide(slab.at(row, k - 1), u[k - 1]) : T(0);
      if (k) slab.at(row, k - 1) = l;
      if (k == cols) continue;
      T entry = k ? subtract_product(slab.at(row, k), l, u[k]) : slab.at(row, k);
      slab.at(row, k) = entry;
      bid.keep_better(Bid::of(entry, place, slab.first + row));
    }
    bid = bid.best_in_warp();
    if (lane() == 0) head.bids[warp()] = bid;
  }

  // Subtracts column k - 1 from those after k, in all rows but the courier's.
  void update(int k, Bid best) const {
    constexpr int EACH = sizeof(T) < 16 ? MOST_COLUMNS / WARPS : 4;
    for (int first = k + 1 + warp(); first < cols; first += EACH * WARPS) {
      T u[EACH], entries[EACH];
      auto each = [&](auto visit) {
#pragma unroll
        for (int n = 0; n < EACH; n++)
          if (first + n * WARPS < cols) visit(n, first + n * WARPS);
      };
      each([&](int n, int col) { u[n] = last_pivot_row(k)[col]; });
      for (int row = lane(); row < slab.rows; row += 32) {
        int place = slab.places[row];
        T l = slab.at(row, k - 1);
        each([&](int n, int col) { entries[n] = slab.at(row, col); });
        if (place < k || place == best.place) continue;
        each([&](int n, int col) { slab.at(row, col) = subtract_product(entries[n], l, u[n]); });
      }
    }
  }

  // Sends the block's best row, updated, and fetches the best of all. It returns that one's place.
  int settle(int k, Bid best, Mail& mail, int height) const {
    u32 round = k + 1;
    if (lane() == 0) mail.bids[blockIdx.x].send(best, round);
    if (best.place != NOWHERE) {
      int row = best.row - slab.first;
      T l = k ? slab.at(row, k - 1) : T(0), entries[AT_ONCE];
#pragma unroll
      for (int n = 0; n < AT_ONCE; n++) {
        int col = k + 32 * n + lane();
        if (col < cols) entries[n] = k && col > k ? subtract_product(slab.at(row, col), l, last_pivot_row(k)[col]) : slab.at(row, col);
      }
#pragma unroll
      for (int n = 0; n < AT_ONCE; n++) {
        int col = k + 32 * n + lane();
        if (col < cols) mail.rows[blockIdx.x][col].send(slab.at(row, col) = entries[n], round);
      }
    }
    Bid pivot = Bid::best_in_grid(mail.bids, round);
    receive_each(mail.rows[pivot.row / height], k + lane(), 32, cols, round, [&](int col, T entry) { head.pivot_rows[k % 2][col] = entry; });
    return pivot.place;
  }
};

// Row k is exchanged with row k + exchanges[k].
extern "C" __global__ void __launch_bounds__(THREADS, 1) lu_leaf(Matrix a, double* exchanges, Slabs slabs, Mail* mail) {
  auto& shared = shared_memory<Shared<Head>>();
  bool is_courier = uniform_warp() == WARPS;
  with_slab(shared.slab, slabs, a.rows, [&](Slab slab) {
    Leaf leaf = {slab, shared.head, a.cols};
    if (!is_courier) slab.load(a, a.cols);
    for (int k = 0;; k++) {
      __syncthreads();
      if (!is_courier) leaf.look_ahead(k);
      __syncthreads();
      if (k == a.cols) break;
      Bid best = Bid::best_of(shared.head.bids, WARPS);
      if (is_courier) {
        int place = leaf.settle(k, best, mail[k % 2], slabs.height);
        if (lane() == 0) shared.head.pivot_place = place;
        if (lane() == 0 && blockIdx.x == 0) exchanges[k] = place - k;
      } else if (k) {
        leaf.update(k, best);
      }
    }
    // Every block read its rows before the first pivot was settled.
    if (!is_courier) slab.each(a.cols, [&](int row, int col) { *a.address(slab.places[row], col) = slab.at(row, col); });
  });
}
