// Matrix products, tiled through shared memory. Each value of a result is summed in the order of the depth, so it
// has the same bits in any tile and any batch.
#pragma once
#include "rows.cuh"

// Which factor is stored transposed.
enum Form : u32 { NEITHER, FIRST, SECOND };

// One launch multiplies a pair of matrices for each head of each sequence. A matrix starts at its sequence's first
// row, and `*_head` values further on for each head. `rows`, `depth` and `columns` are the greatest sizes: where
// `*_starts` is not null it gives each sequence's own. With `all_depth`, the heads are parts of one long depth.
#define PRODUCT_PARAMETERS \
    const float *a, u32 a_stride, u64 a_head, const float *b, u32 b_stride, u64 b_head, float *to, u32 to_stride, \
    u64 to_head, const u32 *row_starts, u32 rows, const u32 *depth_starts, u32 depth, const u32 *column_starts, \
    u32 columns, u32 heads, u32 all_depth, u32 form, const float *bias, u32 adds

#define PRODUCT_ARGUMENTS \
    a, a_stride, a_head, b, b_stride, b_head, to, to_stride, to_head, row_starts, rows, depth_starts, depth, \
    column_starts, columns, heads, all_depth, form, bias, adds

// The rows of the first factor that a tile needs, or the columns of the second.
struct Lines {
    const float *values;
    u32 stride, count;
};

// DEPTH values of each of LINES lines, on their way from global to shared memory. Neighbouring lanes read
// neighbouring addresses, whichever way the matrix is stored.
template <u32 LINES, u32 DEPTH, bool ALONG_DEPTH> struct Slice {
    static constexpr u32 EACH = LINES * DEPTH / WARP, ACROSS = ALONG_DEPTH ? DEPTH : LINES < WARP ? LINES : WARP;
    static constexpr u32 PASSES = ALONG_DEPTH ? 1 : LINES / ACROSS;
    float held[EACH];

    static DEVICE u32 minor(u32 i) { return i % PASSES * WARP + lane() % ACROSS; }
    static DEVICE u32 major(u32 i) { return i / PASSES * (WARP / ACROSS) + lane() / ACROSS; }

    DEVICE void fetch(Lines lines, u32 first, u32 depth) {
        const float *values = lines.values + (ALONG_DEPTH ? first : u64(first) * lines.stride);
        const u32 minors = ALONG_DEPTH ? depth - first : lines.count, majors = ALONG_DEPTH ? lines.count : depth - first;
        UNROLL for (u32 i = 0; i < EACH; i++)
            held[i] = minor(i) < minors && major(i) < majors ? values[major(i) * lines.stride + minor(i)] : 0.f;
    }

    DEVICE void store(float (&tile)[DEPTH][LINES + 4]) const {
        UNROLL for (u32 i = 0; i < EACH; i++) (ALONG_DEPTH ? tile[minor(i)][major(i)] : tile[major(i)][minor(i)]) = held[i];
    }
};

