// What the stand-in driver and an emulated kernel share. It includes nothing, to keep kernels quick to build.
#pragma once

struct EmulatedIndex {
  unsigned x, y, z;
};

// The running block. The driver sets `thread` before it resumes a thread.
struct EmulatedBlock {
  EmulatedIndex thread, block, grid;
  void* shared;
  void (*barrier)(int source_line);
  // Waits for the thread's warp, and gives the values that its 32 lanes brought.
  const int* (*exchange)(int value, int source_line);
};

// What a module exports as `emulated_kernel`.
struct EmulatedKernel {
  int arch;
  bool is_ptx;
  unsigned max_threads;
  int num_parameters;
  unsigned long parameter_sizes[16];
  void (*run_thread)(EmulatedBlock* block, void** arguments);
};
