// Encoding: one walk over a tree's symbols, folding each finished sub-tree into its parent.
//
// Stored vectors fix the order of this arithmetic for good: nothing here may be fused or
// regrouped. cores/reference/encoder.py takes the same steps, and gives the same bits.
#pragma once

#include "interface.h"
#include "team/rows.h"

namespace treevec::TEAM {

// Lighter nodes cannot move a float32, so they are skipped; that bounds the stack.
constexpr double NEGLIGIBLE = 1.0 / (1LL << 60);

inline int slots_filled(const Geometry& geometry, int symbol) {
  return geometry.end_slot[symbol] - geometry.first_slot[symbol];
}

inline const float* filler_of(const Geometry& geometry, int symbol) {
  return geometry.fillers + (long long)symbol * geometry.filler_length;
}

// The column maps of whole paths: column j of f P is signs[j] * f[sources[j]].
struct ColumnMaps {
  Matrix<int> sources;
  Matrix<float> signs;

  ColumnMaps(Arena& arena, int count, int length)
      : sources(arena.take<int>(count, length)), signs(arena.take<float>(count, length)) {}

  void start(int path) const {
    fill(signs[path], signs.stride, 1.f);
    for (int j : each(sources.stride)) sources[path][j] = j;
    sync();
  }

  // `path` becomes `parent` followed by `slot`.
  INLINED void extend(const Geometry& geometry, int path, int parent, int slot) const {
    int length = signs.stride;
    shuffle(sources[path], geometry.column_sources + slot * length, sources[parent], length);
    shuffle(signs[path], geometry.column_signs + slot * length, sources[parent], length);
    assign(signs[path], length,
           [&](int j) { return load(signs[path] + j) * load(signs[parent] + j); });
  }

  // target = factor * filler P.
  INLINED void apply(float* target, const float* filler, int path, float factor) const {
    shuffle(target, filler, sources[path], signs.stride);
    assign(target, signs.stride,
           [&](int j) { return load(target + j) * load(signs[path] + j) * factor; });
  }
};

// Column maps commute with row maps, so each filler takes its whole path's column map at once,
// and only rows are mixed on the way up.
class Encoder {
 public:
  // `depth` bounds the levels of a tree's nodes that are not negligible.
  Encoder(const Geometry& geometry, Arena& arena, int depth)
      : geometry_(geometry),
        depth_(depth),
        length_(geometry.filler_length),
        levels_(arena.take<Level>(depth + 2)),
        maps_(arena, depth + 2, length_),
        fillers_(arena.take<float>(2, length_)),
        sums_(arena.take<float>(depth, geometry.rows * length_)) {}

  // The matrix of the tree whose symbols start here, or no matrix if it is too deep.
  Matrix<float> encode(const int* symbols) {
    next_ = symbols;
    maps_.start(0);
    enter(0, 1);
    if (!sum_slots()) return {nullptr, length_};
    add_leaf(0, geometry_.root, sum(0));
    return sum(0);
  }

  // A matrix without its padding, then zeros up to `dim`.
  void write(Matrix<float> matrix, float* vector) const {
    int rows = geometry_.rows, columns = geometry_.columns;
    if (columns == length_) {
      copy(vector, matrix.data, rows * columns);
    } else {
      for (int k = 0; k < rows; k++) {
        for (int j : each(columns)) vector[k * columns + j] = matrix[k][j];
      }
    }
    for (int j : each(rows * columns, geometry_.dim)) vector[j] = 0;
    sync();
  }

 private:
  struct Level {
    Shared<int> symbol, slot;  // the slot that is being filled
    Shared<double> weight;
  };

  Matrix<float> sum(int depth) const { return {sums_[depth], length_}; }

  // Leaves all but the root's own term in sum(0).
  bool sum_slots() {
    fill(sums_[0], sums_.stride, 0.f);
    for (int depth = 0;;) {
      Level& level = levels_[depth];
      if (level.slot == geometry_.end_slot[level.symbol]) {
        if (depth == 0) return true;
        fold(--depth);
      } else if (level.weight < NEGLIGIBLE) {
        skip_subtree();
      } else if (!add_small_child(depth)) {
        if (++depth == depth_) return false;
        fill(sums_[depth], sums_.stride, 0.f);
        continue;
      }
      levels_[depth].slot = levels_[depth].slot + 1;
    }
  }

