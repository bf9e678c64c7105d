// The module treevec._core. Its callers hand it only
// tables that they have checked, and symbols that the core itself wrote.
#include <nanobind/stl/array.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <cstdlib>
#include <memory>

#include "edit_distance.h"
#include "formats/binding.h"
#include "fragments.h"
#include "host/arrays.h"
#include "host/kernels.h"
#include "host/layouts.h"
#include "host/strain.h"
#include "space/binding.h"

namespace treevec {

double host_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

namespace {

using namespace nb::literals;

// What this processor can run, best first.
std::vector<const Kernels*> runnable_kernels() {
  std::vector<const Kernels*> all;
#if defined(TREEVEC_HAS_avx512)
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512vl")) {
    all.push_back(&avx512_kernels);
  }
#endif
#if defined(TREEVEC_HAS_avx2)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) all.push_back(&avx2_kernels);
#endif
#if defined(TREEVEC_HAS_baseline)
  all.push_back(&baseline_kernels);
#endif
  return all;
}

// A team's memory. Each thread keeps its last, since fresh pages cost more than a decode.
char* memory_for(long long bytes) {
  constexpr long long ALIGNMENT = 128, MOST_KEPT = 1 << 25;
  thread_local std::unique_ptr<char[]> block;
  thread_local long long size = 0;
#if defined(__SANITIZE_ADDRESS__)
  size = 0;  // the last block has gaps in other places
#endif
  if (size < bytes || (size > MOST_KEPT && bytes <= MOST_KEPT)) {
    block.reset();
    size = 0;
    block.reset(new char[bytes + ALIGNMENT]);
    size = bytes;
  }
  return block.get() + (-reinterpret_cast<uintptr_t>(block.get()) & (ALIGNMENT - 1));
}

// Labels and their entries lie scattered in memory, so all of a tree's are asked for before any
// is needed, and the waits overlap.
class TreeWriter {
 public:
  explicit TreeWriter(const Lexicon& lexicon) : lexicon_(lexicon) {}

  void write(nb::tuple labels, nb::tuple arities, Symbols& out) {
    size_t size = labels.size();
    require(size == arities.size() && size, "not a tree's layout");
    PyObject **names = &PyTuple_GET_ITEM(labels.ptr(), 0),
             **counts = &PyTuple_GET_ITEM(arities.ptr(), 0);
    for (size_t node = 0; node < size; node++) {
      __builtin_prefetch(names[node]);
      __builtin_prefetch(reinterpret_cast<char*>(names[node]) + 56);
    }
    keys_.resize(size);
    holders_.resize(std::max(size, holders_.size()));
    for (size_t node = 0; node < size; node++)
      keys_[node] = lexicon_.key_of(utf8_of(names[node], holders_[node]));
    for (size_t node = 0; node < size; node++) {
      long long arity = PyLong_AsLongLong(counts[node]);
      require(arity >= 0 && parents_.empty() == (node == 0), "not a tree's layout");
      if (node) {
        write_groups(parents_.back().next, parents_.back().arity, BUNDLE, out);
        if (++parents_.back().next == parents_.back().arity) parents_.pop_back();
      }
      if (arity) parents_.push_back({arity, 0});
      lexicon_.write_node(keys_[node], arity, out);
    }
    require(parents_.empty(), "not a tree's layout");
  }

 private:
  struct Parent {
    long long arity, next;
  };

