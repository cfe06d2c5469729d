// Normalisations. The kernels that need a row's mean or length take one row a block.
#pragma once
#include "rows.cuh"

// Brings each row to mean 0 and variance 1, and writes its mean and its variance to `moments`.
KERNEL standardise(const float *from, u32 width, float epsilon, float *moments, float *to) {
    const u64 row = blockIdx.x;
    from += row * width, to += row * width;
    const float mean = sum_over(width, [&](u32 at) { return from[at]; }) / width;
    const float variance = sum_over(width, [&](u32 at) { return (from[at] - mean) * (from[at] - mean); }) / width;
    const float factor = 1.f / sqrtf(variance + epsilon);
    FOR_LANE(at, width) to[at] = (from[at] - mean) * factor;
    if (lane() < 2) moments[2 * row + lane()] = lane() ? variance : mean;
}

KERNEL standardise_backward(const float *gradient, const float *output, const float *moments, u32 width,
                            float epsilon, float *to) {
    const u64 row = blockIdx.x;
    gradient += row * width, output += row * width, to += row * width;
    const float mean = sum_over(width, [&](u32 at) { return gradient[at]; }) / width;
    const float along = sum_over(width, [&](u32 at) { return gradient[at] * output[at]; }) / width;
    const float factor = 1.f / sqrtf(moments[2 * row + 1] + epsilon);
    FOR_LANE(at, width) to[at] = factor * (gradient[at] - mean - along * output[at]);
}

// Standardises each column by its own `mean`, which may be null, and its own `variance`.
KERNEL standardise_by(const float *from, u32 width, const float *mean, const float *variance, float epsilon,
                      float *to) {
    const WideStrip strip(width);
    from += strip.row * width, to += strip.row * width;
    FOR_COLUMNS(strip) to[column] = (from[column] - (mean ? mean[column] : 0.f)) / sqrtf(variance[column] + epsilon);
}

// Moves the running statistics by `share` of the way to `moments`, whose variances are multiplied by `unbiased`.
KERNEL track(const float *moments, u64 count, float share, float unbiased, float *mean, float *variance) {
    FOR_EACH_PLACE(count) {
        mean[place] += share * (moments[2 * place] - mean[place]);
        variance[place] += share * (unbiased * moments[2 * place + 1] - variance[place]);
    }
}

// `bias` may be null.
KERNEL affine(const float *from, u32 width, const float *gain, const float *bias, float *to) {
    const WideStrip strip(width);
    from += strip.row * width, to += strip.row * width;
    FOR_COLUMNS(strip) to[column] = from[column] * gain[column] + (bias ? bias[column] : 0.f);
}

// Scales each row to length 1, or to 0 if it is shorter than `shortest`, and writes the factors.
KERNEL normalize(const float *from, u32 width, float shortest, float *factors, float *to) {
    from += u64(blockIdx.x) * width, to += u64(blockIdx.x) * width;
    const float length = sqrtf(sum_over(width, [&](u32 at) { return from[at] * from[at]; }));
    const float factor = length < shortest ? 0.f : 1.f / length;
    FOR_LANE(at, width) to[at] = from[at] * factor;
    if (lane() == 0) factors[blockIdx.x] = factor;
}

KERNEL normalize_backward(const float *gradient, const float *units, const float *factors, u32 width, float *to) {
    const u64 row = blockIdx.x;
    gradient += row * width, units += row * width, to += row * width;
    const float along = sum_over(width, [&](u32 at) { return gradient[at] * units[at]; });
    FOR_LANE(at, width) to[at] = (gradient[at] - along * units[at]) * factors[row];
}
