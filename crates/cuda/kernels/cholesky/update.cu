// A[first.., first..last) -= L[first.., begin..end) L[first..last, begin..end)ᴴ, on and below the diagonal.
// The arguments count tiles.
//
// One block a tile. Blocks run along the rows of bands of `band` tile columns, so that those which run
// together share their operands in L2. Bound by flops.
#include "cholesky/operands.cuh"

struct Shared {
  Product::Stages stages;
  Product::Barriers barriers;
  Scaling::Columns columns;
};

extern "C" __global__ void __launch_bounds__(THREADS, 1) update(State state, int first, int last, int begin, int end, int band) {
  int index = blockIdx.x, width = min(band, last - first);
  while (index >= (state.tiles() - first) * width) {
    index -= (state.tiles() - first) * width;
    first += band;
    width = min(band, last - first);
  }
  int i = first + index / width, j = first + index % width;
  if (i < j || state.has_failed()) return;

  Shared& shared = shared_memory<Shared>();
  if (threadIdx.x == 0) shared.barriers.initialize();
  __syncthreads();
  Product product(shared.stages, shared.barriers, operand(state, i), operand(state, j), Gate::always_open());
  if (product.run_loader(begin * TILE, end * TILE)) return;

  Scaling scaling(state, shared.columns, i, j);
  Window window(state.a.from(i * TILE, j * TILE));
  Tile tile;
  product.accumulate(tile, begin * TILE, end * TILE);
  tile.write(window, [&](T sum, int b, int r, int e) { return window.read(b, r, e) - scaling.undo(sum, b, r, e); });
}
