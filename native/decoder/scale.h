// The input's unknown scale: guessed from the root, then refitted in every round.
#pragma once

#include "decoder/schedule.h"
#include "decoder/state.h"

namespace treevec::TEAM {

// Relative to the vector's power: the rounding of encoding, and of subtracting nodes again.
constexpr float FLOAT32_NOISE = 9.f / (1LL << 48);
constexpr float LARGEST_SCALE_STEP = 0.3f;

// Most vectors are as they were encoded: keep to that until the evidence is against it.
inline void set_scale(Decoder& d, float scale) {
  float off = square(log(d.scale.natural / scale));
  if (off < clamp(9 * d.scale.variance, FLOAT32_NOISE * 10, 0.5f)) scale = d.scale.natural;
  if (scale == d.scale.value) return;
  add_scaled(d.remainder.data, d.given.data, scale - d.scale.value, d.elements);
  d.scale.value = scale;
}

// Scale the input so that the root's filler has unit length, and make that the remainder.
OUTLINED void guess_scale(Decoder& d, Scaling scaling) {
  float* along_root = d.scratch.filler;
  project(along_root, d.geometry.root, d.given, d.geometry.rows, d.given.stride);
  float whole = energy(d.given.data, d.elements);
  float along = energy(along_root, d.geometry.filler_length);
  float stray = most(whole - along, 0) / float(d.geometry.rows - 1);
  float root = most(most(along - stray, stray / 2), 1e-20f);
  fill(d.remainder.data, d.elements, 0.f);
  d.scale.value = d.scale.slope = d.scale.curvature = 0;
  d.scale.variance = stray / float(d.geometry.columns) / root + 1e-12f;
  float guess = 1 / sqrt(root), as_encoded = square(d.scale.natural) * whole;
  // In a crowded vector the root hardly stands out, so later attempts try other guesses.
  d.scale.is_held = scaling == NATURAL && as_encoded > 4 && as_encoded < d.unpadded_elements();
  if (d.scale.is_held) {
    guess = d.scale.natural;
    d.scale.variance = 1e-12f;
  }
  if (scaling == VARIED) guess *= exp(least(3 * sqrt(d.scale.variance), 1) * (d.uniform() - 0.5f));
  set_scale(d, guess);
  d.noise = square(d.scale.value) * whole / d.unpadded_elements();
  d.least_noise = most(FLOAT32_NOISE * d.noise, 1e-20f);
}

// Add what the settled positions say of the scale to what the open ones have said.
OUTLINED void weigh_scale(Decoder& d, const float* error, float noise) {
  Lanes along = 0, power = 0;
  for (int j = 0; j < d.elements; j += LANES) {
    Lanes settled = load(d.given.data + j) * d.scale.value - load(d.remainder.data + j);
    along = fused(settled, load(error + j), along);
    power = fused(settled, settled, power);
  }
  d.scale.slope += total(along) / noise;
  d.scale.curvature += total(power) / noise;
}

// One Newton step.
inline void refit_scale(Decoder& d) {
  if (d.scale.curvature > 1 && !d.scale.is_held) {
    d.scale.variance = 1 / d.scale.curvature;
    float excess =
        clamp(d.scale.slope / d.scale.curvature, -LARGEST_SCALE_STEP, LARGEST_SCALE_STEP);
    set_scale(d, d.scale.value / (1 + excess));
  }
  d.scale.slope = d.scale.curvature = 0;
}

}  // namespace treevec::TEAM
