// Y = X Lᴴ or X Lᵀ, or Y minus that, for many rows of X. L is lower triangular.
//
// One block a tile of Y, the deepest products first. Bound by flops.
#include "product/direct.cuh"

struct Shared {
  Product::Stages stages;
  Product::Barriers barriers;
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) multiply(Matrix l, Matrix x, Matrix y, int subtract) {
  Shared& shared = shared_memory<Shared>();
  int tile_rows = (x.rows + TILE - 1) / TILE, index = gridDim.x - 1 - blockIdx.x;
  int row = index % tile_rows * TILE, column = index / tile_rows * TILE;

  Product product(shared.stages, shared.barriers, x.from(row, 0), l.from(column, 0), Gate::always_open());
  Window window(y.from(row, column));
  Tile tile;
  product.accumulate(tile, 0, min(column + TILE, l.cols));
  Window before = window.only_if(subtract);
  tile.write(window, [&](T sum, int b, int r, int e) { return before.read(b, r, e) + sum * Real(subtract ? -1 : 1); });
}
