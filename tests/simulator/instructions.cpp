#include "instructions.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <type_traits>

namespace machine {
namespace {

using u32 = uint32_t;
using u64 = uint64_t;
using s32 = int32_t;
using s64 = int64_t;

#define EACH_LANE for (unsigned lane = 0; lane < LANES; lane++)
#define EACH_OF(lanes) for (Mask left = lanes, lane; lane = std::countr_zero(left), left; left &= left - 1)
#define INSTRUCTION(name) void name(Warp &warp, const Instruction &is, [[maybe_unused]] Mask lanes)
#define OPERAND(number) warp.registers[is.operands[number]]

template <class T> T get(const Register &from, unsigned lane) {
    if constexpr (sizeof(T) == 8) return std::bit_cast<T>(u64(from.high[lane]) << 32 | from.low[lane]);
    else return std::bit_cast<T>(from.low[lane]);
}

template <class T> void set(Register &to, unsigned lane, T value) {
    if constexpr (sizeof(T) == 8) {
        to.low[lane] = std::bit_cast<u64>(value);
        to.high[lane] = std::bit_cast<u64>(value) >> 32;
    } else {
        to.low[lane] = std::bit_cast<u32>(value);
    }
}

// Arithmetic. All lanes compute, which vectorises, and the active ones keep their results.

template <class Result, class... Arguments> constexpr auto signature(Result (*)(Arguments...)) {
    return std::type_identity<std::tuple<Result, Arguments...>>{};
}

template <auto function> INSTRUCTION(arithmetic) {
    using Types = typename decltype(signature(+function))::type;
    Register result;
    [&]<size_t... N>(std::index_sequence<N...>) {
        const Register *sources[] = {&OPERAND(N + 1)...};
        EACH_LANE set(result, lane, function(get<std::tuple_element_t<N + 1, Types>>(*sources[N], lane)...));
    }(std::make_index_sequence<std::tuple_size_v<Types> - 1>{});
    Register &to = OPERAND(0);
    EACH_LANE {
        const u32 taken = -(lanes >> lane & 1);
        to.low[lane] ^= (to.low[lane] ^ result.low[lane]) & taken;
        if constexpr (sizeof(std::tuple_element_t<0, Types>) == 8)
            to.high[lane] ^= (to.high[lane] ^ result.high[lane]) & taken;
    }
}

INSTRUCTION(unpack) {
    EACH_OF(lanes) {
        OPERAND(0).low[lane] = OPERAND(2).low[lane];
        OPERAND(1).low[lane] = OPERAND(2).high[lane];
    }
}

float fma_rounded_down(float a, float b, float c) {
    const double exact = double(a) * b + c;
    return float(exact) > exact ? std::nextafter(float(exact), -INFINITY) : float(exact);
}

u32 reversed(u32 bits) {
    u32 result = 0;
    for (unsigned bit = 0; bit < 32; bit++) result |= (bits >> bit & 1) << (31 - bit);
    return result;
}

// `into`, with the low `count` bits of `bits` from bit `at` on.
u32 inserted(u32 bits, u32 into, u32 at, u32 count) {
    const u32 mask = at < 32 ? ((u64(1) << std::min(count, 32u)) - 1) << at : 0;
    return (into & ~mask) | (bits << at % 32 & mask);
}

// Memory. Every access is checked against its allocation or its shared array.

enum Access { LOAD, STORE, ADD };

// Calls `use(lane, bytes)` with the `size` bytes at each lane's address.
template <Access access, bool is_shared, class Use>
void reach(Warp &warp, const Register &base, s64 offset, size_t size, Mask lanes, Use use) {
    u64 addresses[LANES], lowest = ~0ull, highest = 0, bits = 0;
    EACH_LANE {
        const u64 address = addresses[lane] = get<u64>(base, lane) + offset, active = -u64(lanes >> lane & 1);
        lowest = std::min(lowest, address | ~active);
        highest = std::max(highest, address & active);
        bits |= address & active;
    }
    if (bits % size) warp.fault("a misaligned access");
    if constexpr (!is_shared) {
        if (!on_device((void *)lowest, highest - lowest + size)) warp.fault("an access outside its allocation");
        // Lanes that name one address share one access, as they do on a GPU.
        traffic += size * std::min<u64>(std::popcount(lanes), (highest - lowest) / size + 1);
        EACH_OF(lanes) use(lane, (char *)addresses[lane]);
    } else {
        const u64 array = lowest / SHARED_SPACING - 1, start = (array + 1) * SHARED_SPACING;
        if (array >= warp.shared.size() || highest - start + size > 4 * warp.shared[array].size())
            warp.fault("an access outside its shared array");
        EACH_OF(lanes) {
            SharedWord *words = &warp.shared[array][(addresses[lane] - start) / 4];
            u32 values[4];
            for (size_t at = 0; at < size / 4; at++) {
                SharedWord &word = words[at];
                if (word.barriers != warp.barriers) word = {word.value, warp.barriers};
                const Mask conflicts =
                    word.writers | (access != LOAD ? word.readers : 0) | (access != ADD ? word.adders : 0);
                if (conflicts & ~(1u << lane)) warp.fault("two lanes race for shared memory");
                (access == LOAD ? word.readers : access == STORE ? word.writers : word.adders) |= 1u << lane;
                values[at] = word.value;
            }
            use(lane, (char *)values);
            for (size_t at = 0; at < size / 4; at++) words[at].value = values[at];
        }
    }
}

template <class T> T read(const char *bytes) {
    T value;
    memcpy(&value, bytes, sizeof value);
    return value;
}

template <class T> void write(char *bytes, T value) { memcpy(bytes, &value, sizeof value); }

// The register may be wider than the value, which is then extended with zeros.
template <class T, unsigned COUNT, bool is_shared> INSTRUCTION(load) {
    reach<LOAD, is_shared>(warp, OPERAND(COUNT), is.offset, COUNT * sizeof(T), lanes, [&](auto lane, char *at) {
        for (unsigned n = 0; n < COUNT; n++) set<u64>(OPERAND(n), lane, read<T>(at + n * sizeof(T)));
    });
}

template <class T, unsigned COUNT, bool is_shared> INSTRUCTION(store) {
    reach<STORE, is_shared>(warp, OPERAND(0), is.offset, COUNT * sizeof(T), lanes, [&](auto lane, char *at) {
        for (unsigned n = 0; n < COUNT; n++) write(at + n * sizeof(T), get<T>(OPERAND(1 + n), lane));
    });
}

template <class T, bool is_shared> INSTRUCTION(atomic_add) {
    reach<ADD, is_shared>(warp, OPERAND(1), is.offset, sizeof(T), lanes, [&](auto lane, char *at) {
        const T before = read<T>(at);
        write<T>(at, before + get<T>(OPERAND(2), lane));
        set(OPERAND(0), lane, before);
    });
}

// Collectives.

void check_whole_warp(const Warp &warp, const Register &members) {
    if (members.low[0] != ALL_LANES) warp.fault("only whole warps can shuffle and vote");
}

// The operands are the result, whether the source lane exists, the value, the lane, the width and the members.
template <bool is_butterfly> INSTRUCTION(shuffle) {
    check_whole_warp(warp, OPERAND(5));
    if (OPERAND(4).low[0] != LANES - 1) warp.fault("a shuffle within a part of the warp");
    const auto values = OPERAND(2).low, sources = OPERAND(3).low;
    EACH_LANE OPERAND(0).low[lane] = values[(sources[lane] ^ (is_butterfly ? lane : 0)) % LANES];
    OPERAND(1).low.fill(1);
}

INSTRUCTION(ballot) {
    check_whole_warp(warp, OPERAND(2));
    Mask votes = 0;
    EACH_LANE votes |= (OPERAND(1).low[lane] & 1) << lane;
    OPERAND(0).low.fill(votes);
}

INSTRUCTION(barrier) {
    check_whole_warp(warp, OPERAND(0));
    warp.barriers++;
}

// The table of opcodes.

struct Table : std::map<std::string, Instruction> {
    using Run = decltype(Instruction::run);

