// How boldly each attempt at a vector goes. Most vectors need only the first.
//
// Bolder settings are quicker, and more often settle on a wrong symbol. These gave the most trees
// for the time in `benchmarks/noise.py --development`. No stored file depends on them, and the
// NumPy decoder has schedules of its own, which need not follow. After a change, run test_floors.py
// and test_twin_decoders.py. LATER_ATTEMPTS and WORK in cores/native.py bound all attempts
// together.
#pragma once

namespace treevec::TEAM {

// The scale that an attempt starts from: see scale.h.
enum Scaling {
  GUESSED,  // the one that the root suggests
  VARIED,   // a random one near that
  NATURAL,  // the input's own, which is then held
};

struct Schedule {
  Scaling scaling;
  float step;        // the share of each update that is taken; the rest is damping
  float opening;     // the probability at which a slot's position is opened
  float visibility;  // and the signal-to-noise ratio that it must have
  float settling;    // the probability at which, twice in a row, a position settles
  float certain;     // and at which it settles at once
  float cooling;     // the factor on each cavity's noise: under 1, beliefs sharpen sooner
  float searching;   // the noise under which all symbols are searched, in `search_noise`s
  float window;      // listed symbols this many nats behind the best are dropped
  int block;         // the most positions that are observed together
  int probes;        // cells read in a search
  int patience;      // rounds without progress that count as a stall
  int guesses;       // times that a stall is met with guesses, before a tree is read off
  int revisions;     // times that its doubtful nodes are then opened again
};

constexpr float NOTHING_SETTLES = 2;

inline Schedule quick_schedule() {
  Schedule schedule;
  schedule.scaling = GUESSED;
  schedule.step = 0.9f;
  schedule.opening = 0.15f;
  schedule.visibility = 3;
  schedule.settling = 0.999f;
  schedule.certain = 0.999f;
  schedule.cooling = 0.85f;
  schedule.searching = 1;
  schedule.window = 8;
  schedule.block = 96;
  schedule.probes = 6;
  schedule.patience = 3;
  schedule.guesses = 0;
  schedule.revisions = 2;
  return schedule;
}

inline Schedule careful_schedule() {
  Schedule schedule;
  schedule.scaling = NATURAL;
  schedule.step = 0.7f;
  schedule.opening = 0.05f;
  schedule.visibility = 1;
  schedule.settling = 0.999999f;
  schedule.certain = 1 - 2e-7f;
  schedule.cooling = 0.85f;
  schedule.searching = 5;
  schedule.window = 8;
  schedule.block = 384;
  schedule.probes = 24;
  schedule.patience = 4;
  schedule.guesses = 4;
  schedule.revisions = 2;
  return schedule;
}

inline float fraction(float x) { return x - float(int(x)); }

// The careful schedule with other settings for each `variant`, and many more guesses.
inline Schedule guessing_schedule(int variant) {
  Schedule schedule = careful_schedule();
  // Irrational strides spread the variants evenly over steps and openings.
  schedule.step = 0.6f + 0.3f * fraction(float(variant) * 0.618f);
  schedule.opening = 0.15f * exp(-2 * fraction(float(variant) * 0.755f));
  schedule.visibility = 15 * schedule.opening;
  schedule.scaling = variant % 3 == 0 ? VARIED : NATURAL;
  schedule.probes = 48;
  schedule.patience = 3;
  schedule.guesses = 10;
  return schedule;
}

// A rare symbol may be hidden by its own unread sub-tree, and pass for one with fewer slots. So
// this schedule looks into slots that are all but ruled out.
inline Schedule exploring_schedule(int variant) {
  Schedule schedule = guessing_schedule(variant);
  schedule.opening /= 100;
  schedule.visibility = 5 * schedule.opening;
  schedule.cooling = 1.2f;
  schedule.patience = 5;
  schedule.guesses = 2;
  return schedule;
}

inline Schedule schedule_of(int attempt) {
  if (attempt == 0) return quick_schedule();
  if (attempt == 1) return careful_schedule();
  return attempt % 3 == 0 ? exploring_schedule(attempt - 2) : guessing_schedule(attempt - 2);
}

}  // namespace treevec::TEAM
