// Which positions are in play: making, opening, settling and closing them.
#pragma once

#include "decoder/places.h"
#include "decoder/schedule.h"

namespace treevec::TEAM {

// An open position closes again when its chance falls to this share of what opened it.
constexpr float CLOSING = 1.f / 8;

// The position in a slot: a new, closed one if need be, or 0 if there is no room.
OUTLINED int position_in(Decoder& d, int parent, int slot) {
  Beliefs& beliefs = d.beliefs;
  int index = beliefs.count;
  if (index && beliefs.children[parent][slot]) return beliefs.children[parent][slot];
  if (index == d.request.limits.positions) return 0;
  beliefs.count++;
  Position& position = d.at(index);
  position.parent = parent;
  position.slot = slot;
  position.reach = 0;
  position.best = -1;
  position.weight = index ? d.at(parent).weight * d.geometry.gains[slot] : 1;
  position.guess = FREE;
  position.stage = CLOSED;
  position.has_maps = false;
  position.in_tree = false;
  put(d.places.owners[role_row(d, index)], -1);
  fill(beliefs.filled[index], SLOT_ROW, 0.f);
  fill(beliefs.evidence[index], SLOT_ROW, 0.f);
  fill(beliefs.children[index], SLOT_ROW, 0);
  if (index) {
    put(beliefs.children[parent][slot], index);
    d.at(parent).reach = max(d.at(parent).reach, slot + 1);
  }
  return index;
}

// Forget every position but a closed root. The remainder is the caller's to reset.
inline void clear_positions(Decoder& d) {
  d.beliefs.count = 0;
  position_in(d, 0, 0);
}

// The probability, by its parent's belief, that a position is filled.
inline float chance_of(const Decoder& d, int index) {
  return index ? d.beliefs.filled[d.at(index).parent][d.at(index).slot] : 1;
}

inline void put_back_if_settled(Decoder& d, int index) {
  if (d.at(index).stage != SETTLED) return;
  add_term(d, d.remainder, index, filler_of(d.geometry, d.at(index).best), 1);
}

// Put a position in play with no opinion of its filler.
OUTLINED void open(Decoder& d, int index, float chance) {
  put_back_if_settled(d, index);
  give_maps(d, index);
  Position& position = d.at(index);
  position.stage = OPEN, position.variance = chance / float(d.geometry.columns);
  position.probability = 0;
  position.streak = 0;
  position.best = -1;
  position.guess = FREE;
  position.has_found = false;
  position.searched_at = -NEVER;
  fill(d.beliefs.means[index], d.geometry.filler_length, 0.f);
}

inline void close(Decoder& d, int index) {
  put_back_if_settled(d, index);
  d.at(index).stage = CLOSED;
  fill(d.beliefs.filled[index], SLOT_ROW, 0.f);
}

ROW_HELPER void fill_slots_of_best(Decoder& d, int index) {
  int symbol = d.at(index).best;
  fill(d.beliefs.filled[index], SLOT_ROW, 0.f);
  for (int slot = d.geometry.first_slot[symbol]; slot < d.geometry.end_slot[symbol]; slot++) {
    put(d.beliefs.filled[index][slot], 1);
    position_in(d, index, slot);
  }
}

// Decide on a position's best symbol, and take it out of the vector and the algebra.
OUTLINED void settle(Decoder& d, int index) {
  Position& position = d.at(index);
  position.stage = SETTLED;
  position.probability = 1;
  d.settlements++;
  add_term(d, d.remainder, index, filler_of(d.geometry, position.best), -1);
  fill_slots_of_best(d, index);
}

// Follow the parents' beliefs, and list in `active` the positions that are then open.
OUTLINED int gather_open(Decoder& d, const Schedule& schedule) {
  // Past this many, open positions would explain anything, and open ever more.
  int count = 0, most_open = 64 + 3 * d.geometry.rows;
  for (int index = 0; index < d.beliefs.count; index++) {
    const Position& position = d.at(index);
    float chance = chance_of(d, index);
    if (position.stage == CLOSED) {
      // A position too light to see through the noise is better left as part of it.
      bool visible = chance * square(position.weight) > schedule.visibility * d.noise;
      if (index == 0 || (chance > schedule.opening && visible && count < most_open))
        open(d, index, chance);
    } else if (chance < CLOSING * schedule.opening) {
      close(d, index);
    }
    if (position.stage == OPEN) put(d.active[count++], index);
  }
  return count;
}

}  // namespace treevec::TEAM
