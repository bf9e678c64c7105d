// When a decoded tree may be called exact. The twin of cores/reference/certificate.py.
#pragma once

#include "decoder/tree.h"

namespace treevec::TEAM {

// Relative to the norm: what summing the same terms in float32 in another order may change.
constexpr float ARITHMETIC = 6.f / (1 << 24);
// The fitted scale is itself a little off, and moves each element by a part of its rounding.
constexpr float ROUNDING_SLACK = 1.25f;
// Roles are float32, so two that seem this near, squared, may be one and the same.
constexpr float ROLE_ROUNDING = 1e-4f;

struct Match {
  bool is_too_deep = false;  // for this team's memory; the other fields then say nothing
  bool within_rounding = false;
  float residual = 1;
  float allowed = 0;  // the norm of all that rounding could hide, on the codec's own scale
};

// Compares the input with the encoding of `answer`, at the best scale. `tail` is the energy of
// the input beyond the matrix, and `smallest` the size below which its rounding stops shrinking.
OUTLINED Match match_answer(Decoder& d, float tail, float smallest) {
  const float *given = d.given.data, *own = d.encoder.encode(d.answer).data;
  float* error = d.error.data;
  float norm = sqrt(energy(given, d.elements) + tail);
  Match match;
  match.is_too_deep = !own;
  if (!own || !(norm > 0)) return match;
  float power = energy(own, d.elements), scale = most(dot(given, own, d.elements) / power, 0);
  copy(error, given, d.elements);
  add_scaled(error, own, -scale, d.elements);
  // A second step takes out the rounding of the first.
  if (scale > 0) add_scaled(error, own, -dot(error, own, d.elements) / power, d.elements);

  auto size = [](Lanes x) { return larger(x, 0 - x); };
  Lanes excess = 0, allowed = 0;
  for (int j = 0; j < d.elements; j += LANES) {
    Lanes rounding =
        larger(size(load(given + j)), smallest) * (ROUNDING_SLACK * d.request.precision);
    Lanes over = larger(size(load(error + j)) - rounding, 0);
    excess = fused(over, over, excess);
    allowed = fused(rounding, rounding, allowed);
  }
  match.within_rounding = scale > 0 && sqrt(total(excess) + tail) <= ARITHMETIC * norm;
  match.residual = sqrt(energy(error, d.elements) + tail) / norm;
  match.allowed = (sqrt(total(allowed)) + ARITHMETIC * norm) / scale;
  return match;
}

// The cosine between two positions' column maps.
inline float maps_cosine(const Decoder& d, int a, int b) {
  const ColumnMaps& maps = d.places.maps;
  int sum = 0;
  for (int j : each(d.geometry.columns)) {
    int sign = maps.signs[a][j] == maps.signs[b][j] ? 1 : -1;
    sum += (maps.sources[a][j] == maps.sources[b][j]) * sign;
  }
  return team_total(float(sum)) / float(d.geometry.columns);
}

// For places of one weight: the least squared distance of any from plus or minus another's role,
// or from the span of the earlier ones. No signed sum of them is shorter than the latter.
OUTLINED float independence_of(Decoder& d, const int* peers, int count) {
  const System& system = d.system;
  int length = d.geometry.role_length;
  float independence = 1;
  for (int i = 0; i < count && independence > 0; i++) {
    copy(system.roles[i], role_of(d, peers[i]), length);
    float* cholesky = system.factor[i];
    fill(cholesky, count, 0.f);
    for (int j = 0; j < i; j++) {
      float cosine = dot(system.roles[i], system.roles[j], length);
      independence = least(2 - 2 * abs(cosine) - ROLE_ROUNDING, independence);
      float overlap = cosine * maps_cosine(d, peers[i], peers[j]);
      put(cholesky[j], (overlap - dot(cholesky, system.factor[j], j)) / system.factor[j][j]);
    }
    float own = 1 - energy(cholesky, padded(i + 1));
    independence = least(own - (i ? ROLE_ROUNDING : 0), independence);
    put(cholesky[i], sqrt(most(own, ROLE_ROUNDING)));
  }
  return most(independence, 0);
}

// `independence_of` any number of places. Those that do not fit in one system are compared in
// several, and then in pairs.
inline float independence_of_many(Decoder& d, const int* peers, int count) {
  int block = d.request.limits.block, length = d.geometry.role_length;
  float independence = 1;
  for (int first = 0; first < count; first += block) {
    independence =
        least(independence_of(d, peers + first, min(block, count - first)), independence);
  }
  for (int i = block; i < count && independence > 0; i++) {
    copy(d.system.roles[0], role_of(d, peers[i]), length);
    for (int j = 0; j < i; j++) {
      float cosine = dot(d.system.roles[0], role_of(d, peers[j]), length);
      independence = least(most(2 - 2 * abs(cosine) - ROLE_ROUNDING, 0), independence);
    }
  }
  return independence;
}

// How a tree compares with those that differ from it by a changed or an exchanged symbol.
enum Margin {
  CLEAR,   // each has a vector that rounding could not confuse with this one's
  NARROW,  // some may not
  NONE,    // some have the very same vector
};

// For the positions that are `in_tree`. A change must move the vector by more than `needed` times
// the distance between two fillers.
OUTLINED Margin margin_of_tree(Decoder& d, float needed) {
  int *nodes = d.scratch.nodes, *peers = d.scratch.peers, size = 0;
  float* weights = d.scratch.weights;
  for (int index = 0; index < d.beliefs.count; index++) {
    Position& position = d.at(index);
    if (!position.in_tree) continue;
    if (!(position.weight > needed)) return NARROW;
    give_maps(d, index);
    position.compared = false;
    put(weights[size], float(position.weight));
    put(nodes[size++], index);
  }
  for (int k : each(size, padded(size))) weights[k] = NEVER;
  sync();
  // Only places whose weights are within `needed` of each other can stand in for one another.
  for (int node = 0; node < size; node++) {
    if (d.at(nodes[node]).compared) continue;
    float weight = weights[node], lightest = weight;
    float same = 1e-5f * weight, near = needed + 2 * same;
    int count = 0;
    for (int j = 0; j < size; j += LANES) {
      Lanes gaps = load(weights + j) - weight;
      for (unsigned bits = at_least(gaps, -near) & at_least(0 - gaps, -near); bits;
           bits &= bits - 1) {
        int other = j + lowest_bit(bits);
        if (abs(weights[other] - weight) <= same) d.at(nodes[other]).compared = true;
        lightest = least(weights[other], lightest);
        put(peers[count++], nodes[other]);
      }
    }
    if (count == 1) continue;
    float independence = independence_of_many(d, peers, count);
    if (!(lightest * sqrt(independence) > needed)) return independence == 0 ? NONE : NARROW;
  }
  return CLEAR;
}

}  // namespace treevec::TEAM
