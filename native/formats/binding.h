// brackets.h as Python functions. Their one caller is formats/brackets/.
#pragma once

#include <nanobind/nanobind.h>

#include "formats/brackets.h"

namespace treevec::brackets {

namespace nb = nanobind;

inline nb::object owned(PyObject* result) {
  if (!result) throw nb::python_error();
  return nb::steal(result);
}

inline Scan scan_text(nb::str text, size_t start, std::string_view margin) {
  size_t size = PyUnicode_GET_LENGTH(text.ptr());
  if (start > size || size > UINT32_MAX) throw nb::index_error();
  const void* data = PyUnicode_DATA(text.ptr());
  int char_bytes = PyUnicode_KIND(text.ptr());
  nb::gil_scoped_release unlocked;
  if (char_bytes == 1) return Scanner(static_cast<const Py_UCS1*>(data), size, start).run(margin);
  if (char_bytes == 2) return Scanner(static_cast<const Py_UCS2*>(data), size, start).run(margin);
  return Scanner(static_cast<const Py_UCS4*>(data), size, start).run(margin);
}

// Gives a list of (labels, arities, line), and then the other fields of `Scan`. `shared` maps each
// label to the one str that all trees use for it.
inline nb::tuple read(nb::str text, size_t start, const char* margin, nb::dict shared) {
  Scan scan = scan_text(text, start, margin);
  std::vector<PyObject*> label_of(scan.nodes.size());  // borrowed from the tuples
  nb::list trees;
  for (size_t tree = 0; tree < scan.trees.size(); tree++) {
    size_t first = scan.trees[tree].node;
    size_t end = tree + 1 < scan.trees.size() ? scan.trees[tree + 1].node : scan.nodes.size();
    const Node& root = scan.nodes[first];
    if (root.start == root.end && root.arity == 1) first++;  // only a bracket around the tree
    nb::object labels = owned(PyTuple_New(end - first));
    nb::object arities = owned(PyTuple_New(end - first));
    for (size_t index = first; index < end; index++) {
      const Node& node = scan.nodes[index];
      if (node.same_label == index) {
        nb::object label = owned(PyUnicode_Substring(text.ptr(), node.start, node.end));
        label_of[index] = PyDict_SetDefault(shared.ptr(), label.ptr(), label.ptr());
        if (!label_of[index]) throw nb::python_error();
      }
      PyTuple_SET_ITEM(labels.ptr(), index - first, Py_NewRef(label_of[node.same_label]));
      PyTuple_SET_ITEM(arities.ptr(), index - first,
                       owned(PyLong_FromSize_t(node.arity)).release().ptr());
    }
    // Strings and ints form no cycle, so the garbage collector need not visit them.
    PyObject_GC_UnTrack(labels.ptr());
    PyObject_GC_UnTrack(arities.ptr());
    trees.append(nb::make_tuple(labels, arities, scan.trees[tree].line));
  }
  return nb::make_tuple(trees, scan.settled, scan.end, scan.lines);
}

// The tree's text without a line end, or None if the twin must write it.
inline nb::object write(nb::tuple labels, nb::tuple arities) {
  if (labels.size() < 2 || labels.size() != arities.size()) return nb::none();
  Writer writer;
  for (size_t node = 0; node < labels.size(); node++) {
    Py_ssize_t size;
    const char* label = PyUnicode_AsUTF8AndSize(PyTuple_GET_ITEM(labels.ptr(), node), &size);
    if (!label) PyErr_Clear();  // a lone surrogate
    size_t arity = nb::cast<size_t>(arities[node]);
    if (!label || !writer.add({label, size_t(size)}, arity)) return nb::none();
  }
  return nb::str(writer.text().data(), writer.text().size());
}

inline void add_to(nb::module_& module) {
  module.def("read_brackets", read);
  module.def("write_brackets", write);
}

}  // namespace treevec::brackets