  const Lexicon& lexicon_;
  std::vector<Parent> parents_;
  std::vector<Lexicon::Key> keys_;
  std::vector<nb::object> holders_;
};

nb::tuple write_trees(const Lexicon& lexicon, nb::list layouts) {
  Symbols symbols;
  std::vector<long long> starts{0};
  TreeWriter writer(lexicon);
  for (nb::handle layout : layouts) {
    writer.write(nb::cast<nb::tuple>(layout[0]), nb::cast<nb::tuple>(layout[1]), symbols);
    starts.push_back(static_cast<long long>(symbols.size()));
  }
  return nb::make_tuple(to_array(std::move(symbols)), to_array(std::move(starts)));
}

nb::object write_leaves(const Lexicon& lexicon, nb::handle labels) {
  Symbols symbols;
  nb::object holder;
  for (nb::handle label : labels)
    lexicon.write_node(lexicon.key_of(utf8_of(label.ptr(), holder)), 0, symbols);
  return nb::cast(to_array(std::move(symbols)));
}

nb::tuple read_trees(const Lexicon& lexicon, HostArray<const int> symbols,
                     HostArray<const uint8_t> answers) {
  Layouts layouts(lexicon);
  {
    nb::gil_scoped_release unlocked;
    for (size_t place = 0; place + sizeof(Answer) <= answers.size(); place += sizeof(Answer)) {
      Answer answer;
      std::memcpy(&answer, answers.data() + place, sizeof answer);
      layouts.add_tree(symbols.data() + answer.start, answer.length);
    }
  }
  nb::list spelled;
  for (const std::string& bytes : layouts.spelled) spelled.append(text_of(bytes));
  return nb::make_tuple(to_array(std::move(layouts.labels)), to_array(std::move(layouts.arities)),
                        to_array(std::move(layouts.starts)), spelled);
}

// Fills `strains`, and returns the depth that an encoder needs for these trees.
int measure(const BoundTables& tables, HostArray<const int> symbols,
            HostArray<const long long> starts, double safe_crowding, HostArray<double> strains) {
  require(strains.size() == 3 * (starts.size() - 1), "not three figures for each tree");
  nb::gil_scoped_release unlocked;
  StrainGauge gauge(tables.geometry);
  const long long* start = starts.data();
  for (size_t row = 0; row + 1 < starts.size(); row++) {
    Strain strain =
        gauge.measure(symbols.data() + start[row], start[row + 1] - start[row], safe_crowding);
    std::memcpy(strains.data() + 3 * row, &strain, sizeof strain);
  }
  return gauge.depth();
}

void encode(const Kernels& kernels, const BoundTables& tables, HostArray<const int> symbols,
            HostArray<const long long> starts, int depth, HostArray<float> vectors) {
  const Geometry& geometry = tables.geometry;
  Written trees{symbols.data(), starts.data(), int(starts.size() - 1)};
  require(vectors.size() == size_t(trees.count) * geometry.dim, "not one vector for each tree");
  nb::gil_scoped_release unlocked;
  kernels.encode(geometry, trees, depth, memory_for(kernels.encoder_bytes(geometry, depth)),
                 vectors.data());
}

template <class T>
const T* data_of(const std::optional<AnyArray<const T>>& array) {
  return array ? array->data() : nullptr;
}

// The caller keeps the arrays alive for as long as the request is in use.
void make_request(Request* request, AnyArray<const float> vectors, float precision, float smallest,
                  int attempts, double work, double seconds, std::array<int, 4> limits,
                  std::optional<AnyArray<const uint8_t>> stop,
                  std::optional<AnyArray<const int>> spans,
                  std::optional<AnyArray<const int>> labels,
                  std::optional<AnyArray<const long long>> grammar, int grammar_bits) {
  Guidance guidance{data_of(spans), data_of(labels), data_of(grammar), grammar_bits};
  new (request) Request{};
  request->vectors = vectors.data();
  request->precision = precision;
  request->smallest = smallest;
  request->later_attempts = attempts;
  request->work = work;
  request->seconds = seconds;
  request->stop = data_of(stop);
  request->guidance = guidance;
  request->limits = {limits[0], limits[1], limits[2], limits[3]};
}

nb::object decode(const Kernels& kernels, const BoundTables& tables, const Request& request,
                  HostArray<uint8_t> answers) {
  require(tables.priors.broadest, "these tables have no priors");
  int rows = int(answers.size() / sizeof(Answer));
  Symbols symbols;
  {
    nb::gil_scoped_release unlocked;
    long long bytes = kernels.decoder_bytes(tables, request);
    char* memory = memory_for(bytes + sizeof(int) * rows * (long long)request.limits.positions);
    int* written = reinterpret_cast<int*>(memory + bytes);
    Answer* answer = reinterpret_cast<Answer*>(answers.data());
    kernels.decode(tables, request, rows, memory, answer, written);
    if (rows) symbols.assign(written, written + answer[rows - 1].start + answer[rows - 1].length);
  }
  return nb::cast(to_array(std::move(symbols)));
}

template <class T>
nb::bytes bytes_of(const T& plain) {
  return nb::bytes(&plain, sizeof plain);
}

long long distance(HostArray<const int> labels_a, HostArray<const int> arities_a,
                   HostArray<const int> labels_b, HostArray<const int> arities_b,
                   double max_steps) {
  nb::gil_scoped_release unlocked;
  return edit_distance({labels_a.data(), arities_a.data(), int(labels_a.size())},
                       {labels_b.data(), arities_b.data(), int(labels_b.size())}, max_steps);
}

void plain_fragment_vectors(HostArray<const uint64_t> labels, HostArray<const int64_t> arities,
                            HostArray<const int64_t> starts, HostArray<float> vectors) {
  require(vectors.ndim() == 2 && vectors.shape(0) + 1 == starts.size(), "not a row for each tree");
  const int64_t* start = starts.data();
  require(labels.size() == arities.size() && int64_t(labels.size()) == start[vectors.shape(0)],
          "not a label and an arity for each node");
  nb::gil_scoped_release unlocked;
  FragmentEncoder encoder(vectors.shape(1));
  for (size_t row = 0; row < vectors.shape(0); row++) {
    encoder.encode(labels.data() + start[row], arities.data() + start[row],
                   start[row + 1] - start[row], vectors.data() + row * vectors.shape(1));
  }
}

}  // namespace

