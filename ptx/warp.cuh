// What every kernel shares. A block is one warp, and its lanes take every branch that holds a shuffle or a
// vote together.
#pragma once

using u32 = unsigned int;
using u64 = unsigned long long;

#define DEVICE __device__ __forceinline__
#define KERNEL extern "C" __global__ void __launch_bounds__(WARP)
#define UNROLL _Pragma("unroll")
#define ROLLED _Pragma("unroll 1")

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = ~0u;

DEVICE u32 lane() { return threadIdx.x; }

// The first lane of a vote that has one.
DEVICE u32 first_lane(u32 votes) { return __ffs(votes) - 1; }

// The lanes below this one, as a mask.
DEVICE u32 lanes_below(u32 which) { return (1u << which) - 1; }

// Output `counter` of the SplitMix64 stream that starts at `seed`.
DEVICE u64 bits(u64 seed, u64 counter) {
    u64 z = seed + counter * 0x9e3779b97f4a7c15ull;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ull;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebull;
    return z ^ (z >> 31);
}

template <class T> DEVICE T warp_sum(T value) {
    UNROLL for (u32 distance = WARP / 2; distance; distance /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, distance);
    return value;
}
