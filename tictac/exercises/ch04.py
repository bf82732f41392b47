"""Checks for chapter 4: losses, masks and gradients on a table of next moves."""

import math
from numbers import Real
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from tictac.exercises import MistakeError, call, close, compare, plain, show
from tictac.lm import encode


def _loss_by_hand(answer: Any) -> None:
    answer = plain(answer)
    if not isinstance(answer, Real):
        raise MistakeError(f"Give one number, not {show(answer)}.")
    right = math.log(4)
    slips = {
        -right: "A loss is never negative: the surprise is minus the logarithm.",
        3 * right: "That is the total surprise. The loss is the mean.",
        2.0: "That is in bits. Use the natural logarithm, math.log.",
        math.log(24 / 7): "Take the logarithms first, and the mean afterwards.",
    }
    if not abs(float(answer) - right) < 0.015:
        why = [
            text for slip, text in slips.items() if abs(float(answer) - slip) < 0.015
        ]
        advice = why[0] if why else "Find -ln p for each, then take the mean."
        raise MistakeError(f"The loss is not {show(answer)}. {advice}")


def _legal_chances(answer: Any) -> None:
    def reference(logits: Tensor, moves: list[int]) -> Tensor:
        empty = torch.tensor([token < 9 and token not in moves for token in range(11)])
        return logits.masked_fill(~empty, -math.inf).softmax(dim=0)

    games: list[list[int]] = [[4], [], [4, 0, 2, 6, 3], [0, 1, 2, 4, 3, 5, 7, 6]]
    rows = torch.zeros(11), torch.arange(11.0) / 2 - 4
    compare(
        answer,
        reference,
        [(logits, moves) for logits in rows for moves in games],
        hint="Only empty cells may keep a chance, and the chances must add up to 1.",
    )


def _table_gradient(answer: Any) -> None:
    def reference(table: Tensor, game: list[int]) -> Tensor:
        table = table.clone().requires_grad_()
        loss = F.cross_entropy(table[game[:-1]], torch.tensor(game[1:]))
        return torch.autograd.grad(loss, table)[0]

    for table in torch.zeros(11, 11), torch.arange(121.0).reshape(11, 11).sin():
        for game in encode([0, 1, 2, 3, 4, 5, 7, 6, 8]), encode([0, 3, 1, 4, 2]):
            got, expected = call(answer, table, game), reference(table, game)
            if not isinstance(got, Tensor) or got.shape != expected.shape:
                raise MistakeError(f"Return an 11 by 11 tensor, not {show(got)}.")
            if close(got / 9, expected):
                raise MistakeError(
                    f"For the game {game}, your gradient is nine times too large. "
                    "The loss is the mean of the nine surprises, not their sum."
                )
            if close(-got, expected):
                raise MistakeError(
                    f"For the game {game}, every sign in your gradient is reversed. "
                    "A slope is the probability minus the share."
                )
            for row in range(11):
                if not close(got[row], expected[row]):
                    raise MistakeError(
                        f"For the game {game} and a table whose row {row} is "
                        f"{show(table[row])}, that row of your gradient is "
                        f"{show(got[row])}, not {show(expected[row])}. "
                        f"Token {row} is the input at {game[:-1].count(row)} of the "
                        "nine places."
                    )


CHECKS = {"4.1": _loss_by_hand, "4.2": _legal_chances, "4.3": _table_gradient}
