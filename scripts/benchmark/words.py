"""Trains w2v, gensim and fastText side by side on one corpus, as whole processes.

w2v's figures are the mean of seeds 1 and 2. A peer runs once.
"""

from pathlib import Path
from statistics import mean
from typing import NamedTuple

from .harness import PEER_SKIPGRAM, RATIO, SCORES, Harness, Table, parser_for, run_peer
from .measure import Measured
from .peers import fasttext_words, gensim_words
from .texts import fold


class Mode(NamedTuple):
    label: str
    arch: str
    loss: str = "ns"
    subwords: bool = False
    position_weights: bool = False
    peers: tuple[str, ...] = ()
    more_flags: str = ""

    def flags(self) -> list[str]:
        flags = ["--arch", self.arch, "--loss", self.loss, *self.more_flags.split()]
        if self.arch == "skipgram" and self.loss == "ns" and not self.subwords:
            flags += [f"--{name.replace('_', '-')}={value}" for name, value in PEER_SKIPGRAM.items()]
        return flags + ["--subwords", "3-6"] * self.subwords + ["--position-weights"] * self.position_weights


QUICK = "--window 5 --epochs 3 --decay 0.5"
"""With position weights, the quickest settings found that score as well as gensim's skip-gram on wiki8."""
MODES = {
    "skipgram": Mode("skip-gram", "skipgram", peers=("gensim",)),
    "cbow": Mode("CBOW", "cbow", peers=("gensim", "fastText")),
    "positions": Mode("position weights", "cbow", position_weights=True),
    "quick": Mode("position weights, quick", "cbow", position_weights=True, more_flags=QUICK),
    "skipgram-hs": Mode("skip-gram HS", "skipgram", "hs", peers=("gensim",)),
    "cbow-hs": Mode("CBOW HS", "cbow", "hs", peers=("gensim",)),
    "subwords": Mode("subwords", "skipgram", subwords=True, peers=("fastText",)),
    "positions-subwords": Mode("position weights, subwords", "cbow", subwords=True, position_weights=True),
}
PEERS = {"gensim": gensim_words, "fastText": fasttext_words}
SEEDS = (1, 2)


class Point(NamedTuple):
    label: str
    tool: str
    seconds: float
    analogy: float


def draw(points: list[Point], title: str, path: Path) -> None:
    """Draws analogy accuracy against seconds."""
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 5), layout="constrained")
    for tool, colour, marker in [
        ("w2v", "#1a6fb5", "o"),
        ("gensim", "#b5651a", "s"),
        ("fastText", "#5f6670", "^"),
    ]:
        own = [point for point in points if point.tool == tool]
        axes.scatter([p.seconds for p in own], [p.analogy for p in own], c=colour, marker=marker, label=tool)
        for point in own:
            place = (point.seconds, point.analogy)
            axes.annotate(point.label, place, (6, -3), textcoords="offset points", color=colour, size=9)
    axes.set(title=title, xlabel="seconds, whole process", ylabel="analogies, %", xscale="log", xmargin=0.15)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False, loc="upper left")
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "eval", "--threads", "--device", "--no-peer")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--chart", type=Path, help="an SVG to draw")
    harness = Harness(parser, scratch)
    args, points = harness.args, []

    folded, words = fold(args.corpus, scratch)
    harness.print_heading(f"{args.corpus.name}, {words:,} words")
    table = Table(
        "Mode", "Tool", "Process, s {:.1f}", RATIO, "Peak memory, MB {:.0f}", "File, MB {:.0f}", *SCORES
    )

    def measured(run: Measured) -> list[float]:
        return [run.seconds, run.peak_mb, harness.model.stat().st_size / 1e6, *harness.scores()]

    for mode in map(MODES.__getitem__, args.modes):
        runs = [measured(harness.train(args.corpus, *mode.flags(), "--seed", seed)) for seed in SEEDS]
        rows = {"w2v": [mean(column) for column in zip(*runs, strict=True)]}
        # The rates are the peers' own defaults, and word2vec.c's for gensim's CBOW.
        lr = 0.025 if mode.arch == "skipgram" and not mode.subwords else 0.05
        ngrams = {"minn": 3, "maxn": 6, "bucket": 2_000_000} if mode.subwords else {}
        for tool in () if args.no_peer else mode.peers:
            settings = (folded, harness.model, args.threads, mode.arch, mode.loss, lr)
            rows[tool] = measured(run_peer(PEERS[tool], *settings, **ngrams))
        for tool, (seconds, peak, size, *scores) in rows.items():
            table.row(mode.label, tool, seconds, seconds / rows["w2v"][0], peak, size, *scores)
            points.append(Point(mode.label, tool, seconds, scores[0]))
    if args.chart:
        draw(points, f"{args.corpus.name} on {args.threads} threads", args.chart)
