// The labels and the grammar that a caller holds a decode to, as changes to the priors.
#pragma once

#include "decoder/priors.h"

namespace treevec::TEAM {

// Up to this many allowed symbols are scored one by one, in place of a search of the index.
constexpr int FEW_ALLOWED = 512;
// n distinct labels suggest a tree of n * (1 + n / REPEATING_LABELS) nodes, as labels recur.
constexpr float REPEATING_LABELS = 700;

inline bool has_labels(const Decoder& d) { return d.request.guidance.spans != nullptr; }
inline bool has_few_labels(const Decoder& d) {
  return has_labels(d) && d.allowed.count <= FEW_ALLOWED;
}

inline void allow(Decoder& d, int symbol, float bias) {
  if (d.allowed.bias[symbol] != NEVER) return;
  put(d.allowed.bias[symbol], bias);
  put(d.allowed.symbols[d.allowed.count++], symbol);
}

// Allows a label at every arity, or a spelled label's length. A rare label that is among few
// allowed probably occurs, so its prior is raised until it is expected once in the tree.
inline void allow_label(Decoder& d, int leaf, int label_count) {
  const int* inner = d.priors.first_inner + max(leaf - FIRST_LABEL, 0);
  int first = inner[0], end = leaf < FIRST_LABEL ? first : inner[1];
  float frequency = d.priors.broadest[leaf];
  for (int symbol = first; symbol < end; symbol++) frequency += d.priors.broadest[symbol];
  float nodes = float(label_count) * (1 + float(label_count) / REPEATING_LABELS);
  float bias = -log(clamp(frequency * nodes, 1e-9f, 1));
  allow(d, leaf, bias);
  for (int symbol = first; symbol < end; symbol++) allow(d, symbol, bias);
}

OUTLINED void unpack_labels(Decoder& d, int row) {
  const Guidance& guidance = d.request.guidance;
  Allowed& allowed = d.allowed;
  int first = guidance.spans[2 * row], end = guidance.spans[2 * row + 1];
  if (first == allowed.first && end == allowed.end) return;
  if (allowed.first < 0) fill(allowed.bias, d.geometry.symbol_count, NEVER);
  for (int k : each(allowed.count)) allowed.bias[allowed.symbols[k]] = NEVER;
  allowed.first = first;
  allowed.end = end;
  allowed.count = allowed.spelling_count = 0;
  sync();
  // Markers, bundles and shelves only arrange labels, so they stay allowed.
  for (int symbol = MARKER + 1; symbol < BUNDLE; symbol++) allow(d, symbol, 0);
  for (int symbol : each(BUNDLE, FIRST_LABEL)) allowed.bias[symbol] = 0;
  sync();
  for (int place = first; place < end; place++) {
    int symbol = guidance.labels[place];
    bool is_text = TEXT <= symbol && symbol < MARKER;
    if (is_text || symbol >= FIRST_LABEL) {
      allow_label(d, symbol, end - first);
    } else {
      allow(d, symbol, 0);
    }
    if (!is_text) continue;
    if (allowed.spelling_count < MOST_SPELLINGS)
      put(allowed.spellings[allowed.spelling_count], place);
    allowed.spelling_count++;
  }
}

// The family whose children a position's grammar is that of, or -1 if it is free for now.
inline int governing_family(const Decoder& d, int index, Context context) {
  if (!d.request.guidance.grammar || index == 0 || context.plain == ANYTHING) return -1;
  int parent = d.at(index).parent, family = d.priors.families[d.at(parent).best];
  if (family == MARKER && d.beliefs.children[parent][NAME]) {
    family = trusted_family(d, d.beliefs.children[parent][NAME]);
  }
  return family >= FIRST_LABEL && d.at(index).slot <= FAN ? family : -1;
}

inline bool in_grammar(const Guidance& guidance, int parent, int slot, int child) {
  long long key = ((long long)parent << 6 | slot) << 28 | child;
  unsigned long long place =
      (unsigned long long)key * 0x9E3779B97F4A7C15 >> (64 - guidance.grammar_bits);
  while (guidance.grammar[place] && guidance.grammar[place] != key) place++;
  return guidance.grammar[place] != 0;
}

// What guidance adds to the log priors of one position's symbols.
class Bias {
 public:
  Bias(const Decoder& d, int index, Context context)
      : d_(d), parent_(governing_family(d, index, context)), slot_(d.at(index).slot) {}

  bool is_zero() const { return parent_ < 0 && !has_labels(d_); }

  float of(int symbol) const {
    if (symbol < 0) return NEVER;
    bool is_inner_label = symbol >= d_.priors.first_inner[0];
    if (parent_ >= 0 && is_inner_label &&
        !in_grammar(d_.request.guidance, parent_, slot_, d_.priors.families[symbol])) {
      return NEVER;
    }
    return has_labels(d_) ? d_.allowed.bias[symbol] : 0;
  }

 private:
  const Decoder& d_;
  int parent_, slot_;
};

}  // namespace treevec::TEAM
