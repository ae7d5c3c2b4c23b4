// Test matrices made where they are used, and plain FP64 products to check results with.
// Written for clarity, and apart from the library's kernels on purpose.

struct Number {
  double re, im;
};

struct Matrix {
  void* origin;
  long long row_stride, col_stride;
  int order, single, complex, conjugated;

  __device__ double part(long long at) const { return single ? ((float*)origin)[at] : ((double*)origin)[at]; }
  __device__ void set_part(long long at, double value) const {
    if (single) ((float*)origin)[at] = value;
    else ((double*)origin)[at] = value;
  }
  __device__ long long place(int i, int j) const { return (i * row_stride + j * col_stride) * (1 + complex); }
  __device__ Number get(int i, int j) const { return {part(place(i, j)), complex ? (conjugated ? -1 : 1) * part(place(i, j) + 1) : 0}; }
  __device__ void set(int i, int j, Number value) const {
    set_part(place(i, j), value.re);
    if (complex) set_part(place(i, j) + 1, value.im);
  }
};

// In (0, 1), from SplitMix64 of the indices.
__device__ double uniform(unsigned long long i, unsigned long long j, unsigned long long stream) {
  unsigned long long z = (i << 34 | j << 4 | stream) * 0x9e3779b97f4a7c15 + 1;
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return (((z ^ z >> 31) >> 11) + 0.5) / 9007199254740992.0;
}

enum Family { MATERN, DOMINANT, WISHART, SCALED, GAUSSIAN, SERIES, NORMAL };

// One block a column. For WISHART and SCALED, the matrix holds G Gᴴ already.
extern "C" __global__ void generate(Matrix a, int family, double nugget) {
  for (int j = blockIdx.x, i = threadIdx.x; i < a.order; i += blockDim.x) {
    Number value;
    if (family == MATERN || family == GAUSSIAN || family == SERIES) {
      double square = 0;
      for (int axis = 0; axis < 3; axis++) square += pow(uniform(i, axis, 0) - uniform(j, axis, 0), 2);
      if (family == SERIES) square = pow(6.0 * (i - j) / a.order, 2);
      double r = sqrt(3 * square) / 0.3, size = (family != GAUSSIAN ? (1 + r) * exp(-r) : exp(-r * r / 6)) + (i == j ? nugget : 0);
      double turn = a.complex ? 2 * (uniform(i, 3, 0) - uniform(j, 3, 0)) : 0;
      value = {size * cospi(turn), size * sinpi(turn)};
    } else if (family == DOMINANT) {
      value = {uniform(i, j, 1) + uniform(j, i, 1) + (i == j ? a.order : 0), uniform(i, j, 2) - uniform(j, i, 2)};
    } else if (family == NORMAL) {
      value = {normcdfinv(uniform(i, j, 3)), normcdfinv(uniform(i, j, 4))};
    } else {
      double scale = family == SCALED ? exp10(16 * (uniform(i, 0, 5) + uniform(j, 0, 5)) - 16) : 1;
      value = a.get(i, j);
      value = {(value.re / a.order + (i == j ? nugget : 0)) * scale, i == j ? 0 : value.im / a.order * scale};
    }
    a.set(i, j, value);
  }
}

enum Reading { LOWER, ADJOINT, HERMITIAN, SQUARES, DIAGONAL };

// One warp a row. Sums are compensated, so that they can judge an FP64 result too.
extern "C" __global__ void times(Matrix m, int reading, const Number* x, Number* y) {
  int i = blockIdx.x * 8 + threadIdx.x / 32;
  if (i >= m.order) return;
  int begin = reading == ADJOINT || reading == DIAGONAL ? i : 0, end = reading == LOWER || reading == DIAGONAL ? i + 1 : m.order;
  double sum[2] = {}, lost[2] = {};
  for (int j = begin + threadIdx.x % 32; j < end; j += 32) {
    Number a = m.get(max(i, j), min(i, j));
    if (j > i) a.im = -a.im;
    if (reading == SQUARES) a = {a.re * a.re + a.im * a.im, 0};
    double terms[2] = {a.re * x[j].re - a.im * x[j].im, a.re * x[j].im + a.im * x[j].re};
    for (int p = 0; p < 2; p++) {
      double term = terms[p] - lost[p], next = sum[p] + term;
      lost[p] = next - sum[p] - term;
      sum[p] = next;
    }
  }
  for (int p = 0; p < 2; p++)
    for (int distance = 16; distance; distance /= 2) sum[p] += __shfl_xor_sync(~0u, sum[p], distance);
  y[i] = {sum[0], sum[1]};
}
