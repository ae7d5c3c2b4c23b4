// X = A⁻¹ B or A⁻ᴴ B with sparse LU factors, as one triangular system of twice the order, by rows.
//
// A warp takes some steps of one level, for some items of one group, with as many lanes to each as its terms keep
// busy. Unknowns are relayed, so no level waits for the whole of the one before. Bound by the chain of levels for a
// few columns, and by bytes for many.
#include "refactor/items.cuh"

// The twins of `Term` and `Step` in the core crate.
struct Term {
  u32 entry, unknown;
};
struct Step {
  u32 unknown, pivot, first, end;
};
constexpr u32 NO_PIVOT = ~0u;

// The twin of `Bundle` in refactor/jobs.rs. It counts pairs of a step and an item, item after item.
struct Bundle {
  u64 first;
  u32 count, lanes;
};

// Where the entries of a right-hand side or a solution are, and their scales.
struct Side {
  const u32* order;
  const double* scales;
};

// The twin of `SystemArgument` in refactor/solve.rs.
struct System {
  const Bundle* bundles;
  const Step* steps;
  const Term* terms;
  Side given, found;
  u32 count;
  int is_adjoint;
};

// This lane's part of the sum of a step's terms.
inline T sum_terms(const System& system, Step step, bool is_backward, Interleaved entries, Interleaved unknowns, u32 part, u32 lanes) {
  T sum = T(0);
  u32 count = step.end - step.first;
  for (u32 start = part; start < count; start += BATCH * lanes) {
    Term terms[BATCH];
    T factors[BATCH];
    Expected solved[BATCH];
    auto each = [&](auto action) {
#pragma unroll
      for (int b = 0; b < BATCH; b++)
        if (start + b * lanes < count) action(b, start + b * lanes);
    };
    // The unknowns that are found last come last.
    each([&](int b, u32 i) { terms[b] = system.terms[is_backward ? step.end - 1 - i : step.first + i]; });
    each([&](int b, u32) { factors[b] = entries[terms[b].entry], solved[b].ask(&unknowns[terms[b].unknown]); });
    each([&](int b, u32) { sum = add_product(sum, conjugate_if(system.is_adjoint, factors[b]), solved[b].await()); });
  }
  return sum;
}

// `counter` and `relay`, which has 2 n unknowns for each column of whole groups, start as all ones. B is not X.
extern "C" __global__ void __launch_bounds__(THREADS, RESIDENT) substitute(Factors factors, System system, Matrix b, Matrix x, T* relay, u64* counter) {
  u32 ticket = block_ticket(counter), group = ticket % factors.groups, index = ticket / factors.groups * WARPS + warp();
  if (index >= system.count) return;
  Bundle bundle = system.bundles[index];
  // Spare lanes repeat the last pair.
  u32 place = lane() / bundle.lanes, part = lane() % bundle.lanes;
  u64 pair = bundle.first + min(place, bundle.count - 1);
  Step step = system.steps[pair >> factors.shift];
  int in_group = pair & (factors.width() - 1), column = group * factors.width() + in_group;
  Interleaved entries = factors.of(group, in_group);
  Interleaved unknowns = {relay + (2ull * factors.n * group << factors.shift) + in_group, factors.shift};

  bool is_second = step.unknown >= factors.n;
  u32 i = is_second ? step.unknown - factors.n : step.unknown;
  T pivot = step.pivot == NO_PIVOT ? T(1) : conjugate_if(system.is_adjoint, entries[step.pivot]);
  T start = is_second ? receive(&unknowns[i]) : scaled(b.read(system.given.order[i], column), system.given.scales[i]);
  T sum = sum_terms(system, step, is_second, entries, unknowns, part, bundle.lanes);
  for (u32 distance = 1; distance < bundle.lanes; distance *= 2) sum = sum + shuffle(sum, lane() ^ distance);
  if (part > 0 || place >= bundle.count) return;

  T found = step.pivot == NO_PIVOT ? start - sum : divide(start - sum, pivot);
  send(&unknowns[step.unknown], found);
  if (is_second) x.write(system.found.order[i], column, scaled(found, system.found.scales[i]));
}
