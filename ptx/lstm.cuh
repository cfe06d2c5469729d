// The time steps of an LSTM, in all its directions at once. src/engines/nn/cuda/lstm.rs has the host's side.
#pragma once
#include "rows.cuh"

// The arrays of one direction. Those that a pass does not use are null.
struct Direction {
    // Forwards, a row for each unit. Backwards, a row for each gate of each unit.
    const float *weights;
    // Forwards, the inputs' contributions to the gates. Backwards, the gradient by those, which is written.
    float *sums;
    float *gates, *cells, *hidden;
    const float *gradient;
    // Each sequence's gradient by its cell state, from one time step to the next.
    float *carried;
    // Each row's previous hidden state.
    float *last_states;
    u64 reversed;
};

// One unit of one sequence at one time.
struct Cell {
    u32 sequence, unit, is_first, is_last;
    // The row of this step, and those of the steps before and after.
    u64 row, before, after;
};

// Calls `step` for this lane's cells at `count` times, from `first` on and `stride` apart.
//
// With one strip, a block has all units of one sequence, so it needs no other block and may take many times. With more, it
// has 8 units of 4 sequences, which share their weights' loads, and `count` must be 1.
template <class Step>
DEVICE void for_cells(const Direction *directions, u32 units, u32 strips, const u32 *starts, u32 sequences, u32 first,
                      u32 count, int stride, Step step) {
    const u32 across = strips == 1 ? WARP : 8, down = WARP / across;
    const u32 blocks = (sequences + down - 1) / down * strips, block = blockIdx.x % blocks;
    const Direction of = directions[blockIdx.x / blocks];
    const u32 sequence = block / strips * down + lane() / across;
    const Span span(starts, min(sequence, sequences - 1));
    const u32 length = sequence < sequences ? span.length : 0;
    ROLLED for (u32 time = first; count; count--, time += stride) {
        const u64 row = span.first + (of.reversed ? length - 1 - time : time);
        const u64 before = of.reversed ? row + 1 : row - 1, after = of.reversed ? row - 1 : row + 1;
        const u32 end = time < length ? units : 0;
        ROLLED for (u32 unit = block % strips * across + lane() % across; unit < end; unit += strips * across)
            step(of, Cell{sequence, unit, time == 0, time + 1 == length, row, before, after});
        __syncwarp();
    }
}

enum Gate { INPUT_GATE, FORGET_GATE, OUTPUT_GATE, CANDIDATE, GATES };
#define EACH_GATE(g) UNROLL for (u32 g = 0; g < GATES; g++)

// Takes the `count` times from `first` up.
KERNEL recur(const Direction *directions, u32 units, u32 strips, const u32 *starts, u32 sequences, u32 first, u32 count) {
    for_cells(directions, units, strips, starts, sequences, first, count, 1, [&](const Direction &of, const Cell &at) {
        float gate[GATES];
        EACH_GATE(g) gate[g] = of.sums[(at.row * GATES + g) * units + at.unit];
        _Pragma("unroll 8") for (u32 k = 0; k < (at.is_first ? 0 : units); k++) {
            const float state = of.hidden[at.before * units + k];
            EACH_GATE(g) gate[g] = fmaf(state, of.weights[(k * GATES + g) * units + at.unit], gate[g]);
        }
        EACH_GATE(g) gate[g] = g == CANDIDATE ? tanhf(gate[g]) : sigmoid(gate[g]);
        const float last = at.is_first ? 0.f : of.cells[at.before * units + at.unit];
        const float cell = gate[FORGET_GATE] * last + gate[INPUT_GATE] * gate[CANDIDATE];
        EACH_GATE(g) of.gates[(at.row * GATES + g) * units + at.unit] = gate[g];
        of.cells[at.row * units + at.unit] = cell;
        of.hidden[at.row * units + at.unit] = gate[OUTPUT_GATE] * tanhf(cell);
    });
}

// Takes the same times, from the last down.
KERNEL recur_backward(const Direction *directions, u32 units, u32 strips, const u32 *starts, u32 sequences, u32 first,
                      u32 count) {
    const u32 last = first + count - 1;
    for_cells(directions, units, strips, starts, sequences, last, count, -1, [&](const Direction &of, const Cell &at) {
        float parts[GATES] = {of.gradient[at.row * units + at.unit]}, gate[GATES];
        _Pragma("unroll 4") for (u32 k = 0; k < (at.is_last ? 0 : units); k++)
            EACH_GATE(g) {
                const float later = of.sums[(at.after * GATES + g) * units + k];
                parts[g] = fmaf(later, of.weights[(g * units + k) * units + at.unit], parts[g]);
            }
        EACH_GATE(g) gate[g] = of.gates[(at.row * GATES + g) * units + at.unit];
        const auto [input, forget, output, candidate] = gate;
        float *carried = of.carried + u64(at.sequence) * units + at.unit;
        const float grad_state = parts[0] + parts[1] + parts[2] + parts[3];
        const float squashed = tanhf(of.cells[at.row * units + at.unit]);
        const float last_cell = at.is_first ? 0.f : of.cells[at.before * units + at.unit];
        const float grad_cell = (at.is_last ? 0.f : *carried) + grad_state * output * (1.f - squashed * squashed);
        const float by_sum[GATES] = {
            grad_cell * candidate * input * (1.f - input),
            grad_cell * last_cell * forget * (1.f - forget),
            grad_state * squashed * output * (1.f - output),
            grad_cell * input * (1.f - candidate * candidate),
        };
        EACH_GATE(g) of.sums[(at.row * GATES + g) * units + at.unit] = by_sum[g];
        *carried = grad_cell * forget;
        of.last_states[at.row * units + at.unit] = at.is_first ? 0.f : of.hidden[at.before * units + at.unit];
    });
}
