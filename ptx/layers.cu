// The layers of a classifier over the mean of word vectors. src/nn/cuda runs them, and the CPU's layers in
// src/nn are their definition. No kernel uses an atomic, so a run repeats exactly.
#include "warp.cuh"

enum Activation : u32 { TANH, SIGMOID, RELU, LEAKY_RELU };
constexpr float LEAK = 0.01f, LARGEST = 0x1.fffffep127f;

// Deals `count` places out to all lanes of all blocks.
#define FOR_EACH_PLACE(count) \
    for (u64 place = u64(blockIdx.x) * WARP + lane(); place < count; place += u64(gridDim.x) * WARP)

// One output row a block: the rows `picks[starts[block]]` to `picks[starts[block + 1] - 1]` of `from`, each
// times its share, summed in that order. Forward this gives each text's mean. Backward, with a block for each
// word and its texts as picks, it gives the words' gradients.
KERNEL gather(const float *from, u32 width, const u32 *starts, const u32 *picks, const float *shares, float *to) {
    const u32 first = starts[blockIdx.x], end = starts[blockIdx.x + 1];
    for (u32 column = lane(); column < width; column += WARP) {
        float sum = 0.f;
        _Pragma("unroll 4") for (u32 pick = first; pick < end; pick++)
            sum = fmaf(shares[pick], from[u64(picks[pick]) * width + column], sum);
        to[u64(blockIdx.x) * width + column] = sum;
    }
}

// A tile of the product is 8 rows by 32 columns, which gives even a small batch many blocks. The padding
// spreads a column over the banks.
constexpr u32 TILE_ROWS = 8;
__shared__ float a_tile[TILE_ROWS][WARP];
__shared__ float b_tile[WARP][WARP + 1];

// `to` = a × b + bias, one tile a block. A matrix is given by the steps between its rows and between its
// columns, so either may be transposed. `bias` may be null.
KERNEL product(const float *a, u32 a_down, u32 a_across, const float *b, u32 b_down, u32 b_across, u32 rows,
               u32 depth, u32 columns, const float *bias, float *to) {
    const u32 column_tiles = (columns + WARP - 1) / WARP;
    const u32 top = blockIdx.x / column_tiles * TILE_ROWS, left = blockIdx.x % column_tiles * WARP;
    float sums[TILE_ROWS] = {};
    ROLLED for (u32 first = 0; first < depth; first += WARP) {
        __syncwarp();
        UNROLL for (u32 row = 0; row < TILE_ROWS; row++) {
            const bool is_inside = top + row < rows && first + lane() < depth;
            a_tile[row][lane()] = is_inside ? a[u64(top + row) * a_down + u64(first + lane()) * a_across] : 0.f;
        }
        // The lanes go along whichever side of b lies together in memory.
        _Pragma("unroll 8") for (u32 i = 0; i < WARP; i++) {
            const u32 k = b_across == 1 ? i : lane(), column = b_across == 1 ? lane() : i;
            const bool is_inside = first + k < depth && left + column < columns;
            b_tile[k][column] = is_inside ? b[u64(first + k) * b_down + u64(left + column) * b_across] : 0.f;
        }
        __syncwarp();
        _Pragma("unroll 4") for (u32 k = 0; k < WARP; k++)
            UNROLL for (u32 row = 0; row < TILE_ROWS; row++)
                sums[row] = fmaf(a_tile[row][k], b_tile[k][lane()], sums[row]);
    }
    const u32 column = left + lane();
    if (column >= columns) return;
    UNROLL for (u32 row = 0; row < TILE_ROWS; row++)
        if (top + row < rows) to[u64(top + row) * columns + column] = sums[row] + (bias ? bias[column] : 0.f);
}

// With no `gradient`, `to` = f(from). With one, `from` is that output and `to` is the gradient by the input.
KERNEL activate(const float *from, const float *gradient, u64 count, u32 kind, float *to) {
    FOR_EACH_PLACE(count) {
        const float x = from[place], below = kind == RELU ? 0.f : LEAK;
        if (gradient) {
            const float slope = kind == TANH ? 1.f - x * x : kind == SIGMOID ? x * (1.f - x) : x > 0.f ? 1.f : below;
            to[place] = gradient[place] * slope;
        } else {
            to[place] = kind == TANH ? tanhf(x) : kind == SIGMOID ? 1.f / (1.f + expf(-x)) : x < 0.f ? below * x : x;
        }
    }
}

