"""Shows the progress of a run on a cluster, and builds its report."""

import collections
import time

from .._progress import Progress
from .._types import Report


class Reporter:
    def __init__(self, progress: Progress) -> None:
        self.progress = progress
        self.status: Report = {}
        """The first worker's latest status. It is empty until training starts."""
        self.began, self.read_seconds = time.perf_counter(), 0.0
        self.warnings: list[str] = []
        self.replaced = self.rounds = self.words = self.bytes = 0
        self.train_seconds = self.merge_seconds = 0.0

    def warn(self, message: str) -> None:
        self.warnings.append(message)
        self.progress.warn(message)

    def start(self, facts: list[Report], statuses: list[Report]) -> None:
        """Announces the start, from the facts about each worker's shard and its first status."""
        self.status, report = statuses[0], statuses[0]["report"]
        self.read_seconds = time.perf_counter() - self.began
        for warning in dict.fromkeys(
            warning for source in [*facts, report] for warning in source["warnings"]
        ):
            self.warn(warning)
        if idle := sum(bool(status["idle"]) for status in statuses):
            self.warn(f"{idle} of the {len(statuses)} workers have nothing to train on; use fewer")
        devices = collections.Counter(status["device"] for status in statuses)
        self.progress.note(
            f"{report['corpus_words']:,} words, {report['vocabulary']:,} in the vocabulary; training on "
            + ", ".join(f"{count} × {device}" for device, count in devices.items())
        )

    def add_round(self, seconds: float, statuses: list[Report]) -> None:
        self.rounds += 1
        self.train_seconds += seconds
        self.merge_seconds += seconds - max(status["seconds"] for status in statuses)
        self.bytes += sum(status["bytes"] for status in statuses)
        self.update(statuses[0])

    def update(self, status: Report) -> None:
        """Shows what has happened since the last status."""
        before, self.status = self.status, status
        if status["round"] < before["round"]:
            self.warn(f"no worker was left, so the run goes back to epoch {len(status['epochs']) + 1}")
        self.words += status["words"] - before["words"]
        self.progress.advance(status["words"], status["total"])
        for number, epoch in list(enumerate(status["epochs"], 1))[len(before["epochs"]) :]:
            holdout = f"  holdout loss {epoch['holdout_loss']:.4f}" if "holdout_loss" in epoch else ""
            self.progress.note(f"epoch {number}/{status['of']}  loss {epoch['loss']:.4f}{holdout}")

    def report(self, shard_words: list[int]) -> Report:
        rounds, total = max(1, self.rounds), time.perf_counter() - self.began
        return {
            **self.status["report"],
            "seconds": {"read": self.read_seconds, "train": self.train_seconds, "save": 0.0, "total": total},
            "words_per_second": self.words / (self.train_seconds or 1.0),
            "epochs": self.status["epochs"],
            "warnings": self.warnings,
            "cluster": {
                "workers": len(shard_words),
                "replaced": self.replaced,
                "shard_words": shard_words,
                "merges": self.rounds,
                "bytes_per_merge": self.bytes / rounds,
                "seconds_per_merge": self.merge_seconds / rounds,
            },
        }
