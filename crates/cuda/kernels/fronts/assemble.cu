// Adds the children's updates to the fronts of one level, and eliminates the small ones on the spot.
//
// A front of more than SMALL rows stays in device memory, and each block takes some of its columns: bound by bytes.
// A smaller one lives in the shared memory of one block, or of one warp up to TINY rows: bound by latency. Each entry
// belongs to one team, which adds the children in their order, so the bits do not depend on timing.
#include "common/team.cuh"
#include "fronts/tree.cuh"

// The twin of `Share` in fronts/schedule.rs: the columns [begin, end) of a front.
struct Share {
  u32 front;
  int begin, end;
};

constexpr int triangle(int side) { return side * (side + 1) / 2; }
constexpr int WARPS = WORKERS / 32, BATCH = 4;
static_assert(TINY <= 32 && SMALL <= WORKERS && triangle(SMALL) <= WARPS * triangle(TINY));

// Adds what the children have for the share's columns. `entry(row, col)` is the address of one in the front.
template <class Entry>
inline void add_children(const Tree& tree, const Front& front, Share share, Team team, Entry entry) {
  for (u32 c = front.first_child; c < front.end_child; c++) {
    u32 child = tree.children[c];
    const u32* places = tree.places + tree.nodes[child].below;
    Matrix from = tree.update(child);
    int first = share.begin == 0 ? 0 : count_below(places, from.rows, share.begin), rows = from.rows - first;
    int cols = share.end == front.height() ? rows : count_below(places + first, min(rows, share.end - share.begin), share.end);
    // No two entries of a child meet, so a batch can be read before any of it is written.
    for (int start = team.rank(); start < rows * cols; start += BATCH * team.size()) {
      T *targets[BATCH], sums[BATCH];
#pragma unroll
      for (int b = 0; b < BATCH; b++) {
        u32 index = start + b * team.size();
        int row = first + index % rows, col = first + index / rows;
        targets[b] = col < first + cols && row >= col ? entry(places[row], places[col]) : nullptr;
        if (targets[b]) sums[b] = *targets[b] + *from.address(row, col);
      }
#pragma unroll
      for (int b = 0; b < BATCH; b++)
        if (targets[b]) *targets[b] = sums[b];
    }
    team.sync();
  }
}

inline void assemble_columns(const Tree& tree, const Front& front, Share share) {
  Matrix panel = tree.panel(front), update = tree.update(share.front);
  auto entry = [&](int row, int col) { return col < front.width ? panel.address(row, col) : update.address(row - front.width, col - front.width); };
  for (int col = max(share.begin, front.width) + warp(); col < share.end; col += WARPS)
    for (int row = col + lane(); row < front.height(); row += 32) *entry(row, col) = T(0);
  __syncthreads();
  add_children(tree, front, share, Team{true}, entry);
}

// A lower triangle, row after row. Triangular numbers differ modulo a power of two, so rows start in different banks.
struct Packed {
  T* entries;

  T* row(int i) const { return entries + triangle(i); }

  // Entry (i, j), less the products of the first `depth` columns.
  T reduced(int i, int j, int depth) const {
    T sum = T(0);
#pragma unroll 4
    for (int k = 0; k < depth; k++) sum = add_product(sum, row(i)[k], conjugate(row(j)[k]));
    return row(i)[j] - sum;
  }
};

// A11 = L11 L11ᴴ and L21 = A21 L11⁻ᴴ, left-looking, with a thread to a row. The diagonal of `a` keeps the pivots.
inline void factor_panel(const Tree& tree, u32 index, const Matrix& panel, Packed a, Team team) {
  int row = team.rank();
  Status status = {};
  for (int col = 0; col < panel.cols; col++) {
    bool is_held = panel.holds(row, col);
    T entry = is_held ? a.reduced(row, col, col) : T(0);
    if (row == col) a.row(row)[col] = entry;
    team.sync();
    Real pivot = real_part(a.row(col)[col]);
    if (!status.info && !is_sound(pivot)) status = {col + 1, 0, pivot};
    Root root(pivot, quick_inverse_root(pivot));
    entry = row == col ? T(root.value) : entry * root.inverse;
    if (is_held && row > col) a.row(row)[col] = entry;
    panel.write(row, col, entry);
    team.sync();
  }
  if (status.info && row == 0) tree.statuses[index] = status, tree.record_failure(index);
}

inline void eliminate_small(const Tree& tree, const Front& front, Share share, Packed a, Team team) {
  Matrix panel = tree.panel(front), update = tree.update(share.front);
  if (team.rank() < front.height()) {
#pragma unroll 4
    for (int col = 0; col <= team.rank(); col++) a.row(team.rank())[col] = panel.read(team.rank(), col);
  }
  team.sync();
  add_children(tree, front, share, team, [&](int row, int col) { return a.row(row) + col; });
  factor_panel(tree, share.front, panel, a, team);
  // U = A22 - L21 L21ᴴ. Counted from the far corner, neighbouring threads share a column.
  for (int index = team.rank(); index < triangle(front.border); index += team.size()) {
    Lower place = place_in_lower_triangle(index);
    int row = front.border - 1 - place.j, col = front.border - 1 - place.i;
    *update.address(row, col) = a.reduced(front.width + row, front.width + col, front.width);
  }
}

// The first `for_blocks` of the shares take a block each, and the others a warp.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) assemble(Tree tree, const Share* shares, int for_blocks, int count) {
  __shared__ T room[WARPS * triangle(TINY)];
  Team team = {blockIdx.x < for_blocks};
  int index = team.is_block ? blockIdx.x : for_blocks + (blockIdx.x - for_blocks) * WARPS + warp();
  if (index >= count) return;
  Share share = shares[index];
  Front front = tree.nodes[share.front];
  if (front.height() > SMALL) return assemble_columns(tree, front, share);
  eliminate_small(tree, front, share, Packed{room + team.index() * triangle(TINY)}, team);
}
