// Runs every test for one kind of scalar. An argument picks one bad call instead, since some of those wreck NVIDIA's
// library for the rest of the process.
#include "support.h"

#include <cuda_runtime_api.h>

static void test_dense(int n) {
  for (int wide = 0; wide < 2; wide++) {
    test_cholesky(n, wide);
    test_lu(n, wide);
    test_qr(n, wide);
    test_eigen(n, wide);
    test_svd(n, wide);
  }
  test_ldl(n);
}

int main(int count, char** arguments) {
  open_device();
  if (count > 1) return test_arguments(atoi(arguments[1])), failures > 0;
  test_settings();
  test_examples();
  test_dense(1);
  test_dense(20);
  test_dense(150);
  test_sparse();
  if (KIND == 1) test_refactor();
  if (KIND == 1 && is_ours) test_arguments(-1);
  // Every kernel has been loaded by now, which may itself wait.
  stalls_stream = true;
  test_dense(20);
  test_dense(150);
  stalls_stream = false;
  test_mixture();
  OK(cusolverDnDestroyParams(params));
  OK(cusolverDnDestroy(handle));
#ifndef ON_HOST
  OK(cudaDeviceReset());
  open_device();
  test_lu(150, false);
  test_ldl(150);
  test_large_batch();
  test_large_lu(IS_COMPLEX ? 1200 : 2200);
#else
  open_device();
  test_large_lu(650);
#endif
  puts("done");
  return failures > 0;
}
