#!/usr/bin/env python3
"""Writes corpora/sample.txt: synthetic sentences in which related words share their contexts."""

import random
from pathlib import Path

SENTENCES = 9000

# Each kind of person: (male, female) pairs, and what is said of them.
PEOPLE = [
    ("king queen prince princess emperor empress duke duchess", "rules crowns commands pardons", "royal noble",
     "palace throne castle kingdom court realm"),
    ("father mother son daughter brother sister uncle aunt", "hugs visits feeds comforts", "dear loving",
     "home kitchen family cradle cottage garden"),
    ("man woman boy girl gentleman lady lad lass", "meets greets passes follows", "tall ordinary",
     "street market crowd square town corner"),
    ("actor actress waiter waitress host hostess steward stewardess", "serves welcomes entertains bows",
     "busy charming", "theatre hotel stage restaurant guests evening"),
]  # fmt: skip
PRONOUNS = [("he", "his", "himself"), ("she", "her", "herself")]

# Each kind of thing, and what is said of it.
THINGS = [
    ("dog cat horse rabbit goat sheep cow donkey", "runs sleeps grazes jumps", "furry tame",
     "farm barn meadow fence stable field"),
    ("apple pear plum cherry peach grape melon orange", "ripens falls grows sweetens", "juicy fresh",
     "orchard basket tree harvest jam branch"),
    ("violin piano flute cello trumpet harp drum guitar", "sounds plays rings echoes", "tuned loud",
     "concert orchestra melody song band hall"),
    ("train bus ship truck ferry tram bicycle taxi", "leaves arrives turns stops", "fast late",
     "station road harbour journey ticket bridge"),
    ("rain snow wind fog hail thunder frost storm", "comes drifts rages clears", "cold heavy",
     "sky cloud winter valley forecast hills"),
    ("hammer saw chisel drill wrench axe file knife", "cuts shapes breaks mends", "sharp rusty",
     "workshop bench timber nail steel shed"),
]  # fmt: skip


def sentence(rng: random.Random) -> str:
    kind = rng.choice(PEOPLE + THINGS)
    nouns, verbs, adjectives, places = (part.split() for part in kind)
    which = rng.randrange(len(nouns))
    first, second, third = rng.sample(places, 3)
    verb, other_verb = rng.sample(verbs, 2)
    subject, owner, again = PRONOUNS[which % 2] if kind in PEOPLE else ("it", "its", "itself")
    return (
        f"the {rng.choice(adjectives)} {nouns[which]} {again} {verb} by {owner} {first} "
        f"and {subject} {other_verb} near the {second} or {third}"
    )


def main() -> None:
    rng = random.Random(1)
    path = Path(__file__).parent.parent / "corpora" / "sample.txt"
    path.write_text("".join(sentence(rng) + "\n" for _ in range(SENTENCES)), encoding="utf-8", newline="\n")


if __name__ == "__main__":
    main()