    void add(const std::string &opcode, Run run, Instruction::Kind kind = Instruction::PLAIN) {
        (*this)[opcode] = {.kind = kind, .run = run};
    }

#define DEFINE(opcode, parameters, result) add(opcode, arithmetic<([] parameters { return result; })>)

    // For bits of any type. `U` is the unsigned integer of their size.
    template <class U> void moves(const std::string &type) {
        DEFINE("mov" + type, (U a), a);
        DEFINE("selp" + type, (U a, U b, u32 condition), condition & 1 ? a : b);
        DEFINE("ld.param" + type, (U a), u64(a));
        accesses<U, 1>(type);
        accesses<U, 2>(".v2" + type);
        if constexpr (sizeof(U) == 4) accesses<U, 4>(".v4" + type);
    }

    template <class U, unsigned COUNT> void accesses(const std::string &type) {
        for (const char *cache : {"", ".cg", ".nc"}) add("ld.global" + (cache + type), load<U, COUNT, false>);
        add("st.global" + type, store<U, COUNT, false>);
        add("ld.shared" + type, load<U, COUNT, true>);
        add("st.shared" + type, store<U, COUNT, true>);
    }

    template <class T> void comparisons(const std::string &type) {
        DEFINE("setp.eq" + type, (T a, T b), u32(a == b));
        DEFINE("setp.ne" + type, (T a, T b), u32(a < b || a > b));
        DEFINE("setp.lt" + type, (T a, T b), u32(a < b));
        DEFINE("setp.le" + type, (T a, T b), u32(a <= b));
        DEFINE("setp.gt" + type, (T a, T b), u32(a > b));
        DEFINE("setp.ge" + type, (T a, T b), u32(a >= b));
    }

