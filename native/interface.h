// All that passes between Python and the core: tables and vectors in, symbols and figures out.
// cores/native_tables.py makes the tables. Rows are padded with zeros to whole lanes.
#pragma once

namespace treevec {

// Slots and built-in symbols, as in slots.py and alphabet.py.
constexpr int NAME = 0, FAN = 32, MORE = 33, SLOTS = 66;
constexpr int ARITIES = MORE + 1;
constexpr int TEXT = 256, MARKER = TEXT + ARITIES, BUNDLE = MARKER + ARITIES;
constexpr int SHELF = BUNDLE + ARITIES, FIRST_LABEL = SHELF + ARITIES;
// The broadest contexts, as in priors/contexts.py.
constexpr int ANYTHING = 0, NODES = 1, BYTES = 3, BROADEST = 5, ROOT = BROADEST;
constexpr int LONGEST_LIST = 256;
constexpr int REFINED_LIST = 64;  // the part of a list that a history gives its own priors
constexpr float NEVER = -1e30f;   // the log of no chance

// Lists hold each element x of a filler as the byte BYTE_ZERO + BYTE_UNIT * x: see
// decoder/scores.h.
constexpr int BYTE_ZERO = 128, BYTE_UNIT = 127;

// The roles of the paths of up to `tabled_depth` slots, each from 1 to TABLED_SLOTS, are worked out
// in advance. The root's is row 0, and putting a slot before a path gives row * TABLED_SLOTS +
// slot.
constexpr int TABLED_SLOTS = 4;

// Lists of symbols in blocks of one for each lane, so that a block is scored at once.
struct Lists {
  const int* starts;  // each list's first block
  const int* symbols;
  const float* log_priors;
  const unsigned char* fillers;  // (blocks, pairs of columns, lanes, 2)
};

struct Geometry {
  int dim, rows, columns;          // a vector is a rows x columns matrix, then zeros
  int role_length, filler_length;  // rows and columns, padded
  int symbol_count;
  const unsigned char *first_slot, *end_slot;  // the slots that each symbol fills
  const float *root, *fillers, *gains;
  const int* row_sources;                      // (slots, 2, role_length)
  const float *row_weights, *gained_weights;   // likewise; the latter times the slot's gain
  const int *column_sources, *column_targets;  // (slots, filler_length): a shuffle, its inverse
  const float* column_signs;
  const float* child_roles;       // (slots, role_length): gain Q root
  const float* grandchild_roles;  // the same for the first child of each slot's node
  const float* tabled_roles;      // (paths, role_length), of unit length
  int tabled_depth;
};

struct Priors {
  int for_parts;       // whether vectors are the parts of split trees, whose root is a bundle
  float separation;    // no two fillers are nearer
  float search_noise;  // at this, a filler tells one symbol from all others
  const int *first_entry, *entry_contexts;  // a slot's context is at first_entry[parent] + slot
  Lists likeliest;                          // a list for each context
  const float* log_unlisted;                // the mass that a context's list leaves
  const float* unlisted_slots;              // how likely an unlisted symbol is to fill each slot
  const int* likeliest_leaves;
  const int *counted_starts, *counted_contexts;  // for each symbol, the contexts that counted it
  const float* counted_shares;                   // and the probability that those counts give it
  const int* broader;                            // the context that each one backs off to
  const float* leftover;                         // and the mass that it leaves to that
  const float* broadest;  // (BROADEST, symbol_count): the distributions that all end in
  Lists centres, cells;   // all symbols, in cells around centres
  int cell_count;

  const int* families;     // each symbol's label, as the symbol of that label's leaf
  const int* first_inner;  // for each label, and one past the last: its first inner symbol
};

// Priors given a position's neighbours, as in histories.py. Only later attempts have them.
struct Histories {
  int context_count;               // plain contexts; history h is context `context_count + h`
  const int *starts, *neighbours;  // the histories that refine each context, by sorted neighbour
  const float* log_priors;         // (histories, REFINED_LIST)
  Lists seen;                      // for each family's context, all the symbols that it has counted
  const float* log_rest;           // what is added to the log prior of every other symbol
};

// What a decode is held to. Null pointers leave it free.
struct Guidance {
  const int* spans;          // (rows, 2): each row's part of `labels`
  const int* labels;         // the symbols of the allowed labels, each written as a leaf
  const long long* grammar;  // a hash set of (parent's family, slot, child's family)
  int grammar_bits;
};

// The sizes that a team's memory is laid out for.
struct Limits {
  int positions, cached_roles, block, depth;
};

struct Request {
  const float* vectors;  // (rows, dim)
  float precision;       // the relative rounding error of an element
  float smallest;        // below this size, the error stops shrinking with the element
  int later_attempts;    // 0 asks for the first attempt; more, for so many others in its place
  double work, seconds;  // for each vector: multiplications, roughly, and time
  const volatile unsigned char* stop;  // set by another thread to end the call; may be null
  Guidance guidance;
  Limits limits;
};

struct Tables {
  Geometry geometry;
  Priors priors;
  Histories histories;
};

struct Answer {
  int start, length;  // of its symbols, in preorder, in the batch's
  int exact;
  int finished;  // whether more attempts would be wasted
  float cost;    // in nats, against the view that the vector is nothing but noise
  float residual, confidence, seconds;
};

}  // namespace treevec
