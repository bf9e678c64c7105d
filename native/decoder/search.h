// Finding the symbols that lie nearest to an observed filler, beyond those that a context lists.
//
// The index is an inverted file: every symbol is in the cell of its nearest centre, and a search
// reads only the few cells whose centres are nearest to the observation.
#pragma once

#include "decoder/guidance.h"
#include "decoder/scores.h"

namespace treevec::TEAM {

// A search drops the symbols that are this many nats behind its best. Each one that it keeps needs
// its prior looked up, which waits on memory.
constexpr float SEARCH_WINDOW = 7;

// The best few of the symbols offered, best first. Places that are not taken hold -1.
class Finalists {
 public:
  // Symbols that are more than `window` behind the best need not be kept.
  explicit Finalists(float window) : window_(window) {
    for (int k = 0; k < FOUND; k++) {
      symbols[k] = -1;
      scores[k] = NEVER / 2;
    }
  }

  // The score that a symbol must beat.
  float floor() const { return most(scores[FOUND - 1], scores[0] - window_); }

  void offer(int symbol, float score) {
    if (!(score > floor())) return;
    int place = 0;
    while (place < FOUND - 1 && symbols[place] != symbol) place++;
    if (scores[place] >= score) return;
    for (; place && scores[place - 1] < score; place--) {
      symbols[place] = symbols[place - 1];
      scores[place] = scores[place - 1];
    }
    symbols[place] = symbol;
    scores[place] = score;
  }

  int symbols[FOUND];
  float scores[FOUND];

 private:
  float window_;
};

// Offers the symbols of one list, each with `log_share` added to its log prior.
OUTLINED void read_list(Decoder& d, const Lists& lists, int list, float log_share, const Bias& bias,
                        Finalists& best) {
  float* scores = d.scratch.list_scores;
  float rounding = is_rough_enough(d) ? 0 : d.observed.rounding;
  int end = lists.starts[list + 1];
  for (int first = lists.starts[list]; first < end; first += LONGEST_LIST / LANES) {
    int length = min((end - first) * LANES, LONGEST_LIST);
    const int* symbols = lists.symbols + first * LANES;
    const float* log_priors = lists.log_priors + first * LANES;
    d.work += 2 * length * d.geometry.columns;
    sync();
    Lanes tops = NEVER;
    for (int j = 0; j < length; j += LANES) {
      Lanes block = rough_fits(d, lists, first + j / LANES) + load(log_priors + j) + log_share;
      store(scores + j, block);
      tops = larger(block, tops);
    }
    sync();
    float top = largest(tops), floor = best.floor() - rounding;
    if (top < floor) continue;
    if (bias.is_zero()) floor = most(top - SEARCH_WINDOW - 2 * rounding, floor);
    for_each_at_least(scores, length, floor, [&](int k) {
      if (symbols[k] < 0 || scores[k] < best.floor() - rounding) return;
      float score = rounding ? fit_of(d, symbols[k]) + log_priors[k] + log_share : scores[k];
      best.offer(symbols[k], bias.is_zero() ? score : score + bias.of(symbols[k]));
    });
  }
}

// Takes the nearest cell that has not been taken, and asks memory for it; or gives -1.
OUTLINED int take_nearest_cell(Decoder& d) {
  const Lists& cells = d.priors.cells;
  float* scores = d.scratch.cell_scores;
  int length = padded(d.priors.cell_count), cell = -1;
  float top = largest_in(scores, length, NEVER / 2);
  for (int j = 0; j < length && cell < 0; j += LANES) {
    if (unsigned bits = at_least(load(scores + j), top)) cell = j + lowest_bit(bits);
  }
  if (cell < 0 || cell >= d.priors.cell_count) return -1;
  put(scores[cell], NEVER);
  for (int block = cells.starts[cell]; block < cells.starts[cell + 1]; block++) {
    prefetch(cells.log_priors + block * LANES);
    for (int byte = 0; byte < 2 * LANES * column_pairs(d); byte += 64) {
      prefetch(block_of(d, cells, block) + byte);
    }
  }
  return cell;
}

// Offers the symbols of the `probes` nearest cells, whose priors together have the mass `share`.
inline void search_index(Decoder& d, int probes, float share, const Bias& bias, Finalists& best) {
  const Priors& priors = d.priors;
  float log_share = log(share);
  if (probes >= priors.cell_count / 2) {
    for (int cell = 0; cell < priors.cell_count; cell++) {
      read_list(d, priors.cells, cell, log_share, bias, best);
    }
    return;
  }
  sync();
  for (int j = 0; j < priors.cell_count; j += LANES) {
    Lanes fits = rough_fits(d, priors.centres, j / LANES);
    store(d.scratch.cell_scores + j, fits + load(priors.centres.log_priors + j));
  }
  sync();
  d.work += 2 * priors.cell_count * d.geometry.columns;
  // Each cell is taken a turn before it is read, so that it has arrived by then.
  for (int probe = 1, cell = take_nearest_cell(d); cell >= 0; probe++) {
    int next = probe < probes ? take_nearest_cell(d) : -1;
    read_list(d, priors.cells, cell, log_share, bias, best);
    cell = next;
  }
}

inline void search_allowed(Decoder& d, const Bias& bias, Finalists& best) {
  for (int k = 0; k < d.allowed.count; k++) {
    int symbol = d.allowed.symbols[k];
    float fit = fit_of(d, symbol);
    if (fit > best.floor() && bias.of(symbol) > NEVER) best.offer(symbol, fit);
  }
  d.work += 2 * d.allowed.count * d.geometry.columns;
}

// Sets a position's found symbols, from `observed`.
OUTLINED void search(Decoder& d, int index, const Bias& bias, int probes) {
  Finalists best(SEARCH_WINDOW);
  int context = d.at(index).context;
  if (has_few_labels(d)) {
    search_allowed(d, bias, best);
  } else if (d.is_later_attempt && context >= BROADEST) {
    // First all that was ever seen under the parent's label, whichever cell it is in.
    int of_label = d.priors.broader[context] >= BROADEST ? d.priors.broader[context] : context;
    read_list(d, d.histories.seen, of_label, 0, bias, best);
    search_index(d, probes, d.priors.leftover[of_label], bias, best);
  } else {
    search_index(d, probes, 1, bias, best);
  }
  for (int k = 0; k < FOUND; k++) {
    int symbol = best.scores[k] >= best.scores[0] - SEARCH_WINDOW ? best.symbols[k] : -1;
    put(d.beliefs.found[index][k], symbol);
    if (symbol >= 0) prefetch_prior(d, symbol);
  }
  d.at(index).has_found = true;
  d.at(index).found_context = -1;
}

// Looks up the found symbols' plain priors. Those that the context lists must not count twice.
inline void look_up_found_priors(Decoder& d, int index, int context) {
  if (d.at(index).found_context == context) return;
  d.at(index).found_context = context;
  for (int k = 0; k < FOUND; k++) {
    int symbol = d.beliefs.found[index][k];
    bool is_new =
        symbol >= 0 && place_in_list(d.priors.likeliest, context, symbol, LONGEST_LIST) < 0;
    put(d.beliefs.found_priors[index][k], is_new ? plain_log_prior(d, context, symbol) : NEVER);
  }
}

}  // namespace treevec::TEAM
