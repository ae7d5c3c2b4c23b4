// A run of row exchanges, which must be made in turn, as moves that can be made at once.
//
// The exchanges are cut into runs of RUN, whose own rows are called near. A far row only ever trades with a near one.
#pragma once
#include "common/matrix.cuh"

// The near row `to` gets row `from`. If that is far, the near row `refill` takes its place. All count from the run's
// first row. A run's moves are sorted by their far rows, so that memory is swept once, in order.
struct alignas(8) Move {
  int from;
  unsigned short to, refill;
};
