// CSR, with up to SHARE entries a block whatever the rows' lengths. Bound by bytes.
//
// A block multiplies its entries in storage order into shared memory, and then sums whole rows, with
// teams of as many threads as it has for each. A longer row is shared among blocks, the last of which to
// finish adds their parts in a fixed order.
#include "spmv/product.cuh"

constexpr int WARPS = WORKERS / 32, PER_THREAD = SHARE / WORKERS;
// A row that would give each thread of its team more entries than this is summed by the whole warp.
constexpr int MOST_TURNS = 16;

struct alignas(16) Share {
  u32 first_row, rows;  // No rows means a part of the first.
  u32 first_entry, entries;
};

struct Balance {
  const Share* shares;
  const u32* row_numbers;  // The row of y for each row of the matrix, if they differ.
  T* parts;                // One for each block,
  u32* arrivals;           // and a counter, which returns to zero.

  u32 target(u32 row) const { return row_numbers ? row_numbers[row] : row; }
};

// In the first thread.
inline T sum_over_block(T sum, T* scratch) {
  sum = sum_over_lanes<32>(sum);
  __syncthreads();
  if (lane() == 0) scratch[warp()] = sum;
  __syncthreads();
  return sum_over_lanes<WARPS>(scratch[lane() % WARPS]);
}

inline T load_fresh(const T* from) {
  const volatile Real* parts = reinterpret_cast<const volatile Real*>(from);
#if COMPLEX
  return {parts[0], parts[1]};
#else
  return parts[0];
#endif
}

inline void finish_long_row(const Csr& a, const Balance& balance, const Vectors& vectors, Share share, T sum, T* scratch) {
  u32 begin = a.row_offsets[share.first_row], blocks = (a.row_offsets[share.first_row + 1] - begin + SHARE - 1) / SHARE;
  u32 first_block = blockIdx.x - (share.first_entry - begin) / SHARE;
  sum = sum_over_block(sum, scratch);
  bool is_last = false;
  if (threadIdx.x == 0) {
    balance.parts[blockIdx.x] = sum;
    __threadfence();
    is_last = atomicInc(balance.arrivals + first_block, blocks - 1) == blocks - 1;
    __threadfence();
  }
  if (!__syncthreads_or(is_last)) return;
  sum = 0;
  for (u32 block = threadIdx.x; block < blocks; block += WORKERS) sum = sum + load_fresh(balance.parts + first_block + block);
  sum = sum_over_block(sum, scratch);
  if (threadIdx.x == 0) vectors.write(balance.target(share.first_row), sum);
}

extern "C" __global__ void __launch_bounds__(WORKERS, sizeof(T) > 8 ? 4 : HOPPER ? 8 : 6) balanced(Csr a, Vectors vectors, Balance balance) {
  __shared__ T products[SHARE];
  let_next_kernel_start();
  Share share = balance.shares[blockIdx.x];
  u32 columns[PER_THREAD];
  T mine[PER_THREAD];
#pragma unroll
  for (int i = 0; i < PER_THREAD; i++) {
    u32 at = i * WORKERS + threadIdx.x;
    columns[i] = at < share.entries ? __ldcs(a.columns + share.first_entry + at) : 0;
    mine[i] = at < share.entries ? load_once(a.values + share.first_entry + at) : T(0);
  }
  int team_bits = min(5, max(0, __clz(max(share.rows, 1u) - 1) - __clz(WORKERS - 1))), team = 1 << team_bits;
  u32 row = threadIdx.x >> team_bits, member = threadIdx.x & (team - 1), begin, end;
  auto find_row = [&] {
    begin = row < share.rows ? __ldg(a.row_offsets + share.first_row + row) - share.first_entry : 0;
    end = row < share.rows ? __ldg(a.row_offsets + share.first_row + row + 1) - share.first_entry : 0;
  };
  find_row();
  await_last_kernel();
#pragma unroll
  for (int i = 0; i < PER_THREAD; i++)
    mine[i] = add_product(T(0), mine[i], i * WORKERS + threadIdx.x < share.entries ? T(vectors.x[columns[i]]) : T(0));

  if (share.rows == 0) {
#pragma unroll
    for (int i = 1; i < PER_THREAD; i++) mine[0] = mine[0] + mine[i];
    return finish_long_row(a, balance, vectors, share, mine[0], products);
  }
#pragma unroll
  for (int i = 0; i < PER_THREAD; i++) products[i * WORKERS + threadIdx.x] = mine[i];
  __syncthreads();

  for (; __any_sync(WHOLE_WARP, row < share.rows); row += WORKERS, find_row()) {
    T sum = 0;
    bool is_long = team < 32 && end - begin > MOST_TURNS * team;
    for (u32 at = begin + member; at < end && !is_long; at += team) sum = sum + products[at];
    for (int distance = team / 2; distance; distance /= 2) sum = sum + shuffle(sum, lane() ^ distance);
    for (u32 waiting = __ballot_sync(WHOLE_WARP, is_long && member == 0); waiting; waiting &= waiting - 1) {
      int owner = __ffs(waiting) - 1;
      T part = 0;
      for (u32 at = __shfl_sync(WHOLE_WARP, begin, owner) + lane(), stop = __shfl_sync(WHOLE_WARP, end, owner); at < stop; at += 32)
        part = part + products[at];
      part = sum_over_lanes<32>(part);
      if (lane() == owner) sum = part;
    }
    if (row < share.rows && member == 0) vectors.write(balance.target(share.first_row + row), sum);
  }
}
