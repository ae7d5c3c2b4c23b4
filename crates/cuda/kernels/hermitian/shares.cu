// The first half of A X, for up to VECTORS columns, reading each entry of the lower triangle once.
//
// One block a tile. Tile (i, j) leaves its share of rows i in slot j, and its mirror image's share of rows j
// in slot i, so no two blocks write one place. Lanes lie along the matrix's memory, and warps across it.
// Bound by bytes.
#include "common/matrix.cuh"

constexpr int WARPS = WORKERS / 32, PER_LANE = TILE / 32, PER_WARP = TILE / WARPS, BATCH = 4;

// `slots` has a column for each column of X, and the matrix's rows, in whole tiles, for each tile column.
extern "C" __global__ void __launch_bounds__(WORKERS, 2) shares(Matrix a, Matrix x, Matrix slots) {
  __shared__ T pieces[VECTORS][2][TILE], along_sums[VECTORS][WARPS][TILE], across_sums[VECTORS][TILE];
  Lower place = place_in_lower_triangle(blockIdx.x);
  bool down = a.column_major(), diagonal = place.i == place.j;
  int along = (down ? place.i : place.j) * TILE, across = (down ? place.j : place.i) * TILE;
  for (int k = threadIdx.x; k < VECTORS * 2 * TILE; k += WORKERS)
    pieces[k / TILE / 2][k / TILE % 2][k % TILE] = x.read((k / TILE % 2 ? across : along) + k % TILE, k / TILE / 2);
  __syncthreads();

  T sums[VECTORS][PER_LANE] = {};
#pragma unroll 1
  for (int first = PER_WARP * warp(); first < PER_WARP * (warp() + 1); first += BATCH) {
    // Entry (p, q) of the whole matrix, whichever triangle holds it.
    T values[BATCH][PER_LANE];
#pragma unroll
    for (int n = 0; n < BATCH * PER_LANE; n++) {
      int p = along + 32 * (n % PER_LANE) + lane(), q = across + first + n / PER_LANE;
      values[n / PER_LANE][n % PER_LANE] = conjugate_if(!down, a.read(down ? p : q, down ? q : p));
    }
#pragma unroll
    for (int n = 0; n < BATCH * VECTORS; n++) {
      int q = first + n / VECTORS, v = n % VECTORS;
      T mirrored = 0;
#pragma unroll
      for (int m = 0; m < PER_LANE; m++) {
        int p = 32 * m + lane();
        T value = values[n / VECTORS][m];
        bool on_diagonal = diagonal && p == q;
        sums[v][m] = add_product(sums[v][m], on_diagonal ? T(real_part(value)) : value, pieces[v][1][q]);
        if (!on_diagonal) mirrored = add_product(mirrored, conjugate(value), pieces[v][0][p]);
      }
#pragma unroll
      for (int distance = 16; distance; distance /= 2) mirrored = mirrored + shuffle(mirrored, lane() ^ distance);
      if (lane() == 0) across_sums[v][q] = mirrored;
    }
  }
#pragma unroll
  for (int n = 0; n < VECTORS * PER_LANE; n++) along_sums[n / PER_LANE][warp()][32 * (n % PER_LANE) + lane()] = sums[n / PER_LANE][n % PER_LANE];
  __syncthreads();

  int height = (a.rows + TILE - 1) / TILE * TILE, v = threadIdx.x / TILE, k = threadIdx.x % TILE;
  if (v >= x.cols) return;
  T total = diagonal ? across_sums[v][k] : T(0);
#pragma unroll
  for (int w = 0; w < WARPS; w++) total = total + along_sums[v][w][k];
  *slots.address(across / TILE * height + along + k, v) = total;
  if (!diagonal) *slots.address(along / TILE * height + across + k, v) = across_sums[v][k];
}
