// Skip-gram and CBOW for any window, with subwords, tags, frozen rows and position weights. Inputs are read
// from the matrix and changed there each time they are used.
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

    // Visits the words on one side, from the nearest on. An input that is one row has the form of a tag.
    template <class Visit> DEVICE void each_word(int direction, Visit visit) const {
        walk(job, aggregate, centre + direction, direction, radius, [&](Token token) {
            const u64 *starts = job.subword_starts;
            if (starts) visit(Subwords{starts[token.word], starts[token.word + 1]});
            else visit(Tag{token.word, job.input_capacity[token.word]});
        });
    }
    template <class Visit> DEVICE void each(Visit visit) const {
        ROLLED for (int direction = -1; direction <= 1; direction += 2) each_word(direction, visit);
        ROLLED for (u32 tag = 0; tag < aggregate.tag_count; tag++) visit(job.tags[aggregate.first_tag + tag]);
    }

    DEVICE void add_to(Vectors &v, Tag input, Vector sum = INPUT, float share = 1.f) const {
        const float *row = row_at(job, job.input, input.row);
        EACH_COLUMN(c) v(sum, c) += share * __ldcg(row + c * WARP);
    }
    DEVICE void add_to(Vectors &v, Subwords input, Vector sum = INPUT) const {
        const u32 count = input.end - input.first;
        const float share = __fdividef(1.f, count);
        _Pragma("unroll 2") for (u32 subword = 0; subword < count; subword++)
            add_to(v, Tag{job.subword_rows[input.first + subword], 0.f}, sum, share);
    }

    DEVICE void change(Vectors &v, Tag input, Vector by = INPUT_CHANGE) const {
        const float scale = damping(job, aggregate, input.capacity);
        float *row = row_at(job, job.input, input.row);
        if (scale > 0.f) EACH_COLUMN(c) atomicAdd(row + c * WARP, scale * v(by, c));
    }
    DEVICE void change(Vectors &v, Subwords input, Vector by = INPUT_CHANGE) const {
        ROLLED for (u64 subword = input.first; subword < input.end; subword++)
            change(v, Tag{job.subword_rows[subword], job.input_capacity[job.subword_rows[subword]]}, by);
    }
};

// A word with the position weights of its offset.
template <class Word> struct Weighted {
    Word word;
    float *weights;
};

// CBOW's window under position weights. No target is held while inputs are read or changed, so the registers
// of two targets serve as scratch.
class WeightedWindow {
    static constexpr Vector WORD = TARGET, WORD_CHANGE = TARGET_CHANGE;
    const DirectWindow plain;
    const Job &job;
    // The factor on the weights' changes, which is zero for most windows.
    float weight_rate = 0.f;

    template <class Word> DEVICE void read(Vectors &v, Word word) const {
        EACH_COLUMN(c) v(WORD, c) = 0.f;
        plain.add_to(v, word, WORD);
    }

public:
    DEVICE WeightedWindow(DirectWindow plain) : plain(plain), job(plain.job) {
        if (!trains_positions(job, plain.aggregate, plain.centre)) return;
        u32 inputs = 0;
        each([&](auto) { inputs++; });
        weight_rate = __fdividef(plain.aggregate.score_scale, max(inputs, 1u));
    }

    template <class Visit> DEVICE void each(Visit visit) const {
        ROLLED for (int direction = -1; direction <= 1; direction += 2) {
            u32 row = job.first_position + job.window - (direction < 0);
            plain.each_word(direction, [&](auto word) {
                visit(Weighted<decltype(word)>{word, row_at(job, job.input, row)});
                row += direction;
            });
        }
    }

    template <class Word> DEVICE void add_to(Vectors &v, Weighted<Word> input) const {
        read(v, input.word);
        EACH_COLUMN(c) v(INPUT, c) += v(WORD, c) * __ldcg(input.weights + c * WARP);
    }

    // The weights' updates are not damped. Each is tiny, and those of different windows point different ways.
    template <class Word> DEVICE void change(Vectors &v, Weighted<Word> input) const {
        EACH_COLUMN(c) v(WORD_CHANGE, c) = v(INPUT_CHANGE, c) * __ldcg(input.weights + c * WARP);
        if (weight_rate > 0.f) {
            read(v, input.word);
            EACH_COLUMN(c) atomicAdd(input.weights + c * WARP, weight_rate * v(WORD, c) * v(INPUT_CHANGE, c));
        }
        plain.change(v, input.word, WORD_CHANGE);
    }
};

template <bool CBOW, class Window = DirectWindow> DEVICE void train(const Job &job) {
    each_aggregate(job, [&](const Aggregate &aggregate, LossSum &loss_sum) {
        Cursor cursor(aggregate.start, aggregate.end);
        Token centre;
        ROLLED for (u32 number = 0; cursor.next(job, aggregate, centre); number++) {
            const u32 radius = window_radius(job, aggregate, centre.position);
            const u32 skipped = skipped_levels(job, aggregate, centre.position);
            const Window window = DirectWindow{job, aggregate, centre.position, radius};
            step<CBOW, true>(job, aggregate, window, {centre.word, number, skipped}, loss_sum);
        }
    });
}

// Sixteen blocks a multiprocessor leave each thread 128 registers, and eight leave it 255. Skip-gram holds
// fourteen vectors at once. CBOW holds eight, since it writes a target's change as soon as it has it.
extern "C" __global__ void __launch_bounds__(WARP, WIDTH <= 128 ? 16 : 8) skipgram(JOB_PARAMETERS) {
    train<false>({JOB_ARGUMENTS});
}

extern "C" __global__ void __launch_bounds__(WARP, WIDTH <= 256 ? 16 : 8) cbow(JOB_PARAMETERS) {
    train<true>({JOB_ARGUMENTS});
}

extern "C" __global__ void __launch_bounds__(WARP, WIDTH <= 256 ? 16 : 8) weighted_cbow(JOB_PARAMETERS) {
    train<true, WeightedWindow>({JOB_ARGUMENTS});
}
