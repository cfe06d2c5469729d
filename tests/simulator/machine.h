// The simulated processor. It interprets PTX on the calling thread, an instruction for a whole warp at a time.
// A block is one warp.
#pragma once
#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace machine {

constexpr unsigned LANES = 32;

// A bit for each lane.
using Mask = uint32_t;
constexpr Mask ALL_LANES = ~0u;

// Memory and registers start out as this byte: NaN as a float, and far out of range as an index.
constexpr char POISON = -1;

// A value for each lane. One of 32 bits or fewer uses `low` alone.
struct alignas(64) Register {
    std::array<uint32_t, LANES> low, high;

    static Register of(uint64_t value) {
        Register all;
        all.low.fill(value);
        all.high.fill(value >> 32);
        return all;
    }
};

// Every kernel's first registers. Its parameters follow.
enum : unsigned { THREAD_INDEX, BLOCK_INDEX, BLOCK_COUNT, FIRST_PARAMETER };

struct Warp;

struct Instruction {
    // A collective instruction is a shuffle, a vote or a barrier, which all lanes must reach together.
    enum Kind { PLAIN, COLLECTIVE, BRANCH, RETURN } kind = PLAIN;
    void (*run)(Warp &, const Instruction &, Mask) = nullptr;
    // Register numbers, in the order of the text. Constants have registers too.
    std::array<unsigned, 6> operands = {};
    // What is added to the address, or where the branch goes.
    int64_t offset = 0;
    // The predicate before the instruction, if any, and the value at which it runs.
    int guard = -1;
    bool runs_if = true;
    unsigned line = 0;
};

// Shared array number `n` starts at address `(n + 1) * SHARED_SPACING`, so an overrun reaches no other.
constexpr uint64_t SHARED_SPACING = 1 << 24;

struct Kernel {
    std::string name;
    std::vector<Instruction> code;
    // As a block finds them.
    std::vector<Register> registers;
    // In bytes.
    std::vector<size_t> parameters, shared_arrays;
};

// Four bytes of shared memory, and the lanes that have used them since the last barrier.
struct SharedWord {
    uint32_t value = ~0u, barriers = 0;
    Mask readers = 0, writers = 0, adders = 0;
};

struct Warp {
    const Kernel *kernel;
    std::vector<Register> registers;
    std::vector<std::vector<SharedWord>> shared;
    uint32_t barriers;
    // The lanes that run now, and their next instruction.
    Mask active;
    unsigned next;
    // The others, by their next instruction, and the first of those that lies ahead.
    std::map<unsigned, Mask> waiting;
    unsigned rejoin;
    uint64_t executed;

    // Ends the process with a message that names the kernel and the line of its PTX.
    [[noreturn]] void fault(const char *what) const;
};

// Device memory: where each allocation starts, and its size.
extern std::map<char *, size_t> allocations;

// The bytes of it that lanes have loaded, stored or added to.
extern uint64_t traffic;

bool on_device(const void *address, size_t size);

// Runs a grid, of which `resident` blocks take turns at any time. Returns the most instructions of any block.
uint64_t run(const Kernel &kernel, const std::vector<uint64_t> &arguments, unsigned blocks, unsigned resident);

}  // namespace machine
