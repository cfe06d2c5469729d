// Kernels that look along a sequence: embeddings, windows, pooling and the LSTM. Sequence `s` has the rows
// `starts[s]` to `starts[s + 1] - 1`.
#pragma once
#include "rows.cuh"

// Row `s` of `to` is `shares[s]` times the sum of the rows of `table` that sequence `s` of `ids` names. With no
// `starts`, each id gives a row.
KERNEL look_up(const float *table, u32 width, const u32 *ids, const u32 *starts, const float *shares, float *to) {
    const NarrowStrip strip(width);
    const Span span(starts, 1, strip.row);
    FOR_COLUMNS(strip) {
        float sum = 0.f;
        _Pragma("unroll 8") for (u32 at = 0; at < span.length; at++) sum += table[u64(ids[span.first + at]) * width + column];
        to[strip.row * width + column] = starts ? shares[strip.row] * sum : sum;
    }
}

// Adds to row `rows[s]` of `to` the rows of `gradient` that sequence `s` of `uses` names, each times its share.
// `shares` may be null.
KERNEL look_up_backward(const float *gradient, u32 width, const u32 *rows, const u32 *starts, const u32 *uses,
                        const float *shares, float *to) {
    const NarrowStrip strip(width);
    const Span span(starts, strip.row);
    to += u64(rows[strip.row]) * width;
    FOR_COLUMNS(strip) {
        float sum = to[column];
        _Pragma("unroll 8") for (u32 at = 0; at < span.length; at++) {
            const u64 use = uses[span.first + at];
            sum = fmaf(shares ? shares[use] : 1.f, gradient[use * width + column], sum);
        }
        to[column] = sum;
    }
}

// Each row of `to` is the `window` rows around that of `from`, with zeros past the ends of its sequence.
KERNEL unfold(const float *from, u32 width, const u32 *starts, u32 sequences, u32 window, float *to) {
    const WideStrip strip(window * width);
    const Span span(starts, sequence_of(starts, sequences, strip.row));
    FOR_COLUMNS(strip) {
        const u32 place = u32(strip.row) - span.first + column / width - (window - 1) / 2;
        const float value = place < span.length ? from[u64(span.first + place) * width + column % width] : 0.f;
        to[strip.row * window * width + column] = value;
    }
}

// The backward pass of `unfold`.
KERNEL fold(const float *from, u32 width, const u32 *starts, u32 sequences, u32 window, float *to) {
    const WideStrip strip(width);
    const Span span(starts, sequence_of(starts, sequences, strip.row));
    FOR_COLUMNS(strip) {
        float sum = 0.f;
        ROLLED for (u32 slot = 0; slot < window; slot++) {
            const u32 place = u32(strip.row) - span.first + (window - 1) / 2 - slot;
            if (place < span.length) sum += from[(u64(span.first + place) * window + slot) * width + column];
        }
        to[strip.row * width + column] = sum;
    }
}

// Each column's greatest value in each sequence, and in `winners` its place. With no `winners`, the mean.
KERNEL pool(const float *from, u32 width, const u32 *starts, u32 *winners, float *to) {
    const NarrowStrip strip(width);
    const Span span(starts, strip.row);
    FOR_COLUMNS(strip) {
        float best = 0.f, sum = 0.f;
        u32 winner = 0;
        _Pragma("unroll 8") for (u32 place = 0; place < span.length; place++) {
            const float value = from[u64(span.first + place) * width + column];
            if (place == 0 || value > best) best = value, winner = place;
            sum += value;
        }
        to[strip.row * width + column] = winners ? best : sum / max(span.length, 1u);
        if (winners) winners[strip.row * width + column] = winner;
    }
}

KERNEL pool_backward(const float *gradient, u32 width, const u32 *starts, u32 sequences, const u32 *winners,
                     float *to) {
    const WideStrip strip(width);
    const u64 sequence = sequence_of(starts, sequences, strip.row);
    const Span span(starts, sequence);
    FOR_COLUMNS(strip) {
        const float value = gradient[sequence * width + column];
        if (!winners) to[strip.row * width + column] = value / span.length;
        else to[strip.row * width + column] = span.first + winners[sequence * width + column] == strip.row ? value : 0.f;
    }
}

