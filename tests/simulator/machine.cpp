#include "machine.h"

#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#ifndef __x86_64__
#error "the fibres are written for x86-64"
#endif

// Leaves this stack, noting where in `*from`, and goes on where `to` was noted. ucontext would make a
// system call each time, and a kernel switches fibres hundreds of times for a token.
extern "C" __attribute__((visibility("hidden"))) void switch_stacks(void **from, void *to);
asm(R"(
    .pushsection .text
switch_stacks:
    .irp saved, rbp, rbx, r12, r13, r14, r15
    push %\saved
    .endr
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    .irp saved, r15, r14, r13, r12, rbx, rbp
    pop %\saved
    .endr
    ret
    .popsection
)");

Index threadIdx, blockIdx, gridDim;

namespace machine {
namespace {

constexpr size_t SAVED_REGISTERS = 6;
// Not a power of two, or the tops of all stacks would compete for the same cache sets.
constexpr size_t STACK = (32 << 10) + 192;
// How many exchanges a block makes in one turn. That is about one training step, so blocks read rows that
// others are about to change, as they do on a GPU.
constexpr unsigned TURN = 61;
constexpr int RETURNED = 0;

struct Block {
    std::unique_ptr<char[]> stacks{new char[LANES * STACK]};
    std::vector<char> shared;
    void *resume[LANES];
    unsigned index, exchanges;
    int line;
    // Two sets, since lane 0 makes its next exchange before lane 31 has read the last.
    uint64_t values[2][LANES];
};

const Kernel *kernel;
const std::function<void()> *body;
Block *block;
void *scheduler;

// Uses neither the heap nor much stack, so that a signal handler may call it.
[[noreturn]] void fault(const char *what) {
    for (const char *part : {"simulator: kernel ", kernel->name, ": ", what, "\n"})
        if (write(STDERR_FILENO, part, strlen(part)) < 0) break;
    abort();
}

[[noreturn]] void lane_main() {
    (*body)();
    exchange(~0u, 0, RETURNED);
    fault("a lane ran on after its block had ended");
}

void start(Block &fresh, unsigned index) {
    fresh.index = index;
    fresh.exchanges = 0;
    fresh.shared.assign(kernel->shared.size(), POISON);
    for (unsigned lane = 0; lane < LANES; lane++) {
        // As if `lane_main` had been called, and had then been left through `switch_stacks`.
        void **entry = reinterpret_cast<void **>(&fresh.stacks[(lane + 1) * STACK]) - 2;
        *entry = reinterpret_cast<void *>(lane_main);
        fresh.resume[lane] = entry - SAVED_REGISTERS;
    }
}

// Returns whether the block has more to do.
bool take_turn(Block &next) {
    block = &next;
    blockIdx.x = next.index;
    threadIdx.x = 0;
    std::ranges::copy(next.shared, kernel->shared.begin());
    switch_stacks(&scheduler, next.resume[0]);
    std::ranges::copy(kernel->shared, next.shared.begin());
    return next.line != RETURNED;
}

// Names the kernel in which a signal was raised, for as long as it lives.
class Trap {
    int number;
    struct sigaction before;

public:
    Trap(int number, void (*handler)(int)) : number(number) {
        struct sigaction action = {};
        action.sa_handler = handler;
        sigaction(number, &action, &before);
    }
    ~Trap() { sigaction(number, &before, nullptr); }
};

}  // namespace

const uint64_t *exchange(unsigned mask, uint64_t value, int line) {
    Block &own = *block;
    const unsigned lane = threadIdx.x;
    if (mask != ~0u) fault("only whole warps can shuffle and vote");
    if (lane == 0) own.line = line;
    if (own.line != line) {
        fprintf(stderr, "simulator: lane 0 waits at line %d and lane %u at line %d\n", own.line, lane, line);
        fault("the lanes have diverged");
    }
    uint64_t *values = own.values[own.exchanges % 2];
    values[lane] = value;

    threadIdx.x = (lane + 1) % LANES;
    const bool gives_way = lane == LANES - 1 && (++own.exchanges % TURN == 0 || line == RETURNED);
    switch_stacks(&own.resume[lane], gives_way ? scheduler : own.resume[threadIdx.x]);
    return values;
}

void run(const Kernel &launched, const std::function<void()> &lane_body, unsigned blocks, unsigned resident) {
    kernel = &launched;
    body = &lane_body;
    gridDim.x = blocks;
    const Trap traps[] = {
        {SIGSEGV, [](int) { fault("an access outside device memory"); }},
        {SIGILL, [](int) { fault("an index outside its array, or a misaligned access"); }},
        {SIGFPE, [](int) { fault("an integer division by zero"); }},
    };

    // Stacks are kept from launch to launch.
    static std::vector<Block> pool;
    unsigned started = std::min(blocks, resident);
    if (pool.size() < started) pool.resize(started);
    std::vector<Block *> running;
    for (unsigned index = 0; index < started; index++) start(*running.emplace_back(&pool[index]), index);
    while (!running.empty()) {
        for (Block *&next : running) {
            if (take_turn(*next)) continue;
            if (started < blocks) start(*next, started++);
            else next = nullptr;
        }
        std::erase(running, nullptr);
    }
}

}  // namespace machine
