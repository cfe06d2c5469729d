"""Maps a model's commonest words with w2v's two layouts and with scikit-learn's t-SNE.

A map's score is the share of each word's 10 nearest by cosine, among the words on the map, that are among its 10
nearest dots. w2v's time is the whole command, which writes the page too. scikit-learn's is the call alone, on vectors
of length 1 and at w2v's perplexity of 15.
"""

from pathlib import Path
from typing import Any

import numpy as np
from sklearn.manifold import TSNE
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize
from threadpoolctl import threadpool_limits

from .harness import RATIO, Harness, Table, parser_for
from .measure import timed


def neighbours_kept(vectors: Any, places: Any) -> float:
    """The score, in percent."""
    true, drawn = (NearestNeighbors(n_neighbors=10).fit(rows).kneighbors()[1] for rows in (vectors, places))
    return float(100 * (true[:, :, None] == drawn[:, None, :]).any(axis=2).mean())


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "model", "--threads", "--no-peer")
    parser.add_argument("--words", type=int, nargs="+", default=[2000, 20_000], help="the sizes of the maps")
    harness = Harness(parser, scratch)
    model, matrix, places = harness.args.model, scratch / "vectors.npy", scratch / "places.tsv"
    harness.w2v("export", model, "-o", matrix)
    harness.print_heading(model.name)

    table = Table("Words {:,}", "Layout", "Seconds {:.1f}", RATIO, "Neighbours kept, % {:.1f}")
    for count in harness.args.words:
        vectors, results = normalize(np.load(matrix)[:count]), {}
        for name, layout in [("w2v, t-SNE", "tsne"), ("w2v, PCA", "pca")]:
            outputs = ["-o", scratch / "map.html", "--coordinates", places]
            seconds = harness.w2v("plot", model, "--top-words", count, "--layout", layout, *outputs).seconds
            results[name] = seconds, np.loadtxt(places, delimiter="\t", usecols=(1, 2), comments=None)
        if not harness.args.no_peer:
            with threadpool_limits(harness.args.threads):
                peer = TSNE(perplexity=15, random_state=1)
                results["scikit-learn, t-SNE"] = timed(peer.fit_transform, vectors)
        for name, (seconds, points) in results.items():
            ratio = seconds / results["w2v, t-SNE"][0]
            table.row(count, name, seconds, ratio, neighbours_kept(vectors, points))