// The lanes stand in 4 rows of 8, and each keeps QUADS × QUADS squares of 4 × 4 sums in registers.
template <u32 QUADS, u32 DEPTH> struct Tile {
    static constexpr u32 ROWS = 16 * QUADS, COLUMNS = 32 * QUADS, OWN = 4 * QUADS;

    // The padding spreads a line over the banks.
    struct alignas(16) Shared {
        float a[DEPTH][ROWS + 4], b[DEPTH][COLUMNS + 4];
    };

    float sums[OWN][OWN] = {};

    static DEVICE u32 row(u32 i) { return i / 4 * 16 + lane() / 8 * 4 + i % 4; }
    static DEVICE u32 column(u32 j) { return j / 4 * 32 + lane() % 8 * 4 + j % 4; }

    static DEVICE void read_four(const float &first, float *to) {
        const float4 four = reinterpret_cast<const float4 &>(first);
        to[0] = four.x, to[1] = four.y, to[2] = four.z, to[3] = four.w;
    }

    // The next slices are fetched while those in shared memory are multiplied.
    template <Form FORM> DEVICE void multiply(Shared &shared, Lines a, Lines b, u32 depth) {
        Slice<ROWS, DEPTH, FORM != FIRST> next_a;
        Slice<COLUMNS, DEPTH, FORM == SECOND> next_b;
        ROLLED for (u32 next = 0;; next += DEPTH) {
            if (next < depth) {
                next_a.fetch(a, next, depth);
                next_b.fetch(b, next, depth);
            }
            if (next > 0) _Pragma("unroll 2") for (u32 k = 0; k < DEPTH; k++) {
                float left[OWN], right[OWN];
                UNROLL for (u32 i = 0; i < OWN; i += 4) {
                    read_four(shared.a[k][row(i)], left + i);
                    read_four(shared.b[k][column(i)], right + i);
                }
                UNROLL for (u32 i = 0; i < OWN; i++)
                    UNROLL for (u32 j = 0; j < OWN; j++) sums[i][j] = fmaf(left[i], right[j], sums[i][j]);
            }
            if (next >= depth) break;
            __syncwarp();
            next_a.store(shared.a);
            next_b.store(shared.b);
            __syncwarp();
        }
    }

    // `to` = a × b + bias, or with `adds`, `to` += that. `bias` may be null.
    DEVICE void run(Shared &shared, PRODUCT_PARAMETERS) {
        const u32 across = (columns + COLUMNS - 1) / COLUMNS, down = (rows + ROWS - 1) / ROWS;
        const u32 left = blockIdx.x % across * COLUMNS, top = blockIdx.x / across % down * ROWS;
        const u32 pair = blockIdx.x / across / down, head = pair % heads, sequence = pair / heads;
        const Span m(row_starts, rows, sequence), n(column_starts, columns, sequence);
        Span k(depth_starts, depth, sequence);
        if (all_depth) k.length = min(depth, all_depth - head * depth);
        if (top >= m.length || left >= n.length) return;

        a += head * a_head + (form == FIRST ? u64(k.first) * a_stride + top : u64(m.first + top) * a_stride);
        b += head * b_head + (form == SECOND ? u64(n.first + left) * b_stride : u64(k.first) * b_stride + left);
        const Lines a_lines = {a, a_stride, m.length - top}, b_lines = {b, b_stride, n.length - left};
        if (form == NEITHER) multiply<NEITHER>(shared, a_lines, b_lines, k.length);
        else if (form == FIRST) multiply<FIRST>(shared, a_lines, b_lines, k.length);
        else multiply<SECOND>(shared, a_lines, b_lines, k.length);

        to += head * to_head + u64(m.first + top) * to_stride + left;
        UNROLL for (u32 j = 0; j < OWN; j++) {
            if (column(j) >= b_lines.count) continue;
            const float shift = bias ? bias[left + column(j)] : 0.f;
            UNROLL for (u32 i = 0; i < OWN; i++) {
                float *own = to + u64(row(i)) * to_stride + column(j);
                if (row(i) < a_lines.count) *own = sums[i][j] + (adds ? *own + shift : shift);
            }
        }
    }
};

// Tiles of 16 × 32, which give even a small product many blocks.
KERNEL small_product(PRODUCT_PARAMETERS) {
    __shared__ Tile<1, 16>::Shared shared;
    Tile<1, 16>().run(shared, PRODUCT_ARGUMENTS);
}

// Tiles of 32 × 64, which read half as much for each multiplication.
KERNEL large_product(PRODUCT_PARAMETERS) {
    __shared__ Tile<2, 8>::Shared shared;
    Tile<2, 8>().run(shared, PRODUCT_ARGUMENTS);
}

// Row `part` of `to` gets the sum of that part's `each` rows of `from`, each value times that of `factors` unless
// that is null. With `adds` it is added to what is there.
KERNEL sum_rows(const float *from, const float *factors, u32 rows, u32 each, u64 width, u32 adds, float *to) {
    const u32 strips = (width + WARP - 1) / WARP, part = blockIdx.x / strips;
    const u64 column = u64(blockIdx.x % strips) * WARP + lane();
    if (column >= width) return;
    float sum = 0.f;
    const u32 end = min(rows, (part + 1) * each);
    _Pragma("unroll 8") for (u32 row = part * each; row < end; row++)
        sum = fmaf(from[row * width + column], factors ? factors[row * width + column] : 1.f, sum);
    to += part * width + column;
    *to = adds ? *to + sum : sum;
}
