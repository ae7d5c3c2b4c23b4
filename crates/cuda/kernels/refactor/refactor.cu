// R P A Q C = L U + F on a known pattern, for each item: left-looking, a column at a time.
//
// A team takes one column of one group: a warp, or a block if the column is long. Its threads lie across the items
// first, and then along the entries. It holds the column, packed as it is stored, in shared memory or else in a spill
// area, and finds rows in it by bisection. The entries of L are relayed, so a column starts long before those that it
// needs are over. Bound by the chain of columns for a few items, and by the bytes from L2 for many.
#include "common/team.cuh"
#include "refactor/items.cuh"

// The twins of `LuInput`, `Witness` and `Health` in the core crate.
struct Input {
  u32 source, row;
};
struct Witness {
  u32 source, col;
};
struct Health {
  u64 growth, largest, shrinkage;
  u32 from_zero, boosted;
};

// The twin of `Job` in refactor/jobs.rs: one long column of the schedule, or up to WARPS short ones.
struct Job {
  u32 first, end, is_long;
  u32 spill;  // Where a column that does not fit is held, among the entries, or 0.
};

// The twin of `PatternArgument` in refactor/mod.rs.
struct Pattern {
  const Job* jobs;
  const u32* schedule;
  const Column* columns;
  const u32* rows;
  const Input* inputs;
  const Witness* witnesses;
  const double *row_scales, *col_scales;
};

constexpr int BATCH = 4;

inline double size_of(Real x) { return fabs(x); }
#if COMPLEX
inline double size_of(T x) { return size_of(x.re) + size_of(x.im); }
#endif

// Sizes order as their bits do, and NaN is the largest.
inline u64 bits_of(double size) { return __double_as_longlong(fabs(size)); }

// The largest among the lanes that have the same item.
inline u64 largest_in_warp(u64 bits, int width) {
  for (int distance = width; distance < 32; distance *= 2) bits = max(bits, __shfl_sync(WHOLE_WARP, bits, lane() ^ distance));
  return bits;
}

// One thread's view of the column that its team works on.
struct Work {
  Team team;
  Column column;
  Interleaved entries, x;  // x[0] stands for the column's first entry.
  u32 slot, slots;         // This thread among those of its item.

  T& held(u32 entry) const { return x[entry - column.start]; }

  // x = R P A Q C e_j. It gives the largest size that this thread has met.
  u64 load(const Pattern& pattern, const Matrix& values, int item, double col_scale) const {
    for (u32 entry = column.start + slot; entry < column.end; entry += slots) held(entry) = T(0);
    team.sync();
    u64 largest = 0;
    for (u32 i = column.first_input + slot; i < column.end_input; i += slots) {
      Input input = pattern.inputs[i];
      T value = scaled(scaled(values.read(input.source, item), pattern.row_scales[input.row]), col_scale);
      x[count_below(pattern.rows + column.start, column.end - column.start, input.row)] = value;
      largest = max(largest, bits_of(size_of(value)));
    }
    return largest;
  }

  // x -= l u, where u is the entry `above` and l the `count` entries from `first` on.
  void subtract(const u32* rows, u32 above, u32 first, u32 count) const {
    // All rows of l are among the later ones of x. So the i-th is at most `slack` places past the i-th of those.
    u32 slack = column.end - (above + 1) - count;
    T u = held(above);
    for (u32 start = slot; start < count; start += BATCH * slots) {
      Expected l[BATCH];
      u32 places[BATCH];
      T before[BATCH];
      auto each = [&](auto step) {
#pragma unroll
        for (int b = 0; b < BATCH; b++)
          if (start + b * slots < count) step(b, start + b * slots);
      };
      each([&](int b, u32 i) { l[b].ask(&entries[first + i]), places[b] = rows[first + i]; });
      each([&](int b, u32 i) { places[b] = above + 1 + i + count_below(rows + above + 1 + i, slack, places[b]); });
      each([&](int b, u32) { before[b] = held(places[b]); });
      each([&](int b, u32) { held(places[b]) = subtract_product(before[b], l[b].await(), u); });
    }
    team.sync();
  }

