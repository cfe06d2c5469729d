"""The PyTorch training loop that the classifiers and the matchers are timed against."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch import nn
from torch.optim import Adam, Optimizer, SparseAdam

from .harness import Harness


def start_torch(harness: Harness) -> None:
    torch.set_num_threads(harness.args.threads)
    torch.set_default_device("cpu" if harness.args.device == "auto" else harness.args.device)
    torch.manual_seed(1)
    harness.print_heading(f"PyTorch {torch.__version__} on {torch.get_default_device()}")


class Trainer:
    """Adam on the cross-entropy of the network's logits. `rates` has each part's learning rate, the table's first."""

    def __init__(self, network: nn.Module, rates: dict[nn.Module, float], sparse: bool) -> None:
        self.network = network
        groups = [{"params": list(part.parameters()), "lr": rate} for part, rate in rates.items()]
        self.optimizers: list[Optimizer] = [Adam(groups[1:] if sparse else groups, fused=True)]
        if sparse:
            self.optimizers.append(SparseAdam(groups[:1]))

    def epoch(self, batches: Iterable[Sequence[Any]], validate: Callable[[], float]) -> float:
        """Trains on batches of the network's inputs and the right classes, and returns `validate`'s score."""
        self.network.train()
        for *inputs, classes in batches:
            self.network.zero_grad()
            nn.functional.cross_entropy(self.network(*inputs), classes).backward()  # type: ignore[no-untyped-call, unused-ignore]
            for optimizer in self.optimizers:
                optimizer.step()
        self.network.eval()
        with torch.no_grad():
            return validate()
