// Which symbols a noisy filler could be, and how likely each is: expectation propagation's
// tilted distribution. Scores are log prior + observed . filler / tau.
#pragma once

#include "decoder/schedule.h"
#include "decoder/search.h"

namespace treevec::TEAM {

// A search is worth its time once the unlisted symbols are this likely; in a review, where its
// result is final, far sooner. `AT_ONCE` searches before weighing anything.
constexpr float WORTH_SEARCHING = 0.1f, WORTH_REVIEWING = 0.003f, AT_ONCE = 0;

inline void add_candidate(Candidates& candidates, int symbol, float score) {
  candidates.symbols[candidates.count] = symbol;
  candidates.scores[candidates.count++] = score;
}

// The log priors of a context's list. A history has its own for the first of them.
class ListedPriors {
 public:
  ListedPriors(const Decoder& d, Context context, int first_block)
      : plain_(d.priors.likeliest.log_priors + first_block * LANES),
        refined_(context.history < 0
                     ? plain_
                     : d.histories.log_priors + (long long)context.history * REFINED_LIST),
        log_rest_(log_rest_of(d, context)) {}

  float at(int place) const {
    return place < REFINED_LIST ? refined_[place] : plain_[place] + log_rest_;
  }
  Lanes block_at(int place) const {
    return place < REFINED_LIST ? load(refined_ + place) : load(plain_ + place) + log_rest_;
  }

