// How well symbols fit an observed filler: the log likelihood filler . observed / tau.
//
// A long list is scored roughly, with both sides rounded to bytes, which is several times faster
// and reads a quarter of the memory. Under much noise that is accurate enough. Under little, the
// few symbols that come near the best are scored again in float32.
#pragma once

#include "decoder/state.h"

namespace treevec::TEAM {

// The length that an observation's bytes have. Any more could overflow `byte_dots`.
constexpr float OBSERVED_BYTE_UNIT = 89;
// Five standard deviations of what rounding to bytes does to a dot product of unit vectors.
constexpr float BYTE_ROUNDING = 0.02f;
// A rough score stands if its `Observation::rounding` is under this many nats.
constexpr float HARMLESS_ROUNDING = 0.5f;

// Makes `observed` ready to be scored, once its filler is set.
OUTLINED void prepare_scores(Decoder& d, float tau) {
  Observation& observed = d.observed;
  int length = d.geometry.filler_length;
  observed.tau = tau;
  observed.power = energy(observed.filler, length);
  float norm = most(sqrt(observed.power), 1e-20f), to_bytes = OBSERVED_BYTE_UNIT / norm;
  const float* filler = observed.filler;
  observed.byte_offset = BYTE_ZERO * to_signed_bytes(observed.bytes, filler, to_bytes, length);
  observed.byte_scale = norm / (OBSERVED_BYTE_UNIT * BYTE_UNIT * tau);
  observed.rounding = BYTE_ROUNDING * norm / tau;
}

inline bool is_rough_enough(const Decoder& d) { return d.observed.rounding < HARMLESS_ROUNDING; }

inline float fit_of(const Decoder& d, int symbol) {
  const float* filler = filler_of(d.geometry, symbol);
  return dot(filler, d.observed.filler, d.geometry.filler_length) / d.observed.tau;
}

inline int column_pairs(const Decoder& d) { return (d.geometry.columns + 1) / 2; }

inline const unsigned char* block_of(const Decoder& d, const Lists& lists, int block) {
  return lists.fillers + (long long)block * column_pairs(d) * 2 * LANES;
}

// `fit_of`, roughly, for each symbol in a block of a list.
INLINED Lanes rough_fits(const Decoder& d, const Lists& lists, int block) {
  const Observation& observed = d.observed;
  return byte_dots(block_of(d, lists, block), observed.bytes, column_pairs(d),
                   observed.byte_offset) *
         observed.byte_scale;
}

}  // namespace treevec::TEAM
