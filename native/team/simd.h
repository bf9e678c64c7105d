// A CPU's team: one thread, whose 16 lanes are one, two or four vector registers.
#pragma once

#if defined(__AVX2__)
#include <immintrin.h>
#endif

#define OUTLINED __attribute__((noinline)) static
#define INLINED __attribute__((always_inline)) inline
#define ROW_HELPER INLINED
#define UNROLLED _Pragma("GCC unroll 4")

namespace treevec {
double host_seconds();
}

namespace treevec::TEAM {

constexpr int LANES = 16;
constexpr int TEAM_SIZE = 1;

inline int lane() { return 0; }
inline void sync() {}
inline float team_total(float x) { return x; }
inline float team_largest(float x) { return x; }
inline double seconds() { return host_seconds(); }
inline float exp(float x) { return __builtin_expf(x); }
inline float log(float x) { return __builtin_logf(x); }
inline float sqrt(float x) { return __builtin_sqrtf(x); }
inline float abs(float x) { return __builtin_fabsf(x); }
inline int lowest_bit(unsigned bits) { return __builtin_ctz(bits); }
INLINED void prefetch(const void* address) { __builtin_prefetch(address); }

#if defined(__AVX512F__)
constexpr int REGISTER = 16;
#elif defined(__AVX2__)
constexpr int REGISTER = 8;
#else
constexpr int REGISTER = 4;
#endif
constexpr int PARTS = LANES / REGISTER;

// Compilers keep a vector in registers only if it is no wider than one.
typedef float Register __attribute__((vector_size(4 * REGISTER)));
typedef float Unaligned __attribute__((vector_size(4 * REGISTER), aligned(4)));
typedef int Integers __attribute__((vector_size(4 * REGISTER)));
typedef float Quad __attribute__((vector_size(16)));

struct Lanes {
  Register part[PARTS];
  Lanes() = default;
  Lanes(float x) {
    for (Register& each : part) each = x - Register{};
  }
};

template <class Operation, class... Operands>
INLINED Lanes by_register(Operation operation, Operands... operands) {
  Lanes result;
  for (int k = 0; k < PARTS; k++) result.part[k] = operation(operands.part[k]...);
  return result;
}

INLINED Lanes load(const float* source) {
  Lanes result;
  for (int k = 0; k < PARTS; k++) result.part[k] = reinterpret_cast<const Unaligned*>(source)[k];
  return result;
}

INLINED void store(float* target, Lanes x) {
  for (int k = 0; k < PARTS; k++) reinterpret_cast<Unaligned*>(target)[k] = x.part[k];
}

INLINED Lanes operator+(Lanes a, Lanes b) {
  return by_register([](Register x, Register y) { return x + y; }, a, b);
}
INLINED Lanes operator-(Lanes a, Lanes b) {
  return by_register([](Register x, Register y) { return x - y; }, a, b);
}
INLINED Lanes operator*(Lanes a, Lanes b) {
  return by_register([](Register x, Register y) { return x * y; }, a, b);
}
INLINED Lanes larger(Lanes a, Lanes b) {
  return by_register([](Register x, Register y) { return x > y ? x : y; }, a, b);
}

// a * b + c, in one step where the processor has it. Nothing else is ever fused.
INLINED Lanes fused(Lanes a, Lanes b, Lanes c) {
#if defined(__AVX512F__)
  return by_register([](auto x, auto y, auto z) { return _mm512_fmadd_ps(x, y, z); }, a, b, c);
#elif defined(__AVX2__)
  return by_register([](auto x, auto y, auto z) { return _mm256_fmadd_ps(x, y, z); }, a, b, c);
#else
  return a * b + c;
#endif
}

template <class Operation>
INLINED float reduce(Lanes x, Operation operation) {
  Quad quads[4];
  __builtin_memcpy(quads, &x, sizeof quads);
  Quad quad = operation(operation(quads[0], quads[2]), operation(quads[1], quads[3]));
  quad = operation(quad, Quad{quad[2], quad[3], quad[0], quad[1]});
  return operation(quad[0], quad[1]);
}

INLINED float total(Lanes x) {
  return reduce(x, [](auto a, auto b) { return a + b; });
}
INLINED float largest(Lanes x) {
  return reduce(x, [](auto a, auto b) { return a > b ? a : b; });
}

// One bit for each lane that holds at least `floor`.
INLINED unsigned at_least(Lanes x, float floor) {
#if defined(__AVX512F__)
  return _mm512_cmp_ps_mask(x.part[0], _mm512_set1_ps(floor), _CMP_GE_OQ);
#elif defined(__AVX2__)
  return _mm256_movemask_ps(Register(x.part[0] >= floor)) |
         _mm256_movemask_ps(Register(x.part[1] >= floor)) << REGISTER;
#else
  unsigned bits = 0;
  for (int k = 0; k < LANES; k++)
    bits |= unsigned(x.part[k / REGISTER][k % REGISTER] >= floor) << k;
  return bits;
#endif
}

// x in the lanes from `first` up to `end`, and 0 in the others.
INLINED Lanes only_between(Lanes x, int first, int end) {
  Lanes result;
  for (int k = 0; k < PARTS; k++) {
    Integers number;
    for (int j = 0; j < REGISTER; j++) number[j] = k * REGISTER + j;
    result.part[k] = Register(Integers(x.part[k]) & (number >= first) & (number < end));
  }
  return result;
}

// Lane k holds source[from[k]].
INLINED Lanes gather(const float* source, const int* from) {
  Lanes result;
  for (int k = 0; k < PARTS; k++) {
    Register part;
    for (int j = 0; j < REGISTER; j++) part[j] = source[from[k * REGISTER + j]];
    result.part[k] = part;
  }
  return result;
}

// Lanes 0 and 1 change places, as do 2 and 3, and so on.
INLINED Lanes swap_pairs(Lanes x) {
  typedef unsigned long long Pairs __attribute__((vector_size(4 * REGISTER)));
  return by_register([](Register y) { return Register(Pairs(y) << 32 | Pairs(y) >> 32); }, x);
}

// Sets bytes to factor * row, rounded and kept within 127 of zero. Returns their sum.
INLINED int to_signed_bytes(signed char* bytes, const float* row, float factor, int length) {
  int sum = 0;
  for (int j = 0; j < length; j += LANES) {
    // Shifted to be positive, so that conversion, which cuts towards zero, rounds to nearest.
    Lanes shifted = 255.5f - larger(127 - load(row + j) * factor, 1);
    shifted = larger(shifted, 1);
    int whole[LANES];
    for (int k = 0; k < PARTS; k++) {
      Integers part = __builtin_convertvector(shifted.part[k], Integers) - 128;
      __builtin_memcpy(whole + k * REGISTER, &part, sizeof part);
    }
    for (int k = 0; k < LANES; k++) {
      bytes[j + k] = static_cast<signed char>(whole[k]);
      sum += whole[k];
    }
  }
  return sum;
}

// For each lane, the dot product of its bytes with `factors`, less `offset`. `bytes` has the shape
// (pairs, LANES, 2). The result must fit in 16 bits, as must the sum of any two products.
INLINED Lanes byte_dots(const unsigned char* bytes, const signed char* factors, int pairs,
                        int offset) {
  Lanes result;
#if defined(__AVX2__)
  __m256i sums = _mm256_set1_epi16(short(-offset));
  UNROLLED
  for (int pair = 0; pair < pairs; pair++) {
    short two_factors;
    __builtin_memcpy(&two_factors, factors + 2 * pair, 2);
    __m256i row = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(bytes) + pair);
    sums = _mm256_add_epi16(sums, _mm256_maddubs_epi16(row, _mm256_set1_epi16(two_factors)));
  }
  __m256 halves[] = {_mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm256_castsi256_si128(sums))),
                     _mm256_cvtepi32_ps(_mm256_cvtepi16_epi32(_mm256_extracti128_si256(sums, 1)))};
  __builtin_memcpy(&result, halves, sizeof result);
