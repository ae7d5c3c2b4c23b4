// Twice the sum of the logarithms of each item's diagonal. `lanes` lanes an item; bound by latency.
#include "batch/items.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) logdet_items(Items l, double* logdets, int lanes) {
  i64 item = thread_in_grid() / lanes;
  double sum = 0;
  for (int k = lane() % lanes; k < l.first.rows && item < l.count; k += lanes) sum += log(double(real_part(*l[item].address(k, k))));
  for (int distance = lanes / 2; distance; distance /= 2) sum += __shfl_xor_sync(WHOLE_WARP, sum, distance);
  if (lane() % lanes == 0 && item < l.count) logdets[item] = 2 * sum;
}
