// How the kernels of layers.cu deal rows and columns out to blocks and lanes.
#pragma once
#include "warp.cuh"

constexpr float LARGEST = 0x1.fffffep127f;

// Deals `count` places out to all lanes of all blocks.
#define FOR_EACH_PLACE(count) \
    ROLLED for (u64 place = u64(blockIdx.x) * WARP + lane(); place < count; place += u64(gridDim.x) * WARP)

// Deals `count` places out to the lanes of this block. A lane gets the same ones each time.
#define FOR_LANE(at, count) _Pragma("unroll 2") for (u32 at = lane(); at < count; at += WARP)

// This block's part of a matrix: up to COLUMNS columns of one row.
template <u32 COLUMNS> struct Strip {
    u64 row;
    u32 first, end;

    DEVICE explicit Strip(u32 width) {
        const u32 strips = (width + COLUMNS - 1) / COLUMNS;
        row = blockIdx.x / strips;
        first = blockIdx.x % strips * COLUMNS;
        end = min(width, first + COLUMNS);
    }
};

// For kernels that do little with each value, and for those that sum many rows for each.
using WideStrip = Strip<256>;
using NarrowStrip = Strip<WARP>;

#define FOR_COLUMNS(strip) ROLLED for (u32 column = strip.first + lane(); column < strip.end; column += WARP)

// The rows of a sequence.
struct Span {
    u32 first, length;

    DEVICE Span(const u32 *starts, u32 sequence) : first(starts[sequence]), length(starts[sequence + 1] - first) {}

    // With no `starts`, all sequences have `each` rows.
    DEVICE Span(const u32 *starts, u32 each, u32 sequence) : first(sequence * each), length(each) {
        if (starts) *this = Span(starts, sequence);
    }
};

// The last of `count` items whose `start` is at most `place`.
template <class Start> DEVICE u32 find(u32 count, u32 place, Start start) {
    u32 low = 0;
    ROLLED for (u32 high = count; high - low > 1;) {
        const u32 middle = (low + high) / 2;
        if (start(middle) <= place) low = middle;
        else high = middle;
    }
    return low;
}

DEVICE u32 sequence_of(const u32 *starts, u32 sequences, u32 row) {
    return find(sequences, row, [&](u32 sequence) { return starts[sequence]; });
}

// The sum of `term` over `count` places, for all lanes.
template <class Term> DEVICE float sum_over(u32 count, Term term) {
    float sum = 0.f;
    FOR_LANE(at, count) sum += term(at);
    return warp_sum(sum);
}

// Leaves NaN as it is.
DEVICE float bounded(float x) { return x > LARGEST ? LARGEST : x < -LARGEST ? -LARGEST : x; }

DEVICE float sigmoid(float x) { return 1.f / (1.f + expf(-x)); }

// The softmax of `count` logits, however large.
struct Softmax {
    float greatest = -LARGEST, sum;

    template <class Logit> DEVICE Softmax(u32 count, Logit logit) {
        FOR_LANE(at, count) greatest = fmaxf(greatest, bounded(logit(at)));
        UNROLL for (u32 distance = WARP / 2; distance; distance /= 2)
            greatest = fmaxf(greatest, __shfl_xor_sync(ALL_LANES, greatest, distance));
        sum = sum_over(count, [&](u32 at) { return expf(bounded(logit(at)) - greatest); });
    }

    DEVICE float probability(float logit) const { return expf(bounded(logit) - greatest) / sum; }
    DEVICE float loss(float logit) const { return greatest - bounded(logit) + logf(sum); }
};