#else
  unsigned short sums[LANES] = {};
  for (int pair = 0; pair < pairs; pair++) {
    const unsigned char* row = bytes + 2 * LANES * pair;
    for (int k = 0; k < LANES; k++) {
      sums[k] += row[2 * k] * factors[2 * pair] + row[2 * k + 1] * factors[2 * pair + 1];
    }
  }
  float values[LANES];
  for (int k = 0; k < LANES; k++) values[k] = short(sums[k] - offset);
  result = load(values);
#endif
  return result;
}

// e^x for x up to 0, to five digits: a power of two, times a series in what is left.
INLINED Lanes exponential(Lanes x) {
  auto of_register = [](Register power) {
    Integers whole = __builtin_convertvector(power * 1.442695f - 0.5f, Integers);
    Register r = power - __builtin_convertvector(whole, Register) * 0.6931472f;
    Register series = 1 + r * (1 + r * (0.5f + r * (1.f / 6 + r * (1.f / 24 + r * (1.f / 120)))));
    return series * Register((whole + 127) << 23);
  };
  return by_register(of_register, larger(x, -60));
}

// target[k] = source[from[k]], for rows of `length` items of four bytes each.
template <class T>
INLINED void shuffle(T* __restrict target, const T* source, const int* from, int length) {
#if defined(__AVX512F__)
  // A row that fits in four registers is shuffled there, several times faster than from memory.
  auto part = [](const void* row, int k) {
    return _mm512_loadu_si512((const int*)row + k * LANES);
  };
  if (length == LANES) {
    __m512i all = part(source, 0);
    return _mm512_storeu_si512(target, _mm512_permutex2var_epi32(all, part(from, 0), all));
  }
  if (length == 2 * LANES || length == 4 * LANES) {
    int last = length / LANES - 1;
    for (int k = 0; k <= last; k++) {
      __m512i index = part(from, k);
      __m512i low = _mm512_permutex2var_epi32(part(source, 0), index, part(source, 1));
      __m512i high = _mm512_permutex2var_epi32(part(source, last - 1), index, part(source, last));
      __mmask16 is_high = _mm512_test_epi32_mask(index, _mm512_set1_epi32(2 * LANES));
      _mm512_storeu_si512(target + k * LANES, _mm512_mask_blend_epi32(is_high, low, high));
    }
    return;
  }
#elif defined(__AVX2__)
  if (length == LANES) {
    __m256 low = _mm256_loadu_ps(reinterpret_cast<const float*>(source));
    __m256 high = _mm256_loadu_ps(reinterpret_cast<const float*>(source) + REGISTER);
    for (int k = 0; k < PARTS; k++) {
      __m256i index = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(from) + k);
      __m256 is_high = _mm256_castsi256_ps(_mm256_slli_epi32(index, 28));  // bit 3, as the sign
      _mm256_storeu_ps(reinterpret_cast<float*>(target) + k * REGISTER,
                       _mm256_blendv_ps(_mm256_permutevar8x32_ps(low, index),
                                        _mm256_permutevar8x32_ps(high, index), is_high));
    }
    return;
  }
#endif
  for (int k = 0; k < length; k++) target[k] = source[from[k]];
}

}  // namespace treevec::TEAM
