// getrf and getrs.
#include "support.h"

static T* factor(Matrix a, void* ipiv, bool wide, int wanted) {
  int m = a.rows, n = a.cols, ld = m + PAD;
  T* d = put(a);
  if (wide)
    WITH_ROOM(wanted, cusolverDnXgetrf_bufferSize(handle, params, m, n, TYPE, d, ld, TYPE, SIZES),
              cusolverDnXgetrf(handle, params, m, n, TYPE, d, ld, ipiv, TYPE, ROOM, info));
  else
    WITH_WORK(wanted, DN(getrf_bufferSize)(handle, m, n, d, ld, &lwork), DN(getrf)(handle, m, n, d, ld, work, ipiv, info));
  return d;
}

static void are_factors(Matrix packed, const void* ipiv, bool wide, Matrix a) {
  int count = a.rows < a.cols ? a.rows : a.cols;
  Matrix l = triangle(block(packed, a.rows, count), LOWER, 0), u = triangle(block(packed, count, a.cols), UPPER, 0);
  Matrix exchanged = block(a, a.rows, a.cols);
  void* pivots = ipiv ? download(ipiv, count * (wide ? 8 : 4)) : NULL;
  unsigned digest = 0;
  for (int k = 0; k < count; k++) {
    int partner = (!ipiv ? k + 1 : wide ? ((int64_t*)pivots)[k] : ((int*)pivots)[k]) - 1;
    digest = 31 * digest + partner, AT(l, k, k) = 1;
    for (int j = 0; j < a.cols; j++) {
      Wide displaced = AT(exchanged, k, j);
      AT(exchanged, k, j) = AT(exchanged, partner, j), AT(exchanged, partner, j) = displaced;
    }
  }
  small("L U", distance(times(l, u), exchanged), norm(a) * sqrt(count));
  if (a.rows == 20 && a.cols == 20 && ipiv && !stalls_stream && AT(a, 0, 10) != 0) fact("pivots", "%u", digest);
}

void test_lu(int n, bool wide) {
  int ld = n + PAD, shapes[3][2] = {{2 * n, n}, {n, n + 7}, {n, n}};
  for (int has_pivots = 0; has_pivots < 2; has_pivots++)
    for (int shape = 0; shape < 3; shape++) {
      begin("lu %dx%d wide=%d pivots=%d", shapes[shape][0], shapes[shape][1], wide, has_pivots);
      Matrix a = noise(shapes[shape][0], shapes[shape][1]);
      for (int k = 0; k < n && !has_pivots; k++) AT(a, k, k) = n;
      void* ipiv = has_pivots ? allocate(n * (wide ? 8 : 4)) : NULL;
      T* d = factor(a, ipiv, wide, 0);
      are_factors(get(d, a.rows, a.cols), ipiv, wide, a);
      for (cublasOperation_t op = CUBLAS_OP_N; op <= CUBLAS_OP_C && shape == 2; op++) {
        Matrix b = noise(n, op == CUBLAS_OP_T ? 1 : 9);
        T* x = put(b);
        if (wide) RUN(0, cusolverDnXgetrs(handle, params, op, n, b.cols, TYPE, d, ld, ipiv, TYPE, x, ld, info));
        else RUN(0, DN(getrs)(handle, op, n, b.cols, d, ld, ipiv, x, ld, info));
        solves("getrs", acting(a, op), get(x, n, b.cols), b);
      }
    }

  begin("singular lu n=%d wide=%d", n, wide);
  Matrix a = noise(n, n);
  for (int i = 0; i < n; i++) AT(a, i, n / 2) = 0;
  void* ipiv = allocate(8 * n);
  T* d = factor(a, ipiv, wide, n / 2 + 1);
#ifdef ON_HOST
  (void)d;
#else
  are_factors(get(d, n, n), ipiv, wide, a);
#endif
}

// Large enough for panels of several leaves, and so checked on one vector.
void test_large_lu(int n) {
  for (int extra = -70; extra <= 70; extra += 140) {
    begin("large lu %dx%d", n + extra, n);
    Matrix a = noise(n + extra, n), x = noise(n, 1);
    int count = extra < 0 ? a.rows : n;
    for (int k = 0; k < count; k++) AT(a, k, k) = 4 * sqrt(n);
    Matrix packed = get(factor(a, NULL, false, 0), a.rows, n), l = triangle(block(packed, a.rows, count), LOWER, 0);
    for (int k = 0; k < count; k++) AT(l, k, k) = 1;
    Matrix due = times(a, x);
    small("L U x", distance(times(l, times(triangle(block(packed, count, n), UPPER, 0), x)), due), norm(due) * sqrt(n));
  }
}
