// Python's arrays and strings as the core's pointers, and the core's vectors as arrays.
#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <string_view>
#include <vector>

#include "interface.h"

namespace treevec {

namespace nb = nanobind;

// In any device's memory: the host only passes a GPU's addresses on.
template <class T>
using AnyArray = nb::ndarray<T, nb::c_contig>;
template <class T>
using HostArray = nb::ndarray<T, nb::c_contig, nb::device::cpu>;

inline void require(bool holds, const char* what) {
  if (!holds) throw nb::value_error(what);
}

template <class T>
nb::ndarray<nb::numpy, T> to_array(std::vector<T>&& items) {
  auto* owned = new std::vector<T>(std::move(items));
  nb::capsule owner(owned, [](void* held) noexcept { delete static_cast<std::vector<T>*>(held); });
  return {owned->data(), {owned->size()}, owner};
}

// Lone surrogates, which JSON and Python source can hold, take their three-byte form in `holder`.
inline std::string_view utf8_of(PyObject* label, nb::object& holder) {
  require(PyUnicode_Check(label), "a label must be a str");
  if (PyUnicode_IS_COMPACT_ASCII(label)) {
    return {static_cast<const char*>(PyUnicode_DATA(label)), size_t(PyUnicode_GET_LENGTH(label))};
  }
  Py_ssize_t size;
  if (const char* text = PyUnicode_AsUTF8AndSize(label, &size)) return {text, size_t(size)};
  PyErr_Clear();
  holder = nb::handle(label).attr("encode")("utf-8", "surrogatepass");
  nb::bytes bytes = nb::borrow<nb::bytes>(holder);
  return {bytes.c_str(), bytes.size()};
}

inline nb::object text_of(const std::string& bytes) {
  PyObject* text = PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "surrogatepass");
  if (!text) {  // a misread byte
    PyErr_Clear();
    text = PyUnicode_DecodeUTF8(bytes.data(), Py_ssize_t(bytes.size()), "replace");
  }
  if (!text) throw nb::python_error();
  return nb::steal(text);
}

// `Tables` that point into the arrays of a dict, which is kept alive. Absent ones stay null.
class BoundTables : public Tables {
 public:
  explicit BoundTables(nb::dict named)
      : Tables{}, named_(nb::steal<nb::dict>(PyDict_Copy(named.ptr()))) {
#define BIND(group, field) bind(#field, group.field)
    BIND(geometry, dim);
    BIND(geometry, rows);
    BIND(geometry, columns);
    BIND(geometry, role_length);
    BIND(geometry, filler_length);
    BIND(geometry, symbol_count);
    BIND(geometry, first_slot);
    BIND(geometry, end_slot);
    BIND(geometry, root);
    BIND(geometry, fillers);
    BIND(geometry, gains);
    BIND(geometry, row_sources);
    BIND(geometry, row_weights);
    BIND(geometry, gained_weights);
    BIND(geometry, column_sources);
    BIND(geometry, column_targets);
    BIND(geometry, column_signs);
    BIND(geometry, child_roles);
    BIND(geometry, grandchild_roles);
    BIND(geometry, tabled_roles);
    BIND(geometry, tabled_depth);

    BIND(priors, for_parts);
    BIND(priors, separation);
    BIND(priors, search_noise);
    BIND(priors, first_entry);
    BIND(priors, entry_contexts);
    BIND(priors, likeliest);
    BIND(priors, log_unlisted);
    BIND(priors, unlisted_slots);
    BIND(priors, likeliest_leaves);
    BIND(priors, counted_starts);
    BIND(priors, counted_contexts);
    BIND(priors, broader);
    BIND(priors, counted_shares);
    BIND(priors, leftover);
    BIND(priors, broadest);
    BIND(priors, centres);
    BIND(priors, cells);
    BIND(priors, cell_count);
    BIND(priors, families);
    BIND(priors, first_inner);

    BIND(histories, context_count);
    BIND(histories, starts);
    BIND(histories, neighbours);
    BIND(histories, log_priors);
    BIND(histories, log_rest);
    BIND(histories, seen);
#undef BIND
  }

 private:
  template <class T>
  void bind(const std::string& name, T& number) {
    if (named_.contains(name.c_str())) number = nb::cast<T>(named_[name.c_str()]);
  }

  template <class T>
  void bind(const std::string& name, const T*& table) {
    if (named_.contains(name.c_str()))
      table = nb::cast<AnyArray<const T>>(named_[name.c_str()], false).data();
  }

  void bind(const std::string& name, Lists& lists) {
    bind(name + ".starts", lists.starts);
    bind(name + ".symbols", lists.symbols);
    bind(name + ".log_priors", lists.log_priors);
    bind(name + ".fillers", lists.fillers);
  }

  nb::dict named_;
};

}  // namespace treevec