// A lane's part in one time step of an LSTM. A block takes 8 units of 4 sequences, which share their weights' loads.
struct Cell {
    u32 sequence, unit;
    u32 is_active = false, is_last;
    // The row of this step, and those of the steps before and after.
    u64 row, before, after;

    DEVICE Cell(u32 units, const u32 *starts, u32 sequences, u32 time, bool reversed) {
        const u32 strips = (units + 7) / 8;
        sequence = blockIdx.x / strips * 4 + lane() / 8;
        unit = blockIdx.x % strips * 8 + lane() % 8;
        if (sequence >= sequences || unit >= units) return;
        const Span span(starts, sequence);
        is_active = time < span.length;
        is_last = time + 1 == span.length;
        row = span.first + (reversed ? span.length - 1 - time : time);
        before = reversed ? row + 1 : row - 1;
        after = reversed ? row - 1 : row + 1;
    }
};

enum Gate { INPUT_GATE, FORGET_GATE, OUTPUT_GATE, CANDIDATE, GATES };
#define EACH_GATE(g) UNROLL for (u32 g = 0; g < GATES; g++)

// `sums` are the inputs' contributions to the gates. `transposed` has a row of recurrent weights for each unit.
KERNEL recur(const float *sums, const float *transposed, u32 units, const u32 *starts, u32 sequences, u32 time,
             u32 reversed, float *gates, float *cells, float *hidden) {
    const Cell at(units, starts, sequences, time, reversed);
    if (!at.is_active) return;
    float gate[GATES];
    EACH_GATE(g) gate[g] = sums[(at.row * GATES + g) * units + at.unit];
    _Pragma("unroll 8") for (u32 k = 0; k < (time ? units : 0); k++) {
        const float state = hidden[at.before * units + k];
        EACH_GATE(g) gate[g] = fmaf(state, transposed[(k * GATES + g) * units + at.unit], gate[g]);
    }
    EACH_GATE(g) gate[g] = g == CANDIDATE ? tanhf(gate[g]) : sigmoid(gate[g]);
    const float last = time ? cells[at.before * units + at.unit] : 0.f;
    const float cell = gate[FORGET_GATE] * last + gate[INPUT_GATE] * gate[CANDIDATE];
    EACH_GATE(g) gates[(at.row * GATES + g) * units + at.unit] = gate[g];
    cells[at.row * units + at.unit] = cell;
    hidden[at.row * units + at.unit] = gate[OUTPUT_GATE] * tanhf(cell);
}

// Writes the gradient by the gates' sums, and each row's previous hidden state. `carried` takes each sequence's
// gradient by its cell state from one launch to the next.
KERNEL recur_backward(const float *gradient, const float *gates, const float *cells, const float *hidden,
                      const float *recurrent, u32 units, const u32 *starts, u32 sequences, u32 time, u32 reversed,
                      float *carried, float *grad_sums, float *last_states) {
    const Cell at(units, starts, sequences, time, reversed);
    if (!at.is_active) return;
    float parts[GATES] = {gradient[at.row * units + at.unit]}, gate[GATES];
    _Pragma("unroll 4") for (u32 k = 0; k < (at.is_last ? 0 : units); k++)
        EACH_GATE(g) {
            const float later = grad_sums[(at.after * GATES + g) * units + k];
            parts[g] = fmaf(later, recurrent[(g * units + k) * units + at.unit], parts[g]);
        }
    EACH_GATE(g) gate[g] = gates[(at.row * GATES + g) * units + at.unit];
    const auto [input, forget, output, candidate] = gate;
    carried += u64(at.sequence) * units + at.unit;
    const float grad_state = parts[0] + parts[1] + parts[2] + parts[3];
    const float squashed = tanhf(cells[at.row * units + at.unit]);
    const float last_cell = time ? cells[at.before * units + at.unit] : 0.f;
    const float grad_cell = (at.is_last ? 0.f : *carried) + grad_state * output * (1.f - squashed * squashed);
    const float by_sum[GATES] = {
        grad_cell * candidate * input * (1.f - input),
        grad_cell * last_cell * forget * (1.f - forget),
        grad_state * squashed * output * (1.f - output),
        grad_cell * input * (1.f - candidate * candidate),
    };
    EACH_GATE(g) grad_sums[(at.row * GATES + g) * units + at.unit] = by_sum[g];
    *carried = grad_cell * forget;
    last_states[at.row * units + at.unit] = time ? hidden[at.before * units + at.unit] : 0.f;
}
