// Finds the rows of a matrix that training has changed, and packs or unpacks chosen rows, so that only those
// travel between the host and the device. src/engines/aggregate/cuda/matrix.rs runs these.
#include "warp.cuh"

// Appends to `changed` each row whose 64-bit checksum differs from the one in `checksums`, and stores the new
// one. `count` starts at zero. Checksums spare the training kernels any bookkeeping.
KERNEL find_changed(const u32 *matrix, u32 rows, u32 stride, u64 *checksums, u32 *changed, u32 *count) {
    for (u64 row = blockIdx.x; row < rows; row += gridDim.x) {
        u64 checksum = 0;
        for (u32 column = lane(); column < stride; column += WARP)
            checksum += bits(matrix[row * stride + column], column + 1);
        checksum = warp_sum(checksum);
        if (lane() == 0 && checksum != checksums[row]) {
            checksums[row] = checksum;
            changed[atomicAdd(count, 1u)] = row;
        }
    }
}

// Copies row `rows[block]` of `matrix` to row `block` of `packed`, or the other way if `unpack` is set.
KERNEL copy_rows(float *matrix, u32 stride, const u32 *rows, float *packed, u32 dim, u32 unpack) {
    float *row = matrix + u64(rows[blockIdx.x]) * stride;
    packed += u64(blockIdx.x) * dim;
    for (u32 column = lane(); column < dim; column += WARP) {
        if (unpack) row[column] = packed[column];
        else packed[column] = row[column];
    }
}
