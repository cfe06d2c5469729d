// Kernels that treat each value on its own.
#pragma once
#include "rows.cuh"

enum Activation : u32 { TANH, SIGMOID, RELU, LEAKY_RELU };
constexpr float LEAK = 0.01f;

// Copies rows of `width` values. `down` and `across` are the steps between the rows and the columns of `from`, so
// this also transposes, repeats a row, and takes columns out.
KERNEL copy(const float *from, u32 down, u32 across, u32 width, float *to, u32 to_stride) {
    const WideStrip strip(width);
    FOR_COLUMNS(strip) to[strip.row * to_stride + column] = from[strip.row * down + u64(column) * across];
}

KERNEL add(const float *a, const float *b, u64 count, float *to) {
    FOR_EACH_PLACE(count) to[place] = a[place] + b[place];
}

// With no `gradient`, `to` = f(from). With one, `from` is that output and `to` is the gradient by the input.
KERNEL activate(const float *from, const float *gradient, u64 count, u32 kind, float *to) {
    FOR_EACH_PLACE(count) {
        const float x = from[place], below = kind == RELU ? 0.f : LEAK;
        if (gradient) {
            const float slope = kind == TANH ? 1.f - x * x : kind == SIGMOID ? x * (1.f - x) : x > 0.f ? 1.f : below;
            to[place] = gradient[place] * slope;
        } else {
            to[place] = kind == TANH ? tanhf(x) : kind == SIGMOID ? sigmoid(x) : x < 0.f ? below * x : x;
        }
    }
}

// The CPU's dropout mask, which is the same forward and backward.
// A kernel named `mask` would crash the assembler of CUDA 13.
KERNEL drop_out(const float *from, u64 count, u32 seed, u32 threshold, float factor, float *to) {
    FOR_EACH_PLACE(count) {
        u32 bits = u32(place) * 0x9e3779b9u ^ seed;
        bits = (bits ^ bits >> 16) * 0x85ebca6bu;
        bits = (bits ^ bits >> 13) * 0xc2b2ae35u;
        to[place] = from[place] * (bits < threshold ? 0.f : factor);
    }
}
