#pragma once
#include <cstddef>

#include "abi.h"

struct Grid {
  unsigned blocks, threads;
  size_t shared_bytes;
  // A missing barrier can hide in one order of threads, but not in both.
  bool reversed;
};

// Runs every block. False if the threads of one did not all reach the same barriers. Not thread-safe.
bool run_grid(const EmulatedKernel& kernel, const Grid& grid, void** arguments);
