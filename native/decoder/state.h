// The decoder's working memory. One team reuses one set for vector after vector.
#pragma once

#include "encoder.h"

namespace treevec::TEAM {

constexpr int SLOT_ROW = (SLOTS + LANES - 1) / LANES * LANES;
constexpr int FOUND = 8;  // symbols that a search adds to a position's list
constexpr int MOST_CANDIDATES = LONGEST_LIST + LANES;
constexpr int MOST_SPELLINGS = 64;

// A position is out of play, being estimated, or decided and subtracted from the vector.
enum Stage { CLOSED, OPEN, SETTLED };

// See guessing.h.
enum Guess { FREE, TO_DRAW, HELD };

// A place in the tree that may hold a node. Parents come before their children; the root is 0.
struct Position {
  Shared<float> weight;       // the product of the gains on its path
  Shared<float> variance;     // of each element of its filler
  Shared<float> probability;  // that it holds `best`
  Shared<float> searched_at;  // the noise at its last search
  Shared<int> parent, slot, best, context;
  Shared<int> streak;         // rounds in a row in which `best` was likely enough to settle
  Shared<int> reach;          // the end of the slots that have positions
  Shared<int> found_context;  // the context that `found_priors` were looked up in, or -1
  Shared<Stage> stage;
  Shared<Guess> guess;
  Shared<bool> has_found;  // whether it has been searched since it was opened
  Shared<bool> has_maps;   // whether its column maps have been worked out
  Shared<bool> in_tree;    // whether the committed tree has a node here
  Shared<bool> doubtful;   // whether the last review wants it opened again
  Shared<bool> compared;   // whether the certificate has compared it with those of its weight
};

struct Beliefs {
  Position* positions;
  Matrix<int> children;        // the position in each slot, or 0
  Matrix<float> means;         // of the filler
  Matrix<float> filled;        // the probability that each slot is filled
  Matrix<float> evidence;      // each slot's log likelihood ratio, filled against empty
  Matrix<int> found;           // by the last search
  Matrix<float> found_priors;  // their log priors
  int count = 0;

  Beliefs(Arena& arena, int room, int filler_length)
      : positions(arena.take<Position>(room)),
        children(arena.take<int>(room, SLOT_ROW)),
        means(arena.take<float>(room, filler_length)),
        filled(arena.take<float>(room, SLOT_ROW)),
        evidence(arena.take<float>(room, SLOT_ROW)),
        found(arena.take<int>(room, FOUND)),
        found_priors(arena.take<float>(room, FOUND)) {}
};

// Where each position's term lies. Roles are long, so only some are kept: index modulo `cached`.
struct Places {
  ColumnMaps maps;
  Matrix<int> inverse_sources;
  Matrix<float> roles;  // of unit length
  int* owners;          // the position whose role is in each row of `roles`, or -1
  float* spare_role;

  Places(Arena& arena, const Geometry& geometry, const Limits& limits)
      : maps(arena, limits.positions, geometry.filler_length),
        inverse_sources(arena.take<int>(limits.positions, geometry.filler_length)),
        roles(arena.take<float>(limits.cached_roles, geometry.role_length)),
        owners(arena.take<int>(limits.cached_roles)),
        spare_role(arena.take<float>(geometry.role_length)) {}
};

// Room for observing a block of open positions together.
struct System {
  Matrix<float> roles, projections, shifts, gram, factor;
  float *ridge, *pivot, *inverse_diagonal;
  float* spare_row;  // as wide as a row of `shifts`

  static int widest(const Geometry& geometry, int block) {
    return geometry.filler_length + (geometry.rows <= block ? geometry.role_length : 0);
  }

  System(Arena& arena, const Geometry& geometry, int block)
      : roles(arena.take<float>(block, geometry.role_length)),
        projections(arena.take<float>(block, widest(geometry, block))),
        shifts(arena.take<float>(block, widest(geometry, block))),
        gram(arena.take<float>(block, padded(block))),
        factor(arena.take<float>(block, padded(block))),
        ridge(arena.take<float>(block)),
        pivot(arena.take<float>(block)),
        inverse_diagonal(arena.take<float>(block)),
        spare_row(arena.take<float>(widest(geometry, block))) {}
};

// One position's filler as the vector shows it, in the forms that scores.h needs.
struct Observation {
  float* filler;
  signed char* bytes;    // its direction, rounded
  float power = 0;       // its squared length
  float tau = 1;         // the variance of the noise on each element
  int byte_offset = 0;   // what BYTE_ZERO adds to a dot product with `bytes`
  float byte_scale = 0;  // from such a product to a score
  float rounding = 0;    // how far, in nats, a score from bytes may be off

  Observation(Arena& arena, int filler_length)
      : filler(arena.take<float>(filler_length)), bytes(arena.take<signed char>(filler_length)) {}
};

// The symbols that one position might hold.
struct Candidates {
  int* symbols;
  float* scores;           // log prior plus log likelihood, up to a constant
  float* probabilities;    // the same, normalised
  float* evidence_before;  // for each of the position's slots, the evidence of all earlier ones
  double* endings;         // for an unlisted symbol: the weight of its slots' ending at each one
  double endings_total = 0;
  int count = 0;
  int leader = 0;          // the place of the likeliest
  float unlisted = 0;      // the probability of any symbol that is not among them
  float log_evidence = 0;  // for a filled position against an empty one

