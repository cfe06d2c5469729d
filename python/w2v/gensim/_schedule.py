"""gensim's learning rates, as the engine takes them."""

from typing import Any


class Schedule:
    """The rates of some `epochs` over a corpus of so many `words` and `examples`.

    gensim cuts an epoch into jobs of up to `job_words`, and trains each at the rate of its start. On a corpus of one
    job that adds half an epoch at the full rate, which decides how much is learnt while the vectors are still small.
    """

    def __init__(
        self, model: Any, epochs: range, words: int, examples: int, job_words: int, options: dict[str, Any]
    ) -> None:
        # The rate follows the totals that the caller has given, whatever the corpus has.
        total_examples, total_words = options["total_examples"], options["total_words"]
        pace = examples / total_examples if total_examples else words / (total_words or 1)
        self.first, self.lowest_rate = epochs.start, model.min_alpha
        fall = pace * (model.alpha - model.min_alpha) / model.epochs
        self.rates = [(model._get_next_alpha(0.0, epoch), fall) for epoch in epochs]
        """Each epoch's rate at its start, and how far that falls by its end if `lowest_rate` does not stop it."""
        self.step = max(1, job_words * examples // words) / examples if words else 1.0
        """A job's share of an epoch. A job is whole sentences."""
        # This sets `min_alpha_yet_reached`.
        model._get_next_alpha(pace, epochs[-1])
