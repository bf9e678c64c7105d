// Between labels and symbols. The twin of alphabet.py, which says what the symbols mean.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <string>
#include <string_view>
#include <vector>

#include "interface.h"

namespace treevec {

using Symbols = std::vector<int>;

// The bundles and shelves that are written before child `index` of a wide node.
inline void write_groups(long long index, long long arity, int bundle, Symbols& out) {
  if (index < FAN || index % FAN) return;
  struct Tier {
    int height = 0;
    long long place, span = FAN;
    explicit Tier(long long child) : place(child - FAN) {
      for (; place >= span; span *= FAN, height++) place -= span;
    }
  } tier(index);
  if (index == FAN) out.push_back(SHELF + Tier(arity - 1).height + 1);
  for (long long span = tier.span; span >= FAN; span /= FAN) {
    long long each = span / FAN,
              filled = std::min<long long>(FAN, (arity - index + each - 1) / each);
    if (tier.place % span == 0) out.push_back((each > 1 ? SHELF : bundle) + int(filled));
  }
}

inline void spell(std::string_view label, Symbols& out) {
  out.push_back(TEXT + int(std::min<size_t>(label.size(), MORE)));
  for (size_t k = 0; k < label.size(); k++) {
    write_groups(k, label.size(), TEXT, out);
    out.push_back(static_cast<unsigned char>(label[k]));
  }
}

// A codec's labels, in a hash table that compares their bytes.
class Lexicon {
 public:
  // `pairs` has a (label, arity) for each inner symbol, sorted.
  Lexicon(std::string bytes, std::vector<int64_t> ends, std::vector<int> pairs)
      : bytes_(std::move(bytes)), ends_(std::move(ends)), pairs_(std::move(pairs)) {
    while (size_t(1) << bits_ < 2 * ends_.size()) bits_++;
    entries_.resize(size_t(1) << bits_);
    for (int label = 0; label < label_count(); label++) {
      Key key = key_of(text_of(label));
      entries_[place_of(key)] = {key.head, label, -1};
    }
    for (size_t pair = 0; pair < pairs_.size() / 2; pair++) {
      Entry& entry = entries_[place_of(key_of(text_of(pairs_[2 * pair])))];
      if (entry.inner < 0) {
        entry.inner = int(inner_symbols_.size());
        inner_symbols_.resize(inner_symbols_.size() + ARITIES, -1);
      }
      inner_symbols_[entry.inner + pairs_[2 * pair + 1]] = FIRST_LABEL + label_count() + int(pair);
    }
  }

  int label_count() const { return int(ends_.size()); }
  int symbol_count() const { return FIRST_LABEL + label_count() + int(pairs_.size() / 2); }

  std::string_view text_of(int label) const {
    int64_t start = label ? ends_[label - 1] : 0;
    return std::string_view(bytes_).substr(start, ends_[label] - start);
  }

  // A symbol's label, or -1 if it is built in.
  int label_of(int symbol) const {
    int pair = symbol - FIRST_LABEL - label_count();
    return pair >= 0 ? pairs_[2 * pair] : std::max(symbol - FIRST_LABEL, -1);
  }

  int slots_filled(int symbol) const {
    int pair = symbol - FIRST_LABEL - label_count();
    if (pair >= 0) return pairs_[2 * pair + 1];
    if (symbol < TEXT || symbol >= FIRST_LABEL) return 0;
    int arity = (symbol - TEXT) % ARITIES;
    return symbol >= SHELF ? std::min(arity, FAN) : arity + (MARKER <= symbol && symbol < BUNDLE);
  }

  struct Key {
    std::string_view text;
    uint64_t head;
    size_t home;
  };

  // Hashes a label, and asks memory for its entry.
  Key key_of(std::string_view text) const {
    constexpr uint64_t GOLDEN = 0x9E3779B97F4A7C15;
    uint64_t head = head_of(text), hash = head * GOLDEN;
    for (size_t k = HEAD; k < text.size(); k++)
      hash = ((hash ^ hash >> 29) + uint8_t(text[k])) * GOLDEN;
    size_t home = hash >> (64 - bits_);
    __builtin_prefetch(&entries_[home]);
    return {text, head, home};
  }

  // Appends the symbols that a node is written as, before those of its children.
  void write_node(const Key& label, long long arity, Symbols& out) const {
    const Entry& entry = entries_[place_of(label)];
    if (arity) {
      int slots = int(std::min<long long>(arity, MORE));
      int symbol = entry.inner < 0 ? -1 : inner_symbols_[entry.inner + slots];
      out.push_back(symbol < 0 ? MARKER + slots : symbol);
      if (symbol >= 0) return;
    }
    if (entry.label < 0) {
      spell(label.text, out);
    } else {
      out.push_back(FIRST_LABEL + entry.label);
    }
  }

 private:
  // Most labels are told apart by the entry alone, with no second wait for memory.
  struct Entry {
    uint64_t head = 0;
    int label = -1, inner = -1;
  };
  static constexpr size_t HEAD = 7;

  // The first bytes, and the length as far as it goes.
  static uint64_t head_of(std::string_view text) {
    uint64_t head = std::min(text.size(), HEAD + 1);
    for (size_t k = 0; k < std::min(text.size(), HEAD); k++) head = head << 8 | uint8_t(text[k]);
    return head;
  }

  // The label's entry, or the empty one where it would go.
  size_t place_of(const Key& key) const {
    for (size_t place = key.home;; place = (place + 1) & (entries_.size() - 1)) {
      const Entry& entry = entries_[place];
      if (entry.label < 0) return place;
      bool is_whole = key.text.size() <= HEAD;
      if (entry.head == key.head && (is_whole || text_of(entry.label) == key.text)) return place;
    }
  }

  std::string bytes_;
  std::vector<int64_t> ends_;
  std::vector<int> pairs_, inner_symbols_;
  std::vector<Entry> entries_;
  int bits_ = 1;
};

}  // namespace treevec
