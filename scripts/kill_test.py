#!/usr/bin/env python3
"""Kills `w2v train` with SIGKILL at random moments, and checks that no file on disk is ever torn.

The runs are deterministic, so every whole model and checkpoint is known by its hash. The model is wide and
the text short, so that much of a run is spent in saves. After each kill, a resumed run must write the
same bytes as an uninterrupted one. Needs Linux, whose /proc shows what a process was writing.
"""

import argparse
import hashlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

EPOCHS = 3


def hash_of(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest(path: Path) -> str:
    return hash_of(path.read_bytes())


def is_saving(process: subprocess.Popen[bytes], folder: Path) -> bool:
    """Whether the stopped process has a file open in the output folder."""
    try:
        return any(
            os.readlink(fd).startswith(str(folder)) for fd in Path(f"/proc/{process.pid}/fd").iterdir()
        )
    except OSError:
        return False


def whole_checkpoints(command: list[str], checkpoint: Path) -> list[bytes]:
    """All the checkpoints of an uninterrupted run, in the order in which they were seen."""
    seen: list[bytes] = []
    while len(seen) < EPOCHS:
        checkpoint.unlink(missing_ok=True)
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            assert process.stderr
            # w2v prints a line between any two checkpoints, and one after the last, so every checkpoint is seen.
            for _ in process.stderr:
                if checkpoint.exists() and (content := checkpoint.read_bytes()) not in seen:
                    seen.append(content)
        if process.returncode != 0:
            sys.exit("an uninterrupted run failed")
    return seen


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--w2v", default="target/release/w2v", help="the command under test")
    parser.add_argument("--kills", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)

    with tempfile.TemporaryDirectory() as scratch:
        corpus, out = Path(scratch, "corpus.txt"), Path(scratch, "out").resolve()
        model, checkpoint = out / "model.w2v", out / "checkpoint.w2v"
        out.mkdir()
        corpus.write_text(" ".join(f"w{rng.randrange(4000)}" for _ in range(12_000)))
        command = [args.w2v, "train", str(corpus), "-o", str(model), "--checkpoint", str(checkpoint)]
        command += f"--deterministic --dim 300 --min-count 1 --sample 0 --epochs {EPOCHS}".split()

        began = time.monotonic()
        subprocess.run([*command, "--seed", "2"], check=True, capture_output=True)
        duration = time.monotonic() - began
        old_model = model.read_bytes()
        checkpoints = whole_checkpoints(command, checkpoint)
        # A run replaces only its own checkpoint, so each one starts from an early checkpoint of itself.
        old = {model: old_model, checkpoint: checkpoints[0]}
        old_hash = {path: hash_of(content) for path, content in old.items()}
        new_hashes = {checkpoint: set(map(hash_of, checkpoints)), model: {digest(model)}}

        counts: Counter[str] = Counter()
        while counts["kills"] < args.kills:
            for path in out.iterdir():
                path.unlink()
            for path, content in old.items():
                path.write_bytes(content)
            with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
                time.sleep(rng.uniform(0, duration))
                process.send_signal(signal.SIGSTOP)
                saving = is_saving(process, out)
                process.kill()
            if process.returncode != -signal.SIGKILL:
                continue
            counts["kills"] += 1
            counts["during a save"] += saving
            counts["stray files"] += len(list(out.iterdir())) - len(old)
            for path in old:
                if digest(path) not in {old_hash[path], *new_hashes[path]}:
                    sys.exit(f"{path.name} is torn after kill {counts['kills']}")
                counts[f"{'old' if digest(path) == old_hash[path] else 'new'} {path.stem}"] += 1
            if digest(checkpoint) != old_hash[checkpoint]:
                model.unlink()
                subprocess.run([*command, "--resume", str(checkpoint)], check=True, capture_output=True)
                if digest(model) not in new_hashes[model]:
                    sys.exit(f"the run resumed after kill {counts['kills']} ends with other bytes")

    print(", ".join(f"{name}: {count}" for name, count in sorted(counts.items())))
    if not counts["during a save"]:
        sys.exit("no kill fell in a save, so this run shows nothing")


if __name__ == "__main__":
    main()
