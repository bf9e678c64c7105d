// Runs the kernels of native/cuda.cu on a CPU, for tests/emulated_cupy.py.
#include <setjmp.h>
#include <time.h>
#include <ucontext.h>

#include <cstddef>
#include <utility>

#include "cuda.cu"

Index threadIdx, blockIdx;

namespace {

constexpr int STACK = 1 << 17;

// `_longjmp` switches fibres without the system call that `swapcontext` makes.
struct Fibre {
  ucontext_t start;
  jmp_buf paused;
  bool has_started, has_ended;
  char stack[STACK];
} fibres[32];

jmp_buf scheduler;
void (*running_kernel)(long long*);
long long* running_arguments;

void run_lane() {
  running_kernel(running_arguments);
  fibres[threadIdx.x].has_ended = true;
  _longjmp(scheduler, 1);
}

__attribute__((noinline)) void resume(Fibre& fibre) {
  if (_setjmp(scheduler)) return;
  if (fibre.has_started) _longjmp(fibre.paused, 1);
  fibre.has_started = true;
  getcontext(&fibre.start);
  fibre.start.uc_stack.ss_sp = fibre.stack;
  fibre.start.uc_stack.ss_size = STACK;
  makecontext(&fibre.start, run_lane, 0);
  setcontext(&fibre.start);
}

// False if some lanes ended while others waited at a barrier.
bool run_block(int threads, bool backwards) {
  for (Fibre& fibre : fibres) fibre.has_started = fibre.has_ended = false;
  for (;;) {
    int ended = 0;
    for (int turn = 0; turn < threads; turn++) {
      threadIdx.x = backwards ? threads - 1 - turn : turn;
      resume(fibres[threadIdx.x]);
      ended += fibres[threadIdx.x].has_ended;
    }
    if (ended) return ended == threads;
  }
}

// Each argument comes in eight bytes.
template <class... Parameters, std::size_t... places>
void call(void (*kernel)(Parameters...), long long* arguments, std::index_sequence<places...>) {
  kernel(Parameters(arguments[places])...);
}

template <class... Parameters>
void call(void (*kernel)(Parameters...), long long* arguments) {
  call(kernel, arguments, std::index_sequence_for<Parameters...>());
}

template <auto kernel>
int launch(int blocks, int threads, long long* arguments, bool backwards) {
  running_kernel = [](long long* given) { call(kernel, given); };
  running_arguments = arguments;
  for (blockIdx.x = blocks - 1; blockIdx.x >= 0; blockIdx.x--) {
    if (!run_block(threads, backwards)) return 1;
  }
  return 0;
}

}  // namespace

void __syncwarp() {
  if (!_setjmp(fibres[threadIdx.x].paused)) _longjmp(scheduler, 1);
}

unsigned long long emulated_timer() {
  timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return now.tv_sec * 1000000000ULL + now.tv_nsec;
}

#define LAUNCHER(kernel)                                                                      \
  extern "C" int launch_##kernel(int blocks, int threads, long long* given, bool backwards) { \
    return launch<kernel>(blocks, threads, given, backwards);                                 \
  }
LAUNCHER(encoder_bytes)
LAUNCHER(encode)
LAUNCHER(decoder_bytes)
LAUNCHER(decode)
