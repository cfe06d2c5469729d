// The step of src/aggregate/reference.rs for one centre, on one warp.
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
constexpr u64 INPUTS_PER_STEP = 16;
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
DEVICE int held() {
    const int j = (lane() >> 4) + (lane() >> 2 & 2) + (lane() & 4);
    return j < GROUP && holder(j) == lane() ? j : GROUP;
}

// One of a group's targets, known to its holder alone.
struct Target {
    u32 row = 0;
    float sign = 0.f;  // -1 if it should score high, 1 if low, 0 if there is no such target
    float room = 0.f;
};

// A centre's targets: the word and its negatives, then the nodes on its path.
class Targets {
    u32 word, number;
    u64 sampled, path;

public:
    u64 count;

    DEVICE Targets(const Job &job, u32 word, u32 number) : word(word), number(number) {
        sampled = job.buckets ? u64(job.negatives) + 1 : 0;
        path = job.path_starts ? job.path_starts[word] : 0;
        count = sampled + (job.path_starts ? job.path_starts[word + 1] - path : 0);
    }

    DEVICE Target get(const Job &job, const Aggregate &aggregate, u64 index) const {
        if (index < sampled) {
            const u32 row = index ? negative(job, aggregate, number, index - 1) : word;
            if (index && row == word) return {};
            return {row, index ? 1.f : -1.f, job.output_room[row]};
        }
        const u32 step = job.path_steps[path + (index - sampled)], node = step >> 1;
        const u32 row = job.first_node + node;
        Target target = {row, step & 1 ? 1.f : -1.f, job.output_room[row]};
        // Every centre passes the top of the tree, so blocks spread over copies of it. See copies.cuh.
        if (node < job.hot_nodes) {
            const u32 copy = blockIdx.x % job.copies;
            if (copy) target.row = job.first_copy + (copy - 1) * job.hot_nodes + node;
            target.room *= job.copies;
        }
        return target;
    }
};

// Scores INPUT against the group, and adds to both sides' changes. Returns this lane's part of the loss.
DEVICE float meet([[maybe_unused]] const Job &job, Vectors &v, float sign, float rate) {
    float parts[GROUP] = {};
    EACH_COLUMN(c) EACH_TARGET(j) parts[j] += v(INPUT, c) * v(TARGET + j, c);

    // With the sign, a high score is always the wrong answer. `odds` cannot overflow.
    const float score = sign * six_sums(parts), odds = __expf(-fabsf(score));
    const float small = fabsf(score) >= SATURATION ? 0.f : __fdividef(odds, 1.f + odds);
    const float own_gradient = -sign * rate * (score > 0.f ? 1.f - small : small);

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
    return fabsf(sign) * (fmaxf(score, 0.f) + __logf(1.f + odds));
}

// Trains on the aggregate's kept token number `number`. The window says what its inputs are and where
// they lie: `each(visit)` lists them, `add_to(v, input)` adds one to INPUT, and `change(v, input)` adds
// INPUT_CHANGE to one. WIDE says that it may have more inputs than one step takes.
template <bool CBOW, bool WIDE = false, class Window>
DEVICE void step(const Job &job, const Aggregate &aggregate, Window window, u32 word, u32 number,
                 Tally &tally) {
    Vectors v(job);
    const auto clear_input = [&] { EACH_COLUMN(c) v(INPUT, c) = v(INPUT_CHANGE, c) = 0.f; };
    const Targets targets(job, word, number);
    u64 inputs = 0;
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

    ROLLED for (u64 first = 0; first < targets.count; first += GROUP) {
        const bool is_holder = held() < GROUP && first + held() < targets.count;
        const Target target = is_holder ? targets.get(job, aggregate, first + held()) : Target{};
        const u32 present = __ballot_sync(ALL_LANES, target.sign != 0.f);
        const auto read_targets = [&] {
            const float *rows[GROUP];
            EACH_TARGET(j) rows[j] = row_at(job, job.output, __shfl_sync(ALL_LANES, target.row, holder(j)));
            EACH_COLUMN(c) EACH_TARGET(j) {
                v(TARGET + j, c) = present >> holder(j) & 1 ? __ldcg(rows[j] + c * WARP) : 0.f;
                v(TARGET_CHANGE + j, c) = 0.f;
            }
        };
        const auto write_targets = [&] {
            const float own_scale = damping(job, aggregate, target.room);
            EACH_TARGET(j) {
                const float scale = __shfl_sync(ALL_LANES, own_scale, holder(j));
                float *row = row_at(job, job.output, __shfl_sync(ALL_LANES, target.row, holder(j)));
                if (scale > 0.f) EACH_COLUMN(c) atomicAdd(row + c * WARP, scale * v(TARGET_CHANGE + j, c));
            }
        };
        read_targets();

        float loss = 0.f;
        if (CBOW) {
            loss = meet(job, v, target.sign, aggregate.rate);
        } else {
            inputs = 0;
            window.each([&](auto input) {
                if (WIDE && inputs && inputs % INPUTS_PER_STEP == 0) {
                    write_targets();
                    read_targets();
                }
                clear_input();
                window.add_to(v, input);
                loss += meet(job, v, target.sign, aggregate.rate);
                window.change(v, input);
                inputs++;
            });
            if (!inputs) return;
        }
        tally.loss += loss;
        write_targets();
    }
    if (CBOW) window.each([&](auto input) { window.change(v, input); });
    tally.predictions += CBOW ? 1 : inputs;
}

// Has the block train one aggregate after another. They differ in cost, so each block draws a ticket for
// its next.
template <class Train> DEVICE void each_aggregate(const Job &job, Train train) {
    Tally tally = {};
    ROLLED for (u32 index = blockIdx.x; index < job.aggregate_count;) {
        const Aggregate aggregate = job.aggregates[index];
        train(aggregate, tally);
        index = gridDim.x + __shfl_sync(ALL_LANES, lane() == 0 ? atomicAdd(job.ticket, 1u) : 0, 0);
    }
    const double loss = warp_sum(tally.loss);
    if (lane() == 0) {
        atomicAdd(&job.tally->loss, loss);
        atomicAdd(&job.tally->predictions, tally.predictions);
    }
}
