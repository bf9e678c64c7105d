// A second look at each node of the committed tree, given all the others: mending its label where
// another fits better, and saying how likely the whole tree is to be right.
#pragma once

#include "decoder/rounds.h"
#include "decoder/tree.h"

namespace treevec::TEAM {

// A misfit is put down to Gaussian noise up to this many of its standard deviations. Fewer finds
// fainter structure, and doubts more right trees. The next two constants trade the same way; all
// three were chosen with `benchmarks/confidence.py --development`.
constexpr float NOISE_DEVIATIONS = 4;

// A node or an empty slot whose misfit beyond noise is this share of a filler's energy is as
// likely wrong as right: it is a blend, or is fading, or something stands there unread.
constexpr float TELLING_MISFIT = 0.1f;
// Such a misfit does not spread evenly, so it counts as this much more noise in every direction.
constexpr float STRUCTURE_AS_NOISE = 2;

// A rare symbol may look like a common one with fewer slots. The sub-trees that are then missed
// pass for noise, which hides the difference. This is the chance of that at any one node, and how
// many nats a child that shows in the next slot may count against the common symbol.
constexpr float MISSED_CHILD = 1e-3f, MOST_EVIDENCE_OF_A_CHILD = 25;
// Fillers nearer than this may hide behind one another, so the index is searched for every node.
constexpr float NEAR_FILLERS = 0.02f;
// A review's probabilities make up the confidence, so it keeps more candidates than a round does.
constexpr float REVIEW_WINDOW = 12;
// Another label is tried in a node's place only if it is this likely.
constexpr float LEAST_PROBABILITY = 1e-5f;

struct Review {
  float log_labels = 0;     // the log probability that every node has the right symbol
  float log_structure = 0;  // and that what is left of the vector is only noise
  int mended = 0;
};

// Sets `observed` to `base` plus what is left along a position's role. Returns the energy of that
// misfit which noise of variance `tau` cannot account for.
OUTLINED float look_again(Decoder& d, int index, const float* base, float tau) {
  float *along = d.scratch.other_filler, weight = d.at(index).weight,
        columns = float(d.geometry.columns);
  project(along, role_of(d, index), d.remainder, d.geometry.rows, d.remainder.stride);
  observe_shift(d, index, base, along, 1 / weight);
  float misfit = energy(along, d.geometry.filler_length) / square(weight);
  return most(misfit - tau * (columns + NOISE_DEVIATIONS * sqrt(2 * columns)), 0);
}

inline float noise_at(const Decoder& d, int index) {
  return least(d.noise / square(d.at(index).weight), 1 / LEAST_TAU);
}

inline float log_chance_of_no_structure(float excess) {
  return -log(1 + square(excess / TELLING_MISFIT));
}

// Looks into the first slot that a node leaves empty, for a child that the tree lacks.
inline float review_next_slot(Decoder& d, int index) {
  int slot = d.geometry.end_slot[d.at(index).best];
  int child = slot < SLOTS ? position_in(d, index, slot) : 0;
  if (!child) return 0;
  give_maps(d, child);
  fill(d.beliefs.means[child], d.geometry.filler_length, 0.f);
  float tau = noise_at(d, child), excess = look_again(d, child, d.beliefs.means[child], tau);
  // The evidence for any filler at all, taken as a Gaussian, against none.
  float columns = float(d.geometry.columns),
        power = energy(d.observed.filler, d.geometry.filler_length);
  float evidence =
      power / 2 * (1 / tau - 1 / (tau + 1 / columns)) - columns / 2 * log(1 + 1 / (columns * tau));
  put(d.beliefs.evidence[index][slot], clamp(evidence, -MOST_EVIDENCE, MOST_EVIDENCE_OF_A_CHILD));
  return log_chance_of_no_structure(excess) - log(1 + MISSED_CHILD * exp(least(evidence, 50)));
}

// Minus the log prior of a node, and of the children and right siblings whose priors depend on it.
OUTLINED float surprise_around(const Decoder& d, int index) {
  const Position& position = d.at(index);
  float sum = surprise_at(d, index);
  for (int slot = d.geometry.first_slot[position.best]; slot < d.geometry.end_slot[position.best];
       slot++) {
    if (int child = d.beliefs.children[index][slot]) sum += surprise_at(d, child);
  }
  int last =
      index && d.is_later_attempt ? position.slot + siblings_remembered(position.context) : 0;
  for (int slot = position.slot + 1; slot <= min(last, FAN); slot++) {
    if (int sibling = d.beliefs.children[position.parent][slot]) sum += surprise_at(d, sibling);
  }
  return sum;
}

inline bool same_slots(const Geometry& geometry, int a, int b) {
  return geometry.first_slot[a] == geometry.first_slot[b] &&
         geometry.end_slot[a] == geometry.end_slot[b];
}

// |observed - filler|^2, which unlike a score keeps its precision between near fillers.
inline float distance_to(const Decoder& d, int symbol) {
  const float *filler = filler_of(d.geometry, symbol), *observed = d.observed.filler;
  return total(accumulate(d.geometry.filler_length / LANES, [=](int k, Lanes sum) {
    Lanes difference = load(observed + k * LANES) - load(filler + k * LANES);
    return fused(difference, difference, sum);
  }));
}

// Of the likeliest candidates that would leave the tree's shape as it is, picks the best by the
// cost of the whole tree. Returns its probability.
inline float choose_label(Decoder& d, int index, float tau, int& chosen) {
  const Candidates& candidates = d.candidates;
  Position& position = d.at(index);
  int held = chosen = position.best;
  Finalists others(REVIEW_WINDOW);
  float mass = 0;
  for (int k = 0; k < candidates.count; k++) {
    int symbol = candidates.symbols[k];
    if (!same_slots(d.geometry, symbol, held) || !(candidates.probabilities[k] > LEAST_PROBABILITY))
      continue;
    mass += symbol == held ? candidates.probabilities[k] : 0;
    if (symbol != held) others.offer(symbol, log(candidates.probabilities[k]));
  }
  if (others.symbols[0] < 0) return mass;
  float lowest = distance_to(d, held) / (2 * tau) + surprise_around(d, index), sum = 1;
  for (int k = 0; k < FOUND && others.symbols[k] >= 0; k++) {
    position.best = others.symbols[k];
    float cost = distance_to(d, position.best) / (2 * tau) + surprise_around(d, index);
    mass += exp(others.scores[k]);
    sum = cost < lowest ? sum * exp(cost - lowest) + 1 : sum + exp(lowest - cost);
    if (cost < lowest) {
      lowest = cost;
      chosen = position.best;
    }
  }
  position.best = held;
  return mass / sum;
}

inline void review_node(Decoder& d, const Schedule& schedule, int index, Review& review) {
  Position& position = d.at(index);
  float log_structure = review_next_slot(d, index), tau = noise_at(d, index);
  bool lacks_child = log_structure < -1;
  float excess = look_again(d, index, filler_of(d.geometry, position.best), tau);
  log_structure += log_chance_of_no_structure(excess);
  tau += STRUCTURE_AS_NOISE * excess / float(d.geometry.columns);
  bool must_search = excess > 0 || lacks_child || d.priors.separation < NEAR_FILLERS;
  // The observation has moved since the last search, so a later attempt makes a fresh one.
  if (d.is_later_attempt) position.searched_at = -NEVER;
  identify(d, schedule, index, most(tau, LEAST_TAU), must_search ? AT_ONCE : WORTH_REVIEWING);
  if (index) tell_parent(d, index, d.candidates.log_evidence);
  int chosen;
  float probability = clamp(choose_label(d, index, tau, chosen), 1e-9f, 1);
  position.doubtful = probability * exp(log_structure) < schedule.settling;
  review.log_labels += log(probability);
  review.log_structure += log_structure;
  if (chosen == position.best) return;
  put_back_if_settled(d, index);
  position.best = chosen;
  settle(d, index);
  review.mended++;
}

// Children come first, so that each node hears what the vector says of its slots.
OUTLINED Review review_tree(Decoder& d, const Schedule& schedule) {
  Review review;
  review.log_structure = -UNSEEN_SURPRISE * float(count_missing(d));
  float left = d.noise * d.unpadded_elements();
  for (int index = d.beliefs.count - 1; index >= 0; index--) {
    Position& position = d.at(index);
    if (!position.in_tree) continue;
    if (position.stage == CLOSED) {
      review.log_structure -= UNSEEN_SURPRISE;
      if (index) tell_parent(d, index, 0);
    } else if (left > square(d.priors.separation * position.weight / 8)) {
      review_node(d, schedule, index, review);
    } else {  // too little is left to hide another symbol here
      position.doubtful = false;
      if (index) tell_parent(d, index, MOST_EVIDENCE);
    }
  }
  return review;
}

// Reviews the tree until no label changes, or a few times.
inline Review review_until_stable(Decoder& d, Schedule schedule) {
  schedule.window = REVIEW_WINDOW;
  if (d.is_later_attempt) take_out_rounding(d);
  for (int pass = 0;; pass++) {
    Review review = review_tree(d, schedule);
    if (review.mended) {
      fit_to_settled(d);
      take_out_rounding(d);
    }
    if (!review.mended || pass == 2 || d.must_stop()) return review;
  }
}

// Opens the nodes that the review doubted. Each forgets the evidence from its children, except
// any evidence for a child in its first empty slot.
inline void reopen_doubtful(Decoder& d) {
  for (int index = 0; index < d.beliefs.count; index++) {
    if (d.at(index).stage != SETTLED || !d.at(index).doubtful) continue;
    int next = d.geometry.end_slot[d.at(index).best];
    float unread_child = most(d.beliefs.evidence[index][next], 0);
    open(d, index, 1);
    fill(d.beliefs.evidence[index], SLOT_ROW, 0.f);
    put(d.beliefs.evidence[index][next], unread_child);
  }
}

}  // namespace treevec::TEAM
