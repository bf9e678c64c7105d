// Small symmetric systems, solved in place.
#pragma once

#include "decoder/state.h"

namespace treevec::TEAM {

// Gaussian elimination on the lower triangle, one pivot of it. Left of the pivot, a row of
// `factor` holds the inverse of L in L D L' so far; right of it, what is still to be eliminated.
// Rows of `shifts` up to the pivot hold the solution so far, and later ones the right-hand side.
INLINED void eliminate(const System& system, int size, int width, int p) {
  float* pivot = system.pivot;
  float inverse = 1 / most(system.factor[p][p], system.ridge[p] / 2);
  copy(pivot, system.factor[p], p);
  put(pivot[p], 1);
  for (int i : each(p + 1, size)) {
    pivot[i] = system.factor[i][p];
    system.factor[i][p] = 0;
  }
  sync();
  for (int j = 0; j < width; j += LANES) {
    Lanes lead = load(system.shifts[p] + j) * inverse;
    for (int i = 0; i < p; i++)
      store(system.shifts[i] + j, fused(lead, pivot[i], load(system.shifts[i] + j)));
    store(system.shifts[p] + j, lead);
    lead = 0 - lead;
    for (int i = p + 1; i < size; i++)
      store(system.shifts[i] + j, fused(lead, pivot[i], load(system.shifts[i] + j)));
  }
  for (int j = 0; j < size; j += LANES) {
    Lanes part = load(pivot + j), scaled = part * -inverse;
    float* diagonal = system.inverse_diagonal + j;
    store(diagonal, load(diagonal) - only_between(part * scaled, 0, p + 1 - j));
    for (int i = max(p + 1, j); i < size; i++)
      store(system.factor[i] + j, fused(scaled, pivot[i], load(system.factor[i] + j)));
  }
  sync();
}

// Solves (gram + ridge) shifts = projections, for the first `width` columns, and finds the diagonal
// of that matrix's inverse.
OUTLINED void solve(System system, int size, int width) {
  for (int i = 0; i < size; i++) copy(system.factor[i], system.gram[i], i + 1);
  for (int i = 0; i < size; i++) copy(system.shifts[i], system.projections[i], width);
  fill(system.pivot, size, 0.f);
  fill(system.inverse_diagonal, size, 0.f);
  for (int i : each(size)) system.factor[i][i] += system.ridge[i];
  sync();
  for (int p = 0; p < size; p++) eliminate(system, size, width, p);
}

}  // namespace treevec::TEAM
