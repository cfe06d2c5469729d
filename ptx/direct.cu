// Skip-gram and CBOW for any window, with subwords, tags and frozen rows. Inputs are read from the matrix and
// changed there each time they are used.
#include "step.cuh"
#include "tokens.cuh"

// A word that stands for the mean of several input rows.
struct Subwords {
    u64 first, end;
};

struct DirectWindow {
    const Job &job;
    const Aggregate &aggregate;
    u64 centre;
    u32 radius;

    // An input that is one row has the form of a tag.
    template <class Visit> DEVICE void each(Visit visit) const {
        ROLLED for (int direction = -1; direction <= 1; direction += 2)
            walk(job, aggregate, centre + direction, direction, radius, [&](Token token) {
                const u64 *starts = job.subword_starts;
                if (starts) visit(Subwords{starts[token.word], starts[token.word + 1]});
                else visit(Tag{token.word, job.input_capacity[token.word]});
            });
        ROLLED for (u32 tag = 0; tag < aggregate.tag_count; tag++) visit(job.tags[aggregate.first_tag + tag]);
    }

    DEVICE void add_to(Vectors &v, Tag input, float share = 1.f) const {
        const float *row = row_at(job, job.input, input.row);
        EACH_COLUMN(c) v(INPUT, c) += share * __ldcg(row + c * WARP);
    }
    DEVICE void add_to(Vectors &v, Subwords input) const {
        const u32 count = input.end - input.first;
        const float share = __fdividef(1.f, count);
        _Pragma("unroll 2") for (u32 subword = 0; subword < count; subword++)
            add_to(v, Tag{job.subword_rows[input.first + subword], 0.f}, share);
    }

    DEVICE void change(Vectors &v, Tag input) const {
        const float scale = damping(job, aggregate, input.capacity);
        float *row = row_at(job, job.input, input.row);
        if (scale > 0.f) EACH_COLUMN(c) atomicAdd(row + c * WARP, scale * v(INPUT_CHANGE, c));
    }
    DEVICE void change(Vectors &v, Subwords input) const {
        ROLLED for (u64 subword = input.first; subword < input.end; subword++)
            change(v, Tag{job.subword_rows[subword], job.input_capacity[job.subword_rows[subword]]});
    }
};

template <bool CBOW> DEVICE void train(const Job &job, const Aggregate &aggregate, LossSum &loss_sum) {
    Cursor cursor(aggregate.start, aggregate.end);
    Token centre;
    ROLLED for (u32 number = 0; cursor.next(job, aggregate, centre); number++) {
        const u32 radius = window_radius(job, aggregate, centre.position);
        const u32 skipped = skipped_levels(job, aggregate, centre.position);
        const DirectWindow window = {job, aggregate, centre.position, radius};
        step<CBOW, true>(job, aggregate, window, {centre.word, number, skipped}, loss_sum);
    }
}

// Sixteen blocks a multiprocessor leave each thread 128 registers, and eight leave it 255. Skip-gram holds
// fourteen vectors at once. CBOW holds eight, since it writes a target's change as soon as it has it.
extern "C" __global__ void __launch_bounds__(WARP, WIDTH <= 128 ? 16 : 8) skipgram(JOB_PARAMETERS) {
    const Job job = {JOB_ARGUMENTS};
    each_aggregate(job, [&](const Aggregate &aggregate, LossSum &sums) { train<false>(job, aggregate, sums); });
}

extern "C" __global__ void __launch_bounds__(WARP, WIDTH <= 256 ? 16 : 8) cbow(JOB_PARAMETERS) {
    const Job job = {JOB_ARGUMENTS};
    each_aggregate(job, [&](const Aggregate &aggregate, LossSum &sums) { train<true>(job, aggregate, sums); });
}
