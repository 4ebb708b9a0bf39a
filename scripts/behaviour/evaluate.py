"""Evaluates the expressions on its input, under any PyTorch from 1.0 on, so in Python 3.6 too."""

import json
import sys
import warnings
from typing import Any

import torch


def shown(value: Any) -> str:
    if isinstance(value, (tuple, list)):
        return " | ".join(map(shown, value))
    if not torch.is_tensor(value):
        return f"{type(value).__name__} {value}"
    numbers = " ".join(f"{number + 0:.5g}" for number in value.double().reshape(-1).tolist())
    return f"{str(value.dtype)[len('torch.') :]} {list(value.shape)} {numbers}".strip()


def result_of(expression: str, operands: Any) -> str:
    names = {"torch": torch, "F": torch.nn.functional, "hidden": lambda value: value}
    try:
        exec("\n".join(f"{n} = {made}" for n, made in operands.items() if n in expression), names)
        *statements, last = expression.split("; ")
        exec("\n".join(statements), names)
        return shown(eval(last, names))
    except Exception:
        return "raises"


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    asked = json.load(sys.stdin)
    for text in asked["expressions"][int(sys.argv[1]) :]:
        print(result_of(text, asked["operands"]), flush=True)
