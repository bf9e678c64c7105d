// The well-formed tree nearest to a vector, by a beam search over edits. The twin of
// `space/search.py`, which says how it works.
#pragma once

#include <numeric>
#include <utility>

#include "space/grammar.h"

namespace treevec::space {

constexpr size_t BEAM = 20, TRIED = 3, RANKED = 32, MANY_CHILDREN = 256, MOST_SPROUTED = 2048;
constexpr float PLACED_METRIC = 0.125, PRIOR = 4, SIZE_ERROR = 2.5, BULK = 0.07f;
constexpr int FREE_DEPTH = 2;

// A tree in the beam. Its first node stands above its root.
struct Found {
  Nodes nodes;
  double cost;
  int next, unvisited;  // the node to edit next, and how many are still to be edited
  uint64_t hash;
};

class Search {
 public:
  // `budget` counts the nodes of the trees that are tried.
  Search(const Layout& layout, const Grammar& grammar, const float* target, long long budget)
      : layout_(layout), grammar_(grammar), target_(target), budget_(budget), encoder_(layout) {}

  // The best trees, best first.
  std::vector<Found> run(const Nodes& start, const volatile uint8_t* stop) {
    consider(start, 1);
    while (work_ < budget_ && !*stop) {
      auto has_more = [](const Found& found) { return found.unvisited > 0; };
      auto found = std::find_if(beam_.begin(), beam_.end(), has_more);
      if (found == beam_.end()) break;
      if (found->hash != hash_) take_up(*found);
      int node = found->next;
      found->next = node % (int(tree_.size()) - 1) + 1;
      found->unvisited--;
      edit(node);
    }
    return beam_;
  }

 private:
  struct Ranking {
    uint64_t hash = 0;
    long long work = 0;
    std::vector<std::pair<float, int>> children;
  };

  // Scoring

  double distance_to(const Nodes& nodes) {
    auto label_of = [&](int64_t node) { return grammar_.labels[nodes[node + 1].label].key; };
    auto arity_of = [&](int64_t node) { return nodes[node + 1].arity; };
    encoder_.encode(int64_t(nodes.size()) - 1, label_of, arity_of, vector_.data());
    return PLACED_METRIC * squared_error(layout_.placed) + squared_error(layout_.free);
  }

  double squared_error(const Block& block) const {
    constexpr int LANES = 16;  // separate sums let the compiler use vector registers
    float sums[LANES] = {};
    auto term = [&](int at) { return (target_[at] - vector_[at]) * (target_[at] - vector_[at]); };
    int column = block.start, end = block.start + block.dim;
    for (; column + LANES <= end; column += LANES) {
      for (int lane = 0; lane < LANES; lane++) sums[lane] += term(column + lane);
    }
    for (; column < end; column++) sums[0] += term(column);
    return std::accumulate(sums, sums + LANES, 0.0);
  }

  double cost_of(const Nodes& nodes, double surprise) {
    double root = std::max(1.0f, target_[0] / SIZE_WEIGHT);
    double size = nodes.size() - 1, wanted = root * root;
    double excess = surprise - grammar_.usual_surprise * std::min(size, wanted);
    double prior = std::exp(std::clamp(PRIOR * excess / layout_.free.dim, -100.0, 100.0));
    return distance_to(nodes) * prior * (1 + SIZE_ERROR * std::pow(size / wanted - 1, 2));
  }

  // Puts a tree in the beam, if it is new, well formed and good enough.
  void consider(const Nodes& nodes, int next) {
    work_ += nodes.size();
    uint64_t hash = 1;
    for (Node node : nodes) hash = (hash + (uint64_t(node.label) << 32 | node.arity)) * ODD >> 1;
    hash = mixed(hash);
    if (seen_.find(hash)) return;
    seen_.put(hash, true);
    double surprise = 0;
    auto count = [&](const float* one) { surprise += one ? *one : INFINITY; };
    auto arity_of = [&](int64_t node) { return nodes[node].arity; };
    walk_.over(nodes.size(), arity_of, [&](int64_t node, int64_t parent, int64_t, int64_t) {
      count(grammar_.node(nodes[node].label, nodes[node].arity));
      if (parent >= 0) count(grammar_.edge(nodes[parent].label, nodes[node].label));
    });
    if (surprise == INFINITY) return;
    double cost = cost_of(nodes, surprise);
    auto is_worse = [&](const Found& found) { return found.cost > cost; };
    auto place = std::find_if(beam_.begin(), beam_.end(), is_worse);
    if (size_t(place - beam_.begin()) == BEAM) return;
    int size = int(nodes.size()) - 1;
    beam_.insert(place, {nodes, cost, std::min(next, size), size, hash});
    if (beam_.size() > BEAM) beam_.pop_back();
  }

  // Proposing

