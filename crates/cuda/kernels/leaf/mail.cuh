// Messages between the blocks of a cooperative launch.
//
// A message carries the number of its round, and so is its own signal: it costs one trip through L2, and no fence.
// Rounds count from 1, in memory that starts as zeros. Each needs a message from every block, so no block gets
// two rounds ahead of another, and two sets of letters can take turns.
#pragma once
#include "common/scalar.cuh"

template <class V>
struct Letter {
  static constexpr int PIECES = (sizeof(V) + 11) / 12;
  // Sixteen aligned bytes move as one: three words of the value, and the round.
  struct alignas(16) Piece {
    u64 halves[2];
  } pieces[PIECES];

  void send(V value, u32 round) {
    u32 words[3 * PIECES] = {};
    memcpy(words, &value, sizeof(V));
#pragma unroll
    for (int p = 0; p < PIECES; p++)
      asm volatile("{.reg .b128 r; mov.b128 r, {%1, %2}; st.relaxed.gpu.global.b128 [%0], r;}" ::"l"(pieces + p),
                   "l"(u64(words[3 * p + 1]) << 32 | words[3 * p]), "l"(u64(round) << 32 | words[3 * p + 2]));
  }

  // A copy of what it holds now.
  Letter look() const {
    Letter copy;
#pragma unroll
    for (int p = 0; p < PIECES; p++)
      asm volatile("{.reg .b128 r; ld.relaxed.gpu.global.b128 r, [%2]; mov.b128 {%0, %1}, r;}"
                   : "=l"(copy.pieces[p].halves[0]), "=l"(copy.pieces[p].halves[1])
                   : "l"(pieces + p));
    return copy;
  }

  bool is_of(u32 round) const {
    bool all = true;
#pragma unroll
    for (int p = 0; p < PIECES; p++) all &= pieces[p].halves[1] >> 32 == round;
    return all;
  }

  V value() const {
    u32 words[3 * PIECES];
#pragma unroll
    for (int w = 0; w < 3 * PIECES; w++) words[w] = pieces[w / 3].halves[w % 3 / 2] >> 32 * (w % 3 % 2);
    V value;
    memcpy(&value, words, sizeof(V));
    return value;
  }

  V receive(u32 round) const {
    Letter copy;
    do copy = look();
    while (!copy.is_of(round));
    return copy.value();
  }
};

// Waits for up to AT_ONCE letters together: every `step`-th from `first`, short of `end`. It then calls
// take(index, value) on each, in order.
constexpr int AT_ONCE = 4;
static_assert(MOST_BLOCKS <= 32 * AT_ONCE);
template <class V, class Take>
inline void receive_each(const Letter<V>* letters, int first, int step, int end, u32 round, Take take) {
  Letter<V> copies[AT_ONCE] = {};
  auto is_due = [&](int n) { return first + n * step < end && !copies[n].is_of(round); };
  for (bool waits = true; waits;) {
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++)
      if (is_due(n)) copies[n] = letters[first + n * step].look();
    waits = false;
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) waits |= is_due(n);
  }
#pragma unroll
  for (int n = 0; n < AT_ONCE; n++)
    if (first + n * step < end) take(first + n * step, copies[n].value());
}