  explicit Candidates(Arena& arena)
      : symbols(arena.take<int>(MOST_CANDIDATES)),
        scores(arena.take<float>(MOST_CANDIDATES)),
        probabilities(arena.take<float>(MOST_CANDIDATES)),
        evidence_before(arena.take<float>(SLOTS + 2)),
        endings(arena.take<double>(SLOTS + 2)) {}
};

// Rows that hold nothing from one step to the next.
struct Scratch {
  float *filler, *other_filler;
  float *list_scores, *cell_scores;
  int* inner_candidates;
  int* stack;          // for walking a tree
  int *nodes, *peers;  // for the certificate: a tree's positions, and those of one weight
  float* weights;      // those of `nodes`

  Scratch(Arena& arena, const Tables& tables, int positions)
      : filler(arena.take<float>(tables.geometry.filler_length)),
        other_filler(arena.take<float>(tables.geometry.filler_length)),
        list_scores(arena.take<float>(LONGEST_LIST)),
        cell_scores(arena.take<float>(tables.priors.cell_count)),
        inner_candidates(arena.take<int>(MOST_CANDIDATES)),
        stack(arena.take<int>(positions)),
        nodes(arena.take<int>(positions)),
        peers(arena.take<int>(positions)),
        weights(arena.take<float>(positions)) {}
};

// One row's guidance, unpacked.
struct Allowed {
  float* bias;     // added to each symbol's log prior: NEVER if it is not allowed
  int* symbols;    // those that are
  int* spellings;  // where each spelled label starts in `Guidance::labels`
  int first = -1, end = -1, count = 0, spelling_count = 0;

  Allowed(Arena& arena, const Geometry& geometry)
      : bias(arena.take<float>(geometry.symbol_count)),
        symbols(arena.take<int>(geometry.symbol_count)),
        spellings(arena.take<int>(MOST_SPELLINGS)) {}
};

// The factor that brings the input to the codec's own scale, and the evidence on it.
struct Scale {
  float value;
  float natural;           // what `value` is if the vector is just as it was encoded
  float variance;          // of `value`, relative to it
  float slope, curvature;  // of the log likelihood
  bool is_held;            // whether `value` stays as it is, whatever the evidence
};

struct Decoder {
  const Geometry& geometry;
  const Priors& priors;
  const Histories& histories;
  const Request& request;
  const int elements;           // of a padded matrix
  const bool is_later_attempt;  // those have histories, and spend more time on each step

  Matrix<float> given;      // the input, brought into range by a power of two
  Matrix<float> remainder;  // the input, scaled, less the settled positions
  Matrix<float> error;      // the remainder, less the open positions' means
  System system;
  Observation observed;
  Candidates candidates;
  Scratch scratch;
  Places places;
  Beliefs beliefs;
  Allowed allowed;
  int* active;  // the open positions
  int* draft;   // a tree's symbols
  int* answer;  // the best tree's symbols so far
  Encoder encoder;

  Scale scale{};
  float noise = 0;        // for each element: damage, and nodes not in play
  float least_noise = 0;  // rounding alone
  int settlements = 0;
  unsigned random = 0;  // starts afresh for each vector
  double work = 0;      // multiplications so far, roughly
  double deadline = 0;

  Decoder(const Tables& tables, const Request& asked, Arena& arena)
      : geometry(tables.geometry),
        priors(tables.priors),
        histories(tables.histories),
        request(asked),
        elements(geometry.rows * geometry.filler_length),
        is_later_attempt(asked.later_attempts > 0),
        given(arena.take<float>(geometry.rows, geometry.filler_length)),
        remainder(arena.take<float>(geometry.rows, geometry.filler_length)),
        error(arena.take<float>(geometry.rows, geometry.filler_length)),
        system(arena, geometry, asked.limits.block),
        observed(arena, geometry.filler_length),
        candidates(arena),
        scratch(arena, tables, asked.limits.positions),
        places(arena, geometry, asked.limits),
        beliefs(arena, asked.limits.positions, geometry.filler_length),
        allowed(arena, geometry),
        active(arena.take<int>(asked.limits.positions)),
        draft(arena.take<int>(asked.limits.positions)),
        answer(arena.take<int>(asked.limits.positions)),
        encoder(geometry, arena, asked.limits.depth) {}

  Position& at(int index) const { return beliefs.positions[index]; }
  float unpadded_elements() const { return float(geometry.rows) * float(geometry.columns); }

  float uniform() {
    random = random * 747796405u + 2891336453u;
    return float((random ^ random >> 15) * 277803737u >> 8) / (1 << 24);
  }

  bool must_stop() const {
    if (work > request.work || (request.stop && *request.stop)) return true;
    return request.seconds > 0 && seconds() > deadline;
  }
};

}  // namespace treevec::TEAM
