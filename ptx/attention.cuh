// What attention needs between its matrix products. Scores have a row for each query, in which each head has room
// for the `longest` sequence's keys. A block takes one head of one query.
#pragma once
#include "rows.cuh"

// How many offsets between a query and a key have a bias of their own.
constexpr u32 OFFSETS = 33;

struct Query {
    u32 head, place, keys;
    u64 first_score;

    DEVICE Query(const u32 *query_starts, const u32 *key_starts, u32 sequences, u32 heads, u32 longest)
        : head(blockIdx.x % heads), first_score(u64(blockIdx.x) * longest) {
        const u32 row = blockIdx.x / heads, sequence = sequence_of(query_starts, sequences, row);
        place = row - query_starts[sequence];
        keys = Span(key_starts, sequence).length;
    }

    DEVICE u32 offset(u32 key) const { return min(max(key + OFFSETS / 2, place) - place, OFFSETS - 1); }
};

// Bits that sort as the floats do.
DEVICE u32 ordered(float x) { return __float_as_uint(x) ^ (__float_as_int(x) >> 31 | 1u << 31); }

// Turns scores into weights in place. `biases` may be null. Only the `top` scores are kept, and any that tie.
KERNEL weigh_keys(float *scores, const u32 *query_starts, const u32 *key_starts, u32 sequences, u32 heads,
                  u32 longest, float scale, const float *biases, u32 is_causal, u32 top) {
    const Query query(query_starts, key_starts, sequences, heads, longest);
    scores += query.first_score;
    FOR_LANE(key, query.keys) {
        const float bias = biases ? biases[query.head * OFFSETS + query.offset(key)] : 0.f;
        scores[key] = is_causal && key > query.place ? -LARGEST : scores[key] * scale + bias;
    }
    if (top < query.keys) {
        // The least score that is kept, found a bit at a time.
        u32 least = 0;
        ROLLED for (u32 bit = 1u << 31; bit; bit /= 2) {
            u32 count = 0;
            FOR_LANE(key, query.keys) count += ordered(scores[key]) >= (least | bit);
            if (warp_sum(count) >= top) least |= bit;
        }
        FOR_LANE(key, query.keys) if (ordered(scores[key]) < least) scores[key] = -LARGEST;
    }
    const Softmax softmax(query.keys, [&](u32 key) { return scores[key]; });
    FOR_LANE(key, query.keys) scores[key] = softmax.probability(scores[key]);
}

// Turns the gradient by the weights into that by the scores, in place. Unless `by_offset` is null, each block writes
// its OFFSETS terms of the biases' gradient there.
KERNEL weigh_keys_backward(float *gradient, const float *weights, const u32 *query_starts, const u32 *key_starts,
                           u32 sequences, u32 heads, u32 longest, float scale, float *by_offset) {
    const Query query(query_starts, key_starts, sequences, heads, longest);
    gradient += query.first_score, weights += query.first_score;
    const float mean = sum_over(query.keys, [&](u32 key) { return gradient[key] * weights[key]; });
    const auto by_logit = [&](u32 key) { return weights[key] * (gradient[key] - mean); };
    if (by_offset) {
        const auto shared_by = [&](u32 offset) {
            return sum_over(query.keys, [&](u32 key) { return query.offset(key) == offset ? by_logit(key) : 0.f; });
        };
        const float far_before = shared_by(0), far_after = shared_by(OFFSETS - 1);
        const u32 key = query.place + lane() - OFFSETS / 2;
        by_offset += u64(blockIdx.x) * OFFSETS;
        by_offset[lane()] = lane() == 0 ? far_before : key < query.keys ? by_logit(key) : 0.f;
        if (lane() == 0) by_offset[OFFSETS - 1] = far_after;
        __syncwarp();
    }
    FOR_LANE(key, query.keys) gradient[key] = scale * by_logit(key);
}

// Cross-covariance: the softmax of one head's row of `columns` cosines, times its temperature.
KERNEL weigh_columns(const float *cosines, u32 heads, u32 columns, const float *temperatures, float *to) {
    cosines += u64(blockIdx.x) * columns, to += u64(blockIdx.x) * columns;
    const float temperature = temperatures[blockIdx.x % heads];
    const Softmax softmax(columns, [&](u32 at) { return temperature * cosines[at]; });
    FOR_LANE(at, columns) to[at] = softmax.probability(temperature * cosines[at]);
}

// Turns the gradient by the weights into that by the cosines, in place, and writes a term of the temperature's.
KERNEL weigh_columns_backward(float *gradient, const float *weights, const float *cosines, u32 heads, u32 columns,
                              const float *temperatures, float *by_temperature) {
    const u64 first = u64(blockIdx.x) * columns;
    gradient += first, weights += first, cosines += first;
    const float mean = sum_over(columns, [&](u32 at) { return gradient[at] * weights[at]; });
    const auto by_logit = [&](u32 at) { return weights[at] * (gradient[at] - mean); };
    const float term = sum_over(columns, [&](u32 at) { return by_logit(at) * cosines[at]; });
    if (lane() == 0) by_temperature[blockIdx.x] = term;
    FOR_LANE(at, columns) gradient[at] = temperatures[blockIdx.x % heads] * by_logit(at);
}

// Scales each of `width` columns to length 1 within each sequence, and writes the factors.
KERNEL unit_columns(const float *from, u32 stride, u32 width, const u32 *starts, float epsilon, float *factors,
                    float *to) {
    const NarrowStrip strip(width);
    const Span span(starts, strip.row);
    from += u64(span.first) * stride, to += u64(span.first) * width;
    FOR_COLUMNS(strip) {
        float squared = 0.f;
        for (u64 row = 0; row < span.length; row++) squared += from[row * stride + column] * from[row * stride + column];
        const float factor = factors[strip.row * width + column] = 1.f / sqrtf(squared + epsilon);
        for (u64 row = 0; row < span.length; row++) to[row * width + column] = from[row * stride + column] * factor;
    }
}

KERNEL unit_columns_backward(const float *gradient, const float *units, const float *factors, u32 width,
                             const u32 *starts, float *to, u32 stride) {
    const NarrowStrip strip(width);
    const Span span(starts, strip.row);
    gradient += u64(span.first) * width, units += u64(span.first) * width, to += u64(span.first) * stride;
    FOR_COLUMNS(strip) {
        float along = 0.f;
        for (u64 row = 0; row < span.length; row++) along += gradient[row * width + column] * units[row * width + column];
        const float factor = factors[strip.row * width + column];
        for (u64 row = 0; row < span.length; row++)
            to[row * stride + column] = factor * (gradient[row * width + column] - along * units[row * width + column]);
    }
}
