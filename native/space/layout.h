// The part of a TreeSpace's vector that compares. The twin of `space/layout.py`.
//
// Stored vectors depend on every key and weight here. The weights are binary fractions, so no sum
// depends on its order.
#pragma once

#include <array>

#include "fragments.h"

namespace treevec::space {

constexpr float INNER_WEIGHT = 1, LEAF_WEIGHT = 0.75, LEVEL_WEIGHT = 0.125, SIZE_WEIGHT = 0.75;
constexpr float NODE_WEIGHT = 0.375, EDGE_WEIGHT = 0.25, SIBLINGS_WEIGHT = 0.375;
constexpr int KNOTS = 5, STEPS = 8, DEEPEST_SHAPE = 9;

// A map from keys, which are hashes already and never 0.
template <class Value>
class Table {
 public:
  const Value* find(uint64_t key) const {
    const Slot& slot = slots_[place_of(key)];
    return slot.key ? &slot.value : nullptr;
  }

  const Value& put(uint64_t key, const Value& value) {
    if (2 * ++count_ > slots_.size()) {
      std::vector<Slot> old(4 * slots_.size());
      old.swap(slots_);
      for (const Slot& slot : old) slots_[place_of(slot.key)] = slot;
    }
    return (slots_[place_of(key)] = {key, value}).value;
  }

 private:
  struct Slot {
    uint64_t key;
    Value value;
  };

  size_t place_of(uint64_t key) const {
    size_t mask = slots_.size() - 1, place = key & mask;
    while (slots_[place].key && slots_[place].key != key) place = (place + 1) & mask;
    return place;
  }

  std::vector<Slot> slots_ = std::vector<Slot>(256);
  size_t count_ = 0;
};

// A fragment's unit vector. Here a cell's `sign` is its whole amount.
using Code = std::array<Cell, CELLS_PER_FRAGMENT>;

// A run of columns. The commonest fragments have one each, and the others are hashed over all.
struct Block {
  int start, dim;
  Table<int> own_columns;

  Code code_of(uint64_t key) const {
    Code code;
    const int* own = own_columns.find(key);
    for (int number = 0; number < CELLS_PER_FRAGMENT; number++) {
      Cell cell = hashed_cell(key, number, dim);
      if (own) {
        code[number] = {start + *own, number ? 0 : cell.sign};
      } else {
        code[number] = {start + cell.column, cell.sign / 2};
      }
    }
    return code;
  }
};

// Column 0 is the square root of the tree's size.
struct Layout {
  Block placed, free;

  int dim() const { return free.start + free.dim; }
};

class Encoder {
 public:
  explicit Encoder(const Layout& layout) : layout_(layout) {}

  // Writes the vector of the tree with these label keys and arities, and gives its checksum.
  template <class Label, class Arity>
  uint64_t encode(int64_t size, Label label_of, Arity arity_of, float* vector) {
    std::fill_n(vector, layout_.dim(), 0.0f);
    vector[0] = SIZE_WEIGHT * std::sqrt(float(size));
    uint64_t checksum = 0;
    auto add = [&](const Block& block, uint64_t key, float weight) {
      Remembered& recent = recent_[key % recent_.size()];
      if (recent.key != key) recent = {key, block.code_of(key)};
      for (Cell cell : recent.code) vector[cell.column] += cell.sign * weight;
    };
    walk_.over(size, arity_of, [&](int64_t node, int64_t parent, int64_t left, int64_t depth) {
      uint64_t label = label_of(node), key = paired(label, NODE, arity_of(node));
      checksum += paired(key, SUBTREE, node);
      add(layout_.free, key, NODE_WEIGHT);
      add(layout_.free, paired(parent < 0 ? 0 : label_of(parent), EDGE, label), EDGE_WEIGHT);
      if (left >= 0) add(layout_.free, paired(label_of(left), SIBLINGS, label), SIBLINGS_WEIGHT);

      bool is_inner = arity_of(node) > 0;
      int64_t place = ((KNOTS - 1) * STEPS * node + size / 2) / size;
      int64_t level = 2 * std::min<int64_t>(depth, DEEPEST_SHAPE) + is_inner;
      float share = 1 - float(place % STEPS) / STEPS;
      for (int64_t knot = place / STEPS; knot <= place / STEPS + 1; knot++, share = 1 - share) {
        float weight = is_inner ? INNER_WEIGHT : LEAF_WEIGHT;
        add(layout_.placed, paired(label, PLACE, knot), weight * share);
        add(layout_.placed, paired(level, SHAPE, knot), LEVEL_WEIGHT * share);
      }
    });
    return checksum;
  }

 private:
  struct Remembered {
    uint64_t key;
    Code code;
  };

  const Layout& layout_;
  Walk walk_;
  std::array<Remembered, 2048> recent_ = {};
};

}  // namespace treevec::space
