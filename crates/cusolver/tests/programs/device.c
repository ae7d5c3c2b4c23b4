// Device memory, a stream that can be stalled, and the report.
#include "support.h"

#include <dlfcn.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <unistd.h>

cusolverDnHandle_t handle;
cusolverDnParams_t params;
cudaStream_t stream;
int *info, failures;
bool stalls_stream, is_ours;
static char name[200];
enum { UNSET = 77777, MARK = 1234 };

#ifdef ON_HOST
void* allocate(size_t bytes) { return memset(malloc(bytes + 1), 0xff, bytes); }
static void* copy(void* to, const void* from, size_t bytes) { return memcpy(to, from, bytes); }
static void stall(void) {}
static void resume(const char* call) { (void)call; }
#else
#include <cuda_runtime_api.h>

void* allocate(size_t bytes) {
  void* memory;
  OK(cudaMalloc(&memory, bytes + 1));
  OK(cudaMemsetAsync(memory, 0xff, bytes, stream));
  OK(cudaStreamSynchronize(stream));
  return memory;
}

// It waits for our stream, and for the default one, which is cusolverRf's.
static void* copy(void* to, const void* from, size_t bytes) {
  OK(cudaStreamSynchronize(0));
  OK(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, stream));
  OK(cudaStreamSynchronize(stream));
  return to;
}

static atomic_bool is_released, has_given_up;

static void hold(void* unused) {
  (void)unused;
  for (int tick = 0; tick < 150 && !is_released; tick++) usleep(1000);
  has_given_up = !is_released;
}

static void stall(void) {
  is_released = has_given_up = false;
  OK(cudaLaunchHostFunc(stream, hold, NULL));
}

// A call that has not waited cannot have written anything yet.
static void resume(const char* call) {
  int early = 0;
  printf("waits %s %.*s: %d\n", name, (int)strcspn(call, ","), call, (int)has_given_up);
  OK(cudaMemcpy(&early, info, sizeof early, cudaMemcpyDefault));
  expect("the call keeps to its stream", early == UNSET || has_given_up);
  is_released = true;
}
#endif

void* upload(const void* from, size_t bytes) { return copy(allocate(bytes), from, bytes); }
void* download(const void* from, size_t bytes) { return copy(malloc(bytes + 1), from, bytes); }
int get_int(const int* at) { return *(int*)download(at, sizeof *at); }

void open_device(void) {
  setvbuf(stdout, NULL, _IOLBF, 0);
  is_ours = dlsym(RTLD_DEFAULT, "FERROLVE_CUSOLVER");
  OK(cusolverDnCreate(&handle));
  OK(cusolverDnCreateParams(&params));
#ifndef ON_HOST
  OK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
#endif
  OK(cusolverDnSetStream(handle, stream));
  info = allocate(MOST_ITEMS * sizeof *info);
}

T* put_tight(Matrix a) {
  T* values = malloc((size_t)a.rows * a.cols * sizeof(T) + 1);
  EACH(a, i, j) values[i + j * a.rows] = narrow(AT(a, i, j));
  return upload(values, (size_t)a.rows * a.cols * sizeof(T));
}

Matrix get_tight(const T* from, int rows, int cols) {
  Matrix a = zeros(rows, cols);
  T* values = download(from, (size_t)rows * cols * sizeof(T));
  EACH(a, i, j) AT(a, i, j) = widen(values[i + j * rows]);
  return a;
}

T* put(Matrix a) {
  Matrix padded = zeros(a.rows + PAD, a.cols);
  EACH(padded, i, j) AT(padded, i, j) = i < a.rows ? AT(a, i, j) : MARK;
  return put_tight(padded);
}

Matrix get(const T* from, int rows, int cols) {
  Matrix padded = get_tight(from, rows + PAD, cols);
  bool is_intact = true;
  EACH(padded, i, j) is_intact &= i < rows || AT(padded, i, j) == MARK;
  expect("the padding is untouched", is_intact);
  return block(padded, rows, cols);
}

Matrix get_reals(const R* from, int rows) {
  Matrix a = zeros(rows, 1);
  R* values = download(from, rows * sizeof(R));
  EACH(a, i, j) a.at[i] = values[i];
  return a;
}

void begin(const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(name, sizeof name, format, arguments);
  va_end(arguments);
}

void fact(const char* what, const char* format, ...) {
  va_list arguments;
  va_start(arguments, format);
  printf("fact %s%s %s: ", stalls_stream ? "stalled " : "", name, what), vprintf(format, arguments), puts("");
  va_end(arguments);
}

void near(const char* what, double value) {
  if (!stalls_stream) printf("near %s %s: %.*e\n", name, what, KIND % 2 ? 13 : 6, value);
}

void expect(const char* what, bool holds) {
  if (!holds) failures++, printf("FAILED %s: %s\n", name, what);
}

void small(const char* what, double error, double size) {
  double ratio = error == 0 ? 0 : error / size / EPSILON;
  if (!(ratio < 30)) failures++, printf("FAILED %s: %s has a ratio of %.3g\n", name, what, ratio);
}

void solves(const char* what, Matrix a, Matrix x, Matrix b) { small(what, distance(times(a, x), b), norm(a) * norm(x)); }

void other_is_untouched(Matrix a, cublasFillMode_t uplo) {
  bool is_intact = true;
  EACH(a, i, j) is_intact &= (uplo == LOWER ? i >= j : i <= j) || isnan(creal(AT(a, i, j)));
  expect("the other triangle is untouched", is_intact);
}

void before_call(void) {
  copy(info, &(int){UNSET}, sizeof *info);
  if (stalls_stream) stall();
}

void after_call(const char* call, cusolverStatus_t status, int wanted) {
  if (stalls_stream) resume(call);
  int found = get_int(info);
  if (wanted == ANY && found == UNSET) printf("gives %s: %d none\n", name, status);
  else if (wanted == ANY) printf("gives %s: %d %d\n", name, status, found);
  else if (status || (wanted == POSITIVE ? found <= 0 || found == UNSET : found != wanted))
    failures++, printf("FAILED %s: status %d and info %d from %s\n", name, status, found, call);
}