  void enter(int depth, double weight) {
    int symbol = *next_++;
    levels_[depth].symbol = symbol;
    levels_[depth].slot = geometry_.first_slot[symbol];
    levels_[depth].weight = weight;
  }

  INLINED void descend(int depth) {
    int slot = levels_[depth].slot;
    enter(depth + 1, levels_[depth].weight * geometry_.gains[slot]);
    maps_.extend(geometry_, depth + 1, depth, slot);
  }

  // Reads the next child. If it is a leaf, or a node over one leaf, such as a tag over its word,
  // it needs no sum of its own: it is added at once, and the result is true.
  bool add_small_child(int depth) {
    int symbol = *next_, role = levels_[depth].slot * geometry_.role_length;
    descend(depth);
    if (!slots_filled(geometry_, symbol)) {
      add_leaf(depth + 1, geometry_.child_roles + role, sum(depth));
      return true;
    }
    bool has_one_child = geometry_.first_slot[symbol] == 1 && geometry_.end_slot[symbol] == 2;
    if (!has_one_child || slots_filled(geometry_, *next_)) return false;
    descend(depth + 1);
    const float *tag = mapped_filler(depth + 1, 0), *word = mapped_filler(depth + 2, 1);
    const float *tag_role = geometry_.child_roles + role,
                *word_role = geometry_.grandchild_roles + role;
    for (int j = 0; j < length_; j += LANES) {
      update(sum(depth), j, [=, tag = load(tag + j), word = load(word + j)](Lanes so_far, int k) {
        return so_far + tag * tag_role[k] + word * word_role[k];
      });
    }
    return true;
  }

  void add_leaf(int depth, const float* role, Matrix<float> target) {
    const float* filler = mapped_filler(depth, 0);
    for (int j = 0; j < length_; j += LANES) {
      update(target, j,
             [=, own = load(filler + j)](Lanes so_far, int k) { return so_far + own * role[k]; });
    }
  }

  // Adds gain Q (root (x) filler + sum), of the node just finished, to its parent at `depth`.
  void fold(int depth) {
    int length = geometry_.role_length, start = levels_[depth].slot * length;
    const float *filler = mapped_filler(depth + 1, 0), *role = geometry_.child_roles + start;
    const float* weights = geometry_.gained_weights + 2 * start;
    const int* sources = geometry_.row_sources + 2 * start;
    Matrix<float> below = sum(depth + 1);
    for (int j = 0; j < length_; j += LANES) {
      update(sum(depth), j, [=, own = load(filler + j)](Lanes so_far, int k) {
        Lanes first = load(below[sources[k]] + j) * weights[k];
        Lanes second = load(below[sources[length + k]] + j) * weights[length + k];
        return so_far + (first + second + own * role[k]);
      });
    }
  }

  // Passes the lanes from column j of every row k through element(lanes, k).
  template <class Element>
  INLINED void update(Matrix<float> matrix, int j, Element element) const {
    float* row = matrix.data + j;
    UNROLLED
    for (int k = 0, rows = geometry_.rows; k < rows; k++, row += matrix.stride) {
      store(row, element(load(row), k));
    }
    sync();
  }

  INLINED const float* mapped_filler(int depth, int row) const {
    maps_.apply(fillers_[row], filler_of(geometry_, levels_[depth].symbol), depth, 1);
    return fillers_[row];
  }

  void skip_subtree() {
    for (int waiting = 1; waiting;) waiting += slots_filled(geometry_, *next_++) - 1;
  }

  const Geometry& geometry_;
  int depth_, length_;
  Level* levels_;
  ColumnMaps maps_;
  Matrix<float> fillers_, sums_;
  const int* next_ = nullptr;
};

}  // namespace treevec::TEAM
