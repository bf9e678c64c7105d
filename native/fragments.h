// Fragments' keys and cells, and unweighted fragment vectors. The twin of `search/counting.py` and
// of `FragmentEmbedding._encode_in_numpy`.
//
// Stored vectors depend on every key here, and on the order of the sums.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace treevec {

enum Kind : uint64_t { EDGE = 1, SIBLINGS = 2, SHAPE = 5, SUBTREE = 7, NODE = 8, PLACE = 9 };
constexpr int CELLS_PER_FRAGMENT = 4;

// SplitMix64's finaliser.
inline uint64_t mixed(uint64_t key) {
  key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
  key = (key ^ key >> 27) * 0x94D049BB133111EB;
  return key ^ key >> 31;
}

inline uint64_t paired(uint64_t first, Kind kind, uint64_t second) {
  return mixed(mixed(first + kind) + second);
}

struct Cell {
  int column;
  float sign;
};

inline Cell hashed_cell(uint64_t key, int cell, size_t dim) {
  uint64_t hash = mixed(key + cell);
  return {int((hash >> 1) % dim), float(1 - 2 * int(hash & 1))};
}

// Gives each node of a preorder its parent, its left sibling (each -1 for none) and its depth.
class Walk {
 public:
  template <class Arity, class Visit>
  void over(int64_t size, Arity arity_of, Visit visit) {
    open_.clear();
    for (int64_t node = 0; node < size; node++) {
      Open above = open_.empty() ? Open{-1, 0, -1, -1} : open_.back();
      visit(node, above.node, above.latest_child, above.depth + 1);
      if (!open_.empty()) {
        open_.back().latest_child = node;
        if (--open_.back().children_to_come == 0) open_.pop_back();
      }
      if (arity_of(node) > 0) open_.push_back({node, arity_of(node), -1, above.depth + 1});
    }
  }

 private:
  struct Open {
    int64_t node, children_to_come, latest_child, depth;
  };
  std::vector<Open> open_;
};

class FragmentEncoder {
 public:
  explicit FragmentEncoder(size_t dim) : sums_(dim) {}

  // One tree, as each node's label key and number of children, in preorder.
  void encode(const uint64_t* labels, const int64_t* arities, int64_t size, float* vector) {
    list_fragments(labels, arities, size);
    std::sort(keys_.begin(), keys_.end());
    std::fill(sums_.begin(), sums_.end(), 0.0);
    for (size_t first = 0, end = 0; first < keys_.size(); first = end) {
      while (end < keys_.size() && keys_[end] == keys_[first]) end++;
      add_fragment(keys_[first], end - first);
    }
    std::copy(sums_.begin(), sums_.end(), vector);
  }

 private:
  // Every label, edge and pair of neighbouring siblings.
  void list_fragments(const uint64_t* labels, const int64_t* arities, int64_t size) {
    keys_.assign(labels, labels + size);
    auto arity_of = [&](int64_t node) { return arities[node]; };
    walk_.over(size, arity_of, [&](int64_t node, int64_t parent, int64_t left, int64_t) {
      if (parent >= 0) keys_.push_back(paired(labels[parent], EDGE, labels[node]));
      if (left >= 0) keys_.push_back(paired(labels[left], SIBLINGS, labels[node]));
    });
  }

  void add_fragment(uint64_t key, size_t occurrences) {
    double weight = std::sqrt(double(occurrences) / CELLS_PER_FRAGMENT);
    for (int number = 0; number < CELLS_PER_FRAGMENT; number++) {
      Cell cell = hashed_cell(key, number, sums_.size());
      sums_[cell.column] += cell.sign * weight;
    }
  }

  std::vector<uint64_t> keys_;
  std::vector<double> sums_;
  Walk walk_;
};

}  // namespace treevec
