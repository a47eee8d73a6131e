// Runs a block's threads as fibers, each from one barrier to the next.
#undef _FORTIFY_SOURCE  // It refuses a longjmp to another stack.
#include "grid.h"

#include <setjmp.h>
#include <ucontext.h>

#include <algorithm>

#include "fenced.h"

namespace {

constexpr unsigned MAX_THREADS = 1024;
constexpr size_t STACK_BYTES = 256 << 10;
constexpr int FINISHED = -1, DIVERGED = -2;

struct Fiber {
  jmp_buf resume;
  bool started;
  // The source line of the barrier that it waits at, or FINISHED.
  int stopped_at;
  bool waits_for_warp;
};

Fiber fibers[MAX_THREADS];
int offered[MAX_THREADS], received[MAX_THREADS];
jmp_buf scheduler;
EmulatedBlock block;
const EmulatedKernel* running_kernel;
void** running_arguments;

// Switching by _longjmp spares the system call that swapcontext makes.
void stop_at(int source_line) {
  Fiber& fiber = fibers[block.thread.x];
  fiber.stopped_at = source_line;
  if (!_setjmp(fiber.resume)) _longjmp(scheduler, 1);
}

const int* exchange(int value, int source_line) {
  const unsigned thread = block.thread.x;
  offered[thread] = value;
  fibers[thread].waits_for_warp = true;
  stop_at(source_line);
  fibers[thread].waits_for_warp = false;
  return &received[thread / 32 * 32];
}

void fiber_main() {
  for (;;) {
    running_kernel->run_thread(&block, running_arguments);
    stop_at(FINISHED);
  }
}

void resume(unsigned thread) {
  block.thread.x = thread;
  if (_setjmp(scheduler)) return;
  if (fibers[thread].started) _longjmp(fibers[thread].resume, 1);

  static char stacks[MAX_THREADS][STACK_BYTES];
  static ucontext_t start;
  fibers[thread].started = true;
  getcontext(&start);
  start.uc_stack = {.ss_sp = stacks[thread], .ss_flags = 0, .ss_size = STACK_BYTES};
  makecontext(&start, fiber_main, 0);
  setcontext(&start);
}

// Runs a warp to the block's next barrier, and gives that.
int run_warp(const Grid& grid, unsigned first) {
  const unsigned lanes = std::min(32u, grid.threads - first);
  for (;;) {
    for (unsigned k = 0; k < lanes; k++) resume(first + (grid.reversed ? lanes - 1 - k : k));
    for (unsigned k = 1; k < lanes; k++) {
      if (fibers[first + k].stopped_at != fibers[first].stopped_at) return DIVERGED;
    }
    if (!fibers[first].waits_for_warp) return fibers[first].stopped_at;
    std::copy_n(&offered[first], lanes, &received[first]);
  }
}

bool run_block(const Grid& grid) {
  const unsigned warps = (grid.threads + 31) / 32;
  for (int first_stop = 0; first_stop != FINISHED;) {
    for (unsigned k = 0; k < warps; k++) {
      const int stop = run_warp(grid, 32 * (grid.reversed ? warps - 1 - k : k));
      if (k == 0) first_stop = stop;
      if (stop != first_stop || stop == DIVERGED) {
        for (Fiber& fiber : fibers) fiber.started = fiber.waits_for_warp = false;
        return false;
      }
    }
  }
  return true;
}

}  // namespace

bool run_grid(const EmulatedKernel& kernel, const Grid& grid, void** arguments) {
  Fenced shared(grid.shared_bytes);
  running_kernel = &kernel;
  running_arguments = arguments;
  for (unsigned k = 0; k < grid.blocks; k++) {
    shared.poison();
    block = {{0, 0, 0}, {grid.reversed ? grid.blocks - 1 - k : k, 0, 0}, {grid.blocks, 1, 1}, shared.data(), stop_at, exchange};
    if (!run_block(grid)) return false;
  }
  return true;
}
