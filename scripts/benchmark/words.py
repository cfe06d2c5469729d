"""Trains w2v, gensim and fastText side by side on one corpus, as whole processes.

w2v's figures are of the run of median time. A peer runs once.
"""

from pathlib import Path
from typing import NamedTuple

from .harness import RATIO, SCORES, Harness, Table, parser_for, run_peer
from .peers import fasttext_words, gensim_words
from .texts import fold

MODES = {
    "skipgram-ns": "skip-gram NS",
    "cbow-ns": "CBOW NS",
    "skipgram-hs": "skip-gram HS",
    "cbow-hs": "CBOW HS",
}
PEERS = {"gensim": gensim_words, "fastText": fasttext_words}
RATES = {"skipgram": 0.025, "cbow": 0.05}
EPOCHS = 5


class Bar(NamedTuple):
    mode: str
    tool: str
    seconds: float
    analogy: float


def draw(bars: list[Bar], title: str, path: Path) -> None:
    import matplotlib.pyplot as plt

    colours = {"w2v": "#1a6fb5", "gensim": "#8a8f98", "fastText": "#c3c7cd"}
    modes = list(dict.fromkeys(bar.mode for bar in bars))
    places = [at + modes.index(bar.mode) * 0.7 for at, bar in enumerate(bars)]
    plt.rcParams.update({"svg.fonttype": "none", "font.family": "sans-serif"})
    figure, axes = plt.subplots(figsize=(8, 1 + 0.3 * places[-1]), layout="constrained")
    drawn = axes.barh(places, [bar.seconds for bar in bars], color=[colours[bar.tool] for bar in bars])
    axes.bar_label(drawn, [f"{bar.seconds:.1f} s, {bar.analogy:.1f}%" for bar in bars], padding=4)
    axes.set_yticks(places, [f"{MODES[bar.mode]}, {bar.tool}" for bar in bars])
    axes.set(title=title, xlabel="seconds, whole process; analogy accuracy beside each bar", xmargin=0.2)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "eval", "--threads", "--device", "--runs")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--fasttext-modes", nargs="*", choices=MODES, default=MODES, help="where it runs too")
    parser.add_argument("--chart", type=Path, help="an SVG to draw")
    harness = Harness(parser, scratch)
    args, bars = harness.args, []

    folded, words = fold(args.corpus, scratch)
    harness.print_heading(f"{args.corpus.name}, {words:,} words")
    costs = ["Process, s {:.1f}", RATIO, "Training, M words/s {:.2f}", "Peak memory, MB {:.0f}"]
    table = Table("Mode", "Tool", *costs, *SCORES)
    for mode in args.modes:
        arch, loss = mode.split("-")
        runs = [harness.train(args.corpus, "--arch", arch, "--loss", loss) for _ in range(args.runs)]
        ours = sorted(runs)[len(runs) // 2]
        for tool in ["w2v", "gensim"] + ["fastText"] * (mode in args.fasttext_modes):
            if tool == "w2v":
                run, training = ours, ours.json()["seconds"]["train"]
            else:
                run = run_peer(PEERS[tool], folded, harness.model, args.threads, arch, loss, RATES[arch])
                training = run.json()
            analogy, pairs = harness.scores()
            speed = words * EPOCHS / training / 1e6
            table.row(MODES[mode], tool, *run.against(ours), speed, run.peak_mb, analogy, pairs)
            bars.append(Bar(mode, tool, run.seconds, analogy))
    if args.chart:
        draw(bars, f"{args.corpus.name} on {args.threads} threads", args.chart)
