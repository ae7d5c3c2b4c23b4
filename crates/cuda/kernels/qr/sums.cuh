// One number for each column of a leaf, reduced over all its rows in an order that never varies.
//
// A warp owns OWNED columns. Once its lanes have pooled their shares, a team of 8 lanes looks after each column.
#pragma once
#include "leaf/mail.cuh"
#include "leaf/slab.cuh"

constexpr int OWNED = 4, TEAM = 32 / OWNED;
static_assert(MOST_COLUMNS == OWNED * WARPS && MOST_COLUMNS <= 2 * TEAM * AT_ONCE);

inline int owned_col(int n) { return warp() + n * WARPS; }
inline int team_col() { return owned_col(lane() / TEAM); }
inline bool leads_team() { return lane() % TEAM == 0; }

// Few blocks each read all shares. Of many, one reads those of a column and sends on their total, which takes a second
// trip but far fewer bytes.
inline bool blocks_are_few() { return gridDim.x < TEAM * AT_ONCE; }

// The first block adds a remark on each column, which lies where it is read together with the rest.
struct Mail {
  Letter<T> shares[MOST_COLUMNS][MOST_BLOCKS], results[2][MOST_COLUMNS];

  Letter<T>& remark(int col) { return blocks_are_few() ? shares[col][gridDim.x] : results[1][col]; }
};
static_assert(2 * sizeof(Mail) <= MAIL_BYTES);

template <class Merge>
inline T merge_lanes(T value, int lanes, Merge merge) {
#pragma unroll
  for (int distance = lanes / 2; distance; distance /= 2) value = merge(value, shuffle(value, lane() ^ distance));
  return value;
}

// Sends the block's share of each of the warp's columns. Each exchange halves the columns that a lane keeps.
template <class Merge>
inline void send_shares(T (&shares)[OWNED], int cols, Mail& mail, u32 round, Merge merge) {
  auto keep = [&](T low, T high, int distance) {
    bool upper = lane() & distance;
    return merge(upper ? high : low, shuffle(upper ? low : high, lane() ^ distance));
  };
  T share = merge_lanes(keep(keep(shares[0], shares[2], 16), keep(shares[1], shares[3], 16), 8), TEAM, merge);
  mail.shares[team_col()][blockIdx.x].send(share, round, leads_team() && team_col() < cols);
}

// Puts the total of each column into results[0], and its remark into results[1].
template <class Merge>
inline void receive_totals(T (&results)[2][MOST_COLUMNS], int cols, Mail& mail, u32 round, Merge merge) {
  auto collect = [&](int col, int lanes, int letters) {
    T total = T(0);
    receive_each(mail.shares[col], lane() % lanes, lanes, col < cols ? letters : 0, round, T(0), [&](int index, T value) {
      total = merge(total, index == gridDim.x ? T(0) : value);
      if (index == gridDim.x && index < letters) results[1][col] = value;
    });
    return merge_lanes(total, lanes, merge);
  };
  let_letters_travel();
  if (blocks_are_few()) {
    T total = collect(team_col(), TEAM, gridDim.x + 1);
    if (leads_team()) results[0][team_col()] = total;
  } else if (int col = blockIdx.x + uniform_warp() * gridDim.x; col < cols) {
    T total = collect(col, 32, gridDim.x);
    mail.results[0][col].send(total, round, lane() == 0);
  } else if (int index = WORKERS - 1 - threadIdx.x; index < 2 * MOST_COLUMNS && (col = index % MOST_COLUMNS) < cols) {
    results[index / MOST_COLUMNS][col] = mail.results[index / MOST_COLUMNS][col].receive(round);
  }
  __syncthreads();
}
