// The simulated processor: blocks of one warp, a fibre for each lane, all on the calling thread.
#pragma once
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

struct Index {
    unsigned x;
};
extern Index threadIdx, blockIdx, gridDim;

namespace machine {

constexpr unsigned LANES = 32;

// Memory starts out as this byte: NaN as a float, and far out of range as an index.
constexpr char POISON = -1;

struct Kernel {
    const char *name;
    std::span<char> shared;
    // Copies a launch's arguments, lists the pointers among them, and returns what each lane will run.
    std::function<std::function<void()>(void **arguments, std::vector<const void *> &pointers)> bind;
};

// Waits until every lane of the warp has come to the same line, and returns the value of each.
const uint64_t *exchange(unsigned mask, uint64_t value, int line);

// Runs a grid, of which `resident` blocks take turns at any time. A fault ends the process with a message.
void run(const Kernel &kernel, const std::function<void()> &body, unsigned blocks, unsigned resident);

}  // namespace machine
