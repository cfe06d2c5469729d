#include "machine.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <numeric>

namespace machine {
namespace {

// How many instructions a block runs before the next has its turn. That is about one training step, so blocks
// read rows that others are about to change, as they do on a GPU.
constexpr unsigned TIME_SLICE = 1021;

constexpr unsigned NOWHERE = ~0u;

void start(Warp &warp, const Kernel &kernel, const std::vector<uint64_t> &arguments, unsigned block,
           unsigned blocks) {
    warp.kernel = &kernel;
    warp.registers = kernel.registers;
    std::iota(warp.registers[THREAD_INDEX].low.begin(), warp.registers[THREAD_INDEX].low.end(), 0);
    warp.registers[BLOCK_INDEX] = Register::of(block);
    warp.registers[BLOCK_COUNT] = Register::of(blocks);
    std::ranges::transform(arguments, warp.registers.begin() + FIRST_PARAMETER, Register::of);
    warp.shared.clear();
    for (const size_t bytes : kernel.shared_arrays) warp.shared.emplace_back(bytes / 4);
    warp.barriers = warp.next = warp.executed = 0;
    warp.active = ALL_LANES;
    warp.rejoin = NOWHERE;
}

// Goes on with the lanes that are furthest behind, which brings the two sides of a branch together again.
// Leaves no lane active once all have returned.
void reschedule(Warp &warp) {
    if (warp.active) warp.waiting[warp.next] |= warp.active;
    const auto chosen = std::ranges::find_if(warp.waiting, [&](const auto &group) {
        return group.second == ALL_LANES || warp.kernel->code[group.first].kind != Instruction::COLLECTIVE;
    });
    warp.active = 0;
    if (warp.waiting.empty()) return;
    if (chosen == warp.waiting.end()) {
        warp.next = warp.waiting.begin()->first;
        warp.fault("some lanes wait here for others, which have gone elsewhere");
    }
    warp.next = chosen->first;
    warp.active = chosen->second;
    const auto after = warp.waiting.erase(chosen);
    warp.rejoin = after == warp.waiting.end() ? NOWHERE : after->first;
}

Mask guarded(const Warp &warp, const Instruction &instruction) {
    if (instruction.guard < 0) return warp.active;
    Mask set = 0;
    for (unsigned lane = 0; lane < LANES; lane++)
        set |= (warp.registers[instruction.guard].low[lane] & 1) << lane;
    return warp.active & (instruction.runs_if ? set : ~set);
}

void execute_one(Warp &warp) {
    const Instruction &instruction = warp.kernel->code[warp.next];
    const Mask lanes = guarded(warp, instruction);
    switch (instruction.kind) {
    case Instruction::COLLECTIVE:
        if (warp.active != ALL_LANES) return reschedule(warp);
        if (lanes != ALL_LANES) warp.fault("only whole warps can shuffle and vote");
        [[fallthrough]];
    case Instruction::PLAIN:
        if (lanes) instruction.run(warp, instruction, lanes);
        if (++warp.next == warp.rejoin) reschedule(warp);
        return;
    case Instruction::BRANCH:
        if (warp.waiting.empty() && (lanes == warp.active || !lanes)) {
            warp.next = lanes ? instruction.offset : warp.next + 1;
            return;
        }
        if (lanes) warp.waiting[instruction.offset] |= lanes;
        [[fallthrough]];
    case Instruction::RETURN:
        warp.active &= ~lanes;
        warp.next++;
        return reschedule(warp);
    }
}

}  // namespace

std::map<char *, size_t> allocations;
uint64_t traffic;

bool on_device(const void *address, size_t size) {
    const auto after = allocations.upper_bound((char *)address);
    if (after == allocations.begin()) return false;
    const auto [start, length] = *std::prev(after);
    return size <= length && size_t((char *)address - start) <= length - size;
}

void Warp::fault(const char *what) const {
    fprintf(stderr, "simulator: kernel %s, line %u: %s\n", kernel->name.c_str(), kernel->code[next].line, what);
    abort();
}

uint64_t run(const Kernel &kernel, const std::vector<uint64_t> &arguments, unsigned blocks, unsigned resident) {
    // Kept from launch to launch for their allocations.
    static std::vector<Warp> warps;
    unsigned started = std::min(blocks, resident);
    if (warps.size() < started) warps.resize(started);
    std::vector<Warp *> running;
    for (unsigned block = 0; block < started; block++)
        start(*running.emplace_back(&warps[block]), kernel, arguments, block, blocks);

    uint64_t longest = 0;
    while (!running.empty()) {
        for (Warp *&warp : running) {
            for (unsigned step = 0; step < TIME_SLICE && warp->active; step++, warp->executed++)
                execute_one(*warp);
            if (warp->active) continue;
            longest = std::max(longest, warp->executed);
            if (started < blocks) start(*warp, kernel, arguments, started++, blocks);
            else warp = nullptr;
        }
        std::erase(running, nullptr);
    }
    return longest;
}

}  // namespace machine
