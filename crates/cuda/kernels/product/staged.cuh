// What the products without a loader warp share: the workers wait at the gate themselves.
#pragma once
#include "common/sync.cuh"

// Calls `run(begin, stop)` on as much of [begin, end) as is final, in whole steps, until all is done.
template <class Run>
inline void as_columns_arrive(Gate& gate, int begin, int end, int step, Run run) {
  while (begin < end) {
    gate.await(min(begin + step, end));
    int stop = gate.open >= end ? end : gate.open / step * step;
    run(begin, stop);
    begin = stop;
  }
}

// Runs a ring of STAGES stages over [begin, end). `fill(stage, k)` starts to copy the step at k;
// `work(stage, spare, k)` uses one stage and starts to copy the step at k into another. Either may be
// given a k past the end.
template <int STAGES, class Fill, class Work>
inline void pipeline(int begin, int end, int step, Fill fill, Work work) {
#pragma unroll 1
  for (int s = 0; s < STAGES - 1; s++) fill(s, begin + s * step), commit_copies();
  int now = 0, spare = STAGES - 1;
#pragma unroll 1
  for (int k = begin; k < end; k += step, spare = now, now = now + 1 < STAGES ? now + 1 : 0) {
    await_copies<STAGES - 2>();
    sync_workers();
    work(now, spare, k + (STAGES - 1) * step);
    commit_copies();
  }
  await_copies<0>();
  sync_workers();
}