  void take_up(const Found& found) {
    tree_ = found.nodes;
    hash_ = found.hash;
    prior_ = PRIOR * float(distance_to(tree_)) / float(layout_.free.dim);
    for (int at = 0; at < layout_.dim(); at++) residual_[at] = target_[at] - vector_[at];
    parents_.assign(tree_.size(), 0);
    ends_.assign(tree_.size(), 0);
    auto arity_of = [&](int64_t node) { return tree_[node].arity; };
    walk_.over(tree_.size(), arity_of,
               [&](int64_t node, int64_t parent, int64_t, int64_t) { parents_[node] = parent; });
    for (int node = int(tree_.size()) - 1; node > 0; node--) {
      ends_[node] = std::max(ends_[node], node + 1);
      ends_[parents_[node]] = std::max(ends_[parents_[node]], ends_[node]);
    }
  }

  // What adding a fragment would do to the cost, but for a constant.
  float cost_of(const Option& option, float weight) const {
    float along = 0;
    for (Cell cell : option.code) along += cell.sign * residual_[cell.column];
    return prior_ * option.surprise - 2 * weight * along;
  }

  std::pair<float, int> best_arity(int label) const {
    std::pair<float, int> best = {INFINITY, 0};
    for (const Option& arity : grammar_.labels[label].arities) {
      float bulk = BULK * float(arity.choice);
      best = std::min(best, {cost_of(arity, NODE_WEIGHT) + bulk, arity.choice});
    }
    return best;
  }

  // A label's likeliest children. A long list is ranked again only once other work has outgrown it.
  const std::vector<std::pair<float, int>>& ranked(int parent) {
    const int* known = ranking_numbers_.find(mixed(parent + 1));
    if (!known) {
      known = &ranking_numbers_.put(mixed(parent + 1), int(rankings_.size()));
      rankings_.emplace_back();
    }
    Ranking& ranking = rankings_[*known];
    const auto& options = grammar_.labels[parent].children;
    bool is_recent = options.size() > MANY_CHILDREN && work_ < ranking.work;
    if (ranking.hash == hash_ || is_recent) return ranking.children;
    scored_.clear();
    for (const Option& child : options) {
      scored_.push_back(
          {cost_of(child, EDGE_WEIGHT) + best_arity(child.choice).first, child.choice});
    }
    auto end = scored_.begin() + std::min(RANKED, scored_.size());
    std::partial_sort(scored_.begin(), end, scored_.end());
    work_ += options.size() / 8;
    ranking = {hash_, work_ + (long long)options.size(), {scored_.begin(), end}};
    return ranking.children;
  }

  // Appends new sub-trees that could be `count` children of a label, unless they are too large.
  bool sprout_under(int label, int count, Nodes& out) {
    std::vector<std::pair<int, int>> waiting;  // labels and depths
    auto choose = [&](int parent, int arity, int depth) {
      std::vector<int> chosen;
      int smallest = grammar_.labels[parent].smallest;
      auto offer = [&](int child) {
        bool shrinks = grammar_.labels[child].smallest < smallest;
        if (int(chosen.size()) < arity && (depth < FREE_DEPTH || shrinks)) chosen.push_back(child);
      };
      for (auto [_, child] : ranked(parent)) offer(child);
      if (chosen.empty()) {
        for (const Option& child : grammar_.labels[parent].children) offer(child.choice);
      }
      while (arity--) waiting.push_back({chosen[arity % chosen.size()], depth});
    };
    if (count) choose(label, count, 0);
    while (!waiting.empty() && out.size() <= MOST_SPROUTED) {
      auto [child, depth] = waiting.back();
      waiting.pop_back();
      int arity = depth + 1 < FREE_DEPTH ? best_arity(child).second : grammar_.arity_from(child, 0);
      out.push_back({child, arity});
      if (arity) choose(child, arity, depth + 1);
    }
    work_ += out.size();
    return waiting.empty();
  }

  // Editing

  Nodes span(int first, int end) const { return {tree_.begin() + first, tree_.begin() + end}; }

  static Nodes joined(Nodes first, const Nodes& second) {
    first.insert(first.end(), second.begin(), second.end());
    return first;
  }

  // Tries `count` sub-trees in place of `replaced` siblings, of which `node` is the first.
  void replace(int node, int replaced, const Nodes& with, int count) {
    int parent = parents_[node], arity = tree_[parent].arity + count - replaced, end = node;
    if (!grammar_.node(tree_[parent].label, arity)) return;
    while (replaced--) end = ends_[end];
    candidate_.assign(tree_.begin(), tree_.begin() + node);
    candidate_.insert(candidate_.end(), with.begin(), with.end());
    candidate_.insert(candidate_.end(), tree_.begin() + end, tree_.end());
    candidate_[parent].arity = arity;
    consider(candidate_, node);
  }

