// The operations that the layers of src/engines/nn are made of. src/engines/nn/cuda launches them, and src/engines/nn/cpu is their
// definition. No kernel uses an atomic, so a run repeats exactly.
#include "attention.cuh"
#include "losses.cuh"
#include "lstm.cuh"
#include "norms.cuh"
#include "optimizer.cuh"
#include "pointwise.cuh"
#include "product.cuh"
#include "sequences.cuh"
