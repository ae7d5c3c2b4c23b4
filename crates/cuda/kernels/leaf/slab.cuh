// A few columns of any height, dealt out by rows to blocks that all run at once. A block's rows are its slab.
#pragma once
#include "common/matrix.cuh"
#include "common/sync.cuh"

constexpr int WARPS = WORKERS / 32, RUN = 16 / sizeof(T);

// What one instruction moves of a column.
template <class V>
struct alignas(RUN * sizeof(V)) Run {
  V at[RUN];
};

// `SlabsArgument` in slab.rs is the twin.
struct Slabs {
  char* spill;  // Where slabs that are too large for shared memory lie, or null.
  i64 bytes;    // Of one.
  int height, pitch;
};

struct Slab {
  T* entries;
  int* places;  // The row that each one is to become. Rows stay where they are until they are written back.
  int pitch, first, rows;

  Slab(char* memory, Slabs slabs, int all_rows)
      : entries(reinterpret_cast<T*>(memory + slabs.height * sizeof(int))), places(reinterpret_cast<int*>(memory)), pitch(slabs.pitch),
        first(blockIdx.x * slabs.height), rows(min(slabs.height, all_rows - first)) {}

  T& at(int row, int col) const { return entries[u32(col * pitch + row)]; }
  Run<T>& run(int row, int col) const { return reinterpret_cast<Run<T>&>(at(row, col)); }

  // For the workers: calls visit(row, col) on each entry of the first `cols` columns.
  template <class Visit>
  void each(int cols, Visit visit) const {
    for (int col = warp(); col < cols; col += WARPS)
      for (int row = lane(); row < rows; row += 32) visit(row, col);
  }

  // For the workers. Rows of zeros make up a multiple of 32. Reading a batch first keeps its loads ahead of the stores,
  // which might alias them.
  void load(const Matrix& a, int cols) const {
    constexpr int BATCH = 8;
    int strips = (rows + 31) / 32;
    for (int row = threadIdx.x; row < 32 * strips; row += WORKERS) places[row] = first + row;
    for (int start = warp(); start < strips * cols; start += BATCH * WARPS) {
      T batch[BATCH];
      auto each = [&](auto visit) {
#pragma unroll
        for (int n = 0, i = start; n < BATCH; n++, i += WARPS) visit(batch[n], i % strips * 32 + lane(), i / strips);
      };
      each([&](T& entry, int row, int col) { entry = a.read(first + row, col); });
      each([&](T& entry, int row, int col) {
        if (col < cols) at(row, col) = entry;
      });
    }
  }

  // Notes that the rows in two places are exchanged, and returns this one's place.
  int exchange(int row, int one, int other) const {
    int place = places[row];
    return places[row] = place == one ? other : place == other ? one : place;
  }
};

template <class Head>
struct Shared {
  Head head;
  alignas(16) char slab[SLAB_BYTES];
};

// Calls work(slab) in a branch for each kind of memory, so that it is compiled for each.
template <class Work>
inline void with_slab(char* shared, Slabs slabs, int rows, Work work) {
  if (slabs.spill) {
    work(Slab(slabs.spill + blockIdx.x * slabs.bytes, slabs, rows));
  } else {
    work(Slab(shared, slabs, rows));
  }
}
