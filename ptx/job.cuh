// What a training kernel is given, and the random choices that follow from it. The choices repeat
// src/engines/aggregate/draws.rs; src/engines/aggregate/cuda/kernels.rs has the host's side of these types.
#pragma once
#include "warp.cuh"

constexpr u32 BREAK = ~0u;

struct Aggregate {
    u64 start, end;      // the centres, as positions in the whole id stream
    u64 floor, ceiling;  // the positions that are on the device
    u64 shift;           // added to a position, with wrapping, gives its index in `ids`
    u64 seed;
    float rate, score_scale;
    u32 first_tag, tag_count;
};

// A row's capacity is how many other blocks may run before its updates are damped. A frozen row has none.
struct Tag {
    u32 row;
    float capacity;
};

struct LossSum {
    double loss;
    u64 predictions;
};

#define JOB_PARAMETERS \
    const Aggregate *aggregates, u32 aggregate_count, u32 *ticket, const Tag *tags, const u32 *ids, \
    const u32 *keep, u32 window, u32 fixed_window, \
    const uint2 *buckets, u32 words, u32 negatives, u32 live_sets, u32 reuse, \
    const u64 *path_starts, const u32 *path_steps, u32 first_node, u32 thinned_levels, \
    const u64 *subword_starts, const u32 *subword_rows, u32 first_position, u32 position_period, \
    float *input, float *output, u32 stride, const float *input_capacity, const float *output_capacity, \
    float per_block, float *scratch, LossSum *loss_sum

#define JOB_ARGUMENTS \
    aggregates, aggregate_count, ticket, tags, ids, keep, window, fixed_window, buckets, words, negatives, \
    live_sets, reuse, path_starts, path_steps, first_node, thinned_levels, subword_starts, subword_rows, \
    first_position, position_period, input, output, stride, input_capacity, output_capacity, per_block, scratch, \
    loss_sum

// The parameters under one name. Everything is inlined, so they stay in constant memory.
struct Job {
    const Aggregate *aggregates; u32 aggregate_count; u32 *ticket; const Tag *tags; const u32 *ids;
    const u32 *keep; u32 window, fixed_window;
    const uint2 *buckets; u32 words, negatives, live_sets, reuse;
    const u64 *path_starts; const u32 *path_steps; u32 first_node, thinned_levels;
    const u64 *subword_starts; const u32 *subword_rows; u32 first_position, position_period;
    float *input, *output; u32 stride; const float *input_capacity, *output_capacity;
    float per_block; float *scratch; LossSum *loss_sum;
};

DEVICE u32 window_radius(const Job &job, const Aggregate &aggregate, u64 position) {
    return job.window - (job.fixed_window ? 0 : __umulhi(bits(aggregate.seed, position) >> 32, job.window));
}

// Whether the position weights learn from the window of the centre at `position`.
DEVICE bool trains_positions(const Job &job, const Aggregate &aggregate, u64 position) {
    const bool is_drawn = __umulhi(bits(aggregate.seed, position) >> 32, job.position_period) == 0;
    return is_drawn & (aggregate.rate != 0.f);
}

// How many of the tree's top levels are subsampled. An aggregate that is only scored takes whole paths.
DEVICE u32 thinned_levels(const Job &job, const Aggregate &aggregate) {
    return aggregate.rate == 0.f ? 0 : job.thinned_levels;
}

// How many nodes at the start of its path the centre at `position` leaves out.
DEVICE u32 skipped_levels(const Job &job, const Aggregate &aggregate, u64 position) {
    const u32 thinned = thinned_levels(job, aggregate);
    return thinned - first_lane(u32(bits(aggregate.seed, position) >> 32) | 1u << thinned);
}

// Negative number `which` of the aggregate's kept token number `centre`.
DEVICE u32 negative(const Job &job, const Aggregate &aggregate, u32 centre, u32 which) {
    const u32 round = centre / job.live_sets, slot = centre % job.live_sets;
    const u32 set = (round + slot) / job.reuse * job.live_sets + slot;
    const u64 draw = bits(bits(~aggregate.seed, aggregate.start), u64(set) * job.negatives + which);
    const u32 bucket = __umulhi(draw >> 32, job.words);
    const uint2 entry = job.buckets[bucket];
    return u32(draw) < entry.x ? bucket : entry.y;
}

// What to multiply a row's update by. At zero the row must not be written at all.
DEVICE float damping(const Job &job, const Aggregate &aggregate, float capacity) {
    return aggregate.rate == 0.f ? 0.f : fminf(1.f, capacity * job.per_block);
}
