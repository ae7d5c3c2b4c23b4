// X = A⁻¹ X: up the tree with L, then down it with Lᴴ, in one launch.
//
// A block is one warp. It takes strip after strip by ticket: 32 rows of a panel on the way up, and 32 columns on the
// way down, with a lane to each. The strip's squares pass through shared memory, each ahead of the unknowns that it
// multiplies, which are relayed. On the way up, a border's sums go to the parent, which adds its children's in their
// order. Bound by the chain of substitutions near the root, by latency near the leaves, and by reading L twice.
#include "common/relay.cuh"
#include "common/sync.cuh"
#include "fronts/tree.cuh"

static_assert(THREADS == 32);

// The twin of `Strip` in fronts/sweep.rs.
struct Strip {
  u32 front;
  int start;
};

// The twin of `SweepArgument` there. Every row of every panel has a slot: first the n own rows, then all borders.
struct Sweep {
  const Strip* strips;
  const u32 *starts, *sources;  // For each slot, the children's slots that are added to it.
  u64 upward, count;            // The strips of the way up, and of both ways.
  u64 slots;
};

// By columns. The spare row keeps lanes that read along a row out of each other's banks.
using Square = T[32][33];

// Starts to copy the square at entry (0, 0).
inline void fetch(Square& square, const Matrix& from) {
  const T* row = from.address(lane(), 0);
  int cols = min(32, from.cols), held = from.cols_in(lane());
#pragma unroll 4
  for (int k = 0; k < cols; k++) copy_scalar(&square[k][lane()], strided(row, k, from.col_stride), k < held);
}

// What multiplies unknown k in this lane's equation.
template <bool DOWN>
inline T coefficient(const Square& square, int k) {
  return DOWN ? conjugate(square[lane()][k]) : square[k][lane()];
}

// Through a square on the diagonal, of `count` unknowns. Lanes from `own` on are in the border, and do not divide.
template <bool DOWN>
inline T substitute(T sum, const Square& square, int count, int own) {
  Real inverse = lane() < own ? 1 / real_part(square[lane()][lane()]) : 1;
#pragma unroll 4
  for (int step = 0; step < count; step++) {
    int k = DOWN ? count - 1 - step : step;
    T entry = coefficient<DOWN>(square, k), solved = shuffle(sum * inverse, k);
    if (DOWN ? lane() < min(k, own) : lane() > k) sum = subtract_product(sum, entry, solved);
  }
  return sum * inverse;
}

// This lane's result in the strip at `start`. `given()` is its right-hand side, and `known(k)` waits for the unknown
// of the panel's k-th row.
template <bool DOWN, class Given, class Known>
inline T solve_strip(const Matrix& panel, int start, Square (&squares)[2], Given given, Known known) {
  int unknowns = DOWN ? panel.rows : panel.cols, step = DOWN ? -32 : 32;
  int farthest = (unknowns - 1) / 32 * 32, first = DOWN ? farthest : 0, last = min(start, farthest);
  auto prefetch = [&](int at) { fetch(squares[at / 32 % 2], DOWN ? panel.from(at, start) : panel.from(start, at)); };
  prefetch(first);
  commit_copies();
  T sum = given();
  for (int at = first; at != last + step; at += step) {
    if (at != last) prefetch(at + step);
    commit_copies();
    int count = min(32, unknowns - at), own = at == start ? panel.cols - start : 0;
    T x = lane() >= own && lane() < count ? known(at + lane()) : T(0);
    await_copies<1>();
    __syncwarp();
    const Square& square = squares[at / 32 % 2];
    if (at == start) {
      sum = substitute<DOWN>(DOWN && lane() >= own ? x : sum, square, count, own);
    } else {
#pragma unroll 8
      for (int k = 0; k < count; k++) sum = subtract_product(sum, coefficient<DOWN>(square, k), shuffle(x, k));
    }
    __syncwarp();
  }
  return sum;
}

// `ticket` and `relay` start as all ones. For each column of X, the relay has the slots and then the solution.
// Any grid will do.
extern "C" __global__ void __launch_bounds__(THREADS) sweep(Tree tree, Sweep plan, Matrix x, u64* ticket, T* relay) {
  __shared__ Square squares[2];
  while (true) {
    u64 taken = __shfl_sync(WHOLE_WARP, lane() == 0 ? next_ticket(ticket) : 0, 0), index = taken / x.cols;
    if (index >= plan.count) return;
    Strip strip = plan.strips[index];
    Front front = tree.nodes[strip.front];
    Matrix panel = tree.panel(front);
    int column = taken - index * x.cols, row = strip.start + lane();
    T *slots = relay + column * (plan.slots + x.rows), *solution = slots + plan.slots;
    bool is_own = row < front.width;

    if (index < plan.upward) {
      u32 slot = is_own ? front.first + row : x.rows + front.below + (row - front.width);
      auto given = [&] {
        T sum = is_own ? x.read(tree.order[slot], column) : T(0);
        if (row >= panel.rows) return sum;
        for (u32 s = plan.starts[slot], end = plan.starts[slot + 1]; s < end; s++) sum = sum + receive(slots + plan.sources[s]);
        return sum;
      };
      T found = solve_strip<false>(panel, strip.start, squares, given, [&](int k) { return receive(slots + front.first + k); });
      if (row < panel.rows) send(slots + slot, found);
    } else {
      auto given = [&] { return is_own ? receive(slots + front.first + row) : T(0); };
      auto known = [&](int k) { return receive(solution + (k < front.width ? front.first + k : tree.borders[front.below + (k - front.width)])); };
      T found = solve_strip<true>(panel, strip.start, squares, given, known);
      if (is_own) send(solution + front.first + row, found), x.write(tree.order[front.first + row], column, found);
    }
  }
}
