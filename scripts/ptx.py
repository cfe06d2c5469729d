#!/usr/bin/env python3
"""Builds the PTX in ptx/ from the kernels beside it. It needs no GPU and no CUDA toolkit.

    scripts/ptx.py build       rewrite ptx/*.ptx
    scripts/ptx.py check       fail unless ptx/*.ptx is current, and assembles for every supported generation of card
    scripts/ptx.py registers   each kernel's registers and spilled bytes on each generation of card

The first run installs NVIDIA's compiler and assemblers from PyPI under target/cuda.
"""

import argparse
import ctypes
import re
import shutil
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
SOURCES, TOOLS = ROOT / "ptx", ROOT / "target/cuda"

# The compiler decides the PTX's ISA version, and so the oldest driver. src/base/device/cuda/card.rs states both limits.
PACKAGES = ["nvidia-cuda-nvrtc-cu11==11.8.89", "nvidia-cuda-nvcc-cu11==11.8.89", "nvidia-cuda-nvcc==13.0.88"]
COMPILER = TOOLS / "nvidia/cuda_nvrtc/lib"
OLD_ASSEMBLER, NEW_ASSEMBLER = TOOLS / "nvidia/cuda_nvcc/bin/ptxas", TOOLS / "nvidia/cu13/bin/ptxas"
CARDS = [60, 75, 80, 89, 90, 121]

# The one kernel that may spill registers. docs/gpu-kernels.md names it.
SPILLS = ("direct_512", "skipgram")

# A module is named after its .cu file. A training kernel's name ends with its vector width, or `any` if that is
# given at run time.
MODULES = [
    *["ring_64", "ring_128"],
    *["direct_64", "direct_128", "direct_256", "direct_320", "direct_512", "direct_any"],
    *["transfer", "search", "layers"],
]


def install() -> None:
    marker = TOOLS / "packages"
    if not (marker.is_file() and marker.read_text().split() == PACKAGES):
        shutil.rmtree(TOOLS, ignore_errors=True)
        pip = [sys.executable, "-m", "pip", "install", "--quiet", "--root-user-action=ignore", "--no-deps"]
        subprocess.run([*pip, "--target", TOOLS, *PACKAGES], check=True)
        marker.write_text("\n".join(PACKAGES))


def compiled(module: str) -> str:
    """The module's PTX, from NVRTC. Any warning ends the script."""
    ctypes.CDLL(str(next(COMPILER.glob("libnvrtc-builtins.so*"))), ctypes.RTLD_GLOBAL)
    nvrtc = ctypes.CDLL(str(next(COMPILER.glob("libnvrtc.so*"))))
    name, _, width = module.partition("_")
    flags = [f"-arch=compute_{CARDS[0]}", "-std=c++17", "-default-device", f"-I{SOURCES}"]
    flags += [f"-DWIDTH={width.replace('any', '0')}"] if width else []
    program, source = ctypes.c_void_p(), SOURCES / f"{name}.cu"
    nvrtc.nvrtcCreateProgram(ctypes.byref(program), source.read_bytes(), source.name.encode(), 0, None, None)
    status = nvrtc.nvrtcCompileProgram(
        program, len(flags), (ctypes.c_char_p * len(flags))(*map(str.encode, flags))
    )

    def output(part: str) -> str:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{part}Size")(program, ctypes.byref(size))
        getattr(nvrtc, f"nvrtcGet{part}")(program, text := ctypes.create_string_buffer(size.value))
        return text.value.decode()

    if status or output("ProgramLog"):
        sys.exit(output("ProgramLog"))
    return output("PTX")


def assemble(module: str, card: int) -> dict[str, tuple[int, int]]:
    """Each kernel's registers and spilled bytes. A card gets the newest assembler that knows it."""
    assembler = NEW_ASSEMBLER if card >= 75 else OLD_ASSEMBLER
    with tempfile.NamedTemporaryFile() as cubin:
        command: list[str | Path] = [assembler, "-v", f"-arch=sm_{card}", SOURCES / f"{module}.ptx"]
        done = subprocess.run([*command, "-o", cubin.name], stderr=subprocess.PIPE, text=True, check=False)
    if done.returncode:
        sys.exit(f"ptx/{module}.ptx does not assemble for sm_{card}:\n{done.stderr}")
    found = re.findall(
        r"properties for (\w+).*?(\d+) bytes spill stores.*?Used (\d+)", done.stderr, re.DOTALL
    )
    return {kernel: (int(registers), int(spilled)) for kernel, spilled, registers in found}


def build(module: str) -> None:
    (SOURCES / f"{module}.ptx").write_text(compiled(module))


def check(module: str) -> None:
    if (SOURCES / f"{module}.ptx").read_text() != compiled(module):
        sys.exit(f"ptx/{module}.ptx is out of date; run scripts/ptx.py build")
    for card in CARDS:
        for kernel, (_, spilled) in assemble(module, card).items():
            if spilled and (module, kernel) != SPILLS:
                sys.exit(f"{kernel} of ptx/{module}.ptx spills {spilled} bytes of registers on sm_{card}")


def print_registers() -> None:
    print(f"{'registers+spilled':24}", *(f"{f'sm_{card}':>7}" for card in CARDS))
    for module in MODULES:
        with ThreadPoolExecutor() as pool:
            cards = list(pool.map(assemble, [module] * len(CARDS), CARDS))
        for kernel in sorted(cards[0]):
            cells = [
                f"{used}+{spilled}" if spilled else used for used, spilled in (card[kernel] for card in cards)
            ]
            print(f"{f'{module} {kernel}':24}", *(f"{cell:>7}" for cell in cells))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("action", choices=["build", "check", "registers"])
    action = parser.parse_args().action
    install()
    if action == "registers":
        print_registers()
    else:
        for module in MODULES:
            (build if action == "build" else check)(module)


if __name__ == "__main__":
    main()