    template <class U> void integers(const std::string &bits) {
        using S = std::make_signed_t<U>;
        constexpr u32 WIDTH = 8 * sizeof(U);
        const std::string b = ".b" + bits, s = ".s" + bits, u = ".u" + bits;
        for (const std::string &type : {b, s, u, ".f" + bits}) moves<U>(type);
        comparisons<U>(b);
        comparisons<U>(u);
        comparisons<S>(s);
        DEFINE("add" + s, (U a, U b), a + b);
        DEFINE("sub" + s, (U a, U b), a - b);
        DEFINE("neg" + s, (U a), -a);
        DEFINE("mul.lo" + s, (U a, U b), a * b);
        DEFINE("mad.lo" + s, (U a, U b, U c), a * b + c);
        // PTX leaves the result of a division by zero open.
        DEFINE("div" + u, (U a, U b), b ? a / b : U(POISON));
        DEFINE("rem" + u, (U a, U b), b ? a % b : U(POISON));
        DEFINE("min" + u, (U a, U b), U(std::min(a, b)));
        DEFINE("max" + u, (U a, U b), U(std::max(a, b)));
        DEFINE("min" + s, (S a, S b), S(std::min(a, b)));
        DEFINE("max" + s, (S a, S b), S(std::max(a, b)));
        DEFINE("and" + b, (U a, U b), a & b);
        DEFINE("or" + b, (U a, U b), a | b);
        DEFINE("xor" + b, (U a, U b), a ^ b);
        DEFINE("not" + b, (U a), ~a);
        DEFINE("shl" + b, (U a, u32 by), by < WIDTH ? a << by : 0);
        DEFINE("shr" + u, (U a, u32 by), by < WIDTH ? a >> by : 0);
        DEFINE("shr" + s, (S a, u32 by), a >> (by < WIDTH ? by : WIDTH - 1));
        DEFINE("bfe" + u, (U a, u32 at, u32 n), at < WIDTH ? a >> at & (n < WIDTH ? (U(1) << n) - 1 : ~U()) : 0);
        DEFINE("cvt.rn.f32" + u, (U a), float(a));
        DEFINE("cvt.rn.f32" + s, (S a), float(a));
        add("atom.global.add" + u, atomic_add<U, false>);
        add("atom.shared.add" + u, atomic_add<U, true>);
    }

