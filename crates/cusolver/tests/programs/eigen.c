// syevd, syevdx, syevj and the batches.
#include "support.h"

static void are_pairs(const char* what, Matrix a, Matrix values, Matrix vectors) {
  double size = is_ours ? 1 : 4;
  small(what, distance(times(a, vectors), scaled(vectors, values)), size * norm(a) * sqrt(a.rows));
  small(what, distance(times(adjoint(vectors), vectors), identity(vectors.cols, vectors.cols)), size * 2 * a.rows);
  for (int k = 1; k < values.rows; k++) expect("the values ascend", creal(values.at[k - 1]) <= creal(values.at[k]));
}

static Matrix syevd(Matrix a, cusolverEigMode_t jobz, cublasFillMode_t uplo, bool wide) {
  int n = a.rows, ld = n + PAD;
  T* d = put(triangle(a, uplo, NAN));
  R* w = allocate(n * sizeof(R));
  if (wide)
    WITH_ROOM(0, cusolverDnXsyevd_bufferSize(handle, params, jobz, uplo, n, TYPE, d, ld, REAL_TYPE, w, TYPE, SIZES),
              cusolverDnXsyevd(handle, params, jobz, uplo, n, TYPE, d, ld, REAL_TYPE, w, TYPE, ROOM, info));
  else
    WITH_WORK(0, DN2(syevd_bufferSize, heevd_bufferSize)(handle, jobz, uplo, n, d, ld, w, &lwork),
              DN2(syevd, heevd)(handle, jobz, uplo, n, d, ld, w, work, lwork, info));
  if (jobz == VECTORS) are_pairs("syevd", a, get_reals(w, n), get(d, n, n));
  return get_reals(w, n);
}

// The eigenvalues from `il` to `iu`, counted from 1, are asked for in each way.
static void test_subsets(Matrix a, Matrix all, bool wide) {
  int n = a.rows, ld = n + PAD, il = n / 4 + 1, iu = n / 2 + 1;
  R vl = il > 1 ? creal(all.at[il - 2] + all.at[il - 1]) / 2 : -1e3, vu = iu < n ? creal(all.at[iu - 1] + all.at[iu]) / 2 : 1e3;
  for (cusolverEigRange_t range = CUSOLVER_EIG_RANGE_ALL; range <= CUSOLVER_EIG_RANGE_V; range++) {
    T* d = put(a);
    R* w = allocate(n * sizeof(R));
    int found = -1, is_all = range == CUSOLVER_EIG_RANGE_ALL;
    int64_t count = -1;
    if (wide)
      WITH_ROOM(0, cusolverDnXsyevdx_bufferSize(handle, params, VECTORS, range, LOWER, n, TYPE, d, ld, &vl, &vu, il, iu, &count, REAL_TYPE, w, TYPE, SIZES),
                cusolverDnXsyevdx(handle, params, VECTORS, range, LOWER, n, TYPE, d, ld, &vl, &vu, il, iu, &count, REAL_TYPE, w, TYPE, ROOM, info));
    else
      WITH_WORK(0, DN2(syevdx_bufferSize, heevdx_bufferSize)(handle, VECTORS, range, LOWER, n, d, ld, vl, vu, il, iu, &found, w, &lwork),
                DN2(syevdx, heevdx)(handle, VECTORS, range, LOWER, n, d, ld, vl, vu, il, iu, &found, w, work, lwork, info));
    int due = is_all ? n : iu - il + 1;
    expect("syevdx counts its values", (wide ? count : found) == due);
    are_pairs("syevdx", a, get_reals(w, due), get(d, n, due));
    small("the first value", cabs(get_reals(w, 1).at[0] - all.at[is_all ? 0 : il - 1]), norm(a));
  }
}

static void test_jacobi(Matrix a, syevjInfo_t settings) {
  int n = a.rows, ld = n + PAD, sweeps;
  double residual;
  for (int most = 100; most > 0 && (most > 1 || n > 50); most -= 99) {
    T* d = put(triangle(a, UPPER, NAN));
    R* w = allocate(n * sizeof(R));
    OK(cusolverDnXsyevjSetMaxSweeps(settings, most));
    WITH_WORK(most == 1 ? n + 1 : 0, DN2(syevj_bufferSize, heevj_bufferSize)(handle, VECTORS, UPPER, n, d, ld, w, &lwork, settings),
              DN2(syevj, heevj)(handle, VECTORS, UPPER, n, d, ld, w, work, lwork, info, settings));
    OK(cusolverDnXsyevjGetSweeps(handle, settings, &sweeps));
    OK(cusolverDnXsyevjGetResidual(handle, settings, &residual));
    Matrix v = get(d, n, n), values = get_reals(w, n);
    expect("the sweeps are counted", sweeps <= most && (sweeps > 0 || n == 1));
    if (most > 1) are_pairs("syevj", a, values, v);
    else expect("the residual is what is left of A", fabs(distance(times(a, v), scaled(v, values)) / norm(a) / residual - 1) < 0.01);
  }
}

