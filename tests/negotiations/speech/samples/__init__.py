"""Model-written and model-labelled messages, one a line."""

from pathlib import Path


def lines(name):
    return (Path(__file__).parent / f"{name}.txt").read_text(encoding="utf-8").splitlines()