 private:
  const float *plain_, *refined_;
  float log_rest_;
};

// Adds the symbols of the context's list that come near the best of them.
inline void gather_listed(Decoder& d, Context context, const Bias& bias, float window) {
  const Lists& lists = d.priors.likeliest;
  int first = lists.starts[context.plain];
  int length = (lists.starts[context.plain + 1] - first) * LANES;
  const int* listed = lists.symbols + first * LANES;
  ListedPriors log_priors(d, context, first);
  float* scores = d.scratch.list_scores;
  sync();
  for (int j = 0; j < length; j += LANES) {
    store(scores + j, rough_fits(d, lists, first + j / LANES) + log_priors.block_at(j));
  }
  sync();
  if (!bias.is_zero()) {
    for (int k : each(length)) scores[k] += bias.of(listed[k]);
    sync();
  }
  float floor = most(largest_in(scores, length, NEVER) - window, NEVER / 2);
  if (is_rough_enough(d)) {
    for_each_at_least(scores, length, floor,
                      [&](int k) { add_candidate(d.candidates, listed[k], scores[k]); });
    return;
  }
  for_each_at_least(scores, length, floor - 2 * d.observed.rounding, [&](int k) {
    if (listed[k] < 0) return;
    float log_prior = log_priors.at(k) + (bias.is_zero() ? 0 : bias.of(listed[k]));
    add_candidate(d.candidates, listed[k], log_prior + fit_of(d, listed[k]));
  });
}

// Adds the symbols that the position's last search found.
inline void gather_found(Decoder& d, int index, Context context, const Bias& bias) {
  look_up_found_priors(d, index, context.plain);
  for (int k = 0; k < FOUND; k++) {
    int symbol = d.beliefs.found[index][k];
    float prior = d.beliefs.found_priors[index][k] + log_rest_of(d, context);
    if (!bias.is_zero()) prior += bias.of(symbol);
    if (prior > NEVER / 2) add_candidate(d.candidates, symbol, prior + fit_of(d, symbol));
  }
}

// Under guidance, a byte is one that some allowed spelling of its parent's length has there.
inline bool gather_spelled(Decoder& d, int index, Context context) {
  const Allowed& allowed = d.allowed;
  if (context.plain != BYTES || !has_labels(d) || allowed.spelling_count > MOST_SPELLINGS)
    return false;
  Candidates& candidates = d.candidates;
  for (int k = 0; k < allowed.spelling_count; k++) {
    const int* spelling = d.request.guidance.labels + allowed.spellings[k];
    if (spelling[0] != d.at(d.at(index).parent).best) continue;
    int byte = spelling[d.at(index).slot], place = 0;
    while (place < candidates.count && candidates.symbols[place] != byte) place++;
    if (place == candidates.count) add_candidate(candidates, byte, fit_of(d, byte));
  }
  return candidates.count > 0;
}

// Unlisted symbols are modelled as one Gaussian, but real fillers have a length of exactly 1. This
// corrects for that: it is the log ratio of the observed energy's likelihood under the two. It has
// a floor, since the noise may be misjudged.
inline float log_odds_of_length(float power, float columns, float tau) {
  float ample = 1.5f * tau, off = square(power - 1 - columns * tau);
  float unit = 4 * ample + 2 * columns * square(ample) + 1e-3f;
  float gaussian = 2 * columns * square(ample + 1 / columns);
  return most((log(gaussian / unit) + off / gaussian - off / unit) / 2, -6);
}

// The score of all unlisted symbols together, taken as one Gaussian.
inline float score_unlisted(const Decoder& d, Context context, float tau, bool is_searched) {
  float columns = float(d.geometry.columns), power = d.observed.power;
  float fit = power / 2 * (1 / tau - 1 / (tau + 1 / columns)) + 0.5f / tau;
  float mass = d.priors.log_unlisted[context.plain] + log_rest_of(d, context);
  // Where few labels are allowed, any may be likely; but a search of them leaves none out.
  if (has_few_labels(d)) mass = is_searched ? -9 : 0;
  return mass - columns / 2 * log(1 + 1 / (columns * tau)) + fit +
         log_odds_of_length(power, columns, tau);
}

// Counts what is known of a position's children for the candidates that have them.
inline void add_children_evidence(Decoder& d, int index) {
  Candidates& candidates = d.candidates;
  const float* evidence = d.beliefs.evidence[index];
  int reach = d.at(index).reach;
  float sum = 0;
  for (int slot = 0; slot <= reach; slot++) {
    candidates.evidence_before[slot] = sum;
    sum += evidence[slot];
  }
  sync();
  for (int k : each(candidates.count)) {
    int first = min(d.geometry.first_slot[candidates.symbols[k]], reach);
    int end = min(d.geometry.end_slot[candidates.symbols[k]], reach);
    candidates.scores[k] += candidates.evidence_before[end] - candidates.evidence_before[first];
  }
  sync();
}

// What the children say for an unlisted symbol, as a log likelihood ratio. Leaving NAME aside, a
// symbol fills a run of slots from the first. So this sums, over each place where the run may end,
// the chance of that times the evidence of the slots before it. The terms are left in `endings`.
inline float unlisted_children_evidence(Decoder& d, int index, Context context) {
  const float *evidence = d.beliefs.evidence[index],
              *slots = d.priors.unlisted_slots + context.plain * SLOT_ROW;
  int reach = max(d.at(index).reach, NAME + 1);
  double ratio = 1, sum = 1e-300;
  float running = 0, reference = 0;
  for (int end = NAME + 1; end <= reach; end++) {
    float reaches = end == NAME + 1 ? 1 : slots[end - 1], goes_on = end < reach ? slots[end] : 0;
    double weight = most(reaches - goes_on, 0) * ratio;
    if (weight > sum) reference = running;
    put(d.candidates.endings[end], weight);
    sum += weight;
    if (end < reach) {
      running += evidence[end];
      ratio *= exp(evidence[end]);
    }
  }
  d.candidates.endings_total = sum;
  // The sum may be beyond float32, so its log is taken in two parts.
  for (float part = reference; part != 0; part -= clamp(part, -80, 80))
    sum /= exp(clamp(part, -80, 80));
  return reference + log(float(sum) * (1 + slots[NAME] * (exp(evidence[NAME]) - 1)) + 1e-30f);
}

// From scores to probabilities. `unlisted` is the score of all other symbols together.
inline void normalise(Candidates& candidates, float unlisted, float tau) {
  float *scores = candidates.scores, *probabilities = candidates.probabilities;
  int count = candidates.count, leader = 0;
  float top = scores[0];
  for (int k = 1; k < count; k++) {
    leader = scores[k] > top ? k : leader;
    top = most(scores[k], top);
  }
  float peak = most(top, unlisted), rest = exp(most(unlisted - peak, -60)), sum = rest;
  if (count == 1) {  // the usual case in a clean vector
    float own = top == peak ? 1 : exp(most(top - peak, -60));
    sum += own;
    put(probabilities[0], own / sum);
  } else {
    Lanes sums = 0;
    assign(probabilities, count, [&](int j) {
      Lanes gaps = only_between(load(scores + j) - peak, 0, count - j);
      Lanes weights = only_between(exponential(gaps), 0, count - j);
      sums = sums + weights;
      return weights;
    });
    sum += total(sums);
    assign(probabilities, count, [=](int j) { return load(probabilities + j) * (1 / sum); });
  }
  candidates.leader = leader;
  candidates.unlisted = rest / sum;
  candidates.log_evidence = peak + log(sum) - 0.5f / tau;
}

// Lists at least one symbol that could be `observed`, with its probability.
OUTLINED void weigh(Decoder& d, int index, Context context, const Bias& bias, float window) {
  float tau = d.observed.tau;
  Candidates& candidates = d.candidates;
  candidates.count = 0;
  sync();
  if (!gather_spelled(d, index, context)) {
    gather_listed(d, context, bias, window);
    if (d.at(index).has_found) gather_found(d, index, context, bias);
  }
  if (!candidates.count) add_candidate(candidates, d.priors.likeliest_leaves[context.plain], NEVER);
  sync();
  float unlisted = score_unlisted(d, context, tau, d.at(index).has_found);
  if (d.at(index).reach) {
    add_children_evidence(d, index);
    unlisted += unlisted_children_evidence(d, index, context);
  }
  normalise(candidates, unlisted, tau);
  d.work += 4000 + 200 * candidates.count;
}

// Weighs a position's candidates, searching all symbols if that has become worthwhile.
OUTLINED void identify(Decoder& d, const Schedule& schedule, int index, float tau,
                       float worth_searching) {
  Candidates& candidates = d.candidates;
  Position& position = d.at(index);
  Context context = context_of(d, index);
  Bias bias(d, index, context);
  position.context = context.plain;
  prepare_scores(d, tau);
  bool few_labels = has_few_labels(d);
  if (worth_searching > AT_ONCE && !(few_labels && position.has_found)) {
    weigh(d, index, context, bias, schedule.window);
    // A search needs little noise, and half of what the last one had.
    float most_noise = least(schedule.searching * d.priors.search_noise, position.searched_at / 2);
    bool can_tell = few_labels || tau < most_noise;
    bool may_be_unlisted = candidates.unlisted >= (few_labels ? WORTH_REVIEWING : worth_searching);
    bool may_be_filled = candidates.log_evidence >= -2;
    if (!(can_tell && may_be_unlisted && may_be_filled)) return;
  }
  search(d, index, bias, schedule.probes);
  position.searched_at = tau;
  weigh(d, index, context, bias, schedule.window);
}

}  // namespace treevec::TEAM
