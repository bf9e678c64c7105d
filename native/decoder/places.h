// Where a position's term lies: its role, from its whole path, and its column map.
#pragma once

#include "decoder/state.h"

namespace treevec::TEAM {

// The parent must have its maps already.
OUTLINED void give_maps(Decoder& d, int index) {
  Position& position = d.at(index);
  if (position.has_maps) return;
  position.has_maps = true;
  Places& places = d.places;
  int length = d.geometry.filler_length;
  if (index == 0) {
    places.maps.start(0);
    shuffle(places.inverse_sources[0], places.maps.sources[0], places.maps.sources[0], length);
    return;
  }
  places.maps.extend(d.geometry, index, position.parent, position.slot);
  shuffle(places.inverse_sources[index], places.inverse_sources[position.parent],
          d.geometry.column_targets + position.slot * length, length);
}

// A role is Q[first slot] ... Q[last slot] root. The last slot's map acts first, so a parent's role
// is no help in finding a child's: the path is walked upwards, through the table as far as it goes.
OUTLINED void work_out_role(Decoder& d, int index, float* role) {
  const Geometry& geometry = d.geometry;
  int length = geometry.role_length, row = 0;
  for (int steps = 0; index && steps < geometry.tabled_depth; steps++) {
    int slot = d.at(index).slot;
    if (slot == NAME || slot > TABLED_SLOTS) break;
    row = row * TABLED_SLOTS + slot;
    index = d.at(index).parent;
  }
  const float* so_far = geometry.tabled_roles + (long long)row * length;
  for (; index; index = d.at(index).parent) {
    const int* sources = geometry.row_sources + d.at(index).slot * 2 * length;
    const float* weights = geometry.row_weights + d.at(index).slot * 2 * length;
    float* next = so_far == role ? d.places.spare_role : role;
    // Rows are turned in pairs, so a row's second source is its neighbour's first.
    assign(next, length, [=](int k) {
      Lanes first = gather(so_far, sources + k);
      return fused(first, load(weights + k), swap_pairs(first) * load(weights + length + k));
    });
    so_far = next;
    d.work += 10 * length;
  }
  if (so_far != role) copy(role, so_far, length);
}

inline int role_row(const Decoder& d, int index) {
  int cached = d.request.limits.cached_roles;
  return index < cached ? index : index % cached;
}

// Valid until another position's role is asked for.
inline const float* role_of(Decoder& d, int index) {
  int row = role_row(d, index);
  if (d.places.owners[row] != index) {
    put(d.places.owners[row], index);
    work_out_role(d, index, d.places.roles[row]);
  }
  return d.places.roles[row];
}

// matrix += factor * the term that `filler` makes at a position.
OUTLINED void add_term(Decoder& d, Matrix<float> matrix, int index, const float* filler,
                       float factor) {
  d.places.maps.apply(d.scratch.filler, filler, index, factor * d.at(index).weight);
  add_outer(matrix, role_of(d, index), d.scratch.filler, d.geometry.rows);
}

// observed = base + factor * shift P': a shift in the matrix's columns, as one in the filler's.
ROW_HELPER void observe_shift(Decoder& d, int index, const float* base, const float* shift,
                              float factor) {
  float *observed = d.observed.filler, *signed_shift = d.scratch.filler;
  const float* signs = d.places.maps.signs[index];
  int length = d.geometry.filler_length;
  assign(signed_shift, length, [=](int j) { return load(shift + j) * load(signs + j); });
  shuffle(observed, signed_shift, d.places.inverse_sources[index], length);
  assign(observed, length,
         [=](int j) { return fused(load(observed + j), factor, load(base + j)); });
}

}  // namespace treevec::TEAM
