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

struct Mail {
  Letter<T> shares[MOST_COLUMNS][MOST_BLOCKS], totals[MOST_COLUMNS];
  Letter<T> row[MOST_COLUMNS];  // One row of the leaf, from the first block.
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
  if (leads_team() && team_col() < cols) mail.shares[team_col()][blockIdx.x].send(share, round);
}

// The total of the team's column. Few blocks each read all shares. Of many, one reads those of a column and sends
// on their total, which takes a second trip but far fewer bytes.
template <class Merge>
inline T receive_total(int cols, Mail& mail, u32 round, Merge merge) {
  auto collect = [&](int col, int lanes) {
    T total = T(0);
    if (col < cols) receive_each(mail.shares[col], lane() % lanes, lanes, gridDim.x, round, [&](int, T share) { total = merge(total, share); });
    return merge_lanes(total, lanes, merge);
  };
  if (gridDim.x <= TEAM * AT_ONCE) return collect(team_col(), TEAM);
  int col = blockIdx.x + uniform_warp() * gridDim.x;
  if (col < cols) {
    T total = collect(col, 32);
    if (lane() == 0) mail.totals[col].send(total, round);
    __syncwarp();
  }
  return team_col() < cols ? mail.totals[team_col()].receive(round) : T(0);
}
