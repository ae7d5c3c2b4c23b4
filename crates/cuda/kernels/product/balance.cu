// Finds the largest entry of each row, as a balance for `pack`. That starts as zeros.
#include "matrix/along.cuh"

static_assert(SINGLE);

extern "C" __global__ void __launch_bounds__(WORKERS) balance(Along rows, T* tops) {
  auto larger = [](float x, float y) { return fmaxf(x, y); };
  rows.reduce<float>([](float top, T entry, int) { return fmaxf(top, largest_part(entry)); }, larger,
                     [&](int row, int, float top) { atomicMax(reinterpret_cast<u32*>(tops + row), __float_as_uint(top)); });
}
