// The core on a GPU: one warp to a vector. cores/gpu/card.py compiles this with NVRTC.
#include "decoder/decoder.h"

using namespace treevec;
using namespace treevec::TEAM;

// Enough warps on each multiprocessor to hide the waits for memory, at 128 registers each.
#define KERNEL extern "C" __global__ __launch_bounds__(LANES, 16) void

// The team's next `count` items from a counter that all teams share.
inline int claim(int* counter, int count) { return agreed(lane() ? 0 : atomicAdd(counter, count)); }

KERNEL encoder_bytes(const Tables* tables, int depth, long long* bytes) {
  Arena arena(nullptr);
  Encoder(tables->geometry, arena, depth);
  *bytes = arena.used();
}

KERNEL encode(const Tables* tables, const int* symbols, const long long* starts, int rows,
              int depth, char* memory, long long team_bytes, int* counters, float* vectors) {
  Arena arena(memory + blockIdx.x * team_bytes);
  Encoder encoder(tables->geometry, arena, depth);
  for (long long row = claim(counters, 1); row < rows; row = claim(counters, 1)) {
    encoder.write(encoder.encode(symbols + starts[row]), vectors + row * tables->geometry.dim);
  }
}

KERNEL decoder_bytes(const Tables* tables, const Request* request, long long* bytes) {
  Arena arena(nullptr);
  Decoder(*tables, *request, arena);
  *bytes = arena.used();
}

// `counters` holds the next row and the next free symbol. `symbols` has `limits.positions` a row.
KERNEL decode(const Tables* tables, const Request* request, int rows, char* memory,
              long long team_bytes, int* counters, Answer* answers, int* symbols) {
  Arena arena(memory + blockIdx.x * team_bytes);
  Decoder decoder(*tables, *request, arena);
  for (int row = claim(counters, 1); row < rows; row = claim(counters, 1)) {
    Answer answer = Search(decoder).run(row);
    answer.start = claim(counters + 1, answer.length);
    for (int k : each(answer.length)) symbols[answer.start + k] = decoder.answer[k];
    put(answers[row], answer);
  }
}
