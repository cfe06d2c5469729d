// Exact nearest neighbours in two steps: `score` rates every row for every query, and `top` finds each
// query's best k. src/engines/search/cuda.rs gives them the matrix a slice at a time.
#include "warp.cuh"

enum Metric : u32 { COSINE, DOT, EUCLIDEAN, MANHATTAN };

#define INFINITY __int_as_float(0x7f800000)

// A tile is 32 rows by 32 queries, and takes their values 32 columns at a time. The padding spreads a
// column over the banks, and keeps the queries' lines aligned for 16-byte loads.
__shared__ float row_tile[WARP][WARP + 1];
__shared__ __align__(16) float query_tile[WARP][WARP + 4];

// Each lane sums its own row against all 32 queries, column by column as the CPU does.
template <class Term>
DEVICE void sum_tile(const float *rows, u32 row_count, const float *queries, u32 query_count, u32 dim,
                     float (&sums)[WARP], Term term) {
    ROLLED for (u32 first = 0; first < dim; first += WARP) {
        const u32 column = first + lane();
        __syncwarp();
        _Pragma("unroll 8") for (u32 i = 0; i < WARP; i++) {
            row_tile[i][lane()] = i < row_count && column < dim ? rows[u64(i) * dim + column] : 0.f;
            query_tile[lane()][i] = i < query_count && column < dim ? queries[u64(i) * dim + column] : 0.f;
        }
        __syncwarp();
        _Pragma("unroll 2") for (u32 c = 0; c < WARP && first + c < dim; c++)
            UNROLL for (u32 q = 0; q < WARP; q++)
                sums[q] = term(sums[q], query_tile[c][q], row_tile[lane()][c]);
    }
}

// Writes `scores[query][row]`, of which the larger is the better, one tile a block. NaN becomes -infinity.
KERNEL score(const float *rows, const float *norms, u32 row_count, const float *queries, u32 query_count,
             u32 dim, u32 metric, float *scores) {
    // Neighbouring blocks share their rows, so the matrix is read from memory once.
    const u32 query_tiles = (query_count + WARP - 1) / WARP;
    const u32 first_row = blockIdx.x / query_tiles * WARP, first_query = blockIdx.x % query_tiles * WARP;
    float sums[WARP] = {};
    const auto sum = [&](auto term) {
        sum_tile(rows + u64(first_row) * dim, row_count - first_row, queries + u64(first_query) * dim,
                 query_count - first_query, dim, sums, term);
    };
    if (metric == EUCLIDEAN) sum([](float sum, float a, float b) { return fmaf(a - b, a - b, sum); });
    else if (metric == MANHATTAN) sum([](float sum, float a, float b) { return sum + fabsf(a - b); });
    else sum([](float sum, float a, float b) { return fmaf(a, b, sum); });

    const u32 row = first_row + lane();
    if (row >= row_count) return;
    float factor = metric == DOT ? 1.f : -1.f;
    if (metric == COSINE) factor = norms[row] >= 0x1p-126f ? 1.f / norms[row] : 0.f;
    UNROLL for (u32 q = 0; q < WARP; q++) {
        // Adding zero turns -0 into 0, so that the two tie.
        const float value = fmaxf(factor * sums[q] + 0.f, -INFINITY);
        if (first_query + q < query_count) scores[u64(first_query + q) * row_count + row] = value;
    }
}

struct Hit {
    float score;
    u32 row;
};

constexpr u32 DIGITS = 256;
__shared__ u32 histogram[DIGITS];

// Orders as the scores do.
DEVICE u32 key_of(float score) {
    const u32 bits = __float_as_uint(score);
    return bits >> 31 ? ~bits : bits | 1u << 31;
}

// Writes the best `k` of one query's scores to `hits[query]` in the order of their rows, one query a block.
// Of those that tie, the first are taken. `k` is from 1 to `row_count`.
//
// The key of the k-th best is found a byte at a time, so the cost is five passes whatever `k` is.
KERNEL top(const float *scores, u32 row_count, u32 k, Hit *hits) {
    scores += u64(blockIdx.x) * row_count;
    hits += u64(blockIdx.x) * k;

    // Of the keys that start with the `known` bits of `bar`, the best `wanted` are among the k.
    u32 bar = 0, known = 0, wanted = k;
    ROLLED for (int shift = 24; shift >= 0; shift -= 8) {
        __syncwarp();
        for (u32 digit = lane(); digit < DIGITS; digit += WARP) histogram[digit] = 0;
        __syncwarp();
        _Pragma("unroll 8") for (u32 row = lane(); row < row_count; row += WARP) {
            const u32 key = key_of(scores[row]);
            if ((key & known) == bar) atomicAdd(&histogram[key >> shift & (DIGITS - 1)], 1);
        }
        __syncwarp();
        u32 digit = DIGITS - 1;
        ROLLED for (; histogram[digit] < wanted; digit--) wanted -= histogram[digit];
        bar |= digit << shift;
        known |= (DIGITS - 1) << shift;
    }

    u32 taken = 0, tied = 0;
    _Pragma("unroll 4") for (u32 first = 0; first < row_count; first += WARP) {
        const u32 row = first + lane();
        const float value = row < row_count ? scores[row] : -INFINITY;
        const bool is_tie = row < row_count && key_of(value) == bar;
        const u32 ties = __ballot_sync(ALL_LANES, is_tie);
        const u32 earlier_ties = tied + __popc(ties & lanes_below(lane()));
        const bool is_taken = key_of(value) > bar || (is_tie && earlier_ties < wanted);
        const u32 takers = __ballot_sync(ALL_LANES, is_taken);
        if (is_taken) hits[taken + __popc(takers & lanes_below(lane()))] = {value, row};
        taken += __popc(takers);
        tied += __popc(ties);
    }
}
