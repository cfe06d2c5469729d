// CUDA C++ for an ordinary compiler, as far as the kernels in ptx/ use it. A kernel that needs more fails
// to compile here.
#pragma once
#include <bit>
#include <cmath>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "machine.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(...)
// One section, so that the machine can give each block its own. It must be declared at namespace scope.
#define __shared__ static __attribute__((section("shared")))
extern char __start_shared[] __attribute__((weak, visibility("hidden")));
extern char __stop_shared[] __attribute__((weak, visibility("hidden")));

struct alignas(8) uint2 {
    unsigned x, y;
};

#define AT_LINE int line = __builtin_LINE()

template <class T> T __shfl_sync(unsigned mask, T value, unsigned source, AT_LINE) {
    static_assert(sizeof(T) <= sizeof(uint64_t));
    uint64_t bits = 0;
    memcpy(&bits, &value, sizeof value);
    memcpy(&value, &machine::exchange(mask, bits, line)[source % machine::LANES], sizeof value);
    return value;
}

template <class T> T __shfl_xor_sync(unsigned mask, T value, unsigned flip, AT_LINE) {
    return __shfl_sync(mask, value, threadIdx.x ^ flip, line);
}

inline unsigned __ballot_sync(unsigned mask, bool vote, AT_LINE) {
    const uint64_t *votes = machine::exchange(mask, uint64_t(vote) << threadIdx.x, line);
    uint64_t all = 0;
    for (unsigned lane = 0; lane < machine::LANES; lane++) all |= votes[lane];
    return all;
}

inline void __syncwarp(unsigned mask = ~0u, AT_LINE) { machine::exchange(mask, 0, line); }

// Lanes give way to each other only in `exchange`, so every access is atomic.
template <class T> T atomicAdd(T *at, std::type_identity_t<T> value) {
    const T before = *at;
    *at = before + value;
    return before;
}

template <class T> T __ldcg(const T *at) { return *at; }
inline int __ffs(unsigned bits) { return __builtin_ffs(bits); }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t(a) * b >> 32; }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __fdividef(float a, float b) { return a / b; }
// Macros, because glibc declares these two names for itself.
#define __expf expf
#define __logf logf

template <class... Parameters> machine::Kernel describe(const char *name, void (*entry)(Parameters...)) {
    const auto bind = [entry](void **arguments, std::vector<const void *> &pointers) {
        [[maybe_unused]] const auto take = [&]<class T>(std::type_identity<T>) {
            T value;
            memcpy(&value, *arguments++, sizeof value);
            if constexpr (std::is_pointer_v<T>) pointers.push_back(value);
            return value;
        };
        // Braces evaluate from left to right.
        const std::tuple<Parameters...> values{take(std::type_identity<Parameters>{})...};
        return [entry, values] { std::apply(entry, values); };
    };
    return {name, {__start_shared, __stop_shared}, bind};
}

#define EXPORT(entry) extern "C" const machine::Kernel kernel_##entry = describe(#entry, entry);
