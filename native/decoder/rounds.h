// Expectation propagation: rounds of observing, weighing and revising every open position.
#pragma once

#include "decoder/observe.h"
#include "decoder/revise.h"
#include "decoder/scale.h"

namespace treevec::TEAM {

// Scores are float32 and go as 1 / tau, so less noise than this would only magnify rounding.
constexpr float LEAST_TAU = 1e-6f;

template <class Solver>
OUTLINED void update_block(Decoder& d, const Schedule& schedule, Block block, float error_energy) {
  Solver solver(d, block, error_energy);
  float noise = solve_with_noise(d, solver, block);
  float scale_noise = 2 * d.scale.variance / float(d.geometry.columns);
  for (int member = 0; member < block.size; member++) {
    float tau = clamp(solver.read_cavity(member, noise) * schedule.cooling + scale_noise, LEAST_TAU,
                      1 / LEAST_TAU);
    identify(d, schedule, block.positions[member], tau, WORTH_SEARCHING);
    revise(d, schedule, block.positions[member], tau);
  }
}

OUTLINED void run_round(Decoder& d, const Schedule& schedule, int count) {
  float error_energy = measure_error(d, count);
  weigh_scale(d, d.error.data, most(error_energy / d.unpadded_elements(), d.least_noise));
  int rows = d.geometry.rows, largest = d.request.limits.block;
  if (count > rows + rows / 2 && rows <= largest) {
    update_block<ByRows>(d, schedule, {d.active, count}, error_energy);
  } else {
    long long blocks = 1 + (count - 1) / min(schedule.block, largest);
    for (long long part = 0; part < blocks && !(part && d.must_stop()); part++) {
      int first = int(part * count / blocks), end = int((part + 1) * count / blocks);
      update_block<ByPositions>(d, schedule, {d.active + first, end - first}, error_energy);
    }
  }
  refit_scale(d);
}

// Runs until every position is settled, which gives true, or until neither the noise nor the
// settled count moves.
OUTLINED bool run_rounds(Decoder& d, const Schedule& schedule) {
  float lowest_noise = -NEVER;
  int idle_rounds = 0;
  while (idle_rounds < schedule.patience) {
    int count = gather_open(d, schedule), settled_before = d.settlements;
    if (!count) return true;
    run_round(d, schedule, count);
    if (d.must_stop()) break;
    bool has_moved = d.noise < 0.9f * lowest_noise || d.settlements > settled_before;
    idle_rounds = has_moved ? 0 : idle_rounds + 1;
    if (has_moved) lowest_noise = least(d.noise, lowest_noise);
  }
  return false;
}

}  // namespace treevec::TEAM
