// A GPU's team: the 32 threads of a warp, each of which holds one float of a `Lanes`.
#pragma once

#if defined(TREEVEC_EMULATED_WARP)
#include "emulated_warp.h"  // the tests' stand-in for the few things that CUDA provides
#endif

// Every barrier and every unrolled loop is long in a GPU's code, and so slow to compile. Rows'
// helpers, which a CPU must inline, are therefore called here.
#define OUTLINED __noinline__ static
#define INLINED inline
#define ROW_HELPER OUTLINED
#define UNROLLED

namespace treevec::TEAM {

constexpr int LANES = 32;
constexpr int TEAM_SIZE = 32;
constexpr unsigned ALL_LANES = ~0u;

inline int lane() { return threadIdx.x; }
inline void sync() { __syncwarp(); }

OUTLINED float team_total(float x) {
  for (int step = LANES / 2; step; step /= 2) x += __shfl_xor_sync(ALL_LANES, x, step);
  return x;
}

OUTLINED float team_largest(float x) {
  for (int step = LANES / 2; step; step /= 2) x = fmaxf(x, __shfl_xor_sync(ALL_LANES, x, step));
  return x;
}

// The first lane's value, for what may differ between lanes but must not part them.
template <class T>
inline T agreed(T value) {
  return __shfl_sync(ALL_LANES, value, 0);
}

OUTLINED double seconds() {
#if defined(TREEVEC_EMULATED_WARP)
  unsigned long long nanoseconds = emulated_timer();
#else
  unsigned long long nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
#endif
  return 1e-9 * double(agreed(nanoseconds));
}

OUTLINED float exp(float x) { return expf(x); }
OUTLINED float log(float x) { return logf(x); }
inline float sqrt(float x) { return sqrtf(x); }
inline float abs(float x) { return fabsf(x); }
inline int lowest_bit(unsigned bits) { return __ffs(bits) - 1; }
inline void prefetch(const void*) {}  // other warps run while this one waits

// simd.h says what each function below does.
using Lanes = float;

inline Lanes load(const float* source) { return source[lane()]; }
inline void store(float* target, Lanes x) { target[lane()] = x; }
inline Lanes larger(Lanes a, Lanes b) { return fmaxf(a, b); }
inline Lanes fused(Lanes a, Lanes b, Lanes c) { return fmaf(a, b, c); }
inline float total(Lanes x) { return team_total(x); }
inline float largest(Lanes x) { return team_largest(x); }
inline unsigned at_least(Lanes x, float floor) { return __ballot_sync(ALL_LANES, x >= floor); }
inline Lanes exponential(Lanes x) { return expf(fmaxf(x, -60.f)); }
inline Lanes only_between(Lanes x, int first, int end) {
  return first <= lane() && lane() < end ? x : 0;
}
inline Lanes gather(const float* source, const int* from) { return source[from[lane()]]; }
inline Lanes swap_pairs(Lanes x) { return __shfl_xor_sync(ALL_LANES, x, 1); }

OUTLINED int to_signed_bytes(signed char* bytes, const float* row, float factor, int length) {
  float sum = 0;
  sync();
  for (int k = lane(); k < length; k += LANES) {
    float whole = rintf(fminf(fmaxf(row[k] * factor, -127), 127));
    bytes[k] = static_cast<signed char>(whole);
    sum += whole;
  }
  sync();
  return int(team_total(sum));
}

OUTLINED Lanes byte_dots(const unsigned char* bytes, const signed char* factors, int pairs,
                         int offset) {
  int sum = -offset;
  for (int pair = 0; pair < pairs; pair++) {
    const unsigned char* own = bytes + 2 * (LANES * pair + lane());
    sum += own[0] * factors[2 * pair] + own[1] * factors[2 * pair + 1];
  }
  return float(sum);
}

template <class T>
OUTLINED void shuffle(T* target, const T* source, const int* from, int length) {
  sync();
  for (int k = lane(); k < length; k += LANES) target[k] = source[from[k]];
  sync();
}

}  // namespace treevec::TEAM