  // Tries a new parent for the `count` siblings from `first` on, with any more that it needs.
  void adopt(int node, int replaced, int first, int count) {
    std::vector<int> labels;
    for (auto [_, label] : ranked(tree_[parents_[node]].label)) {
      bool may = labels.size() < TRIED && grammar_.arity_from(label, count) >= 0;
      for (int child = first, left = count; may && left--; child = ends_[child]) {
        may = grammar_.edge(label, tree_[child].label);
      }
      if (may) labels.push_back(label);
    }
    int end = first;
    for (int left = count; left--;) end = ends_[end];
    for (int label : labels) {
      for (int arity : {grammar_.arity_from(label, count), best_arity(label).second}) {
        Nodes top = {{label, arity}}, more;
        if (arity < count || !sprout_under(label, arity - count, more)) continue;
        replace(node, replaced, joined(joined(top, span(first, end)), more), 1);
        if (arity > count) replace(node, replaced, joined(joined(top, more), span(first, end)), 1);
      }
    }
  }

  // Tries a sub-tree in the place of each later one of its label, and under other parents.
  void move(int node) {
    int end = ends_[node], size = int(tree_.size()), label = tree_[node].label,
        home = parents_[node];
    for (int other = end; other < size && work_ < budget_; other++) {
      if (tree_[other].label != label) continue;
      Nodes before = joined(joined(span(0, node), span(other, ends_[other])), span(end, other));
      consider(joined(joined(before, span(node, end)), span(ends_[other], size)), node);
    }
    if (!grammar_.node(tree_[home].label, tree_[home].arity - 1)) return;
    for (int parent = 1; parent < size; parent++) {
      auto [above, arity] = tree_[parent];
      if ((parent >= node && parent < end) || !grammar_.edge(above, label)) continue;
      if (!grammar_.node(above, arity + (parent != home))) continue;
      for (int place = parent + 1; work_ < budget_; place = ends_[place]) {
        Nodes moved = tree_;
        moved[home].arity--;
        moved[parent].arity++;
        auto at = moved.begin();
        if (place < node) std::rotate(at + place, at + node, at + end);
        if (place > end) std::rotate(at + node, at + end, at + place);
        consider(moved, node);
        if (place == ends_[parent]) break;
      }
    }
  }

  // Tries a node and its next sibling in the other order, under a new parent, or one under the
  // other.
  void regroup(int node) {
    int end = ends_[node];
    Nodes both = span(node, ends_[end]), right = span(end, ends_[end]);
    adopt(node, 2, node, 2);
    replace(node, 2, joined(right, span(node, end)), 2);
    both[0].arity++;
    replace(node, 2, both, 1);
    right[0].arity++;
    right.insert(right.begin() + 1, tree_.begin() + node, tree_.begin() + end);
    replace(node, 2, right, 1);
  }

  // Tries a new sub-tree in place of a node, and beside it.
  void sprout(int node, bool is_last) {
    std::vector<int> labels = {tree_[node].label};
    for (auto [_, label] : ranked(tree_[parents_[node]].label)) {
      if (labels.size() <= TRIED) labels.push_back(label);
    }
    for (int label : labels) {
      Nodes fresh = {{label, best_arity(label).second}};
      if (!sprout_under(label, fresh[0].arity, fresh)) continue;
      replace(node, 1, fresh, 1);
      replace(node, 0, fresh, 1);
      if (is_last) replace(node, 1, joined(span(node, ends_[node]), fresh), 2);
    }
  }

  void edit(int node) {
    int arity = tree_[node].arity, end = ends_[node];
    bool is_last = end == ends_[parents_[node]];
    replace(node, 1, {}, 0);
    if (arity) {
      replace(node, 1, span(node + 1, end), arity);
      adopt(node, 1, node + 1, arity);
    }
    for (int child = node + 1; child < end && work_ < budget_; child = ends_[child]) {
      replace(node, 1, span(child, ends_[child]), 1);
    }
    adopt(node, 1, node, 1);
    if (!is_last) regroup(node);
    move(node);
    sprout(node, is_last);
  }

  static constexpr uint64_t ODD = 0x9E3779B97F4A7C15;

  const Layout& layout_;
  const Grammar& grammar_;
  const float* target_;
  long long budget_;
  Encoder encoder_;
  Walk walk_;
  std::vector<float> vector_ = std::vector<float>(layout_.dim()), residual_ = vector_;
  std::vector<Found> beam_;
  Table<bool> seen_;
  long long work_ = 0;

  // The tree that is being edited.
  Nodes tree_, candidate_;
  std::vector<int> parents_, ends_;
  uint64_t hash_ = 0;
  float prior_ = 0;
  Table<int> ranking_numbers_;
  std::vector<Ranking> rankings_;
  std::vector<std::pair<float, int>> scored_;
};

}  // namespace treevec::space
