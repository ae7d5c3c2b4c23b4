// What the test programs share. They know only NVIDIA's headers, and are built once for each KIND of scalar.
//
// With ON_HOST, "device" memory is the host's. They print lines of five kinds:
//   FAILED ...           a result is wrong, by the program's own arithmetic
//   fact NAME: TEXT      every library must print the same
//   near NAME: NUMBER    the same, to rounding
//   gives NAME: TEXT     the status and info of a bad call
//   waits NAME: 0 or 1   whether the call waited for its stream
#pragma once
#define _GNU_SOURCE
#define DISABLE_CUSOLVER_DEPRECATED
#include <complex.h>
#include <cusolverDn.h>
#include <cusolverRf.h>
#include <cusolverSp.h>
#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define JOIN(a, b, c) a##b##c
#define NAME(a, b, c) JOIN(a, b, c)
#if KIND == 0
#define LETTER S
#define TYPE CUDA_R_32F
typedef float T, R;
#elif KIND == 1
#define LETTER D
#define TYPE CUDA_R_64F
typedef double T, R;
#elif KIND == 2
#define LETTER C
#define TYPE CUDA_C_32F
typedef cuComplex T;
typedef float R;
#else
#define LETTER Z
#define TYPE CUDA_C_64F
typedef cuDoubleComplex T;
typedef double R;
#endif
#define IS_COMPLEX (KIND >= 2)
#define REAL_TYPE (KIND % 2 ? CUDA_R_64F : CUDA_R_32F)
#define EPSILON (KIND % 2 ? DBL_EPSILON : FLT_EPSILON)
#define DN(name) NAME(cusolverDn, LETTER, name)
#define SP(name) NAME(cusolverSp, LETTER, name)
#if IS_COMPLEX
#define DN2(real, name) DN(name)
#else
#define DN2(name, complex) DN(name)
#endif
#define LOWER CUBLAS_FILL_MODE_LOWER
#define UPPER CUBLAS_FILL_MODE_UPPER
#define VECTORS CUSOLVER_EIG_MODE_VECTOR

// matrices.c: host arithmetic in the widest type. Nothing is ever freed.
typedef double complex Wide;
typedef struct {
  int rows, cols;
  Wide* at;
} Matrix;
#define AT(a, i, j) (a).at[(i) + (size_t)(j) * (a).rows]
#define EACH(a, i, j) \
  for (int j = 0; j < (a).cols; j++) \
    for (int i = 0; i < (a).rows; i++)
Matrix zeros(int rows, int cols), identity(int rows, int cols), noise(int rows, int cols), definite(int n);
Matrix block(Matrix a, int rows, int cols), acting(Matrix a, cublasOperation_t op), adjoint(Matrix a), times(Matrix a, Matrix b);
Matrix triangle(Matrix a, cublasFillMode_t uplo, Wide other), mirrored(Matrix a, cublasFillMode_t uplo, bool conjugates);
Matrix scaled(Matrix a, Matrix by_column);
double norm(Matrix a), distance(Matrix a, Matrix b);
T narrow(Wide z);
Wide widen(T z);

// device.c: memory, the stream, and the report.
extern cusolverDnHandle_t handle;
extern cusolverDnParams_t params;
extern cudaStream_t stream;
#define MOST_ITEMS 3001
extern int* info;
void open_device(void);
void *allocate(size_t bytes), *upload(const void* from, size_t bytes), *download(const void* from, size_t bytes);
// Columns have PAD more entries than rows, which must not change.
#define PAD 3
T *put(Matrix a), *put_tight(Matrix a);
Matrix get(const T* a, int rows, int cols), get_tight(const T* a, int rows, int cols), get_reals(const R* a, int rows);
int get_int(const int* at);

__attribute__((format(printf, 1, 2))) void begin(const char* format, ...);
__attribute__((format(printf, 2, 3))) void fact(const char* what, const char* format, ...);
void near(const char* what, double value), expect(const char* what, bool holds);
// The error must be a modest multiple of size × ε.
void small(const char* what, double error, double size);
void solves(const char* what, Matrix a, Matrix x, Matrix b);
// Whether the triangle that is not `uplo` still holds NaN.
void other_is_untouched(Matrix a, cublasFillMode_t uplo);
// Where NVIDIA's library departs from its manual, only ours is held to it.
extern bool stalls_stream, is_ours;
extern int failures;
void before_call(void), after_call(const char* call, cusolverStatus_t status, int wanted_info);

#define OK(call) expect(#call, (int)(call) == 0)
// What `info` must be afterwards, or else ANY, which has it printed, or POSITIVE.
#define ANY -1000
#define POSITIVE -1001
#define RUN(wanted, call) (before_call(), after_call(#call, call, wanted))
#define WITH_WORK(wanted, size, call) \
  do { \
    int lwork = 0; \
    OK(size); \
    T* work = allocate(lwork * sizeof(T)); \
    before_call(), after_call(#call, call, wanted); \
  } while (0)
#define SIZES &bytes, &host_bytes
#define ROOM work, bytes, host_work, host_bytes
#define WITH_ROOM(wanted, size, call) \
  do { \
    size_t bytes = 0, host_bytes = 0; \
    OK(size); \
    void *work = allocate(bytes), *host_work = malloc(host_bytes); \
    before_call(), after_call(#call, call, wanted); \
  } while (0)

// `wide` asks for the 64-bit X forms.
void test_cholesky(int n, bool wide), test_lu(int n, bool wide), test_ldl(int n), test_qr(int n, bool wide);
void test_eigen(int n, bool wide), test_svd(int n, bool wide), test_large_lu(int n), test_large_batch(void);
// Makes only the bad call of that number, or all of them if it is negative.
void test_arguments(int only);
void test_examples(void), test_settings(void), test_mixture(void), test_sparse(void), test_refactor(void);
