// Between beliefs and one tree: deciding every position, and writing or reading its symbols.
#pragma once

#include "decoder/frontier.h"
#include "decoder/guidance.h"
#include "decoder/scale.h"

namespace treevec::TEAM {

// What a slot that was never seen into adds to a tree's cost, in nats: about a rare word's.
constexpr float UNSEEN_SURPRISE = 10;
// `take_out_rounding` is of use only once a tree leaves less than this share of the energy.
constexpr float LITTLE_BUT_ROUNDING = 1e-11f;
// After it, the noise is taken to be at least this share of FLOAT32_NOISE.
constexpr float ENCODERS_ROUNDING = 0.02f;

// Fits the scale to the settled tree, and the noise to what that leaves.
OUTLINED void fit_to_settled(Decoder& d) {
  auto left = [&] {
    return most(energy(d.remainder.data, d.elements) / d.unpadded_elements(), d.least_noise);
  };
  d.scale.slope = d.scale.curvature = 0;
  weigh_scale(d, d.remainder.data, left());
  refit_scale(d);
  d.noise = left();
}

// Settles the best tree's positions, and closes all others.
OUTLINED void commit(Decoder& d) {
  for (int index = 0; index < d.beliefs.count; index++) {  // settling may add positions
    Position& position = d.at(index);
    position.in_tree = chance_of(d, index) > 0;
    if (!position.in_tree || (position.stage == OPEN && position.best < 0)) {
      if (position.stage != CLOSED) close(d, index);
    } else if (position.stage == OPEN) {
      settle(d, index);
    }
  }
  fit_to_settled(d);
}

// The share of the vector's energy that the committed tree leaves.
inline float unexplained(const Decoder& d) {
  float whole = square(d.scale.value) * energy(d.given.data, d.elements);
  return whole > 0 ? energy(d.remainder.data, d.elements) / whole : 1;
}

// The negative log prior of what a committed position holds.
OUTLINED float surprise_at(const Decoder& d, int index) {
  const Position& position = d.at(index);
  if (position.stage != SETTLED) return position.in_tree ? UNSEEN_SURPRISE : 0;
  Context context = context_of(d, index);
  float prior = log_prior(d, context, position.best) + Bias(d, index, context).of(position.best);
  return least(-prior, 10 * UNSEEN_SURPRISE);
}

// The slots of the committed tree that no position stands for, since memory ran out.
inline int count_missing(const Decoder& d) {
  if (d.beliefs.count < d.request.limits.positions) return 0;
  int missing = 0;
  for (int index = 0; index < d.beliefs.count; index++) {
    if (d.at(index).stage == SETTLED) missing += slots_filled(d.geometry, d.at(index).best);
    if (index && d.at(index).in_tree) missing--;
  }
  return missing;
}

// The committed tree's cost in nats, against the view that the vector is nothing but noise.
OUTLINED float cost_of_tree(const Decoder& d) {
  float cost = d.unpadded_elements() / 2 * log(most(unexplained(d), 1e-17f));
  cost += UNSEEN_SURPRISE * float(count_missing(d));
  for (int index = 0; index < d.beliefs.count; index++) cost += surprise_at(d, index);
  return cost;
}

// Writes the committed tree's symbols to `symbols` in preorder, and returns their number.
// A slot that was never seen into gets its likeliest leaf; on the stack, that is ~leaf.
OUTLINED int write_tree(Decoder& d, int* symbols) {
  int *stack = d.scratch.stack, length = 0, waiting = 1;
  put(stack[0], d.at(0).stage == SETTLED ? 0 : ~d.priors.likeliest_leaves[ROOT]);
  while (waiting) {
    int index = stack[--waiting], symbol = index < 0 ? ~index : d.at(index).best;
    if (length + waiting + 1 + slots_filled(d.geometry, symbol) > d.request.limits.positions) {
      symbol = d.priors.likeliest_leaves[ANYTHING];
    }
    put(symbols[length++], symbol);
    for (int slot = d.geometry.end_slot[symbol] - 1; slot >= d.geometry.first_slot[symbol];
         slot--) {
      int child = d.beliefs.children[index][slot];
      bool is_seen = child && d.at(child).stage == SETTLED;
      put(stack[waiting++],
          is_seen ? child : ~d.priors.likeliest_leaves[context_in(d.priors, symbol, slot)]);
    }
  }
  return length;
}

// Uncovers nodes that are as light as float32's rounding. Subtracting nodes one by one rounds
// differently from how the input was summed, and that difference hides them. So the tree found so
// far is encoded again, which repeats the input's own rounding, and subtracted as a whole.
OUTLINED void take_out_rounding(Decoder& d) {
  if (d.scale.value != d.scale.natural || !(unexplained(d) < LITTLE_BUT_ROUNDING)) return;
  for (int index = 1; index < d.beliefs.count; index++) {
    Position& position = d.at(index);
    if (!position.in_tree || position.stage != CLOSED) continue;
    give_maps(d, index);
    position.best = d.priors.likeliest_leaves[plain_context_of(d, index)];
    position.has_found = false;
    position.searched_at = -NEVER;
    settle(d, index);
  }
  write_tree(d, d.draft);
  const float* own = d.encoder.encode(d.draft).data;
  if (!own) return;
  assign(d.remainder.data, d.elements,
         [&](int j) { return load(d.given.data + j) * d.scale.value - load(own + j); });
  d.least_noise =
      least(d.least_noise, ENCODERS_ROUNDING * FLOAT32_NOISE * square(d.scale.value) *
                               energy(d.given.data, d.elements) / d.unpadded_elements());
  d.noise = most(energy(d.remainder.data, d.elements) / d.unpadded_elements(), d.least_noise);
}

// Makes the positions of the tree in `answer`, each closed, with its symbol as its best.
OUTLINED void read_tree(Decoder& d, int length) {
  clear_positions(d);
  int *stack = d.scratch.stack, waiting = 1;
  put(stack[0], 0);
  for (int k = 0; k < length; k++) {
    int index = stack[--waiting], symbol = d.answer[k];
    d.at(index).best = symbol;
    d.at(index).in_tree = true;
    for (int slot = d.geometry.end_slot[symbol] - 1; slot >= d.geometry.first_slot[symbol];
         slot--) {
      put(stack[waiting++], position_in(d, index, slot));
    }
  }
}

}  // namespace treevec::TEAM
