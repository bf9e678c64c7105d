// A TreeSpace's hot loops, for Python. Its caller has checked every table.
#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include "host/arrays.h"
#include "space/search.h"

namespace treevec::space {

using Keys = HostArray<const uint64_t>;
using Numbers = HostArray<const int64_t>;
using Floats = HostArray<const float>;

inline Block block_of(int start, int dim, Keys keys, Numbers columns) {
  Block block = {start, dim, {}};
  for (size_t at = 0; at < keys.size(); at++) {
    block.own_columns.put(keys.data()[at], int(columns.data()[at]));
  }
  return block;
}

inline void encode(const Layout& layout, Keys labels, Numbers arities, Numbers starts,
                   HostArray<float> vectors, HostArray<uint64_t> checksums) {
  size_t rows = checksums.size();
  require(vectors.ndim() == 2 && vectors.shape(0) == rows && starts.size() == rows + 1 &&
              vectors.shape(1) >= size_t(layout.dim()),
          "not a row for each tree");
  nb::gil_scoped_release unlocked;
  Encoder encoder(layout);
  for (size_t row = 0; row < rows; row++) {
    int64_t start = starts.data()[row], size = starts.data()[row + 1] - start;
    auto label_of = [&](int64_t node) { return labels.data()[start + node]; };
    auto arity_of = [&](int64_t node) { return arities.data()[start + node]; };
    float* vector = vectors.data() + row * vectors.shape(1);
    checksums.data()[row] = encoder.encode(size, label_of, arity_of, vector);
  }
}

// `nodes` and `edges` have rows of a label and an arity or a child, in order.
inline Grammar grammar_of(const Layout& layout, Keys keys, Numbers smallest, Numbers nodes,
                          Floats node_surprises, Numbers edges, Floats edge_surprises,
                          float usual) {
  Grammar grammar = {{}, {}, usual};
  for (size_t label = 0; label < keys.size(); label++) {
    grammar.labels.push_back({keys.data()[label], int(smallest.data()[label]), {}, {}});
  }
  auto allow = [&](Kind kind, const int64_t* row, const Floats& surprises) {
    for (size_t at = 0; at < surprises.size(); at++, row += 2) {
      grammar.allow(layout.free, kind, int(row[0]), int(row[1]), surprises.data()[at]);
    }
  };
  allow(NODE, nodes.data(), node_surprises);
  allow(EDGE, edges.data(), edge_surprises);
  return grammar;
}

using Pairs = std::vector<std::pair<int, int>>;

// The best tree, as each node's label and arity, and the costs of the best few.
inline std::pair<Pairs, std::vector<double>> nearest(const Layout& layout, const Grammar& grammar,
                                                     Floats target, Numbers start, long long budget,
                                                     HostArray<const uint8_t> stop) {
  require(int(target.size()) == layout.dim(), "not one vector");
  nb::gil_scoped_release unlocked;
  Nodes first;
  for (size_t at = 0; at < start.size(); at += 2) {
    first.push_back({int(start.data()[at]), int(start.data()[at + 1])});
  }
  auto beam = Search(layout, grammar, target.data(), budget).run(first, stop.data());
  std::pair<Pairs, std::vector<double>> answer;
  for (Node node : beam.at(0).nodes) answer.first.push_back({node.label, node.arity});
  for (const Found& found : beam) answer.second.push_back(found.cost);
  return answer;
}

inline void add_to(nb::module_& module) {
  nb::class_<Block>(module, "SpaceBlock").def(nb::new_(&block_of));
  nb::class_<Grammar>(module, "SpaceGrammar").def(nb::new_(&grammar_of));
  nb::class_<Layout>(module, "SpaceLayout")
      .def(nb::init<Block, Block>())
      .def("encode", encode)
      .def("nearest", nearest);
}

}  // namespace treevec::space