// The CPU's mask, which is the same forward and backward.
KERNEL drop(const float *from, u64 count, u32 seed, u32 threshold, float factor, float *to) {
    FOR_EACH_PLACE(count) {
        u32 bits = u32(place) * 0x9e3779b9u ^ seed;
        bits = (bits ^ bits >> 16) * 0x85ebca6bu;
        bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
        to[place] = from[place] * (bits < threshold ? 0.f : factor);
    }
}

// Leaves NaN as it is.
DEVICE float bounded(float x) { return x > LARGEST ? LARGEST : x < -LARGEST ? -LARGEST : x; }

// One row a block. With no `labels`, writes its probabilities. With them, writes its weighted cross-entropy, and
// the gradient by the logits of the mean of those.
KERNEL softmax(const float *logits, u32 width, const u32 *labels, const float *class_weights, float *losses,
               float *to) {
    logits += u64(blockIdx.x) * width;
    to += u64(blockIdx.x) * width;
    float greatest = -LARGEST, sum = 0.f;
    for (u32 column = lane(); column < width; column += WARP) greatest = fmaxf(greatest, bounded(logits[column]));
    UNROLL for (u32 distance = WARP / 2; distance; distance /= 2)
        greatest = fmaxf(greatest, __shfl_xor_sync(ALL_LANES, greatest, distance));
    for (u32 column = lane(); column < width; column += WARP) sum += expf(bounded(logits[column]) - greatest);
    sum = warp_sum(sum);

    const u32 label = labels ? labels[blockIdx.x] : ~0u;
    const float weight = labels ? class_weights[label] : 1.f, factor = labels ? weight / gridDim.x : 1.f;
    for (u32 column = lane(); column < width; column += WARP)
        to[column] = factor * (expf(bounded(logits[column]) - greatest) / sum - (column == label));
    if (labels && lane() == 0) losses[blockIdx.x] = bounded(weight * (greatest - bounded(logits[label]) + logf(sum)));
}

// Each block writes the sum of its share of the squares to `parts[first + block]`.
KERNEL square(const float *values, u64 count, u32 first, float *parts) {
    float sum = 0.f;
    FOR_EACH_PLACE(count) sum = fmaf(values[place], values[place], sum);
    sum = warp_sum(sum);
    if (lane() == 0) parts[first + blockIdx.x] = sum;
}

// A step of Adam or SGD, one row of the gradient a block. That belongs to the row `rows[block]` of `values`, or
// with no `rows` to row `block`. `state` has `kept` rows for each: the mean gradient, the mean squared gradient
// and any moving average. `parts` add up to the squared length of the whole network's gradient.
KERNEL update(float *values, const float *gradient, const u32 *rows, u32 width, float *state, u32 kept,
              u32 *averaged_to, const float *parts, u32 part_count, float clip, u32 is_adam, float lr,
              float momentum, float square_decay, float epsilon, float l1, float l2, float decay, u32 number) {
    const u64 row = rows ? rows[blockIdx.x] : blockIdx.x;
    // The row has stood still since it was last touched.
    const float old = powf(decay, float(number - 1 - averaged_to[row]));
    float squared = 0.f;
    for (u32 part = lane(); part < part_count; part += WARP) squared += parts[part];
    squared = warp_sum(squared);
    const float clipping = clip > 0.f ? fminf(1.f, clip / sqrtf(squared)) : 1.f;
    __syncwarp();
    if (lane() == 0) averaged_to[row] = number;

    for (u32 column = lane(); column < width; column += WARP) {
        float *own = state + row * kept * width + column;
        const float value = values[row * width + column];
        const float pull = (value == 0.f ? 0.f : copysignf(l1, value)) + l2 * value;
        const float slope = clipping * gradient[u64(blockIdx.x) * width + column] + pull;
        float step = own[0] = momentum * own[0] + (is_adam ? 1.f - momentum : 1.f) * slope;
        if (is_adam) {
            own[width] = square_decay * own[width] + (1.f - square_decay) * slope * slope;
            step /= sqrtf(own[width]) + epsilon;
        }
        const float moved = values[row * width + column] = value - lr * step;
        if (kept > 2) own[2 * width] = decay * (old * own[2 * width] + (1.f - old) * value) + (1.f - decay) * moved;
    }
}
