// The nodes and edges that `fit` saw, as the search needs them. The twin of `space/grammar.py`.
#pragma once

#include "space/layout.h"

namespace treevec::space {

struct Node {
  int label, arity;
};
using Nodes = std::vector<Node>;  // in preorder: one tree, or several

// An arity or a child that a label may have.
struct Option {
  int choice;
  float surprise;
  Code code;
};

struct Label {
  uint64_t key;
  int smallest;                           // the size of its smallest sub-tree
  std::vector<Option> arities, children;  // the arities ascend
};

// The last label stands above the root.
struct Grammar {
  std::vector<Label> labels;
  Table<float> surprises;  // of each node and edge, by its key
  float usual_surprise;    // for each node of the corpus

  void allow(const Block& block, Kind kind, int label, int choice, float surprise) {
    uint64_t key = paired(labels[label].key, kind, kind == EDGE ? labels[choice].key : choice);
    auto& options = kind == EDGE ? labels[label].children : labels[label].arities;
    options.push_back({choice, surprise, block.code_of(key)});
    surprises.put(key, surprise);
  }

  const float* edge(int parent, int child) const {
    return surprises.find(paired(labels[parent].key, EDGE, labels[child].key));
  }

  const float* node(int label, int arity) const {
    return surprises.find(paired(labels[label].key, NODE, arity));
  }

  // The least arity of a label that is at least this one, or -1.
  int arity_from(int label, int least) const {
    for (const Option& arity : labels[label].arities) {
      if (arity.choice >= least) return arity.choice;
    }
    return -1;
  }
};

}  // namespace treevec::space
