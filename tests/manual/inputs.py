"""Writes the tiny files that the manual's examples name. An example that needs another file gets it here."""

import gzip
import random
import shutil
import subprocess
from pathlib import Path

import pandas as pd

TOPICS = {
    "people": "king queen man woman prince princess father mother",
    "animals": "dog cat tiger frog horse black barks purrs",
    "music": "piano violin flute plays slow beautiful film song",
    "places": "paris london rome york new refund delivery city",
}
ITEMS = ["22423", "85123A", *(str(number) for number in range(30000, 30030))]
TRAINED = {
    "corpus.w2v": "train corpus.txt --dim 16",
    "languages.w2v": "classify train languages.tsv",
}


def write_inputs(folder: Path) -> None:
    """Needs `w2v` on the path."""
    choose = random.Random(1)

    def text(topic):
        return " ".join(choose.choices(TOPICS[topic].split(), k=8))

    def write(name, lines):
        path = folder / name
        path.parent.mkdir(exist_ok=True)
        content = "".join(f"{line}\n" for line in lines).encode()
        path.write_bytes(gzip.compress(content) if name.endswith(".gz") else content)

    topics = list(TOPICS) * 50
    for name in ["corpus.txt", "corpus.txt.gz", "more.txt", "new.txt", "texts/a.txt", "crawl/a.txt"]:
        write(name, map(text, topics))
    write("corpora/sample.txt", map(text, topics))
    write("words.txt", ["king", "piano"])
    write(
        "glove.txt",
        (f"{word} {choose.random():.4f} {choose.random():.4f}" for word in ["frog", "king", "dog"]),
    )
    write("questions-words.txt", [": family", "man king woman queen"])
    write("wordsim353.tsv", ["tiger\tcat\t7.35", "king\tqueen\t8.58", "king\tpiano\t0.5"])

    write("reviews.tsv", (f"{4700 + row}\t{topic}\t{text(topic)}" for row, topic in enumerate(topics)))
    write("new.tsv", (f"new-{topic}\t{text(topic)}" for topic in TOPICS))
    write("no-header.tsv", (f"{row}\t{topic}\t{text(topic)}" for row, topic in enumerate(topics)))
    texts = [text(topic) for topic in topics]
    pd.DataFrame({"text": texts}).to_parquet(folder / "posts.parquet")
    pd.DataFrame({"review": texts, "stars": 5}).to_csv(folder / "reviews.csv", index=False)
    pd.DataFrame({"text": texts, "body": texts}).to_json(
        folder / "posts.jsonl.gz", orient="records", lines=True
    )

    for name in ["labelled.tsv", "test.tsv"]:
        write(name, (f"{topic}\t{text(topic)}" for topic in topics))
    write("languages.tsv", (f"{'en' if topic == 'people' else 'de'}\t{text(topic)}" for topic in topics))
    emotions = dict(zip(TOPICS, ["joy", "fear", "joy,surprise", "surprise"], strict=True))
    write("emotions.tsv", (f"{emotions[topic]}\t{text(topic)}" for topic in topics))
    for name in ["pairs.tsv", "test-pairs.tsv"]:
        write(name, (f"{text(topic)}\t{text(topic)}" for topic in topics[:40]))
    write("answers.txt", map(text, TOPICS))

    for name in ["sales.csv", "october.csv", "today.csv"]:
        events = (f"{invoice},{item}" for invoice in range(60) for item in choose.sample(ITEMS, 6))
        write(name, ["invoice,item", *events])
    write("baskets.tsv", ["22423\t85123A", "30000"])
    edges = [(node, 150 + (node + step) % 30) for node in range(150, 180) for step in (1, 2)]
    write("edges.txt", (f"{source} {target}" for source, target in edges))
    write("flights.csv", ["source,target", *(f"{source},{target}" for source, target in edges)])
    write("links.txt", (f"{source}~{target}" for source, target in edges))
    write("ratings.dat", (f"{row // 6}::{choose.choice(ITEMS)}::5::{978300760 + row}" for row in range(360)))
    write("nodes.tsv", (f"{node}\t{'odd' if node % 2 else 'even'}" for node in range(150, 180)))

    (folder / ".local/share/bash-completion/completions").mkdir(parents=True)

    for name, command in TRAINED.items():
        subprocess.run(["w2v", *command.split(), "--quiet", "-o", name], cwd=folder, check=True)
    for name in ["MODEL", "old.w2v", "new.w2v"]:
        shutil.copy(folder / "corpus.w2v", folder / name)
