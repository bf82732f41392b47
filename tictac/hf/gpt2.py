"""Our GPT is a GPT-2 without biases. This is the dictionary between the two."""

import os
from pathlib import Path

import torch
from torch import Tensor

from tictac._checks import brief
from tictac._files import PathLike
from tictac.hf.loading import library, no_local_bars
from tictac.lm._fit import check_plain
from tictac.lm.gpt import GPT

GPT2_NAMES = {
    "token": "wte",
    "position": "wpe",
    "blocks": "h",
    "attention_norm": "ln_1",
    "attention": "attn",
    "qkv": "c_attn",
    "out": "c_proj",
    "mlp_norm": "ln_2",
    "up": "c_fc",
    "down": "c_proj",
    "final_norm": "ln_f",
}


def gpt2_weights(model: GPT) -> dict[str, Tensor]:
    """The weights under GPT-2's names, with a bias of zero for each layer."""
    weights = {}
    for ours, weight in model.state_dict().items():
        name = ".".join(GPT2_NAMES.get(part, part) for part in ours.split("."))
        # GPT-2 keeps a linear layer's patterns in columns, and nn.Linear in rows.
        weights[name] = weight.T if ".c_" in name else weight
        if not name.startswith(("wte", "wpe")):
            weights[name.replace("weight", "bias")] = torch.zeros(len(weight))
    return weights


def export(model: GPT, folder: PathLike) -> None:
    """Write a folder that `transformers.GPT2LMHeadModel.from_pretrained` loads.

    It gives the same logits as `model`. No tokeniser is written.
    """
    transformers = library("transformers")
    if type(model) is not GPT:
        found = brief(model) if isinstance(model, str) else type(model).__name__
        raise TypeError(
            f"only the package's GPT can be exported, not {found}: use "
            "tictac.load_model, or copy the weights into lm.GPT with load_state_dict"
        )
    try:
        check_plain(model)
    except ValueError as fault:
        raise ValueError(f"as a GPT-2 it would give other logits: {fault}") from None
    path = Path(os.path.expanduser(folder))
    if path.exists() and not path.is_dir():
        raise NotADirectoryError(f"cannot export to {folder}: it is not a folder")
    config = transformers.GPT2Config(
        vocab_size=model.config.vocab_size,
        n_positions=model.config.context,
        n_embd=model.config.width,
        n_head=model.config.heads,
        n_layer=model.config.layers,
        activation_function="gelu",  # GPT-2's default is an approximation to it
        attn_pdrop=0.0,
        embd_pdrop=0.0,
        resid_pdrop=0.0,
        bos_token_id=None,
        eos_token_id=None,
    )
    with torch.random.fork_rng(devices=[]):
        gpt2 = transformers.GPT2LMHeadModel(config).eval()
    gpt2.transformer.load_state_dict(gpt2_weights(model))
    with no_local_bars():
        gpt2.save_pretrained(path)
