// The step of src/engines/aggregate/reference.rs for one centre, on one warp.
//
// Lane `l` owns columns l, l + 32, ... of every row, so lanes exchange nothing but dot products. Targets
// are taken six at a time: their rows are read once, meet every input of the window, and are written once.
// Rows are read past L1, which other multiprocessors' writes do not reach, and updates are added
// atomically, since plain stores would lose most updates of a common row.
//
// WIDTH is the distance between two rows, in values. With WIDTH 0 that is `job.stride`.
#pragma once
#include "job.cuh"

constexpr int GROUP = 6;
constexpr u32 INPUTS_PER_STEP = 16;
constexpr float SATURATION = 6.f;

// The vectors of a step: a group's targets and one input, and the changes that they have earned.
enum Vector { TARGET = 0, TARGET_CHANGE = GROUP, INPUT = 2 * GROUP, INPUT_CHANGE, VECTORS };

#define EACH_TARGET(j) UNROLL for (int j = 0; j < GROUP; j++)

#if WIDTH

#define EACH_COLUMN(c) UNROLL for (u32 c = 0; c < WIDTH / WARP; c++)

DEVICE u32 stride_of(const Job &) { return WIDTH; }

// Every index is known after unrolling, so these are registers.
struct Vectors {
    float values[VECTORS][WIDTH / WARP];
    DEVICE explicit Vectors(const Job &) {}
    DEVICE float &operator()(int vector, u32 column) { return values[vector][column]; }
};

#else

#define EACH_COLUMN(c) _Pragma("unroll 2") for (u32 c = 0; c < job.stride / WARP; c++)

DEVICE u32 stride_of(const Job &job) { return job.stride; }

// Too wide for registers, so they lie in the block's own part of `job.scratch`.
struct Vectors {
    float *values;
    DEVICE explicit Vectors(const Job &job)
        : values(job.scratch + u64(blockIdx.x) * VECTORS * job.stride + lane()) {}
    DEVICE float &operator()(int vector, u32 column) {
        return values[(u64(column) * VECTORS + vector) * WARP];
    }
};

#endif

// This lane's first value of a row. Its others follow at distances of WARP.
DEVICE float *row_at(const Job &job, float *matrix, u32 row) {
    return matrix + u64(row) * stride_of(job) + lane();
}

// Two unfinished sums in one shuffle: lanes with the bit `half` go on with `upper`, the others with `lower`.
DEVICE float halve(float lower, float upper, u32 half) {
    const bool is_upper = lane() & half;
    return (is_upper ? upper : lower) + __shfl_xor_sync(ALL_LANES, is_upper ? lower : upper, half);
}

// Six sums over the warp in eight shuffles instead of thirty. Sum `j` ends up in lane `holder(j)`.
DEVICE float six_sums(const float (&parts)[GROUP]) {
    const float first = halve(parts[0], parts[1], 16);
    const float second = halve(parts[2], parts[3], 16);
    float third = halve(parts[4], parts[5], 16);
    third += __shfl_xor_sync(ALL_LANES, third, 8);
    float sum = halve(halve(first, second, 8), third, 4);
    sum += __shfl_xor_sync(ALL_LANES, sum, 2);
    return sum + __shfl_xor_sync(ALL_LANES, sum, 1);
}

DEVICE u32 holder(int j) { return (j & 1) * 16 + (j & 2) * 4 + (j & 4); }

// The `j` whose holder this lane is, or GROUP if there is none.
DEVICE int own_target() {
    const int j = (lane() >> 4) + (lane() >> 2 & 2) + (lane() & 4);
    return j < GROUP && holder(j) == lane() ? j : GROUP;
}

// A token that is predicted from its window.
struct Centre {
    u32 word;
    u32 number;   // among the aggregate's kept tokens
    u32 skipped;  // how many nodes at the start of its path it leaves out
};

// One of a group's targets, known to its holder alone.
struct Target {
    u32 row = 0;
    // Negative if it should score high, positive if low, 0 if there is no such target. Its size is the weight
    // of the target's loss: 1, or for a subsampled node the inverse of its chance.
    float weight = 0.f;
    float capacity = 0.f;
};

// A centre's targets: the word and its negatives, then the nodes on its path.
class Targets {
    Centre centre;
    u32 sampled;
    u64 path = 0;

public:
    u32 count;

    DEVICE Targets(const Job &job, Centre centre) : centre(centre) {
        count = sampled = job.buckets ? job.negatives + 1 : 0;
        if (!job.path_starts) return;
        path = job.path_starts[centre.word];
        const u32 length = job.path_starts[centre.word + 1] - path;
        count += length - min(length, centre.skipped);
    }

    DEVICE Target get(const Job &job, const Aggregate &aggregate, u32 index) const {
        if (index < sampled) {
            const u32 row = index ? negative(job, aggregate, centre.number, index - 1) : centre.word;
            if (index && row == centre.word) return {};
            return {row, index ? 1.f : -1.f, job.output_capacity[row]};
        }
        const u32 level = centre.skipped + index - sampled, thinned = thinned_levels(job, aggregate);
        const u32 step = job.path_steps[path + level], row = job.first_node + (step >> 1);
        const float weight = 1u << (thinned - min(thinned, level));
        return {row, step & 1 ? weight : -weight, job.output_capacity[row]};
    }
};

