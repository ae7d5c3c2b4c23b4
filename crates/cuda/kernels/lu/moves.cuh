// A run of row exchanges, which must be made in turn, as moves that can be made at once.
#pragma once
#include "common/matrix.cuh"

// The exchanges are cut into runs of RUN, and each has two moves. Some repeat others, or go nowhere.
struct alignas(8) Move {
  int from, to;
};
