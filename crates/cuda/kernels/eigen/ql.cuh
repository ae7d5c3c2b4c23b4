// The implicit QL iteration on a tridiagonal matrix whose largest entry is near 1, as one thread makes it.
#pragma once
#include "common/scalar.cuh"

struct alignas(2 * sizeof(Real)) Turn {
  Real cosine, sine;
};

// The rotations of one sweep: those of columns i and i + 1, for i from `end` - 1 down to `first`.
struct Sweep {
  int first, end;
};

// Without a bias, which thousands of rotations would add up.
inline Real reciprocal_root(Real x) {
  Real root = rsqrt(x);
  return SINGLE ? fma(fma(-x * root, root, Real(1)), root / 2, root) : root;
}

struct Ql {
  // e[i] is below d[i], and the last is zero.
  Real *d, *e;
  Turn* turns;
  int n;
  // Entries of e up to this size count as zero.
  Real negligible;
  // The eigenvalues that are found.
  int done = 0;

  // Makes a sweep, unless all are found.
  Sweep advance() {
    constexpr Real VANISHED = SINGLE ? 0x1p-120 : 0x1p-1000;
    while (done < n && fabs(e[done]) <= negligible) done++;
    if (done == n) return {0, 0};
    int first = done, end = first + 1;
    while (fabs(e[end]) > negligible) end++;

    // Wilkinson's shift.
    Real g = (d[first + 1] - d[first]) / (2 * e[first]), below = d[end], sine = 1, cosine = 1, carried = 0;
    g = below - d[first] + e[first] / (g + copysign(sqrt(fma(g, g, Real(1))), g));
    Real off = e[end - 1], diagonal = d[end - 1];
    int i = end - 1;
    for (; i >= first; i--) {
      // The next entries are fetched outside the chain of rotations.
      Real next_off = e[max(i - 1, 0)], next_diagonal = d[max(i - 1, 0)];
      Real f = sine * off, b = cosine * off, square = fma(f, f, g * g);
      if (square < VANISHED) {
        e[i] = b;
        break;
      }
      Real reciprocal = reciprocal_root(square);
      e[i + 1] = square * reciprocal, sine = f * reciprocal, cosine = g * reciprocal;
      g = below - carried;
      Real r = fma(diagonal - g, sine, 2 * cosine * b);
      carried = sine * r;
      d[i + 1] = g + carried, turns[i] = {cosine, sine};
      g = fma(cosine, r, -b), below = diagonal, off = next_off, diagonal = next_diagonal;
    }
    d[i + 1] = below - carried, e[i + 1] = i < first ? g : 0, e[end] = 0;
    return {i + 1, end};
  }
};
