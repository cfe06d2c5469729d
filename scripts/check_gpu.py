#!/usr/bin/env python3
"""Checks w2v on a real NVIDIA GPU: agreement with the reference, memory errors, quality and speed.

    scripts/check_gpu.py build DIR          # on any machine; puts three binaries in DIR
    scripts/check_gpu.py run DATA [--built DIR] [--only CHECK]... [--json FILE]

DATA holds wiki8.xz, eval/, classify/ and pairs/. The speed targets are an H100's. The check `torch` needs
scripts/requirements.txt, with a PyTorch that has CUDA.
The exit status is 0 only if every check that was asked for ran on a GPU and passed.
"""

import argparse
import functools
import itertools
import json
import lzma
import math
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
SHORT_WORDS = 2_000_000
SEEDS = [1, 2, 3]
WORDSIM_FLOOR = 0.63
WHOLE_PROCESS_SECONDS = 1.5
CLASSIFIER_FLOORS = {"trec6": 85.5, "sst2": 78.5}
ENCODERS = ["mean", "cnn", "lstm", "attention"]
TOWERS = ["bag", "conv"]
DEVICES = ["cpu", "cuda"]
# How far a GPU's mean may fall below the CPU's: in points of accuracy, and in MRR.
ACCURACY_MARGIN, MRR_MARGIN = 1.0, 0.005


class Mode(NamedTuple):
    name: str
    flags: str
    analogy_floor: float | None
    speed_target: float | None  # millions of words a second


MODES = [
    Mode("skip-gram NS", "", 39.0, 600),
    Mode("CBOW NS", "--arch cbow", 41.0, 600),
    Mode("position weights", "--position-weights", 46.0, None),
    Mode("skip-gram HS", "--loss hs", 36.5, 250),
    Mode("CBOW HS", "--arch cbow --loss hs", 33.0, 350),
    Mode("skip-gram, both", "--loss both", 36.0, None),
    Mode("skip-gram NS, 300 dimensions", "--dim 300", None, 180),
]


class Finding(NamedTuple):
    what: str
    found: str
    wanted: str = ""
    passed: bool = True


def at_least(what: str, found: float, floor: float) -> Finding:
    return Finding(what, f"{found:.4g}", f"at least {floor}", found >= floor)


def call(*command: object, **variables: str) -> subprocess.CompletedProcess[str]:
    """Runs a command with extra environment variables. A CalledProcessError holds all that it printed."""
    arguments, environment = [str(part) for part in command], os.environ | variables
    return subprocess.run(arguments, env=environment, capture_output=True, text=True, check=True)