    void floats() {
        using F = float;
        comparisons<F>(".f32");
        DEFINE("setp.neu.f32", (F a, F b), u32(a != b));
        DEFINE("setp.ltu.f32", (F a, F b), u32(!(a >= b)));
        DEFINE("setp.leu.f32", (F a, F b), u32(!(a > b)));
        DEFINE("setp.gtu.f32", (F a, F b), u32(!(a <= b)));
        DEFINE("setp.geu.f32", (F a, F b), u32(!(a < b)));
        for (const std::string type : {".f32", ".rn.f32", ".approx.f32", ".approx.ftz.f32"}) {
            DEFINE("add" + type, (F a, F b), a + b);
            DEFINE("sub" + type, (F a, F b), a - b);
            DEFINE("mul" + type, (F a, F b), a * b);
            DEFINE("div" + type, (F a, F b), a / b);
            DEFINE("rcp" + type, (F a), 1.f / a);
            DEFINE("sqrt" + type, (F a), std::sqrt(a));
            DEFINE("ex2" + type, (F a), std::exp2(a));
            DEFINE("lg2" + type, (F a), std::log2(a));
        }
        DEFINE("fma.rn.f32", (F a, F b, F c), std::fma(a, b, c));
        DEFINE("fma.rm.f32", (F a, F b, F c), fma_rounded_down(a, b, c));
        DEFINE("neg.f32", (F a), -a);
        DEFINE("abs.f32", (F a), std::fabs(a));
        // Where one side is NaN, these give the other.
        DEFINE("min.f32", (F a, F b), a < b || b != b ? a : b);
        DEFINE("max.f32", (F a, F b), a > b || b != b ? a : b);
        DEFINE("cvt.sat.f32.f32", (F a), a > 1.f ? 1.f : a > 0.f ? a : 0.f);
        DEFINE("cvt.rzi.f32.f32", (F a), std::trunc(a));
        DEFINE("cvt.f64.f32", (F a), double(a));
        DEFINE("add.f64", (double a, double b), a + b);
        add("atom.global.add.f32", atomic_add<F, false>);
        add("atom.global.add.f64", atomic_add<double, false>);
    }

    Table() {
        integers<u32>("32");
        integers<u64>("64");
        floats();
        DEFINE("mul.hi.u32", (u32 a, u32 b), u32(u64(a) * b >> 32));
        DEFINE("mul.wide.u32", (u32 a, u32 b), u64(a) * b);
        DEFINE("mul.wide.s32", (s32 a, s32 b), s64(a) * b);
        DEFINE("bfi.b32", (u32 a, u32 b, u32 at, u32 n), inserted(a, b, at & 255, n & 255));
        DEFINE("popc.b32", (u32 a), u32(std::popcount(a)));
        DEFINE("brev.b32", (u32 a), reversed(a));
        DEFINE("bfind.shiftamt.u32", (u32 a), a ? u32(std::countl_zero(a)) : ~0u);
        DEFINE("cvt.u32.u64", (u64 a), u32(a));
        DEFINE("cvt.u64.u32", (u32 a), u64(a));
        DEFINE("cvt.s64.s32", (s32 a), s64(a));
        DEFINE("cvta.to.global.u64", (u64 a), a);
        DEFINE("mov.pred", (u32 a), u32(a != 0));
        DEFINE("not.pred", (u32 a), a ^ 1);
        for (const std::string logic : {"and", "or", "xor"}) (*this)[logic + ".pred"] = at(logic + ".b32");
        // The parser's names for the two forms of `mov.b64` that have a pair in braces.
        DEFINE("pack", (u32 low, u32 high), u64(high) << 32 | low);
        add("unpack", unpack);
        add("shfl.sync.idx.b32", shuffle<false>, Instruction::COLLECTIVE);
        add("shfl.sync.bfly.b32", shuffle<true>, Instruction::COLLECTIVE);
        add("vote.sync.ballot.b32", ballot, Instruction::COLLECTIVE);
        add("bar.warp.sync", barrier, Instruction::COLLECTIVE);
        add("bra", nullptr, Instruction::BRANCH);
        add("bra.uni", nullptr, Instruction::BRANCH);
        add("ret", nullptr, Instruction::RETURN);
    }
};

}  // namespace

std::optional<Instruction> instruction(const std::string &opcode) {
    static const Table table;
    const auto found = table.find(opcode);
    return found == table.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace machine