NB_MODULE(_core, module) {
  nb::set_leak_warnings(false);  // a codec that is still alive at exit is no leak

  nb::class_<Lexicon>(module, "Lexicon")
      .def("__init__",
           [](Lexicon* lexicon, HostArray<const uint8_t> bytes, HostArray<const int64_t> ends,
              HostArray<const int> pairs) {
             new (lexicon) Lexicon({bytes.data(), bytes.data() + bytes.size()},
                                   {ends.data(), ends.data() + ends.size()},
                                   {pairs.data(), pairs.data() + pairs.size()});
           })
      .def("write_trees", write_trees)
      .def("write_leaves", write_leaves)
      .def("read_trees", read_trees);

  nb::class_<BoundTables>(module, "Tables")
      .def(nb::init<nb::dict>())
      .def("measure", measure)
      .def("__bytes__", [](const BoundTables& tables) { return bytes_of<Tables>(tables); });

  nb::class_<Request>(module, "Request")
      .def("__init__", make_request, "vectors"_a.noconvert(), "precision"_a, "smallest"_a,
           "attempts"_a, "work"_a, "seconds"_a, "limits"_a, "stop"_a.noconvert().none(),
           "spans"_a.noconvert().none(), "labels"_a.noconvert().none(),
           "grammar"_a.noconvert().none(), "grammar_bits"_a)
      .def("__bytes__", bytes_of<Request>);

  nb::class_<Kernels>(module, "Kernels")
      .def_prop_ro("instruction_set",
                   [](const Kernels& kernels) { return kernels.instruction_set; })
      .def("encode", encode)
      .def("decode", decode);

  module.def("runnable_kernels", runnable_kernels, nb::rv_policy::reference);
  module.def("edit_distance", distance);
  module.def("plain_fragment_vectors", plain_fragment_vectors);
  brackets::add_to(module);
  space::add_to(module);
}

}  // namespace treevec
