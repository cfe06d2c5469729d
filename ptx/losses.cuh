// Softmax and the losses, one row a block. A loss writes its row's term to `losses`, and to `to` the gradient of the
// mean of all terms.
#pragma once
#include "rows.cuh"

// With no `labels`, this writes probabilities. With them it is cross-entropy, and `weights` has one for each row.
KERNEL softmax(const float *logits, u32 width, const u32 *labels, const float *weights, float *losses, float *to) {
    logits += u64(blockIdx.x) * width, to += u64(blockIdx.x) * width;
    const Softmax softmax(width, [&](u32 at) { return logits[at]; });
    const u32 label = labels ? labels[blockIdx.x] : ~0u;
    const float weight = labels ? weights[blockIdx.x] : 1.f, factor = labels ? weight / gridDim.x : 1.f;
    FOR_LANE(at, width) to[at] = factor * (softmax.probability(logits[at]) - (at == label));
    if (labels && lane() == 0) losses[blockIdx.x] = bounded(weight * softmax.loss(logits[label]));
}

KERNEL softmax_backward(const float *gradient, const float *output, u32 width, float *to) {
    const u64 first = u64(blockIdx.x) * width;
    gradient += first, output += first, to += first;
    const float mean = sum_over(width, [&](u32 at) { return gradient[at] * output[at]; });
    FOR_LANE(at, width) to[at] = output[at] * (gradient[at] - mean);
}

DEVICE float softplus(float x) { return fmaxf(x, 0.f) + logf(1.f + expf(-fabsf(x))); }

// A row's right columns are its sequence of `labels`. `weights` has one for each of those.
KERNEL binary_cross_entropy(const float *logits, u32 width, const u32 *starts, const u32 *labels,
                            const float *weights, float *losses, float *to) {
    logits += u64(blockIdx.x) * width, to += u64(blockIdx.x) * width;
    const Span span(starts, blockIdx.x);
    const float share = 1.f / gridDim.x;
    // At first every column counts as wrong.
    float loss = 0.f;
    FOR_LANE(at, width) {
        loss += softplus(logits[at]);
        to[at] = share * sigmoid(logits[at]);
    }
    __syncwarp();
    FOR_LANE(at, span.length) {
        const u32 label = labels[span.first + at];
        const float logit = logits[label], weight = weights[span.first + at];
        loss += weight * softplus(-logit) - softplus(logit);
        to[label] = share * weight * (sigmoid(logit) - 1.f);
    }
    loss = warp_sum(loss);
    if (lane() == 0) losses[blockIdx.x] = loss;
}

enum RankingLoss : u32 { SOFTMAX, NCE, PAIR_RANK };

// A row's candidates are its sequence of `places`, the right one first. Each row also writes its term of the offset's
// gradient.
KERNEL rank(const float *cosines, u32 width, const u32 *starts, const u32 *places, u32 kind, float gamma,
            const float *offset, float *losses, float *by_offset, float *to) {
    cosines += u64(blockIdx.x) * width, to += u64(blockIdx.x) * width;
    const Span span(starts, blockIdx.x);
    places += span.first;
    FOR_LANE(at, width) to[at] = 0.f;
    __syncwarp();

    const auto logit = [&](u32 at) { return gamma * (cosines[places[at]] - *offset); };
    const float right = logit(0), negatives = span.length - 1, factor = gamma / gridDim.x;
    float loss = 0.f, sum = 0.f;
    const auto give = [&](u32 at, float slope) { sum += to[places[at]] = factor * slope; };
    if (kind == SOFTMAX) {
        const Softmax softmax(span.length, logit);
        FOR_LANE(at, span.length) give(at, softmax.probability(logit(at)) - (at == 0));
        if (lane() == 0) loss = softmax.loss(right);
    } else if (kind == NCE) {
        FOR_LANE(at, span.length) {
            const float sign = at ? 1.f : -1.f, wrongness = sign * (logit(at) - logf(negatives));
            loss += softplus(wrongness);
            give(at, sign * sigmoid(wrongness));
        }
    } else {
        FOR_LANE(at, span.length - 1) {
            loss += softplus(logit(at + 1) - right) / negatives;
            give(at + 1, sigmoid(logit(at + 1) - right) / negatives);
        }
        const float of_negatives = warp_sum(sum);
        if (lane() == 0) sum += to[places[0]] = -of_negatives;
    }
    loss = warp_sum(loss), sum = warp_sum(sum);
    if (lane() == 0) losses[blockIdx.x] = loss, by_offset[blockIdx.x] = -sum;
}
