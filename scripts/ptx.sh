#!/bin/sh
# Builds the PTX in ptx/ from the kernels beside it, with the pinned compiler. Needs no GPU.
#
#   scripts/ptx.sh build       rewrite ptx/*.ptx
#   scripts/ptx.sh check       fail unless ptx/*.ptx is what `build` would write
#   scripts/ptx.sh registers   each kernel's registers, spills and shared memory on Hopper (ARCH=sm_90)
#
# The first run installs the compiler from PyPI under target/nvcc, unless NVCC names one. It needs g++.
set -eu
cd "$(dirname "$0")/../ptx"

# Each module as SOURCE or SOURCE_WIDTH. The width `any` is taken at run time.
MODULES="ring_64 ring_128 direct_64 direct_128 direct_256 direct_320 direct_512 direct_any search layers"
PACKAGES="nvidia-cuda-nvcc==13.0.88 nvidia-cuda-crt==13.0.88 nvidia-nvvm==13.0.88
          nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85"

case "${1-}" in
build | check | registers) ;;
*) echo "usage: scripts/ptx.sh build|check|registers" >&2 && exit 2 ;;
esac

if [ -z "${NVCC-}" ]; then
    home=$PWD/../target/nvcc
    NVCC=$home/nvidia/cu13/bin/nvcc
    if [ "$(cat "$home/packages" 2>/dev/null)" != "$PACKAGES" ]; then
        rm -rf "$home"
        # shellcheck disable=SC2086
        python3 -m pip install --quiet --disable-pip-version-check --root-user-action=ignore --no-deps \
            --target "$home" $PACKAGES
        echo "$PACKAGES" >"$home/packages"
    fi
fi

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# The first line says how the module was built. The simulator reads it to build the same for the host.
compile() {
    case $1 in
    *_any) arguments="${1%_*}.cu -DWIDTH=0" ;;
    *_*) arguments="${1%_*}.cu -DWIDTH=${1#*_}" ;;
    *) arguments="$1.cu" ;;
    esac
    # shellcheck disable=SC2086
    "$NVCC" -ptx -arch=compute_75 -std=c++17 -Werror all-warnings $arguments -o "$work/body"
    { echo "// $1: $arguments" && cat "$work/body"; } >"$work/$1.ptx"
}

for module in $MODULES; do
    case $1 in
    build)
        compile "$module"
        cp "$work/$module.ptx" .
        ;;
    check)
        compile "$module"
        cmp -s "$work/$module.ptx" "$module.ptx" ||
            { echo "ptx/$module.ptx is out of date; run scripts/ptx.sh build" >&2 && exit 1; }
        ;;
    registers)
        "$(dirname "$NVCC")/ptxas" -v -arch="${ARCH:-sm_90}" "$module.ptx" -o "$work/cubin" 2>"$work/log"
        awk -v module="$module" '
            /Function properties/ { name = $NF }
            /spill stores/ { stack = $1; spilled = $5 }
            /Used/ { printf "%-11s %-9s %3d registers, %d bytes of stack, %d spilled, %d shared\n",
                     module, name, $5, stack, spilled, /smem/ ? $(NF - 2) : 0 }' "$work/log"
        ;;
    esac
done
