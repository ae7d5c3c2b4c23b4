// Scalars that are their own signal, so that one block can wait for another's result without a flag or a fence.
//
// The launcher fills the memory with ones, and each scalar is sent once. A word of all ones is a NaN, and a NaN
// that is sent is made another.
#pragma once
#include "common/scalar.cuh"

inline void store_word(u32* to, u32 word) { asm volatile("st.relaxed.gpu.global.u32 [%0], %1;" ::"l"(to), "r"(word)); }
inline void store_word(u64* to, u64 word) { asm volatile("st.relaxed.gpu.global.u64 [%0], %1;" ::"l"(to), "l"(word)); }
inline void load_word(u32& word, const u32* from) { asm volatile("ld.relaxed.gpu.global.u32 %0, [%1];" : "=r"(word) : "l"(from)); }
inline void load_word(u64& word, const u64* from) { asm volatile("ld.relaxed.gpu.global.u64 %0, [%1];" : "=l"(word) : "l"(from)); }
u32 word_of(float);
u64 word_of(double);
using Word = decltype(word_of(Real()));
constexpr int WORDS = sizeof(T) / sizeof(Word);

inline void send(T* to, T value) {
  Word words[WORDS];
  memcpy(words, &value, sizeof(T));
#pragma unroll
  for (int w = 0; w < WORDS; w++) store_word(reinterpret_cast<Word*>(to) + w, min(words[w], ~Word(1)));
}

// A scalar that may not have been sent yet. Asking for several before awaiting any overlaps their trips to L2.
struct Expected {
  const Word* from;
  Word words[WORDS];

  void ask(const T* address) {
    from = reinterpret_cast<const Word*>(address);
#pragma unroll
    for (int w = 0; w < WORDS; w++) load_word(words[w], from + w);
  }

  T await() {
#pragma unroll
    for (int w = 0; w < WORDS; w++)
      while (words[w] == ~Word(0)) load_word(words[w], from + w);
    T value;
    memcpy(&value, words, sizeof(T));
    return value;
  }
};

inline T receive(const T* from) {
  Expected expected;
  expected.ask(from);
  return expected.await();
}

// Numbers its callers from 0, with a counter that starts as all ones. One that waits only for lower numbers waits for
// callers that are running, and cannot deadlock.
inline u64 next_ticket(u64* counter) { return atomicAdd(counter, 1ull) + 1; }