def build(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name, arguments in [
        ("w2v", "build --release --bin w2v"),
        ("unit-tests", "test --no-run --lib"),
        ("suite", "test --no-run --test suite"),
    ]:
        command = f"cargo {arguments} --features cuda --message-format=json-render-diagnostics".split()
        lines = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout
        built = [
            message["executable"]
            for message in map(json.loads, lines.splitlines())
            if message.get("executable") and message["profile"]["test"] == (name != "w2v")
        ]
        subprocess.run(["strip", "-o", folder / name, built[-1]], check=True)


class Checks:
    def __init__(self, built: Path, data: Path, work: Path) -> None:
        self.built, self.data, self.work = built, data, work
        self.corpus, self.short, self.model = work / "wiki8", work / "short", work / "model.w2v"
        text = lzma.decompress((data / "wiki8.xz").read_bytes())
        self.corpus.write_bytes(text)
        self.short.write_bytes(b" ".join(text.split(maxsplit=SHORT_WORDS)[:SHORT_WORDS]))

    def training(self, corpus: Path, flags: str, device: str = "cuda") -> list[object]:
        outputs = ["-o", self.model, "--report", self.work / "report.json"]
        return [self.built / "w2v", "train", corpus, *outputs, "--device", device, *flags.split()]

    def w2v_json(self, *arguments: object) -> Any:
        return json.loads(call(self.built / "w2v", "--json", *arguments).stdout)

    def device(self) -> str:
        """The GPU, as w2v names it."""
        (tiny := self.work / "tiny").write_text("one two three\n" * 10)
        return call(*self.training(tiny, "--epochs 1")).stderr.partition("cuda (")[2].partition(")")[0]

    def tests(self) -> Iterator[Finding]:
        for binary in ["unit-tests", "suite"]:
            output = call(self.built / binary, "cuda::", W2V_BINARY=str(self.built / "w2v")).stdout
            passed = int(output.rpartition("test result: ok. ")[2].split()[0])
            yield at_least(f"{binary}: CUDA tests passed", passed, 1)

    def memcheck(self) -> Iterator[Finding]:
        sanitizer = shutil.which("compute-sanitizer") or shutil.which("/usr/local/cuda/bin/compute-sanitizer")
        if sanitizer is None:
            yield Finding("memcheck", "not run", "compute-sanitizer on PATH", passed=False)
            return
        commands: dict[str, list[object]] = {
            "unit tests": [self.built / "unit-tests", "cuda::", "--test-threads=1"],
            "skip-gram, both": self.training(self.short, "--loss both --epochs 1"),
            "CBOW, 300 dimensions": self.training(self.short, "--arch cbow --dim 300 --epochs 1"),
        }
        for name, command in commands.items():
            output = call(sanitizer, "--tool", "memcheck", "--error-exitcode", "1", *command).stdout
            summary = output.rpartition("ERROR SUMMARY: ")[2].strip()
            yield Finding(f"memcheck: {name}", summary, "0 errors", summary == "0 errors")

    def quality(self) -> Iterator[Finding]:
        for mode in MODES:
            if mode.analogy_floor is not None:
                analogy, wordsim = self.mean_scores(self.corpus, mode.flags, "cuda")
                yield at_least(f"{mode.name}: analogy %", analogy, mode.analogy_floor)
                yield at_least(f"{mode.name}: WordSim-353", wordsim, WORDSIM_FLOOR)

    def short_corpus(self) -> Iterator[Finding]:
        cpu, gpu = (self.mean_scores(self.short, "--epochs 15", device)[0] for device in ["cpu", "cuda"])
        yield Finding("2 million words, 15 epochs, CPU: analogy %", f"{cpu:.4g}")
        yield at_least("2 million words, 15 epochs, GPU: analogy %", gpu, round(cpu - 1, 2))

    @functools.cached_property
    def vectors(self) -> Path:
        """Word vectors with default flags."""
        call(*self.training(self.corpus, ""))
        return self.model.rename(self.work / "vectors.w2v")

    def classifier(self) -> Iterator[Finding]:
        for (name, floor), encoder in itertools.product(CLASSIFIER_FLOORS.items(), ENCODERS):
            files = [self.data / f"classify/{name}.{part}.tsv" for part in ("train", "test")]
            flags = ["--vectors", self.vectors, "--encoder", encoder]
            (cpu, cpu_seconds), (gpu, gpu_seconds) = (
                self.fit("classify", files, flags, device, "accuracy") for device in DEVICES
            )
            least = max(floor, round(100 * cpu - ACCURACY_MARGIN, 2))
            yield at_least(f"{name}, {encoder}: accuracy %, CPU {100 * cpu:.1f}", 100 * gpu, least)
            yield Finding(f"{name}, {encoder}: s an epoch, CPU {cpu_seconds:.3g}", f"{gpu_seconds:.3g}")

    def matcher(self) -> Iterator[Finding]:
        files = [self.data / f"pairs/wiki-title-lead.{part}.tsv.gz" for part in ("train", "test")]
        for tower in TOWERS:
            (cpu, cpu_seconds), (gpu, gpu_seconds) = (
                self.fit("match", files, ["--tower", tower], device, "mrr") for device in DEVICES
            )
            yield at_least(f"{tower}: MRR, CPU {cpu:.3f}", gpu, round(cpu - MRR_MARGIN, 4))
            yield Finding(f"{tower}: s an epoch, CPU {cpu_seconds:.3g}", f"{gpu_seconds:.3g}")

    def fit(
        self, kind: str, files: Sequence[Path], flags: Sequence[object], device: str, score: str
    ) -> tuple[float, float]:
        """A network's mean `score` on the second file after training on the first, and its quickest epoch's seconds."""
        saved, scores, seconds = self.work / "network.w2v", [], []
        for seed in SEEDS:
            report = self.w2v_json(
                kind, "train", files[0], *flags, "--device", device, "-o", saved, "--seed", seed
            )
            scores.append(self.w2v_json(kind, "test", saved, files[1], "--device", device)[score])
            seconds += [epoch["seconds"] for epoch in report["epochs"]]
        return statistics.mean(scores), min(seconds)

    def torch(self) -> Iterator[Finding]:
        """Reads the column `ratio` of the benchmarks' tables, which is PyTorch's time over ours."""
        for arguments in [
            ["classifier", self.data, self.vectors, "--only", "torch", "--seeds", 1, "--torch-epochs", 3],
            ["matcher", self.data, "--only", "speed"],
        ]:
            flags = ["--device", "cuda", "--w2v", self.built / "w2v"]
            lines = call(sys.executable, ROOT / "scripts/benchmark", *arguments, *flags).stdout.splitlines()
            titles, _, *rows = (line.strip("| ").split(" | ") for line in lines if line.startswith("|"))
            for row in (dict(zip(titles, row, strict=True)) for row in rows):
                name = ", ".join(row[title] for title in ("set", "encoder", "tower") if title in row)
                yield at_least(f"{name}: PyTorch's epoch over ours", float(row["ratio"].rstrip("×")), 1)

    def inference(self) -> Iterator[Finding]:
        train, test = (self.data / f"classify/sst2.{part}.tsv" for part in ("train", "test"))
        texts, saved = self.work / "texts.txt", self.work / "documents.w2v"
        for arch in ["dbow", "dm"]:
            texts.write_text("".join(line.partition("\t")[2] for line in train.open()))
            call(self.built / "w2v", "docs", "train", texts, "--arch", arch, "-o", saved)
            texts.write_text("".join(line.partition("\t")[2] for line in test.open()))
            cpu, gpu = (
                [
                    x
                    for row in self.w2v_json("docs", "infer", saved, texts, "--device", on)
                    for x in row["vector"]
                ]
                for on in DEVICES
            )
            distance = math.dist(cpu, gpu) / math.hypot(*cpu)
            yield Finding(
                f"{arch}: inferred vectors off the CPU's by",
                f"{distance:.2g}",
                "at most 0.001",
                distance <= 1e-3,
            )

    def mean_scores(self, corpus: Path, flags: str, device: str) -> tuple[float, float]:
        """Analogy accuracy in % and WordSim-353, averaged over two seeds."""
        analogies, pairs, runs = self.data / "eval/questions-words.txt", self.data / "eval/wordsim353.tsv", []
        for seed in SEEDS[:2]:
            call(*self.training(corpus, f"{flags} --seed {seed}", device))
            scores = self.w2v_json("eval", self.model, "--analogies", analogies, "--pairs", pairs)
            runs.append((100 * scores["analogies"][0]["accuracy"], scores["pairs"][0]["spearman"]))
        return statistics.mean(run[0] for run in runs), statistics.mean(run[1] for run in runs)

    def speed(self) -> Iterator[Finding]:
        for mode in MODES:
            if mode.speed_target is not None:
                speed = statistics.median(self.timed(mode.flags)[1] for _ in range(3))
                yield at_least(f"{mode.name}: M words/s", speed, mode.speed_target)
        for name, env in [("kernels cached", {}), ("kernels not cached", {"CUDA_CACHE_DISABLE": "1"})]:
            seconds = statistics.median(self.timed("", **env)[0] for _ in range(3))
            wanted, passed = f"at most {WHOLE_PROCESS_SECONDS}", seconds <= WHOLE_PROCESS_SECONDS
            yield Finding(f"whole process, {name}: s", f"{seconds:.3g}", wanted, passed)
            parts = json.loads((self.work / "report.json").read_text())["seconds"].items()
            yield Finding("  its last run's parts: s", ", ".join(f"{part} {s:.2f}" for part, s in parts))

    def timed(self, flags: str, **variables: str) -> tuple[float, float]:
        """One training's whole-process seconds, and its millions of words a second."""
        began = time.perf_counter()
        call(*self.training(self.corpus, flags), **variables)
        seconds = time.perf_counter() - began
        return seconds, json.loads((self.work / "report.json").read_text())["words_per_second"] / 1e6


CHECKS: dict[str, Callable[[Checks], Iterator[Finding]]] = {
    "tests": Checks.tests,
    "speed": Checks.speed,
    "quality": Checks.quality,
    "short": Checks.short_corpus,
    "classifier": Checks.classifier,
    "matcher": Checks.matcher,
    "inference": Checks.inference,
    "torch": Checks.torch,
    "memcheck": Checks.memcheck,
}


def findings_of(checks: Checks, names: Sequence[str]) -> Iterator[Finding]:
    """If a check's command fails, the other checks still run, unless there is no GPU at all."""
    for name in ["device", *names]:
        try:
            if name == "device":
                device = checks.device()
                yield Finding("device", device, "a real GPU", bool(device) and "simulator" not in device)
            else:
                yield from CHECKS[name](checks)
        except subprocess.CalledProcessError as failure:
            print((failure.stdout + failure.stderr)[-6000:], file=sys.stderr)
            yield Finding(name, f"exit status {failure.returncode}", "exit status 0", passed=False)
            if name == "device":
                return


def run(data: Path, built: Path | None, names: Sequence[str], record: Path | None) -> bool:
    if not (data / "wiki8.xz").is_file():
        sys.exit(f"{data} has no wiki8.xz; see --help")
    findings = []
    with tempfile.TemporaryDirectory() as work:
        if built is None:
            build(built := Path(work))
        for finding in findings_of(Checks(built.resolve(), data, Path(work)), names):
            verdict = ("ok" if finding.passed else "FAILED") if finding.wanted else ""
            print(f"{verdict:7}{finding.what:48}{finding.found:>14}  {finding.wanted}", flush=True)
            findings.append(finding)
            if record:
                record.write_text(json.dumps([one._asdict() for one in findings], indent=1))
    return all(finding.passed for finding in findings)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    commands = parser.add_subparsers(dest="command", required=True)
    building = commands.add_parser("build", help="build the binaries, with or without a GPU")
    building.add_argument("folder", type=Path)
    running = commands.add_parser("run", help="run the checks")
    running.add_argument("data", type=Path)
    running.add_argument("--built", type=Path, help="the folder that `build` wrote [default: build now]")
    running.add_argument("--only", action="append", choices=list(CHECKS))
    running.add_argument("--json", type=Path, help="also write the findings here")
    arguments = parser.parse_args()
    if arguments.command == "build":
        build(arguments.folder)
    else:
        sys.exit(not run(arguments.data, arguments.built, arguments.only or list(CHECKS), arguments.json))


if __name__ == "__main__":
    main()
