"""Checks for chapter 10: controls, probes and interventions."""

from typing import Any

import torch
from torch import Tensor

from tictac.exercises import MistakeError, call, compare, plain, show
from tictac.game import tables
from tictac.lm import GPT, GPTConfig, all_game_tokens, seeded


def _always_no(answer: Any) -> None:
    answer = plain(answer)
    if not isinstance(answer, int | float) or not 0 <= answer <= 1:
        raise MistakeError(f"Give a number between 0 and 1, not {show(answer)}.")
    # Any fair sample of the positions is close to the share among them all.
    if abs(answer - (tables().winner == 0).mean()) > 0.02:
        raise MistakeError(
            f'It is not {answer:.0%}. "No" is right wherever nobody has won.'
        )


def _balanced_accuracy(answer: Any) -> None:
    def reference(said: Tensor, truth: Tensor) -> float:
        right = (said == truth).float()
        return float(right[truth].mean() + right[~truth].mean()) / 2

    truth = torch.tensor([1, 1, 0, 0, 0, 0]).bool()
    answers = [1, 1, 0, 0, 0, 0], [0] * 6, [1, 0, 1, 0, 0, 0], [1, 1, 1, 1, 1, 0]
    compare(
        answer,
        reference,
        [(torch.tensor(said).bool(), truth) for said in answers],
        hint="Mark the true cases and the false ones apart, then average the two.",
    )


def _flattened(answer: Any) -> None:
    tokens = all_game_tokens()[::50_000]
    even = torch.ones(10, 10).tril() / torch.arange(1, 11)[:, None]
    for config, heads in (GPTConfig(12, 4), [1, 3]), (GPTConfig(8, 2), [0]):
        with seeded(0):
            model = GPT(config).requires_grad_(False)
        given = f"With width {config.width}, {config.heads} heads and heads={heads},"
        before = model.attention(tokens)[0]
        values = model.get_parameter("blocks.0.attention.qkv.weight")[-config.width :]

        def attempt(model: GPT = model, heads: list[int] = heads) -> Any:
            return answer(model, heads)

        flat = call(attempt if callable(answer) else answer)
        if not isinstance(flat, GPT):
            raise MistakeError(f"Return a GPT, not {show(flat)}.")
        if not torch.equal(model.attention(tokens)[0], before):
            raise MistakeError("You changed the original model. Change a copy.")
        for head, weights in enumerate(flat.attention(tokens)[0].unbind(1)):
            wanted = even if head in heads else before[:, head]
            if not torch.allclose(weights, wanted, atol=1e-5):
                state = "is not even" if head in heads else "has changed"
                raise MistakeError(f"{given} the attention of head {head} {state}.")
        kept = flat.get_parameter("blocks.0.attention.qkv.weight")[-config.width :]
        if not torch.equal(kept, values):
            raise MistakeError(f"{given} the values have changed. Leave them alone.")


CHECKS = {"10.1": _always_no, "10.2": _balanced_accuracy, "10.3": _flattened}
