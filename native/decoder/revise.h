// From a position's candidates to a new belief about it: moment matching, and what follows for
// its parent and its slots.
#pragma once

#include "decoder/frontier.h"
#include "decoder/weigh.h"

namespace treevec::TEAM {

// How far, in nats, a child can sway its parent, and a parent its child. Either may be wrong, and
// without a bound the other could never correct it.
constexpr float MOST_EVIDENCE = 12, MOST_LOG_ODDS = 9.2f;

// Dividing the observation out multiplies a posterior's variance by 1 / (1 - variance / tau), which
// has no bound. This caps that factor. A higher cap is more accurate, and less stable.
constexpr float MOST_EXTRAPOLATION = 10;

inline void tell_parent(Decoder& d, int index, float log_evidence) {
  float& evidence = d.beliefs.evidence[d.at(index).parent][d.at(index).slot];
  put(evidence, clamp(log_evidence, -MOST_EVIDENCE, MOST_EVIDENCE));
}

// The probability that a position is filled. Tells the parent what the vector says of that.
inline float existence(Decoder& d, int index) {
  if (index == 0) return 1;
  float chance = chance_of(d, index),
        told = d.beliefs.evidence[d.at(index).parent][d.at(index).slot];
  float log_odds =
      clamp(log(chance / most(1 - chance, 1e-7f)) - told, -MOST_LOG_ODDS, MOST_LOG_ODDS);
  tell_parent(d, index, d.candidates.log_evidence);
  return 1 / (1 + exp(least(-d.candidates.log_evidence - log_odds, 50)));
}

// Sets `mean` to the filler's posterior mean, and returns its variance.
inline float match_moments(Decoder& d, float exists, float tau, float* mean) {
  Candidates& candidates = d.candidates;
  const float* observed = d.observed.filler;
  int length = d.geometry.filler_length;
  assign(mean, length, [&](int j) {
    return exists * accumulate(candidates.count, [&](int k, Lanes sum) {
             return fused(load(filler_of(d.geometry, candidates.symbols[k]) + j),
                          candidates.probabilities[k], sum);
           });
  });
  float listed = exists * (1 - candidates.unlisted), unlisted = exists * candidates.unlisted;
  d.scale.slope += (dot(mean, observed, length) - listed) / tau;
  d.scale.curvature += listed / tau;
  float columns = float(d.geometry.columns), shrink = 1 / (1 + columns * tau);
  add_scaled(mean, observed, unlisted * shrink, length);
  float power = listed + unlisted * shrink * (shrink * d.observed.power + columns * tau);
  return most((power - energy(mean, length)) / columns, 1e-9f);
}

// Divides the observation out of the posterior, so that the next round counts it once.
inline void update_belief(Decoder& d, int index, const float* mean, float variance, float tau,
                          float step) {
  float kept = 1 / most(1 - variance / tau, 1 / MOST_EXTRAPOLATION);
  Position& position = d.at(index);
  position.variance = position.variance + step * (kept * variance - position.variance);
  float* believed = d.beliefs.means[index];
  assign(believed, d.geometry.filler_length, [&](int j) {
    Lanes target = load(mean + j) * kept + load(d.observed.filler + j) * (1 - kept);
    return load(believed + j) * (1 - step) + target * step;
  });
}

// The chance that an unlisted symbol is there, and fills each slot.
inline void spread_unlisted(Decoder& d, int index, float unlisted) {
  const float* usual = d.priors.unlisted_slots + d.at(index).context * SLOT_ROW;
  const double *endings = d.candidates.endings, total = d.candidates.endings_total;
  float* filled = d.beliefs.filled[index];
  int reach = d.at(index).reach;
  float beyond =
      reach > NAME + 1 ? float(endings[reach] / total) / most(usual[reach - 1], 1e-12f) : 1;
  assign(filled, SLOT_ROW, [=](int j) { return load(usual + j) * (unlisted * beyond); });
  double later = 0;
  for (int slot = reach - 1; slot > NAME; slot--) {
    later += endings[slot + 1];
    filled[slot] = unlisted * float(later / total);
  }
  float named = usual[NAME] * (reach ? exp(d.beliefs.evidence[index][NAME]) : 1);
  put(filled[NAME], unlisted * named / (named + 1 - usual[NAME]));
}

// Sets the chance that each slot is filled, and makes positions for the likely ones.
inline void spread_to_slots(Decoder& d, int index, float exists, float opening) {
  const Candidates& candidates = d.candidates;
  float* filled = d.beliefs.filled[index];
  spread_unlisted(d, index, exists * candidates.unlisted);
  // Most candidates are leaves, so the others are picked out first, with no branch to mispredict.
  const unsigned char *firsts = d.geometry.first_slot, *ends = d.geometry.end_slot;
  int *inner = d.scratch.inner_candidates, count = 0, furthest = 0;
  for (int k = 0; k < candidates.count; k++) {
    int symbol = candidates.symbols[k];
    put(inner[count], k);
    count += ends[symbol] > firsts[symbol];
    furthest = max(furthest, ends[symbol]);
  }
  for (int j = 0; j < furthest; j += LANES) {
    Lanes chances = 0;
    for (int i = 0; i < count; i++) {
      int k = inner[i], first = firsts[candidates.symbols[k]], end = ends[candidates.symbols[k]];
      if (end > j)
        chances = chances + only_between(candidates.probabilities[k], first - j, end - j);
    }
    store(filled + j, fused(chances, exists, load(filled + j)));
  }
  sync();
  for_each_at_least(filled, SLOT_ROW, opening, [&](int slot) {
    if (slot < SLOTS) position_in(d, index, slot);
  });
}

inline void hold_to_drawn(Decoder& d, int index) {
  const Candidates& candidates = d.candidates;
  float left = d.uniform() * (1 - candidates.unlisted);
  int k = 0;
  while (k + 1 < candidates.count && (left -= candidates.probabilities[k]) > 0) k++;
  Position& position = d.at(index);
  position.guess = HELD;
  position.best = candidates.symbols[k];
  position.probability = 1;
  position.variance = 0;
  position.streak = 0;
  copy(d.beliefs.means[index], filler_of(d.geometry, position.best), d.geometry.filler_length);
  fill_slots_of_best(d, index);
}

// Updates an identified position: its best symbol, its mean and variance, and its slots.
OUTLINED void revise(Decoder& d, const Schedule& schedule, int index, float tau) {
  const Candidates& candidates = d.candidates;
  Position& position = d.at(index);
  float exists = existence(d, index);
  if (position.guess == TO_DRAW) hold_to_drawn(d, index);
  if (position.guess == HELD) return;
  position.best = candidates.symbols[candidates.leader];
  position.probability = exists * candidates.probabilities[candidates.leader];
  position.streak = position.probability > schedule.settling ? position.streak + 1 : 0;
  if (position.streak >= 2 || position.probability > schedule.certain) return settle(d, index);
  float* mean = d.scratch.filler;
  float variance = match_moments(d, exists, tau, mean);
  update_belief(d, index, mean, variance, tau, position.streak ? 1 : schedule.step);
  spread_to_slots(d, index, exists, schedule.opening);
}

}  // namespace treevec::TEAM