  // Subtracts each column that an entry of U names. Lanes look up 32 of them at once.
  void subtract_earlier(const Pattern& pattern) const {
    for (u32 base = column.upper; base < column.pivot; base += 32) {
      Column earlier = base + lane() < column.pivot ? pattern.columns[pattern.rows[base + lane()]] : Column{.end = 1};
      u32 first = earlier.pivot + 1, count = earlier.end - first;
      for (u32 rest = __ballot_sync(WHOLE_WARP, count > 0); rest; rest &= rest - 1) {
        int k = __ffs(rest) - 1;
        subtract(pattern.rows, base + k, __shfl_sync(WHOLE_WARP, first, k), __shfl_sync(WHOLE_WARP, count, k));
      }
    }
  }

  // Stores the column, L first since others wait for it, and gives the growth that this thread has met.
  u64 store(T pivot, double of_a) const {
    u64 of_l = 0, of_u = bits_of(size_of(pivot));
    for (u32 entry = column.pivot + 1 + slot; entry < column.end; entry += slots) {
      T l = divide(held(entry), pivot);
      send(&entries[entry], l);
      of_l = max(of_l, bits_of(size_of(l)));
    }
    if (slot == 0) entries[column.pivot] = pivot;
    for (u32 entry = column.start + slot; entry < column.pivot; entry += slots) {
      T u = entries[entry] = held(entry);
      if (entry >= column.upper) of_u = max(of_u, bits_of(size_of(u)));
    }
    // A column of A that is not finite must not hide behind the division.
    return max(of_l, bits_of(__longlong_as_double(of_u) / of_a + 0 * of_a));
  }
};

// The factors and `counter` start as all ones, and `healths`, which has whole groups, as zeros. Items past the last repeat it.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) refactor(Factors factors, Pattern pattern, Matrix values, double boost, Health* healths, u64* counter) {
  __shared__ T room[ROOM];
  __shared__ u64 largests[WARPS][32];
  largests[warp()][lane()] = 0;
  u32 ticket = block_ticket(counter), group = ticket % factors.groups;
  Job job = pattern.jobs[ticket / factors.groups];
  Team team = {job.is_long != 0};
  if (job.first + team.index() >= job.end) return;

  u32 j = pattern.schedule[job.first + team.index()];
  int in_group = lane() & (factors.width() - 1), item = group * factors.width() + in_group;
  Interleaved entries = factors.of(group, in_group);
  Interleaved x = {job.spill ? &entries[job.spill] : room + team.index() * (ROOM / WARPS) + in_group, factors.shift};
  Work work = {team, pattern.columns[j], entries, x, u32(team.rank() >> factors.shift), u32(team.size() >> factors.shift)};

  u64& largest = largests[team.index()][in_group];
  u64 seen = largest_in_warp(work.load(pattern, values, min(item, values.cols - 1), pattern.col_scales[j]), factors.width());
  if (lane() == in_group) atomicMax(&largest, seen);
  team.sync();
  work.subtract_earlier(pattern);

  T pivot = work.held(work.column.pivot);
  double of_a = __longlong_as_double(largest), size = size_of(pivot), least = boost * of_a;
  if (size < least) pivot = size == 0 ? T(least) : scaled(divide(pivot, T(size)), least);
  u64 growth = largest_in_warp(work.store(pivot, of_a), factors.width());

  Health& health = healths[item];
  if (lane() == in_group) atomicMax(&health.growth, growth);
  if (work.slot == 0) {
    Witness witness = pattern.witnesses[j];
    double stored = size_of(values.read(witness.source, min(item, values.cols - 1)));
    atomicMax(&health.largest, bits_of(of_a));
    atomicMax(&health.shrinkage, bits_of(1 / (stored * pattern.row_scales[j] * pattern.col_scales[witness.col])));
  }
  if (work.slot == 0 && size < least) atomicAdd(&health.boosted, 1u);
  if (work.slot == 0 && is_zero(pivot)) atomicMax(&health.from_zero, factors.n - j);
}
