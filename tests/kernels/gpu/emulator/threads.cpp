#include "tests/kernels/gpu/emulator/threads.h"

#include <ucontext.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <memory>
#include <new>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace dptab::emulator {
namespace {

constexpr size_t kStackBytes = 128 << 10;

enum class State { ready, at_shuffle, at_barrier, done };

struct Fiber {
  void* registers[5] = {};
  const void* stack = nullptr;
  size_t stack_bytes = 0;
  std::unique_ptr<char[]> own_stack;
  State state = State::done;
  int mask = 0;
  double sent = 0;
  double received = 0;
};

Fiber scheduler;
std::deque<Fiber> fibers;
Fiber* running = nullptr;
const std::function<void()>* current_kernel = nullptr;
bool votes = false;    // at the barrier that is filling
bool outcome = false;  // of the last one

// AddressSanitizer must be told of every change of stack.
void leave([[maybe_unused]] void** own, [[maybe_unused]] const Fiber& to) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_start_switch_fiber(own, to.stack, to.stack_bytes);
#endif
}

void arrive([[maybe_unused]] void* own, [[maybe_unused]] Fiber& from) {
#ifdef __SANITIZE_ADDRESS__
  __sanitizer_finish_switch_fiber(own, &from.stack, &from.stack_bytes);
#endif
}

[[gnu::noinline, gnu::no_sanitize_address]] void jump(Fiber& to) { __builtin_longjmp(to.registers, 1); }

// swapcontext would make a system call each time, so `context` is given only to start a fiber.
[[gnu::noinline, gnu::no_sanitize_address]] void change(Fiber& from, Fiber& to,
                                                        const ucontext_t* context = nullptr) {
  void* own = nullptr;
  leave(&own, to);
  if (__builtin_setjmp(from.registers) == 0) {
    if (context != nullptr) setcontext(context);
    jump(to);
  }
  arrive(own, to);
}

void pause(State state) {
  running->state = state;
  change(*running, scheduler);
}

void fiber_main() {
  arrive(nullptr, scheduler);
  for (;;) {
    pause(State::done);
    (*current_kernel)();
  }
}

void add_fiber() {
  running = &fibers.emplace_back();
  running->own_stack.reset(new char[kStackBytes]);
  running->stack = running->own_stack.get();
  running->stack_bytes = kStackBytes;
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {running->own_stack.get(), 0, kStackBytes};
  makecontext(&context, fiber_main, 0);
  change(scheduler, *running, &context);
}

// Odd blocks take their warps and lanes backwards, so that a missing barrier shows in one order or the other.
unsigned in_turn(unsigned index, unsigned count) { return blockIdx.x % 2 == 0 ? index : count - 1 - index; }

// Runs a warp through its shuffles, to a barrier or its end. Returns `ready` if its lanes part ways.
State run_warp(unsigned first, unsigned lanes) {
  for (;;) {
    for (unsigned lane = 0; lane < lanes; ++lane) {
      threadIdx.x = first + in_turn(lane, lanes);
      running = &fibers[threadIdx.x];
      change(scheduler, *running);
    }
    const State state = fibers[first].state;
    for (unsigned lane = 0; lane < lanes; ++lane) {
      Fiber& fiber = fibers[first + lane];
      if (fiber.state != state) return State::ready;
      if (state != State::at_shuffle) continue;
      if ((lane ^ fiber.mask) >= lanes) return State::ready;
      fiber.received = fibers[first + (lane ^ fiber.mask)].sent;
    }
    if (state != State::at_shuffle) return state;
  }
}

bool run_block(unsigned threads) {
  const unsigned lanes = warpSize, warps = (threads + lanes - 1) / lanes;
  for (;;) {
    unsigned waiting = 0;
    votes = false;
    for (unsigned warp = 0; warp < warps; ++warp) {
      const unsigned first = in_turn(warp, warps) * lanes;
      const State state = run_warp(first, std::min(lanes, threads - first));
      if (state == State::ready) return false;
      waiting += state == State::at_barrier;
    }
    if (waiting < warps) return waiting == 0;
    outcome = votes;
  }
}

}  // namespace

bool barrier(bool condition) {
  votes |= condition;
  pause(State::at_barrier);
  return outcome;
}

double shuffle_xor(double value, int mask) {
  running->sent = value;
  running->mask = mask;
  pause(State::at_shuffle);
  return running->received;
}

const char* run_grid(const std::function<void()>& kernel, unsigned blocks, unsigned threads,
                     size_t shared_bytes) {
  constexpr std::align_val_t kAlignment{32};
  while (fibers.size() < threads) add_fiber();
  current_kernel = &kernel;
  gridDim.x = blocks;
  block_memory = static_cast<char*>(operator new(shared_bytes, kAlignment));
  bool sound = true;
  for (blockIdx.x = 0; sound && blockIdx.x < blocks; ++blockIdx.x) {
    std::memset(block_memory, 0xfe, shared_bytes);  // huge as a number, and wild as an index
    sound = run_block(threads);
  }
  operator delete(block_memory, kAlignment);
  if (sound) return nullptr;
  fibers.clear();
  return "threads wait at a barrier or a shuffle that others do not reach";
}

}  // namespace dptab::emulator
