// Where rounds stall among many open positions, one right guess can set off all the rest. So a few
// positions are held to symbols drawn from their posteriors, and then let go again: if the others
// have moved to a better fit meanwhile, they bear the guesses out.
#pragma once

#include "decoder/rounds.h"

namespace treevec::TEAM {

// More guesses at once move further, and are less often all right.
constexpr int GUESSES = 4, ROUNDS_HELD = 3;

// An open position that is surely filled, and is heavy and nearly decided; or -1.
inline int choose_guess(Decoder& d, int open_count) {
  int chosen = -1;
  float best = 0;
  for (int k = 0; k < open_count; k++) {
    const Position& position = d.at(d.active[k]);
    bool hesitates = position.best >= 0 && position.probability < 0.95f;
    if (position.guess != FREE || !hesitates || chance_of(d, d.active[k]) < 0.9f) continue;
    float score = sqrt(position.probability) * position.weight * d.uniform();
    if (score > best) {
      best = score;
      chosen = d.active[k];
    }
  }
  return chosen;
}

// Only the guessed positions may be wrong, so nothing settles while they are held.
OUTLINED void guess_and_release(Decoder& d, Schedule schedule) {
  schedule.settling = schedule.certain = NOTHING_SETTLES;
  for (int round = 0; round < GUESSES + ROUNDS_HELD && !d.must_stop(); round++) {
    int count = gather_open(d, schedule);
    int chosen = round < GUESSES ? choose_guess(d, count) : -1;
    if (chosen >= 0) d.at(chosen).guess = TO_DRAW;
    if (count) run_round(d, schedule, count);
  }
  for (int index = 0; index < d.beliefs.count; index++) d.at(index).guess = FREE;
}

// Guessing is of use only where open positions are so many that they blur one another.
inline void run_with_guesses(Decoder& d, const Schedule& schedule) {
  for (int tries = 0; !run_rounds(d, schedule) && tries < schedule.guesses; tries++) {
    if (d.must_stop() || gather_open(d, schedule) <= d.geometry.rows) return;
    guess_and_release(d, schedule);
  }
}

}  // namespace treevec::TEAM
