// Arithmetic on rows whose length is a multiple of LANES, and memory to hold them.
#pragma once

#include "team/team.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace treevec::TEAM {

template <class T>
struct Matrix {
  T* data;
  int stride;
  T* operator[](int row) const { return data + (long long)row * stride; }
};

// Hands out consecutive parts of one block. With no block, it only measures.
class Arena {
 public:
  explicit Arena(char* block) : block_(block) {}
  long long used() const { return used_; }

  template <class T>
  T* take(long long count) {
    T* start = block_ ? reinterpret_cast<T*>(block_ + used_) : nullptr;
    used_ += (count * (long long)sizeof(T) + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
#if defined(__SANITIZE_ADDRESS__)
    // With a gap after each part, AddressSanitizer sees an overrun within the block too.
    if (block_) ASAN_POISON_MEMORY_REGION(block_ + used_, ALIGNMENT);
    used_ += ALIGNMENT;
#endif
    return start;
  }

  template <class T>
  Matrix<T> take(int rows, int stride) {
    return {take<T>((long long)rows * stride), stride};
  }

 private:
  static constexpr int ALIGNMENT = 4 * LANES;
  char* block_;
  long long used_ = 0;
};

// row[j...] = value(j), a `Lanes` at a time.
template <class Value>
INLINED void assign(float* row, int length, Value value) {
  sync();
  for (int j = 0; j < length; j += LANES) store(row + j, value(j));
  sync();
}

template <class T>
ROW_HELPER void fill(T* row, int length, T value) {
  sync();
  for (int k : each(length)) row[k] = value;
  sync();
}

ROW_HELPER void fill(float* row, int length, float value) {
  assign(row, length, [=](int) { return Lanes(value); });
}

ROW_HELPER void copy(float* target, const float* source, int length) {
  assign(target, length, [=](int j) { return load(source + j); });
}

ROW_HELPER void add_scaled(float* target, const float* source, float factor, int length) {
  assign(target, length, [=](int j) { return fused(load(source + j), factor, load(target + j)); });
}

// The sum of term(k, so far) over k, in four chains, since each step waits for the one before.
template <class Term>
INLINED Lanes accumulate(int count, Term term) {
  Lanes a = 0, b = 0, c = 0, d = 0;
  int k = 0;
  for (; k + 4 <= count; k += 4) {
    a = term(k, a);
    b = term(k + 1, b);
    c = term(k + 2, c);
    d = term(k + 3, d);
  }
  for (; k < count; k++) a = term(k, a);
  return (a + b) + (c + d);
}

ROW_HELPER float dot(const float* a, const float* b, int length) {
  Lanes sum = 0;
  UNROLLED
  for (int j = 0; j < length; j += LANES) sum = fused(load(a + j), load(b + j), sum);
  return total(sum);
}

INLINED float energy(const float* row, int length) { return dot(row, row, length); }

// target = left' matrix, for its first `width` columns.
ROW_HELPER void project(float* target, const float* left, Matrix<float> matrix, int rows,
                        int width) {
  sync();
  for (int j = 0; j < width; j += LANES) {
    auto add_row = [=](int k, Lanes sum) { return fused(load(matrix[k] + j), left[k], sum); };
    store(target + j, accumulate(rows, add_row));
  }
  sync();
}

// matrix += left (x) right.
ROW_HELPER void add_outer(Matrix<float> matrix, const float* left, const float* right, int rows) {
  sync();
  for (int j = 0; j < matrix.stride; j += LANES) {
    Lanes part = load(right + j);
    UNROLLED
    for (int k = 0; k < rows; k++) store(matrix[k] + j, fused(part, left[k], load(matrix[k] + j)));
  }
  sync();
}

// The largest element of a row, or `floor` if that is larger.
ROW_HELPER float largest_in(const float* row, int length, float floor) {
  Lanes tops = floor;
  for (int j = 0; j < length; j += LANES) tops = larger(load(row + j), tops);
  return largest(tops);
}

// Calls visit(k) for each element k of a row that is at least `floor`, in order.
template <class Visit>
INLINED void for_each_at_least(const float* row, int length, float floor, Visit visit) {
  for (int j = 0; j < length; j += 32) {  // as many bits at a time as fit, to spare branches
    unsigned bits = at_least(load(row + j), floor);
    if (LANES < 32 && j + LANES < length)
      bits |= at_least(load(row + j + LANES), floor) << LANES % 32;
    for (; bits; bits &= bits - 1) visit(j + lowest_bit(bits));
  }
}

// The place of `wanted` in sorted[first, end), or -1.
template <class T>
inline int find_sorted(const T* sorted, int first, int end, T wanted) {
  if (first == end) return -1;
  for (int count = end - first; count > 1; count -= count / 2) {
    first += sorted[first + count / 2] <= wanted ? count / 2 : 0;
  }
  return sorted[first] == wanted ? first : -1;
}

}  // namespace treevec::TEAM
