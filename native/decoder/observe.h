// What the vector says of each open position, once all the others are allowed for: expectation
// propagation's cavity. The twin of `observe` in cores/reference/propagation.py.
//
// With unit roles R, variances V and noise s, the positions' terms move by (R R' + s / V)^-1 R E,
// which equals V R (R' V R + s)^-1 E. The first system has a row for each open position, and the
// second one for each row of the matrix. The smaller is solved.
#pragma once

#include "decoder/places.h"
#include "decoder/solve.h"

namespace treevec::TEAM {

constexpr float LEAST_VARIANCE = 1e-9f;

// A system is solved again, this often at most, while the noise that it implies is far from the
// noise that it assumed.
constexpr int NOISE_REFITS = 3;

// Sets `error`, and returns its energy.
inline float measure_error(Decoder& d, int open_count) {
  copy(d.error.data, d.remainder.data, d.elements);
  for (int k = 0; k < open_count; k++) {
    int index = d.active[k];
    if (d.at(index).best >= 0) add_term(d, d.error, index, d.beliefs.means[index], -1);
  }
  return energy(d.error.data, d.elements);
}

inline float term_variance(const Position& position) {
  return most(most(position.variance, LEAST_VARIANCE) * square(position.weight), 1e-30f);
}

// Some open positions, which are observed together.
struct Block {
  const int* positions;
  int size;
};

class ByPositions {
 public:
  static constexpr float LEAST_RIDGE = 1e-5f;  // a Gram matrix in float32 cannot support less

  ByPositions(Decoder& decoder, Block block, float error_energy)
      : d(decoder), block_(block), error_energy_(error_energy) {
    const System& system = d.system;
    int length = d.geometry.role_length;
    for (int i = 0; i < block.size; i++) {
      copy(system.roles[i], role_of(d, block.positions[i]), length);
      project(system.projections[i], system.roles[i], d.error, d.geometry.rows, d.error.stride);
      fill(system.gram[i], i + 1, 0.f);
      for (int j = 0; j <= i; j++)
        system.gram[i][j] = dot(system.roles[i], system.roles[j], length);
    }
    sync();
    d.work += block.size * (3.0 * d.elements + 0.5 * block.size * length);
  }

  // Returns the noise that this implies: the energy left, over the degrees of freedom left.
  float solve_with(float noise) {
    const System& system = d.system;
    int size = block_.size, width = d.geometry.filler_length;
    sync();
    for (int i : each(size)) system.ridge[i] = noise / term_variance(d.at(block_.positions[i]));
    solve(system, size, width);
    d.work += double(size) * size * (size + 4.0 * width);
    Lanes explained = 0;
    float freedom = float(d.geometry.rows - size);
    for (int i = 0; i < size; i++) {
      freedom += system.ridge[i] * system.inverse_diagonal[i];
      for (int j = 0; j < width; j += LANES) {
        Lanes shift = load(system.shifts[i] + j), given = load(system.projections[i] + j);
        explained = fused(shift, fused(shift, system.ridge[i], given), explained);
      }
    }
    float left = most(error_energy_ - total(explained), 1e-6f * error_energy_);
    return left / (float(d.geometry.columns) * most(freedom, 0.1f));
  }

  // Sets `observed` to a position's filler with its own belief divided out; returns its noise.
  float read_cavity(int member, float noise) {
    int index = block_.positions[member];
    float weight = d.at(index).weight, spread = d.system.inverse_diagonal[member];
    float from_data = most(1 - d.system.ridge[member] * spread, 1e-6f);
    observe_shift(d, index, d.beliefs.means[index], d.system.shifts[member],
                  1 / (weight * from_data));
    return noise * spread / (from_data * square(weight));
  }

 private:
  Decoder& d;
  Block block_;
  float error_energy_;
};

// The right-hand side is the error, and then the identity, so that the inverse comes out too.
class ByRows {
 public:
  static constexpr float LEAST_RIDGE = 1e-4f;  // a cavity is a difference here, so it needs more

  ByRows(Decoder& decoder, Block block, float) : d(decoder), block_(block) {
    const System& system = d.system;
    int length = d.geometry.role_length, start = d.geometry.filler_length;
    for (int k = 0; k < d.geometry.rows; k++) {
      fill(system.gram[k], length, 0.f);
      copy(system.projections[k], d.error[k], start);
      fill(system.projections[k] + start, length, 0.f);
      put(system.projections[k][start + k], 1);
    }
    for (int i = 0; i < block.size; i++) {
      const float* role = role_of(d, block.positions[i]);
      float variance = term_variance(d.at(block.positions[i]));
      for (int k = 0; k < d.geometry.rows; k++)
        add_scaled(system.gram[k], role, variance * role[k], k + 1);
    }
    d.work += block.size * (3.0 * d.elements + 3.0 * d.geometry.rows * length);
  }

  float solve_with(float noise) {
    const System& system = d.system;
    int rows = d.geometry.rows;
    fill(system.ridge, rows, noise);
    solve(system, rows, width());
    d.work += double(rows) * rows * (rows + 4.0 * width());
    float left = 0, freedom = 0;
    for (int k = 0; k < rows; k++) {
      freedom += noise * system.inverse_diagonal[k];
      left += noise * energy(system.shifts[k], d.geometry.filler_length) * noise;
    }
    return left / (float(d.geometry.columns) * most(freedom, 0.1f));
  }

  float read_cavity(int member, float) {
    int index = block_.positions[member];
    const float* role = role_of(d, index);
    float *filtered = d.system.spare_row, weight = d.at(index).weight;
    project(filtered, role, d.system.shifts, d.geometry.rows, width());
    float precision =
        most(dot(filtered + d.geometry.filler_length, role, d.geometry.role_length), 1e-30f);
    observe_shift(d, index, d.beliefs.means[index], filtered, 1 / (weight * precision));
    float variance = d.at(index).variance;
    return most(1 / (precision * square(weight)) - variance, 20 * LEAST_RIDGE * variance);
  }

 private:
  int width() const { return d.geometry.filler_length + d.geometry.role_length; }

  Decoder& d;
  Block block_;
};

// Solves a system, and for the noise. Returns the noise that it was last solved with.
template <class Solver>
inline float solve_with_noise(Decoder& d, Solver& solver, Block block) {
  float floor = d.least_noise;
  for (int i : each(block.size))
    floor = most(Solver::LEAST_RIDGE * term_variance(d.at(block.positions[i])), floor);
  floor = team_largest(floor);
  for (int refit = 0;; refit++) {
    float assumed = most(d.noise, floor);
    d.noise = most(solver.solve_with(assumed), floor);
    bool consistent = 0.6f * assumed < d.noise && d.noise < 1.5f * assumed;
    if (consistent || refit == NOISE_REFITS) return assumed;
  }
}

}  // namespace treevec::TEAM
