"""Checks of what training is given, each failing with one line that names the cause."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from tictac._checks import brief
from tictac.game.positions import Ints
from tictac.lm._guard import check_batch
from tictac.lm.tokens import CONTEXT, decode, encode
from tictac.training.settings import Settings


def check_training(model: object, settings: object) -> Settings:
    """The settings to train with, if they and the model are what they should be."""
    settings = Settings() if settings is None else settings
    if not isinstance(model, nn.Module) or not isinstance(settings, Settings):
        found = f"{type(model).__name__} and {type(settings).__name__}"
        raise TypeError(f"train needs an nn.Module and a Settings, not {found}")
    return settings


def checked_numbers(result: Tensor | Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    """What a loss returned, as a dict of tensors."""
    numbers = {"loss": result} if isinstance(result, Tensor) else result
    if not isinstance(numbers, Mapping) or "loss" not in numbers:
        raise TypeError(
            f"the loss must be a tensor, or a dict with a 'loss', not {brief(result)}"
        )
    for name, number in numbers.items():
        if not isinstance(number, Tensor):
            raise TypeError(f"{name!r} must be a tensor, not {brief(number)}")
    if numbers["loss"].numel() != 1:
        shape = tuple(numbers["loss"].shape)
        raise ValueError(f"the loss must be one number, not of shape {shape}")
    return numbers


def checked_data(games: Tensor) -> Tensor:
    """Rows of tokens that there is something to learn from."""
    check_batch(games.cpu() if isinstance(games, Tensor) else games, np.inf, np.inf)
    if len(games) == 0 or games.shape[1] < 3:
        raise ValueError(f"there is nothing to learn from games of shape {games.shape}")
    return games.long()


def checked_starts(starts: Any) -> Ints:
    """Unfinished games as padded tokens, (n, 10). The default is the empty board."""
    if isinstance(starts, np.ndarray) and starts.shape[1:] == (CONTEXT,):
        return starts  # this function's own answer
    starts = [[]] if starts is None else starts
    if not isinstance(starts, Iterable) or not (rows := list(map(encode, starts))):
        raise ValueError(f"starts must be a list of positions, not {brief(starts)}")
    for board in map(decode, rows):
        if board.is_over:
            raise ValueError(f"a game cannot start from {board!r}: it is over")
    return np.array(rows)


def checked_pairs(pairs: Any) -> Tensor:
    """Judged pairs as tokens, (N, 2, 10): the chosen game, then the rejected one."""
    wanted = f"pairs must be tokens of shape (pairs, 2, {CONTEXT})"
    try:
        tokens = torch.as_tensor(pairs)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"{wanted}, not {brief(pairs)}") from None
    if not tokens.numel():
        raise ValueError("there are no pairs to learn from")
    if tokens.shape[1:] != (2, CONTEXT):
        raise ValueError(f"{wanted}, not {tuple(tokens.shape)}")
    check_batch(tokens.flatten(0, 1).cpu())
    if equals := (tokens[:, 0] == tokens[:, 1]).all(dim=1).nonzero().tolist():
        raise ValueError(
            f"pair {equals[0][0]} holds the same game twice, so neither is the better"
        )
    return tokens.long()


def _rewards(answer: Any, like: Tensor, each: str, *shapes: tuple[int, ...]) -> Tensor:
    try:
        rewards = torch.as_tensor(answer, dtype=torch.float32).to(like.device)
    except (TypeError, ValueError, RuntimeError):
        raise TypeError(f"a reward must be numbers, not {brief(answer)}") from None
    if rewards.shape not in shapes:
        raise ValueError(
            f"a reward must have shape {tuple(shapes[0])}, one for each {each}, "
            f"not {tuple(rewards.shape)}"
        )
    if not rewards.isfinite().all():
        raise ValueError(f"the reward of one {each} was NaN or infinite")
    return rewards


def checked_rewards(answer: Any, results: Tensor, both_seats: bool) -> Tensor:
    """What a reward function returned, as (B, 2): for X and for O."""
    each, axes = ("game and seat", 2) if both_seats else ("game", 1)
    rewards = _rewards(answer, results, each, results.shape[:axes], results.shape)
    return rewards.reshape(len(results), -1).expand(-1, 2)


def checked_scores(checker: Any, prompts: Tensor, answers: Tensor) -> Tensor:
    """A checker's rewards for some answers, as numbers of the same shape."""
    if not callable(checker):
        raise TypeError(f"checker must be a function, not {brief(checker)}")
    return _rewards(checker(prompts, answers), answers, "answer", answers.shape)


def switch_off_dropout(model: nn.Module) -> None:
    """As `eval`, except that cuDNN gives an RNN's gradient only in training mode."""
    for part in model.modules():
        vars(part)["training"] = isinstance(part, nn.RNNBase) and not part.dropout
