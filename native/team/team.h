// A team of lanes works on one vector: a thread and its SIMD unit on a CPU, a warp on a GPU.
//
// Every lane runs the same scalar code on the same values. Work is shared out in two ways only:
// a `Lanes` holds LANES consecutive floats, and a loop over `each(count)` gives each item to one
// lane. `sync()` stands wherever a lane may touch memory that another has used.
//
// The build compiles the core once for each kind of team, in the namespace that TEAM names.
#pragma once

#if defined(__CUDACC_RTC__) || defined(TREEVEC_EMULATED_WARP)
#include "team/warp.h"
#else
#include "team/simd.h"
#endif

namespace treevec::TEAM {

// Where every lane writes the same value, none may do so before all have read the old one.
template <class T, class Value>
inline void put(T& target, Value value) {
  sync();
  target = T(value);
  sync();
}

// A number in the team's memory, which reads and is assigned like a plain one.
template <class T>
class Shared {
 public:
  operator T() const { return value_; }
  void operator=(T value) { put(value_, value); }
  void operator=(const Shared& other) { put(value_, other.value_); }

 private:
  T value_;
};

class Share {
 public:
  Share(int item, int end) : item_(item), end_(end) {}
  Share begin() const { return *this; }
  Share end() const { return *this; }
  bool operator!=(const Share&) const { return item_ < end_; }
  void operator++() { item_ += TEAM_SIZE; }
  int operator*() const { return item_; }

 private:
  int item_, end_;
};

// This lane's share of the items from `first` up to `end`.
inline Share each(int first, int end) { return {first + lane(), end}; }
inline Share each(int count) { return each(0, count); }
inline int min(int a, int b) { return b < a ? b : a; }
inline int max(int a, int b) { return b > a ? b : a; }

// These two give `b` if `a` is NaN, so a bound holds whatever the arithmetic did.
inline float least(float a, float b) { return a < b ? a : b; }
inline float most(float a, float b) { return a > b ? a : b; }
inline float clamp(float x, float low, float high) { return least(most(x, low), high); }
inline float square(float x) { return x * x; }
inline int padded(int count) { return (count + LANES - 1) / LANES * LANES; }

}  // namespace treevec::TEAM
