// Decoding one vector: attempts at it, the best of their trees, and the verdict on that.
//
// An attempt follows a schedule (schedule.h), and has three stages:
//   1. Rounds of expectation propagation (rounds.h) over the open positions (frontier.h). Each is
//      observed (observe.h), weighed against the symbols (weigh.h) and revised (revise.h).
//   2. Committing to the best tree (tree.h).
//   3. A review of that tree (review.h), whose doubtful nodes may go back to stage 1.
// The best tree of all attempts is then checked by certificate.h. state.h has all the memory.
#pragma once

#include "decoder/certificate.h"
#include "decoder/guessing.h"
#include "decoder/review.h"

namespace treevec::TEAM {

// A tree ends the search if it is this likely to be right, and leaves no more of the energy than
// noise does at 8 dB. Where more is left, it may be a sub-tree, so other attempts must agree.
constexpr float CONFIDENT = 0.9f, LITTLE_LEFT = 0.14f;

// A tree that leaves only noise ends the search, unless the log probability of its labels is under
// minus this. A larger value saves time on noisy vectors, and loses some that could be mended.
constexpr float FEW_DOUBTS = 15;

// Many unread nodes look like Gaussian noise. So a tree that leaves this share of the energy, as
// noise does at -2.5 dB, is as likely to be only the top of the true tree as to be all of it.
constexpr float MOSTLY_UNEXPLAINED = 0.64f;
// Nats that a tree gains on pure noise just by being free to choose its scale.
constexpr float SCALE_COST = 5;

// The search for one vector's tree.
class Search {
 public:
  explicit Search(Decoder& decoder) : d(decoder) {}

  // Leaves the tree's symbols in the decoder's `answer`.
  Answer run(int row) {
    double start = d.request.seconds > 0 ? seconds() : 0;
    d.random = 0;
    d.work = 0;
    d.deadline = start + d.request.seconds;
    take_in(d.request.vectors + (long long)row * d.geometry.dim);
    if (has_labels(d)) unpack_labels(d, row);
    if (d.is_later_attempt) {
      make_later_attempts();
    } else {
      attempt(schedule_of(0));
    }
    certify();
    answer_.seconds = d.request.seconds > 0 ? float(seconds() - start) : 0;
    return answer_;
  }

 private:
  void make_later_attempts() {
    for (int number = 1; number <= d.request.later_attempts; number++) {
      attempt(schedule_of(number));
      // Once only noise hides a few labels, no search can tell more of them. But where much is
      // left over, it may be an unread sub-tree, so a second attempt must agree.
      bool is_confirmed = number > 1 || square(answer_.residual) < LITTLE_LEFT;
      if (is_confirmed && (leaves_only_noise_ || answer_.confidence > CONFIDENT)) {
        answer_.finished = true;
      }
      if (answer_.finished || d.must_stop() || is_hopeless(number)) return;
    }
  }

  // Whether each kind of schedule has had its turn, at the usual effort, and the best tree still
  // explains the vector no better than noise does.
  bool is_hopeless(int attempts_made) const {
    return attempts_made >= max(3, 3 * d.request.later_attempts / 8) && answer_.cost > 0;
  }

