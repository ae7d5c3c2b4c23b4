// The norm of each share of each row, in FP64, once the columns are scaled. The host joins the shares.
#include "matrix/along.cuh"

// The twin of `Reduction` in general.rs.
enum Reduction { MAGNITUDES, LARGEST, SQUARES };

// `scales` may be null. SQUARES takes no root, and scales all by `lift` instead.
extern "C" __global__ void __launch_bounds__(WORKERS) norms(Along rows, const double* scales, double lift, int reduction, double* shares) {
  auto sum = [](double x, double y) { return x + y; };
  auto size = [&](T entry, int col) { return scales ? magnitude(entry) * scales[col] : magnitude(entry); };
  auto finish = [&](int row, int share, double norm) { shares[i64(share) * rows.a.rows + row] = norm; };
  if (reduction == MAGNITUDES) {
    rows.reduce<double>([&](double norm, T entry, int col) { return norm + size(entry, col); }, sum, finish);
  } else if (reduction == LARGEST) {
    rows.reduce<double>([&](double norm, T entry, int col) { return larger(norm, size(entry, col)); }, larger, finish);
  } else {
    rows.reduce<double>([&](double norm, T entry, int) { return norm + squared(entry * Real(lift)); }, sum, finish);
  }
}
