// Packs an operand for the tensor cores. For FP16, a first launch that is `measuring` finds each row's top.
//
// Column k is also multiplied by the power of two under balance[k], raised to `power`: -1, 0 or 1. One block
// a tile; bound by bytes.
#include "product/source.cuh"

#if PLANES
inline int exponent_field(float x) { return __float_as_uint(x) >> 23 & 0xff; }
#endif

extern "C" __global__ void __launch_bounds__(WORKERS) pack(Source source, Matrix balance, int power, int measuring) {
  int tile_rows = (source.matrix.rows + TILE - 1) / TILE, i = blockIdx.x % tile_rows, column = blockIdx.x / tile_rows * TILE;
  if (column >= source.depth(i)) return;
  Window window(source.matrix.from(i * TILE, column));
  auto read = [&](int b) {
    Block block;
#pragma unroll
    for (int n = 0; n < 2 * ROWS; n++) block.set(n / 2, n % 2, conjugate_if(source.matrix.conjugated, window.read(b, n / 2, n % 2)));
    return block;
  };

#if PLANES
  __shared__ int shifts[TILE];
  if (threadIdx.x < TILE) shifts[threadIdx.x] = power ? power * (exponent_field(real_part(balance.read(column + threadIdx.x, 0))) - 127) : 0;
  __syncthreads();
  int tops[ROWS];
#pragma unroll
  for (int r = 0; r < ROWS; r++) tops[r] = measuring ? 0 : source.tops[i * TILE + own_row(r)];
#endif

  // Reading a batch first keeps its loads ahead of the stores, which might alias them.
  constexpr int BATCH = 8;
#pragma unroll 1
  for (int first = 0; first < BLOCKS; first += BATCH) {
    Block blocks[BATCH];
#pragma unroll
    for (int b = 0; b < BATCH; b++) blocks[b] = read(first + b);
#pragma unroll
    for (int b = 0; b < BATCH; b++) {
#if PLANES
#pragma unroll
      for (int n = 0; n < 4; n++) {
        int shift = shifts[8 * (first + b) + own_col() + n % 2], &top = tops[n / 2 % ROWS];
        float& x = blocks[b].v[n];
        if (!measuring) x = ldexpf(x, scale_exponent(top) + shift);
        else if (x != 0) top = max(top, TOP_BIAS + exponent_field(x) + shift);
      }
#endif
      if (!measuring) source.operand(i).pack(column + 8 * (first + b), blocks[b]);
    }
  }

#if PLANES
#pragma unroll
  for (int r = 0; r < ROWS && measuring; r++) {
    for (int distance = 1; distance < 4; distance *= 2) tops[r] = max(tops[r], __shfl_xor_sync(WHOLE_WARP, tops[r], distance));
    if (lane() % 4 == 0) atomicMax(source.tops + i * TILE + own_row(r), tops[r]);
  }
#endif
}
