// The tree of fronts of a sparse Cholesky factor, with their values.
#pragma once
#include "cholesky/pivot.cuh"
#include "common/matrix.cuh"

// The twin of `Front` in the core crate.
struct Front {
  u64 panel, below;
  int first, width, border;
  u32 parent, first_child, end_child;

  int height() const { return width + border; }
};

// The twin of `TreeArgument` in fronts/tree.rs.
struct Tree {
  const Front* nodes;
  const u32 *children, *borders, *places, *order;
  const u64* update_starts;
  T *panels, *updates;
  Status* statuses;  // One for each front, which counts its own columns.
  u32* failure;      // The complement of the first front that failed, or 0.

  // Both are lower trapezoids.
  Matrix panel(const Front& front) const { return {panels + front.panel, 1, front.height(), front.height(), front.width, 0, 0}; }
  Matrix update(u32 index) const {
    int side = nodes[index].border;
    return {updates + update_starts[index], 1, side, side, side, 0, 0};
  }

  // What a failure spoils are later fronts, so the first to fail is the cause.
  void record_failure(u32 index) const { atomicMax(failure, ~index); }
};
