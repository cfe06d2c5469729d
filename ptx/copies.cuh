// Brings the copies of the tree's top nodes back together, between two training launches.
#pragma once
#include "warp.cuh"

// Sets all `copies` to the mean of the first `used`, one value a thread. Each has `length` values. The first
// is the nodes' own rows at `output + original`, and the others follow each other from `output + others`.
extern "C" __global__ void __launch_bounds__(WARP)
average(float *output, u64 original, u64 others, u32 length, u32 used, u32 copies) {
    const u32 at = blockIdx.x * WARP + lane();
    if (at >= length) return;
    float *other = output + others + at;
    // Through differences, so that copies which agree stay exactly as they are.
    const float first = output[original + at];
    float differences = 0.f;
    for (u32 copy = 1; copy < used; copy++) differences += other[u64(copy - 1) * length] - first;
    const float mean = first + differences / used;
    output[original + at] = mean;
    for (u32 copy = 1; copy < copies; copy++) other[u64(copy - 1) * length] = mean;
}
