// From symbols back to labels and child counts. The twin of `Alphabet.tree`.
#pragma once

#include "host/lexicon.h"

namespace treevec {

// Trees as flat arrays. A label that is not the codec's is numbered on from those, by `spelled`.
class Layouts {
 public:
  explicit Layouts(const Lexicon& lexicon) : lexicon_(lexicon) {}

  // A damaged vector may give any symbols, so every whole tree of them has a layout.
  void add_tree(const int* symbols, int length) {
    waiting_.assign(1, {-1, false});
    for (int k = 0; k < length && !waiting_.empty(); k++) {
      Slot slot = waiting_.back();
      waiting_.pop_back();
      int symbol = symbols[k];
      if (slot.is_name) {
        add_to_name(slot.owner, symbol);
      } else if (slot.owner < 0 || symbol < BUNDLE || symbol >= FIRST_LABEL) {
        slot = add_node(slot.owner, symbol);
      }
      waiting_.insert(waiting_.end(), lexicon_.slots_filled(symbol), slot);
      if (MARKER <= symbol && symbol < BUNDLE) waiting_.back().is_name = true;
    }
    starts.push_back(static_cast<long long>(labels.size()));
  }

  std::vector<int> labels, arities;
  std::vector<long long> starts{0};
  std::vector<std::string> spelled;

 private:
  // An open slot: the node that it serves, and whether it holds that node's name.
  struct Slot {
    long long owner;
    bool is_name;
  };

  Slot add_node(long long parent, int symbol) {
    if (parent >= 0) arities[parent]++;
    int label = lexicon_.label_of(symbol);
    if (label < 0) {
      label = lexicon_.label_count() + int(spelled.size());
      spelled.emplace_back();
    }
    labels.push_back(label);
    arities.push_back(0);
    return {static_cast<long long>(labels.size()) - 1, TEXT <= symbol && symbol < MARKER};
  }

  void add_to_name(long long node, int symbol) {
    std::string& name = spelled[labels[node] - lexicon_.label_count()];
    if (symbol < TEXT) name += char(symbol);
    if (symbol >= FIRST_LABEL) name += lexicon_.text_of(lexicon_.label_of(symbol));
  }

  const Lexicon& lexicon_;
  std::vector<Slot> waiting_;
};

}  // namespace treevec
