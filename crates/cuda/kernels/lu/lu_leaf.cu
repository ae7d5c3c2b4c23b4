// P A = L U for up to MOST_COLUMNS columns, as LAPACK's `getrf` does it.
//
// Each block has a slab of rows, and an extra warp as its courier, who makes two trips through L2 a column. The workers
// are busy during both: they update the slab while the pivot is settled, and they search the next column while the rest
// of the pivot's row is fetched. Bound by those trips.
#include "leaf/bid.cuh"
#include "leaf/slab.cuh"

static_assert(MOST_COLUMNS <= 32 * AT_ONCE);

// A block's best row, with as much of it as the search of the next column needs.
struct Offer {
  T pivot, next;
  int place;
};

struct Head {
  Bid bids[WARPS];
  Offer chosen;
  T row[MOST_COLUMNS];  // The rest of it.
};

struct Mail {
  Letter<Offer> offers[MOST_BLOCKS];
  Letter<T> rows[MOST_BLOCKS][MOST_COLUMNS];
};
static_assert(2 * sizeof(Mail) <= MAIL_BYTES);

// The workers leave the slab alone until the courier has read the best row. They reach this from different branches.
inline void hand_slab_over() { asm volatile("bar.sync 1, %0;" ::"n"(THREADS) : "memory"); }

struct Leaf {
  Slab slab;
  Head& head;
  int cols;
  int owner = 0;  // The block whose offer was chosen.

  // Finishes column k - 1 of L, brings column k up to date, and bids for its pivot.
  void search(int k) const {
    if (32 * uniform_warp() >= slab.rows) return;
    Offer u = head.chosen;
    Bid bid;
#pragma unroll 1
    for (int row = threadIdx.x; row < slab.rows; row += WORKERS) {
      T l = slab.at(row, max(k - 1, 0)), entry = slab.at(row, min(k, cols - 1));
      int place = k ? slab.exchange(row, k - 1, u.place) : slab.places[row];
      if (place < k) continue;
      if (k) {
        // A pivot is zero only if its whole column is.
        slab.at(row, k - 1) = l = is_zero(u.pivot) ? T(0) : divide(l, u.pivot);
        if (k < cols) slab.at(row, k) = entry = subtract_product(entry, l, u.next);
      }
      bid.keep_better(Bid::of(entry, place, row));
    }
    head.bids[warp()] = bid.best_in_warp();
  }

  // Subtracts column k - 1 from those after k.
  void update(int k) const {
    constexpr int BATCH = 3;
#pragma unroll 1
    for (int row = RUN * lane(); row < slab.rows; row += 32 * RUN) {
      Run<T> l = slab.run(row, k - 1);
      Run<int> places = reinterpret_cast<Run<int>&>(slab.places[row]);
#pragma unroll 1
      for (int first = k + 1 + warp(); first < cols; first += BATCH * WARPS) {
        T u[BATCH];
        Run<T> runs[BATCH];
#pragma unroll
        for (int n = 0, col = first; n < BATCH; n++, col += WARPS)
          if (col < cols) u[n] = head.row[col], runs[n] = slab.run(row, col);
#pragma unroll
        for (int n = 0, col = first; n < BATCH; n++, col += WARPS) {
#pragma unroll
          for (int i = 0; i < RUN; i++)
            if (places.at[i] >= k) runs[n].at[i] = subtract_product(runs[n].at[i], l.at[i], u[n]);
          if (col < cols) slab.run(row, col) = runs[n];
        }
      }
    }
  }

  // Sends the block's best row, as the workers are about to leave it.
  void offer(int k, Mail& mail) const {
    Bid best = Bid::best_of(head.bids, min(WARPS, (slab.rows + 31) / 32));
    T l = k ? slab.at(best.row, k - 1) : T(0), entries[AT_ONCE];
    auto updated = [&](int col) { return subtract_product(slab.at(best.row, min(col, cols - 1)), l, head.row[min(col, cols - 1)]); };
    Offer own = {best.place == NOWHERE ? T(0) : slab.at(best.row, k), updated(k + 1), best.place};
    mail.offers[blockIdx.x].send(own, k + 1, lane() == 0);
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) entries[n] = updated(k + 2 + 32 * n + lane());
    hand_slab_over();
#pragma unroll
    for (int n = 0, col = k + 2 + lane(); n < AT_ONCE; n++, col += 32) mail.rows[blockIdx.x][col].send(entries[n], k + 1, col < cols);
  }

  // Waits for the offer of every block, and takes the best.
  void choose(int k, const Mail& mail) {
    Bid own;
    Offer chosen = {T(0), T(0), NOWHERE};
    let_letters_travel();
    receive_each(mail.offers, lane(), 32, gridDim.x, k + 1, chosen, [&](int block, Offer offer) {
      Bid bid = Bid::of(offer.pivot, offer.place, block);
      chosen = bid.beats(own) ? offer : chosen;
      own.keep_better(bid);
    });
    Bid best = own.best_in_warp();
    owner = best.row;
    if (own.place == best.place) head.chosen = chosen;
  }

  void fetch(int k, const Mail& mail) const {
    receive_each(mail.rows[owner], k + 2 + lane(), 32, cols, k + 1, T(0), [&](int col, T entry) {
      if (col < cols) head.row[col] = entry;
    });
  }
};

// Row k is exchanged with row k + exchanges[k].
extern "C" __global__ void __launch_bounds__(THREADS, 1) lu_leaf(Matrix a, double* exchanges, Slabs slabs, Mail* mail) {
  auto& shared = shared_memory<Shared<Head>>();
  bool is_courier = uniform_warp() == WARPS;
  if (threadIdx.x < MOST_COLUMNS) shared.head.row[threadIdx.x] = T(0);
  with_slab(shared.slab, slabs, a.rows, [&](Slab slab) {
    Leaf leaf = {slab, shared.head, a.cols};
    if (!is_courier) slab.load(a, a.cols);
    for (int k = 0;; k++) {
      __syncthreads();
      if (k && blockIdx.x == 0 && threadIdx.x == WORKERS - 1) exchanges[k - 1] = shared.head.chosen.place - (k - 1);
      if (!is_courier) leaf.search(k);
      else if (k) leaf.fetch(k - 1, mail[(k - 1) % 2]);
      __syncthreads();
      if (k == a.cols) break;
      if (is_courier) {
        leaf.offer(k, mail[k % 2]);
        leaf.choose(k, mail[k % 2]);
      } else {
        hand_slab_over();
        if (k) leaf.update(k);
      }
    }
    // Every block read its rows before the first pivot was settled.
    if (!is_courier) slab.each(a.cols, [&](int row, int col) { *a.address(slab.places[row], col) = slab.at(row, col); });
  });
}
