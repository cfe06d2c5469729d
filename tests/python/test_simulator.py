"""The CUDA simulator notices the faults that the tests of the kernels count on it to notice."""

import subprocess
import sys
from pathlib import Path

import pytest

# %rd1 is this lane's place in an allocation of 32 values, and %rd2 its place in a shared array of as many.
KERNEL = """.version 7.8
.target sm_60
.shared .align 4 .b8 tile[128];
.visible .entry test(
.param .u64 values
)
{
mov.u32 %r1, %tid.x;
mul.wide.u32 %rd3, %r1, 4;
ld.param.u64 %rd4, [values];
add.s64 %rd1, %rd4, %rd3;
add.s64 %rd2, tile, %rd3;
setp.eq.s32 %p1, %r1, 5;
BODY
$end:
ret;
}
"""

LAUNCH = """
import sys
from ctypes import *
cuda, (context, module, kernel, stream, values) = CDLL("libcuda.so.1"), (c_void_p() for _ in range(5))
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuStreamCreateWithPriority(byref(stream), 1, 0)
cuda.cuMemAlloc_v2(byref(values), c_size_t(128))
assert cuda.cuModuleLoadDataEx(byref(module), sys.argv[1].encode(), 0, None, None) == 0
cuda.cuModuleGetFunction(byref(kernel), module, b"test")
assert cuda.cuLaunchKernel(kernel, 1, 1, 1, 32, 1, 1, 0, stream, byref(pointer(values)), None) == 0
cuda.cuStreamSynchronize(stream)
"""


@pytest.mark.parametrize(
    ("body", "fault"),
    [
        (
            "st.shared.u32 [%rd2], %r1; bar.warp.sync -1; ld.shared.u32 %r2, [tile]; st.global.u32 [%rd1], %r2",
            "",
        ),
        ("st.shared.u32 [%rd2], %r1; ld.shared.u32 %r2, [tile]", "race for shared memory"),
        ("ld.shared.u32 %r2, [%rd2+4]", "outside its shared array"),
        ("ld.global.u32 %r2, [%rd1+4]", "outside its allocation"),
        ("ld.global.u32 %r2, [%rd1+-4]", "outside its allocation"),
        ("@%p1 ld.global.u32 %r2, [%rd1+2]", "misaligned"),
        ("@%p1 bra $end; bar.warp.sync -1", "gone elsewhere"),
        ("sin.approx.f32 %f1, %f2", "is not simulated"),
    ],
)
def test_a_fault_in_a_kernel_ends_the_process_with_its_cause(body, fault):
    simulate, ptx = (
        Path(__file__).parents[2] / "scripts/simulate.sh",
        KERNEL.replace("BODY", body.replace("; ", ";\n")),
    )
    done = subprocess.run(
        [simulate, sys.executable, "-c", LAUNCH, ptx], capture_output=True, text=True, check=False
    )
    assert fault in done.stderr and (done.returncode != 0) == bool(fault), done.stderr
