// Finding a pivot among the rows of all blocks: the largest entry, and of equal ones the first, as LAPACK does.
#pragma once
#include "leaf/mail.cuh"

constexpr int NOWHERE = 0x7fffffff;

inline u32 bits_of(float x) { return __float_as_uint(x) & 0x7fffffff; }
inline u64 bits_of(double x) { return __double_as_longlong(x) & 0x7fffffffffffffff; }

struct Bid {
  // Sizes are ordered as their bits are, and a NaN beats them all.
  decltype(bits_of(Real())) bits = 0;
  int place = NOWHERE, row = 0;

  static Bid of(T entry, int place, int row) { return {bits_of(cheap_size(entry)), place, row}; }

  Real size() const { return SINGLE ? __uint_as_float(bits) : __longlong_as_double(bits); }

  bool beats(Bid other) const { return (bits > other.bits) | ((bits == other.bits) & (place < other.place)); }

  void keep_better(Bid other) { *this = other.beats(*this) ? other : *this; }

  // For one whole warp.
  Bid best_in_warp() const {
    u32 high = bits >> (SINGLE ? 0 : 32), most = __reduce_max_sync(WHOLE_WARP, high);
    Bid best = {most};
    if constexpr (!SINGLE) best.bits = u64(most) << 32 | __reduce_max_sync(WHOLE_WARP, high == most ? u32(bits) : 0);
    best.place = __reduce_min_sync(WHOLE_WARP, bits == best.bits ? place : NOWHERE);
    best.row = __reduce_max_sync(WHOLE_WARP, place == best.place ? row : 0);
    return best;
  }

  // For one whole warp: the best of at most 32.
  static Bid best_of(const Bid* bids, int count) { return (lane() < count ? bids[lane()] : Bid()).best_in_warp(); }

  // For one whole warp: waits for the bid of every block.
  static Bid best_in_grid(const Letter<Bid>* letters, u32 round) {
    Bid best;
    let_letters_travel();
    receive_each(letters, lane(), 32, gridDim.x, round, Bid(), [&](int, Bid bid) { best.keep_better(bid); });
    return best.best_in_warp();
  }
};
