// What is expected in a position before the vector is looked at. The twin of priors/contexts.py
// and priors/histories.py.
#pragma once

#include "decoder/state.h"

namespace treevec::TEAM {

// A parent's or a neighbour's best symbol sets a position's context once it is this likely. Less
// gives sharp priors sooner, and wrong ones more often.
constexpr float TRUSTED = 0.4f;

struct Context {
  int plain;    // by the parent's symbol and the slot
  int history;  // its refinement by the neighbours, or -1
};

inline int context_in(const Priors& priors, int parent_symbol, int slot) {
  return priors.entry_contexts[priors.first_entry[parent_symbol] + slot];
}

inline int plain_context_of(const Decoder& d, int index) {
  if (index == 0) return ROOT;
  int above = d.at(index).parent, slot = d.at(index).slot, symbol = d.at(above).best;
  if (symbol < 0 || d.at(above).probability < TRUSTED * d.beliefs.filled[above][slot])
    return ANYTHING;
  bool has_slot = d.geometry.first_slot[symbol] <= slot && slot < d.geometry.end_slot[symbol];
  return has_slot ? context_in(d.priors, symbol, slot) : ANYTHING;
}

// The family of a position's best symbol, or -1 if that cannot be trusted.
inline int trusted_family(const Decoder& d, int index) {
  const Position& position = d.at(index);
  bool trusted = position.stage != CLOSED && position.best >= 0 && position.probability >= TRUSTED;
  return trusted ? d.priors.families[position.best] : -1;
}

// Moves to the history that adds one more neighbour; false if there is none.
inline bool refine(const Histories& histories, Context& context, int neighbour) {
  int from = context.history < 0 ? context.plain : histories.context_count + context.history;
  int found = find_sorted(histories.neighbours, histories.starts[from], histories.starts[from + 1],
                          neighbour);
  if (found >= 0) context.history = found;
  return found >= 0;
}

inline int siblings_remembered(int plain_context) { return plain_context == BYTES ? 3 : 1; }

// A history is the nearest left siblings, then the grandparent, as far as they are known.
OUTLINED Context context_of(const Decoder& d, int index) {
  Context context{plain_context_of(d, index), -1};
  if (!d.is_later_attempt || index == 0 || context.plain == ANYTHING) return context;
  int parent = d.at(index).parent, slot = d.at(index).slot;
  int remembered = siblings_remembered(context.plain);
  for (int left = slot - 1; left > NAME && left >= slot - remembered; left--) {
    int sibling = d.beliefs.children[parent][left];
    int family = sibling ? trusted_family(d, sibling) : -1;
    if (family < 0 || !refine(d.histories, context, family)) return context;
  }
  int family = parent ? trusted_family(d, d.at(parent).parent) : -1;
  if (family >= 0) refine(d.histories, context, ~family);
  return context;
}

inline float log_rest_of(const Decoder& d, Context context) {
  return context.history < 0 ? 0 : d.histories.log_rest[context.history];
}

// A symbol's place among the first `most_places` of a context's list, or -1.
inline int place_in_list(const Lists& lists, int context, int symbol, int most_places) {
  const int* listed = lists.symbols + lists.starts[context] * LANES;
  int length = min((lists.starts[context + 1] - lists.starts[context]) * LANES, most_places);
  int place = -1;
  for (int k : each(length)) place = max(place, listed[k] == symbol ? k : -1);
  return int(team_largest(float(place)));
}

// Asks memory for what `plain_log_prior` and `fit_of` will read first.
INLINED void prefetch_prior(const Decoder& d, int symbol) {
  prefetch(d.priors.counted_starts + symbol);
  prefetch(d.priors.broadest + (long long)NODES * d.geometry.symbol_count + symbol);
  prefetch(filler_of(d.geometry, symbol));
}

// Counts are kept by symbol, since those asked about are mostly rare, and so have few.
OUTLINED float plain_log_prior(const Decoder& d, int context, int symbol) {
  const Priors& priors = d.priors;
  const int* starts = priors.counted_starts + symbol;
  float prior = 1e-30f, share = 1;
  for (; context >= BROADEST; context = priors.broader[context]) {
    int place = find_sorted(priors.counted_contexts, starts[0], starts[1], context);
    if (place >= 0) prior += share * priors.counted_shares[place];
    share *= priors.leftover[context];
  }
  return log(prior +
             share * priors.broadest[(long long)context * d.geometry.symbol_count + symbol]);
}

inline float log_prior(const Decoder& d, Context context, int symbol) {
  const Lists& lists = d.priors.likeliest;
  int place = place_in_list(lists, context.plain, symbol, REFINED_LIST);
  if (place < 0) return plain_log_prior(d, context.plain, symbol) + log_rest_of(d, context);
  if (context.history < 0) return lists.log_priors[lists.starts[context.plain] * LANES + place];
  return d.histories.log_priors[(long long)context.history * REFINED_LIST + place];
}

}  // namespace treevec::TEAM
