"""Times the classes of `w2v.gensim` against gensim's own, given the same arguments.

Each time is that of one call of the class, from the corpus to a trained model. The corpus is cut into sentences of 1,000
words, and given as a list of token lists or as `corpus_file`. Doc2Vec takes each sentence as a document, and is scored by
the share of documents whose inferred vector is nearest to their own.
"""

from pathlib import Path
from typing import Any

from gensim import models

import w2v
import w2v.gensim

from .harness import RATIO, SCORES, Harness, Table, parser_for
from .measure import timed
from .package import scores
from .texts import SENTENCE, fold

MODES: dict[str, tuple[str, dict[str, Any]]] = {
    "skipgram": ("Word2Vec", {"sg": 1}),
    "cbow": ("Word2Vec", {"alpha": 0.05}),
    "fasttext-skipgram": ("FastText", {"sg": 1}),
    "fasttext-cbow": ("FastText", {"alpha": 0.05}),
    "dbow": ("Doc2Vec", {"dm": 0}),
    "dm": ("Doc2Vec", {"alpha": 0.05}),
}
FORMS = ["list", "file"]
INFERRED = 200


def corpus_of(form: str, path: Path, has_tags: bool) -> dict[str, Any]:
    """The argument that gives the corpus. A list is made anew, since Python keeps the hash of a string."""
    if form == "file":
        return {"corpus_file": str(path)}
    if has_tags:
        return {"documents": list(models.doc2vec.TaggedLineDocument(str(path)))}
    return {"sentences": list(models.word2vec.LineSentence(str(path)))}


def quality(model: Any, path: Path, sets: Path) -> list[float | str]:
    if not isinstance(model, models.Doc2Vec):
        return [*scores(w2v.Model(model.wv.index_to_key, model.wv.vectors), sets), ""]
    lines = path.read_text().splitlines()
    tags = range(0, len(lines), max(1, len(lines) // INFERRED))
    found = [model.dv.most_similar(model.infer_vector(lines[tag].split()))[0][0] == tag for tag in tags]
    return ["", "", "", 100 * sum(found) / len(found)]


def main(scratch: Path) -> None:
    parser = parser_for(__doc__, "corpus", "eval", "--threads", "--no-peer")
    parser.add_argument("--modes", nargs="+", choices=MODES, default=list(MODES))
    parser.add_argument("--forms", nargs="+", choices=FORMS, default=FORMS)
    parser.add_argument("--peer-forms", nargs="+", choices=FORMS, help="time gensim on fewer forms")
    parser.add_argument("--words", type=int, help="use only so many of the corpus's first words")
    parser.add_argument("--epochs", type=int, default=5)
    harness = Harness(parser, scratch)
    args, (path, words) = harness.args, fold(harness.args.corpus, scratch)
    if args.words:
        path.write_text("".join(path.read_text().splitlines(keepends=True)[: args.words // SENTENCE]))
    harness.print_heading(f"{min(words, args.words or words):,} words", f"{args.epochs} epochs")
    table = Table("Mode", "Corpus", "Tool", "Seconds {:.1f}", RATIO, *SCORES, "Finds itself, % {:.1f}")
    for mode in args.modes:
        name, options = MODES[mode]
        options = {
            "vector_size": 128,
            "sample": 1e-4,
            "epochs": args.epochs,
            "workers": args.threads,
            **options,
        }
        for form in args.forms:
            has_peer, times = not args.no_peer and form in (args.peer_forms or FORMS), []
            for tool, module in [("w2v", w2v.gensim), ("gensim", models)][: 1 + has_peer]:
                extra = {"device": "cpu"} if tool == "w2v" else {}
                seconds, model = timed(
                    getattr(module, name), **corpus_of(form, path, name == "Doc2Vec"), **options, **extra
                )
                times.append(seconds)
                table.row(mode, form, tool, seconds, seconds / times[0], *quality(model, path, args.eval))
                del model
