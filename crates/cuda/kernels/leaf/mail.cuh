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
  // A piece is sixteen aligned bytes, which move as one: three words of the value, and the round.
  alignas(16) u32 pieces[PIECES][4];

  void write(V value, u32 round) {
    u32 words[3 * PIECES] = {};
    memcpy(words, &value, sizeof(V));
#pragma unroll
    for (int w = 0; w < 4 * PIECES; w++) pieces[w / 4][w % 4] = w % 4 < 3 ? words[w - w / 4] : round;
  }

  // Both of these do nothing unless they are `wanted`.
  void send(V value, u32 round, bool wanted = true) {
    Letter letter;
    letter.write(value, round);
#pragma unroll
    for (int p = 0; p < PIECES; p++) {
      const u32* words = letter.pieces[p];
      asm volatile(
          "{.reg .pred p; .reg .b64 a, b; .reg .b128 r; setp.ne.b32 p, %5, 0; mov.b64 a, {%1, %2}; mov.b64 b, {%3, %4}; "
          "mov.b128 r, {a, b}; @p st.relaxed.gpu.global.b128 [%0], r;}" ::"l"(pieces + p),
          "r"(words[0]), "r"(words[1]), "r"(words[2]), "r"(round), "r"(int(wanted)));
    }
  }

  void look(Letter& copy, bool wanted) const {
#pragma unroll
    for (int p = 0; p < PIECES; p++) {
      u32* words = copy.pieces[p];
      asm volatile(
          "{.reg .pred p; .reg .b64 a, b; .reg .b128 r; setp.ne.b32 p, %5, 0; mov.b64 a, {%0, %1}; mov.b64 b, {%2, %3}; "
          "mov.b128 r, {a, b}; @p ld.relaxed.gpu.global.b128 r, [%4]; mov.b128 {a, b}, r; mov.b64 {%0, %1}, a; mov.b64 {%2, %3}, b;}"
          : "+r"(words[0]), "+r"(words[1]), "+r"(words[2]), "+r"(words[3])
          : "l"(pieces + p), "r"(int(wanted)));
    }
  }

  bool is_of(u32 round) const {
    bool all = true;
#pragma unroll
    for (int p = 0; p < PIECES; p++) all &= pieces[p][3] == round;
    return all;
  }

  V value() const {
    u32 words[3 * PIECES];
#pragma unroll
    for (int w = 0; w < 3 * PIECES; w++) words[w] = pieces[w / 3][w % 3];
    V value;
    memcpy(&value, words, sizeof(V));
    return value;
  }

  V receive(u32 round) const {
    Letter copy = {};
    do look(copy, true);
    while (!copy.is_of(round));
    return copy.value();
  }
};

// A look that comes too early costs a whole trip, so one who has just sent a letter gives the others' time to arrive.
inline void let_letters_travel() {
  constexpr u32 CYCLES = 200;
  for (u32 start = clock(); u32(clock()) - start < CYCLES;) {}
}

// For one whole warp, in which each lane waits for up to AT_ONCE letters: every `step`-th from `first`, short of `end`.
// It then calls take(index, value) AT_ONCE times, in order, with `absent` for those from `end` on. A lone warp pays
// dozens of cycles for a branch, so there are none to skip them.
constexpr int AT_ONCE = 4;
static_assert(MOST_BLOCKS <= 32 * AT_ONCE);
template <class V, class Take>
inline void receive_each(const Letter<V>* letters, int first, int step, int end, u32 round, V absent, Take take) {
  Letter<V> copies[AT_ONCE];
#pragma unroll
  for (int n = 0; n < AT_ONCE; n++) copies[n].write(absent, round);
  bool are_here;
  do {
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) letters[first + n * step].look(copies[n], first + n * step < end);
    are_here = true;
#pragma unroll
    for (int n = 0; n < AT_ONCE; n++) are_here &= copies[n].is_of(round);
  } while (!__all_sync(WHOLE_WARP, are_here));
#pragma unroll
  for (int n = 0; n < AT_ONCE; n++) take(first + n * step, copies[n].value());
}
