// How hard a tree is on a codec, from its symbols' weights alone. The twin of fitting/strain.py.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "interface.h"

namespace treevec {

struct Strain {
  double crowding;  // the most that the energy of all nodes no heavier than one is, over its own
  double share;     // the lightest node's weight, over the vector's norm
  double symbols;
};

class StrainGauge {
 public:
  explicit StrainGauge(const Geometry& geometry) : geometry_(geometry) {}

  // The most levels that any tree so far has had, not counting those too light to encode.
  int depth() const { return depth_; }

  // Crowding is at most the number of symbols, and up to `safe_crowding` that is given in its
  // place.
  Strain measure(const int* symbols, long long length, double safe_crowding) {
    weigh(symbols, length);
    double all = 0, lightest = 1, crowding = double(length);
    for (double energy : energies_) {
      all += energy;
      lightest = std::min(lightest, energy);
    }
    if (crowding > safe_crowding) {
      std::sort(energies_.begin(), energies_.end());
      double lighter = crowding = 0;
      for (double energy : energies_) {
        lighter += energy;
        if (energy > LOST) crowding = std::max(crowding, lighter / energy);
      }
    }
    return {crowding, std::sqrt(lightest / all), double(length)};
  }

 private:
  static constexpr double LOST = 1e-87, ENCODED = 0x1p-61;

  struct Place {
    double weight;
    int depth;
  };

  void weigh(const int* symbols, long long length) {
    energies_.resize(length);
    waiting_.resize(length + 1);
    Place* top = waiting_.data();
    *top++ = {1, 1};
    for (long long k = 0; k < length; k++) {
      Place place = *--top;
      energies_[k] = place.weight * place.weight;
      if (place.weight > ENCODED) depth_ = std::max(depth_, place.depth + 1);
      for (int slot = geometry_.end_slot[symbols[k]]; slot-- > geometry_.first_slot[symbols[k]];) {
        *top++ = {place.weight > LOST ? place.weight * geometry_.gains[slot] : 0, place.depth + 1};
      }
    }
  }

  const Geometry& geometry_;
  std::vector<double> energies_;
  std::vector<Place> waiting_;
  int depth_ = 1;
};

}  // namespace treevec
