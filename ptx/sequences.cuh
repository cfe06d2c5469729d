// Kernels that look along a sequence: embeddings, windows and pooling. Sequence `s` has the rows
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
