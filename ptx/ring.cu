// Skip-gram and CBOW for plain words and windows of up to 5.
//
// A token is an input of up to ten centres. Its row enters a ring in shared memory before the first of them,
// and its change is added to the matrix after the last, which saves about five of a centre's twelve atomic
// row updates. In return, a word's other tokens see that change late.
#include "step.cuh"
#include "tokens.cuh"

constexpr u32 MAX_WINDOW = 5;
constexpr u32 SLOTS = 2 * MAX_WINDOW + 1;

// A lane touches only its own columns, so no barrier is needed.
__shared__ float ring_rows[SLOTS][WIDTH], ring_changes[SLOTS][WIDTH];

// Kept tokens `first..=last`, numbered as they entered, without the centre.
struct RingWindow {
    u32 first, centre, last;

    template <class Visit> DEVICE void each(Visit visit) const {
        ROLLED for (u32 token = first; token < last; token++) visit((token + (token >= centre)) % SLOTS);
    }
    DEVICE void add_to(Vectors &v, u32 slot) const {
        EACH_COLUMN(c)
            v(INPUT, c) += ring_rows[slot][c * WARP + lane()] + ring_changes[slot][c * WARP + lane()];
    }
    DEVICE void change(Vectors &v, u32 slot) const {
        EACH_COLUMN(c) ring_changes[slot][c * WARP + lane()] += v(INPUT_CHANGE, c);
    }
};

// Lane `number % WARP` remembers this about a token, so that one vote finds a window.
struct Entry {
    u32 number = 0, word = 0, sentence = ~0u;
    u32 radius = 0;  // 0 for a token outside the span, which is no centre
    u32 skipped = 0;
    float capacity = 0.f;
};

template <bool CBOW> DEVICE void train(const Job &job, const Aggregate &aggregate, LossSum &loss_sum) {
    u64 start = aggregate.start, end = aggregate.end;
    walk(job, aggregate, start - 1, -1, job.window, [&](Token token) { start = token.position; });
    walk(job, aggregate, end, 1, job.window, [&](Token token) { end = token.position + 1; });

    Cursor cursor(start, end);
    Entry entry;
    u32 entered = 0, centres = 0;
    // In each round one token enters, the one a window behind it is the centre, and the one a window behind
    // that leaves. Numbers below zero wrap, and so are not below `entered`.
    ROLLED for (u32 round = 0; round < entered + 2 * job.window; round++) {
        if (Token token; cursor.next(job, aggregate, token)) {
            const float *row = row_at(job, job.input, token.word);
            EACH_COLUMN(c) {
                ring_rows[entered % SLOTS][c * WARP + lane()] = __ldcg(row + c * WARP);
                ring_changes[entered % SLOTS][c * WARP + lane()] = 0.f;
            }
            const bool is_centre = token.position >= aggregate.start && token.position < aggregate.end;
            const u32 radius = is_centre ? window_radius(job, aggregate, token.position) : 0;
            const u32 skipped = skipped_levels(job, aggregate, token.position);
            if (lane() == entered % WARP)
                entry = {entered, token.word, cursor.sentence, radius, skipped, job.input_capacity[token.word]};
            entered++;
        }

        const u32 centre = round - job.window;
        const u32 radius = __shfl_sync(ALL_LANES, entry.radius, centre % WARP);
        if (centre < entered && radius) {
            const u32 sentence = __shfl_sync(ALL_LANES, entry.sentence, centre % WARP);
            const bool is_near = entry.sentence == sentence && entry.number + radius - centre <= 2 * radius;
            const u32 before = __popc(__ballot_sync(ALL_LANES, is_near && entry.number < centre));
            const u32 after = __popc(__ballot_sync(ALL_LANES, is_near && entry.number > centre));
            const u32 word = __shfl_sync(ALL_LANES, entry.word, centre % WARP);
            const u32 skipped = __shfl_sync(ALL_LANES, entry.skipped, centre % WARP);
            const RingWindow window = {centre - before, centre, centre + after};
            step<CBOW>(job, aggregate, window, {word, centres++, skipped}, loss_sum);
        }

        if (const u32 oldest = centre - job.window; oldest < entered) {
            const float scale = damping(job, aggregate, __shfl_sync(ALL_LANES, entry.capacity, oldest % WARP));
            float *row = row_at(job, job.input, __shfl_sync(ALL_LANES, entry.word, oldest % WARP));
            if (scale > 0.f) EACH_COLUMN(c)
                atomicAdd(row + c * WARP, scale * ring_changes[oldest % SLOTS][c * WARP + lane()]);
        }
    }
}

// Sixteen blocks a multiprocessor leave each thread 128 registers.
extern "C" __global__ void __launch_bounds__(WARP, 16) skipgram(JOB_PARAMETERS) {
    const Job job = {JOB_ARGUMENTS};
    each_aggregate(job, [&](const Aggregate &aggregate, LossSum &sums) { train<false>(job, aggregate, sums); });
}

extern "C" __global__ void __launch_bounds__(WARP, 16) cbow(JOB_PARAMETERS) {
    const Job job = {JOB_ARGUMENTS};
    each_aggregate(job, [&](const Aggregate &aggregate, LossSum &sums) { train<true>(job, aggregate, sums); });
}
