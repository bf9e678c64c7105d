// Reading and writing ordinary Penn brackets. Text with a fault, or in a rare notation, is left to
// the Python twin in formats/brackets/, which therefore words every message.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace treevec::brackets {

constexpr bool is_space(uint32_t c) { return c == ' ' || (c >= '\t' && c <= '\r'); }
constexpr bool ends_word(uint32_t c) { return c <= ')' && (c >= '(' || is_space(c)); }
constexpr bool is_slash(uint32_t c) { return c == '/' || c == '\\'; }

// Whether a word may hold the start of a string of AMR, which follows a role or a slash.
// `is_role` says whether the word before may be one, and is set for this word.
template <class Iterator>
bool starts_amr_string(Iterator start, Iterator end, bool& is_role) {
  bool follows_role = is_role;
  is_role = *start == ':' || end[-1] == '/';
  Iterator quote = std::find(start, end, '"');
  if (quote == end) return false;
  return quote == start ? follows_role : *start == ':' || quote[-1] == '/';
}

struct Node {
  uint32_t start, end;  // of its label in the text
  uint32_t arity;
  uint32_t same_label;  // an earlier node with an equal label, or this node
};

struct TreeStart {
  size_t node, line;
};

// Whole lines of whole trees. Lines are counted from 0, where the scan began.
struct Scan {
  std::vector<Node> nodes;  // of all the trees, in preorder
  std::vector<TreeStart> trees;
  size_t settled = 0;         // how many trees come before the last line at the margin
  size_t end = 0, lines = 0;  // where the text that was not read begins
};

// `Char` is one character of a Python str, which takes 1, 2 or 4 bytes.
template <class Char>
class Scanner {
 public:
  Scanner(const Char* text, size_t size, size_t start) : text_(text), size_(size), at_(start) {
    scan_.end = start;
  }

  // Reads the tree at the start, and each later one that begins its line with `margin`.
  Scan run(std::string_view margin) && {
    size_t node_count = 0, tree_count = 0;
    while (read_trees_of_line()) {
      node_count = scan_.nodes.size();
      scan_.settled = tree_count;
      tree_count = scan_.trees.size();
      scan_.end = at_;
      scan_.lines = line_;
      skip_blank_lines();
      if (!continues_with(margin)) break;
    }
    scan_.nodes.resize(node_count);
    scan_.trees.resize(tree_count);
    return std::move(scan_);
  }

 private:
  // Reads past the first line end that is outside any tree. False if the twin must take over.
  bool read_trees_of_line() {
    while (at_ < size_) {
      Char c = text_[at_];
      if (is_space(c)) {
        at_++;
        line_ += c == '\n';
        if (c == '\n' && unclosed_.empty()) return true;
      } else if (!(c == '(' ? open() : c == ')' ? close() : word())) {
        return false;
      }
    }
    return false;
  }

  bool open() {
    bool may_be_ccg = (at_ && is_slash(text_[at_ - 1])) || next() == '<';
    if (unclosed_.empty()) scan_.trees.push_back({scan_.nodes.size(), line_});
    size_t node = add_node();
    unclosed_.push_back(node);
    label_due_ = true;
    at_++;
    return !may_be_ccg;
  }

  bool close() {
    if (unclosed_.empty()) return false;
    const Node& node = scan_.nodes[unclosed_.back()];
    bool becomes_leaf = !node.arity && node.end > node.start;
    bool may_be_ccg = is_slash(next());
    unclosed_.pop_back();
    label_due_ = false;
    at_++;
    return !becomes_leaf && !may_be_ccg;
  }

  bool word() {
    if (unclosed_.empty()) return false;
    size_t index = label_due_ ? unclosed_.back() : add_node();
    label_due_ = false;
    Node& node = scan_.nodes[index];
    size_t end = at_;
    uint32_t hash = 0;
    for (; end < size_ && !ends_word(text_[end]); end++) hash = (hash + text_[end]) * 0x9E3779B1u;
    node.start = uint32_t(at_);
    node.end = uint32_t(end);
    bool may_be_amr_string = starts_amr_string(text_ + at_, text_ + end, last_word_is_role_);
    at_ = end;
    uint32_t& seen = node_by_hash_[hash >> (32 - HASH_BITS)];
    const Node& other = scan_.nodes[seen];
    if (!std::equal(text_ + node.start, text_ + node.end, text_ + other.start, text_ + other.end)) {
      seen = uint32_t(index);
    }
    node.same_label = seen;
    return !may_be_amr_string;
  }

  size_t add_node() {
    size_t index = scan_.nodes.size();
    if (!unclosed_.empty()) scan_.nodes[unclosed_.back()].arity++;
    scan_.nodes.emplace_back().same_label = uint32_t(index);
    return index;
  }

  void skip_blank_lines() {
    for (size_t ahead = at_; ahead < size_ && is_space(text_[ahead]); ahead++) {
      if (text_[ahead] != '\n') continue;
      at_ = ahead + 1;
      line_++;
    }
  }

  bool continues_with(std::string_view ascii) const {
    return ascii.size() <= size_ - at_ &&
           std::equal(ascii.begin(), ascii.end(), text_ + at_,
                      [](char wanted, Char found) { return Char(wanted) == found; });
  }

  Char next() const { return at_ + 1 < size_ ? text_[at_ + 1] : Char(0); }

  static constexpr int HASH_BITS = 11;

  const Char* text_;
  size_t size_, at_, line_ = 0;
  Scan scan_;
  std::vector<size_t> unclosed_;
  bool label_due_ = false, last_word_is_role_ = false;
  // A cache, so that most labels need no new str. A collision costs only time.
  std::array<uint32_t, 1 << HASH_BITS> node_by_hash_{};
};

// One tree's text in UTF-8, from its nodes in preorder.
class Writer {
 public:
  // False if the twin must write this tree, or refuse it.
  bool add(std::string_view label, size_t arity) {
    auto is_forbidden = [](unsigned char c) { return !c || ends_word(c); };
    if (std::any_of(label.begin(), label.end(), is_forbidden)) return false;
    char first = label.empty() ? '\0' : label.front();
    bool may_be_ccg = arity && first == '<';
    if (label.empty() || may_be_ccg) return false;
    if (starts_amr_string(label.begin(), label.end(), last_label_is_role_)) return false;

    if (!text_.empty()) text_ += ' ';
    if (arity) text_ += '(';
    text_ += label;
    if (arity) {
      children_due_.push_back(arity);
      return true;
    }
    while (!children_due_.empty() && --children_due_.back() == 0) {
      children_due_.pop_back();
      text_ += ')';
    }
    return true;
  }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
  std::vector<size_t> children_due_;
  bool last_label_is_role_ = false;
};

}  // namespace treevec::brackets