// Scores INPUT against the group, and adds to both sides' changes. Returns this lane's part of the loss.
DEVICE float score_and_update([[maybe_unused]] const Job &job, const Aggregate &aggregate, Vectors &v,
                              float weight) {
    float parts[GROUP] = {};
    EACH_COLUMN(c) EACH_TARGET(j) parts[j] += v(INPUT, c) * v(TARGET + j, c);

    // With the sign, a high score is always the wrong answer. `odds` cannot overflow.
    const float sign = fmaxf(-1.f, fminf(1.f, weight));
    const float score = sign * aggregate.score_scale * six_sums(parts), odds = __expf(-fabsf(score));
    const float small = fabsf(score) >= SATURATION ? 0.f : __fdividef(odds, 1.f + odds);
    const float own_gradient = -sign * aggregate.rate * (score > 0.f ? 1.f - small : small);

    float gradients[GROUP];
    EACH_TARGET(j) gradients[j] = __shfl_sync(ALL_LANES, own_gradient, holder(j));
    EACH_COLUMN(c) {
        float change = v(INPUT_CHANGE, c);
        EACH_TARGET(j) {
            change += gradients[j] * v(TARGET + j, c);
            v(TARGET_CHANGE + j, c) += gradients[j] * v(INPUT, c);
        }
        v(INPUT_CHANGE, c) = change;
    }
    return fabsf(weight) * (fmaxf(score, 0.f) + __logf(1.f + odds));
}

// Trains on one centre. The window says what its inputs are and where they
// lie: `each(visit)` lists them, `add_to(v, input)` adds one to INPUT, and `change(v, input)` adds
// INPUT_CHANGE to one. WIDE says that it may have more inputs than one step takes.
template <bool CBOW, bool WIDE = false, class Window>
DEVICE void step(const Job &job, const Aggregate &aggregate, Window window, Centre centre, LossSum &loss_sum) {
    Vectors v(job);
    const auto clear_input = [&] { EACH_COLUMN(c) v(INPUT, c) = v(INPUT_CHANGE, c) = 0.f; };
    const Targets targets(job, centre);
    u32 inputs = 0;
    if (CBOW) {
        clear_input();
        window.each([&](auto input) {
            window.add_to(v, input);
            inputs++;
        });
        if (!inputs) return;
        const float share = __fdividef(1.f, inputs);
        EACH_COLUMN(c) v(INPUT, c) *= share;
    }

    // Subsampling may leave nothing of a short path. The predictions still count.
    if (!CBOW && !targets.count) window.each([&](auto) { inputs++; });
    ROLLED for (u32 first = 0; first < targets.count; first += GROUP) {
        const bool is_holder = own_target() < GROUP && first + own_target() < targets.count;
        const Target target = is_holder ? targets.get(job, aggregate, first + own_target()) : Target{};
        const u32 present = __ballot_sync(ALL_LANES, target.weight != 0.f);
        const auto read_targets = [&] {
            const float *rows[GROUP];
            EACH_TARGET(j) rows[j] = row_at(job, job.output, __shfl_sync(ALL_LANES, target.row, holder(j)));
            EACH_COLUMN(c) EACH_TARGET(j) {
                v(TARGET + j, c) = present >> holder(j) & 1 ? __ldcg(rows[j] + c * WARP) : 0.f;
                v(TARGET_CHANGE + j, c) = 0.f;
            }
        };
        const auto write_targets = [&] {
            const float own_scale = damping(job, aggregate, target.capacity);
            EACH_TARGET(j) {
                const float scale = __shfl_sync(ALL_LANES, own_scale, holder(j));
                float *row = row_at(job, job.output, __shfl_sync(ALL_LANES, target.row, holder(j)));
                if (scale > 0.f) EACH_COLUMN(c) atomicAdd(row + c * WARP, scale * v(TARGET_CHANGE + j, c));
            }
        };
        read_targets();

        float loss = 0.f;
        if (CBOW) {
            loss = score_and_update(job, aggregate, v, target.weight);
        } else {
            inputs = 0;
            window.each([&](auto input) {
                if (WIDE && inputs && inputs % INPUTS_PER_STEP == 0) {
                    write_targets();
                    read_targets();
                }
                clear_input();
                window.add_to(v, input);
                loss += score_and_update(job, aggregate, v, target.weight);
                window.change(v, input);
                inputs++;
            });
            if (!inputs) return;
        }
        loss_sum.loss += loss;
        write_targets();
    }
    if (CBOW) window.each([&](auto input) { window.change(v, input); });
    loss_sum.predictions += CBOW ? 1 : inputs;
}

// Has the block train one aggregate after another. They differ in cost, so each block draws a ticket for
// its next.
template <class Train> DEVICE void each_aggregate(const Job &job, Train train) {
    LossSum loss_sum = {};
    ROLLED for (u32 index = blockIdx.x; index < job.aggregate_count;) {
        // By reference: a copy would hold more registers than skip-gram can spare.
        train(job.aggregates[index], loss_sum);
        index = gridDim.x + __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(job.ticket, 1u) : 0, 0);
    }
    const double loss = warp_sum(loss_sum.loss);
    if (lane() == 0) {
        atomicAdd(&job.loss_sum->loss, loss);
        atomicAdd(&job.loss_sum->predictions, loss_sum.predictions);
    }
}