  // A power of two brings any input into range without rounding it.
  void take_in(const float* vector) {
    const Geometry& geometry = d.geometry;
    int whole_lanes = geometry.dim / LANES * LANES;
    Lanes peaks = 0;
    for (int j = 0; j < whole_lanes; j += LANES) {
      peaks = larger(load(vector + j), larger(0 - load(vector + j), peaks));
    }
    float peak = largest(peaks), factor = 1;
    for (int j = whole_lanes; j < geometry.dim; j++) peak = most(abs(vector[j]), peak);
    while (peak * factor > 4 && factor > 1e-37f) factor /= 2;
    while (peak * factor < 0.25f && factor < 1e37f) factor *= 2;
    // NaN and infinity are the caller's to refuse; here they only must do no harm.
    auto element = [=](int j) { return clamp(vector[j] * factor, -64, 64); };
    if (geometry.columns == geometry.filler_length) {
      assign(d.given.data, d.elements,
             [=](int j) { return 0 - larger(0 - larger(load(vector + j) * factor, -64), -64); });
    } else {
      fill(d.given.data, d.elements, 0.f);
      for (int k = 0; k < geometry.rows; k++) {
        for (int j : each(geometry.columns)) d.given[k][j] = element(k * geometry.columns + j);
      }
    }
    for (int j : each(geometry.rows * geometry.columns, geometry.dim)) tail_ += square(element(j));
    sync();
    tail_ = team_total(tail_);
    smallest_ = d.request.smallest * factor;
    d.scale.natural = 1 / factor;
  }

  // Decodes from nothing, then again from the doubtful nodes while that helps.
  void attempt(const Schedule& schedule) {
    clear_positions(d);
    guess_scale(d, schedule.scaling);
    float last = -NEVER;
    for (int revision = 0; revision <= schedule.revisions; revision++) {
      run_with_guesses(d, schedule);
      float cost = consider_tree(schedule);
      if (answer_.finished || d.must_stop() || cost > last - 1) return;
      last = cost;
      reopen_doubtful(d);
    }
  }

  // Commits to a tree, keeps it if it is the best so far, and returns its cost.
  float consider_tree(const Schedule& schedule) {
    commit(d);
    Review review = review_until_stable(d, schedule);
    float left = unexplained(d);
    bool is_rounding = left < 4 * square(d.request.precision + ARITHMETIC);
    float cost =
        is_rounding && review.log_labels + review.log_structure == 0 ? NEVER : cost_of_tree(d);
    positions_are_answer_ = false;
    if (answer_.length && !(cost < answer_.cost)) return cost;
    answer_.cost = cost;
    answer_.length = write_tree(d, d.answer);
    answer_.residual = sqrt(least(left, 1));
    float is_a_tree = 1 / (1 + exp(least(cost + SCALE_COST, 50)));
    answer_.confidence = clamp(exp(review.log_labels + review.log_structure) * is_a_tree /
                                   (1 + exp(12 * log(left / MOSTLY_UNEXPLAINED))),
                               0, 1);
    answer_.finished = answer_.confidence > CONFIDENT && left < LITTLE_LEFT;
    positions_are_answer_ = answer_.finished && d.beliefs.count < d.request.limits.positions;
    leaves_only_noise_ = review.log_structure > -0.1f && review.log_labels > -FEW_DOUBTS &&
                         left < MOSTLY_UNEXPLAINED / 2;
    return cost;
  }

  void certify() {
    Match match = match_answer(d, tail_, smallest_);
    if (match.is_too_deep) {
      answer_.finished = false;
      return;
    }
    answer_.residual = least(match.residual, 1);
    bool is_stray_part = !d.priors.for_parts && BUNDLE <= d.answer[0] && d.answer[0] < FIRST_LABEL;
    if (answer_.residual == 1 || is_stray_part) answer_.confidence = 0;
    if (!match.within_rounding || is_stray_part) return;
    if (!positions_are_answer_) read_tree(d, answer_.length);
    Margin margin = margin_of_tree(d, 2 * match.allowed / d.priors.separation);
    if (margin == NONE) answer_.confidence /= 2;
    if (margin != CLEAR) return;
    answer_.exact = answer_.finished = true;
    answer_.confidence = 1;
  }

  Decoder& d;
  Answer answer_{};
  float tail_ = 0;                     // the input's energy beyond the matrix
  float smallest_ = 0;                 // `Request::smallest`, on the scale of `given`
  bool positions_are_answer_ = false;  // whether those `in_tree` are just the answer's nodes
  bool leaves_only_noise_ = false;
};

}  // namespace treevec::TEAM
