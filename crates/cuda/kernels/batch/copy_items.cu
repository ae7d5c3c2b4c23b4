// Copies each item's lower triangle, with zeros above it. One thread an entry; bound by bytes.
#include "batch/items.cuh"

extern "C" __global__ void __launch_bounds__(WORKERS) copy_items(Items from, Items to) {
  i64 line = thread_in_grid() / to.first.rows, item = line / to.first.rows;
  int along = thread_in_grid() - line * to.first.rows, across = line - item * to.first.rows;
  int row = to.first.column_major() ? along : across, col = to.first.column_major() ? across : along;
  if (item < to.count) to[item].write(row, col, from[item].read(row, col));
}
