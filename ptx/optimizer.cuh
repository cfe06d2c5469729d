// Adam and SGD. One launch takes all parameters, one row a block. src/engines/nn/cuda/optimizer.rs has the host's side.
#pragma once
#include "rows.cuh"

struct Tensor {
    // `state` has `count` mean gradients, as many mean squared gradients, and then any moving averages.
    float *values, *gradient, *state;
    // For each row, the last step that its moving average includes.
    u32 *averaged_to;
    // The rows that have a gradient, or null for all.
    const u32 *rows;
    u64 count;
    // The last row may be shorter.
    u32 width, first_block;
    float lr, l1, l2, unused;
};

// This block's row of one of the tensors.
struct Row {
    Tensor tensor;
    u32 number, width;
    u64 first;

    DEVICE Row(const Tensor *tensors, u32 count)
        : tensor(tensors[find(count, blockIdx.x, [&](u32 at) { return tensors[at].first_block; })]) {
        const u32 slot = blockIdx.x - tensor.first_block;
        number = tensor.rows ? tensor.rows[slot] : slot;
        first = u64(number) * tensor.width;
        width = min(u64(tensor.width), tensor.count - first);
    }
};

// `log_decay` is the logarithm of the moving average's decay.
DEVICE float decayed(float log_decay, u32 steps) { return steps ? expf(steps * log_decay) : 1.f; }

// Each block writes its row's squared gradient, or 0 if it is past the last of `rows`.
KERNEL square(const Tensor *tensors, u32 count, u32 rows, float *squares) {
    float sum = 0.f;
    if (blockIdx.x < rows) {
        const Row row(tensors, count);
        const float *gradient = row.tensor.gradient + row.first;
        sum = sum_over(row.width, [&](u32 at) { return gradient[at] * gradient[at]; });
    }
    if (lane() == 0) squares[blockIdx.x] = sum;
}

// Takes step `number`, and clears the gradients. Unless `squares` is null, its WARP values add up to the squared
// length of the whole gradient.
KERNEL update(const Tensor *tensors, u32 count, const float *squares, float clip, u32 is_adam, float momentum,
              float square_decay, float epsilon, float decay, float log_decay, u32 number) {
    const Row row(tensors, count);
    const Tensor &tensor = row.tensor;
    const float clipping = squares ? fminf(1.f, clip / sqrtf(warp_sum(squares[lane()]))) : 1.f;
    // The row has stood still since it was last touched.
    const u32 missed = number - 1 - tensor.averaged_to[row.number];
    const float old = decayed(log_decay, missed);
    __syncwarp();
    if (lane() == 0) tensor.averaged_to[row.number] = number;

    FOR_LANE(column, row.width) {
        const u64 at = row.first + column;
        float *mean = tensor.state + at, *squared = mean + tensor.count, *average = squared + tensor.count;
        const float value = tensor.values[at], last_squared = *squared, last_average = decay > 0.f ? *average : 0.f;
        const float pull = (value == 0.f ? 0.f : copysignf(tensor.l1, value)) + tensor.l2 * value;
        const float slope = clipping * tensor.gradient[at] + pull;
        float step = *mean = momentum * *mean + (is_adam ? 1.f - momentum : 1.f) * slope;
        if (is_adam) step /= sqrtf(*squared = square_decay * last_squared + (1.f - square_decay) * slope * slope) + epsilon;
        const float moved = tensor.values[at] = value - tensor.lr * step;
        if (decay > 0.f) *average = decay * (old * last_average + (1.f - old) * value) + (1.f - decay) * moved;
        tensor.gradient[at] = 0.f;
    }
}

// Replaces the values by their moving average after `steps`, if `decay` is above 0. Sets `is_broken` if one of them is
// not finite.
KERNEL publish(const Tensor *tensors, u32 count, float decay, float log_decay, u32 steps, float filled,
               u32 *is_broken) {
    const Row row(tensors, count);
    const u32 last = row.tensor.averaged_to[row.number];
    // A row that has never moved is its own average.
    const bool is_averaged = decay > 0.f && last > 0;
    const float old = decayed(log_decay, steps - last);
    FOR_LANE(column, row.width) {
        float &value = row.tensor.values[row.first + column];
        if (is_averaged)
            value = old / filled * row.tensor.state[2 * row.tensor.count + row.first + column] + (1.f - old) / filled * value;
        if (!(fabsf(value) <= LARGEST)) *is_broken = 1;
    }
}
