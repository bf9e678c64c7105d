// Unweighted fragment vectors, for search. The twin of `FragmentEmbedding._encode_in_numpy`.
//
// Stored vectors depend on every key here, and on the order of the sums.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

namespace treevec {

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
  static constexpr uint64_t EDGE = 1, SIBLINGS = 2;
  static constexpr int CELLS_PER_FRAGMENT = 4;

  struct Parent {
    uint64_t label;
    int64_t children_to_come;
    int64_t latest_child;  // or -1
  };

  // SplitMix64's finaliser.
  static uint64_t mixed(uint64_t key) {
    key = (key ^ key >> 30) * 0xBF58476D1CE4E5B9;
    key = (key ^ key >> 27) * 0x94D049BB133111EB;
    return key ^ key >> 31;
  }

  static uint64_t paired(uint64_t first, uint64_t kind, uint64_t second) {
    return mixed(mixed(first + kind) + second);
  }

  // Every label, edge and pair of neighbouring siblings.
  void list_fragments(const uint64_t* labels, const int64_t* arities, int64_t size) {
    keys_.assign(labels, labels + size);
    parents_.clear();
    for (int64_t node = 0; node < size; node++) {
      if (!parents_.empty()) {
        Parent& parent = parents_.back();
        keys_.push_back(paired(parent.label, EDGE, labels[node]));
        if (parent.latest_child >= 0) {
          keys_.push_back(paired(labels[parent.latest_child], SIBLINGS, labels[node]));
        }
        parent.latest_child = node;
        if (--parent.children_to_come == 0) parents_.pop_back();
      }
      if (arities[node] > 0) parents_.push_back({labels[node], arities[node], -1});
    }
  }

  void add_fragment(uint64_t key, size_t occurrences) {
    double weight = std::sqrt(double(occurrences) / CELLS_PER_FRAGMENT);
    for (int cell = 0; cell < CELLS_PER_FRAGMENT; cell++) {
      uint64_t hash = mixed(key + cell);
      sums_[(hash >> 1) % sums_.size()] += (1 - 2 * int(hash & 1)) * weight;
    }
  }

  std::vector<uint64_t> keys_;
  std::vector<Parent> parents_;
  std::vector<double> sums_;
};

}  // namespace treevec
