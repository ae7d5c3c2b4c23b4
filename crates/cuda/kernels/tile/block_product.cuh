// One warp's product of a block with an 8 x 8 matrix, on tensor cores, at the accuracy of T.
//
// The instructions want k = t and t + 4 from lane 4 g + t. A sum does not mind its order, so both
// operands give 2 t and 2 t + 1 instead, and a result can be the next left operand as it is.
#pragma once
#include "tile/tile.cuh"

// Whether products are X Yᴴ or X Yᵀ.
constexpr bool ADJOINT = CONJUGATE_RIGHT;
inline T as_right_operand(T y) { return conjugate_if(ADJOINT, y); }

template <class R>
struct RealLeft;

// The same number in registers of its own. Tensor cores want their operands side by side, and the
// compiler would otherwise move them there again for every instruction.
inline double apart(double x) { return __longlong_as_double(__double_as_longlong(x) ^ (u64(hidden_zero()) << 32 | hidden_zero())); }

// FP64 tensor cores round like a chain of fused multiply-adds.
template <>
struct RealLeft<double> {
  double v[4];
  RealLeft(double x0, double x1, double x2, double x3) : v{apart(x0), apart(x1), apart(x2), apart(x3)} {}

  void add_product(double (&sum)[4], double y0, double y1) const {
#if HOPPER
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
        : "+d"(sum[0]), "+d"(sum[1]), "+d"(sum[2]), "+d"(sum[3])
        : "d"(v[0]), "d"(v[2]), "d"(v[1]), "d"(v[3]), "d"(y0), "d"(y1));
#else
#pragma unroll
    for (int i = 0; i < 4; i++)
      asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+d"(sum[i % 2 * 2]), "+d"(sum[i % 2 * 2 + 1])
          : "d"(v[i % 2 * 2 + i / 2]), "d"(i / 2 ? y1 : y0));
#endif
  }
};

// x = hi + lo in TF32, which has the range of f32 and so needs no scaling.
struct Tf32Pair {
  u32 hi, lo;
  Tf32Pair(float x) : hi((__float_as_uint(x) + 0x1000) & 0xffffe000), lo(__float_as_uint(x - __uint_as_float(hi))) {}
};

inline void add_tf32_product(float (&sum)[4], u32 x0, u32 x1, u32 x2, u32 x3, u32 y0, u32 y1) {
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(sum[0]), "+f"(sum[1]), "+f"(sum[2]), "+f"(sum[3])
      : "r"(x0), "r"(x2), "r"(x1), "r"(x3), "r"(y0), "r"(y1));
}

template <>
struct RealLeft<float> {
  Tf32Pair v[4];
  RealLeft(float x0, float x1, float x2, float x3) : v{x0, x1, x2, x3} {}

  // Tensor cores truncate as they accumulate, so they start from zero and take the small terms first.
  void add_product(float (&sum)[4], Tf32Pair y0, Tf32Pair y1) const {
    float part[4] = {};
    add_tf32_product(part, v[0].lo, v[1].lo, v[2].lo, v[3].lo, y0.hi, y1.hi);
    add_tf32_product(part, v[0].hi, v[1].hi, v[2].hi, v[3].hi, y0.lo, y1.lo);
    add_tf32_product(part, v[0].hi, v[1].hi, v[2].hi, v[3].hi, y0.hi, y1.hi);
#pragma unroll
    for (int i = 0; i < 4; i++) sum[i] += part[i];
  }
};

// A block, made ready to multiply many right operands.
// add_product does sum += X Yᴴ or X Yᵀ, where lane 4 g + t brings Y[g][2 t] and Y[g][2 t + 1].
#if COMPLEX
struct Left {
  // Each x acts on (Re y, Im y) as a real 2 x 2 matrix.
  static RealLeft<Real> acting(T x) {
    return ADJOINT ? RealLeft<Real>(x.re, x.im, x.im, -x.re) : RealLeft<Real>(x.re, -x.im, x.im, x.re);
  }
  RealLeft<Real> x[2];

  explicit Left(const Block& b) : x{acting(b.get(0, 0)), acting(b.get(0, 1))} {}
  void add_product(Block& sum, Pair y) const {
    x[0].add_product(sum.v, y.at[0].re, y.at[0].im);
    x[1].add_product(sum.v, y.at[1].re, y.at[1].im);
  }
};
#else
struct Left {
  RealLeft<Real> x;

  explicit Left(const Block& b) : x(b.v[0], b.v[1], b.v[2], b.v[3]) {}
  void add_product(Block& sum, Pair y) const { x.add_product(sum.v, y.at[0], y.at[1]); }
};
#endif