static void test_batch(int n, int count, bool wide, syevjInfo_t settings) {
  int ld = n + PAD;
  Matrix all = noise(n, count * n);
  for (int k = 0; k < count; k++) AT(all, 0, k * n) = 1;
  EACH(all, i, j) if (i == j % n) AT(all, i, j) = creal(AT(all, i, j));
  T* d = put(all);
  R* w = allocate(count * n * sizeof(R));
  if (wide)
    WITH_ROOM(0, cusolverDnXsyevBatched_bufferSize(handle, params, VECTORS, UPPER, n, TYPE, d, ld, REAL_TYPE, w, TYPE, SIZES, count),
              cusolverDnXsyevBatched(handle, params, VECTORS, UPPER, n, TYPE, d, ld, REAL_TYPE, w, TYPE, ROOM, info, count));
  else
    WITH_WORK(0, DN2(syevjBatched_bufferSize, heevjBatched_bufferSize)(handle, VECTORS, UPPER, n, d, ld, w, &lwork, settings, count),
              DN2(syevjBatched, heevjBatched)(handle, VECTORS, UPPER, n, d, ld, w, work, lwork, info, settings, count));
  for (int k = 0; k < count; k++) {
    expect("each item has its info", get_int(info + k) == 0);
    are_pairs("a batch", mirrored((Matrix){n, n, &AT(all, 0, k * n)}, UPPER, true), get_reals(w + k * n, n), get(d + k * n * ld, n, n));
  }
}

void test_eigen(int n, bool wide) {
  begin("eigen n=%d wide=%d", n, wide);
  Matrix a = mirrored(noise(n, n), LOWER, true), all = syevd(a, VECTORS, wide ? LOWER : UPPER, wide);
  near("largest", creal(all.at[n - 1]));
  small("values alone", distance(syevd(a, CUSOLVER_EIG_MODE_NOVECTOR, wide ? UPPER : LOWER, wide), all), norm(a));
  test_subsets(a, all, wide);
  syevjInfo_t settings;
  OK(cusolverDnCreateSyevjInfo(&settings));
  OK(cusolverDnXsyevjSetTolerance(settings, 0));
  OK(cusolverDnXsyevjSetSortEig(settings, 1));
  test_batch(n, 3, wide, settings);
  if (!wide) test_jacobi(a, settings);
  OK(cusolverDnDestroySyevjInfo(settings));
}

// So many get another method.
void test_large_batch(void) {
  begin("large batch");
  syevjInfo_t settings;
  OK(cusolverDnCreateSyevjInfo(&settings));
  test_batch(5, MOST_ITEMS, false, settings);
  OK(cusolverDnDestroySyevjInfo(settings));
}

// The small problems that introductions to cuSOLVER use.
void test_examples(void) {
  begin("example");
#if KIND == 0
  Matrix values = syevd((Matrix){3, 3, (Wide[]){3.5, 0.5, 0, 0.5, 3.5, 0, 0, 0, 2}}, VECTORS, LOWER, false);
  small("2, 3 and 4", distance(values, (Matrix){3, 1, (Wide[]){2, 3, 4}}), 1);
#elif KIND == 3
  Wide rows[] = {195.01,            0,                0,                0,
                 20.49 + 18.11 * I, 182.72,           0,                0,
                 52.17 + 31.23 * I, 51.15 - 9.87 * I, 239.84,           0,
                 26.81 + 39.98 * I, 41.55 - 4.35 * I, 45.49 - 5.10 * I, 223.32};
  Matrix values = syevd(mirrored(acting((Matrix){4, 4, rows}, CUBLAS_OP_T), LOWER, true), VECTORS, LOWER, false);
  expect("the values to four decimals", distance(values, (Matrix){4, 1, (Wide[]){136.8219, 158.9064, 192.3585, 352.8033}}) < 1e-4);
#endif
}
