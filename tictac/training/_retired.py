"""A released function that the package itself does without."""

import torch
from torch import Tensor


def sample(scores: Tensor) -> Tensor:
    """Draw from the softmax of each row."""
    return torch.multinomial(scores.softmax(dim=1), 1)[:, 0]
