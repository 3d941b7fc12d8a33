"""Reads the cases that internal/cmd/bench writes: a job's inputs, and snapmri's outputs."""

import json
from dataclasses import dataclass
from pathlib import Path

from safetensors import safe_open
from torch import Tensor


def read(path: Path) -> tuple[dict[str, Tensor], dict[str, str]]:
    """Returns a safetensors file's tensors, in memory, and its metadata."""
    with safe_open(path, framework="pt") as f:
        names = f.keys()
        return {name: f.get_tensor(name).clone() for name in names}, f.metadata()


@dataclass
class Sampling:
    """What the scans of a case share. The fields are those of sense.Scan."""

    lines: list[int]
    thermal: float
    centre: list[int]
    padding: int


class Case:
    """The tensors of one job, on the host, in snapmri's layout."""

    def __init__(self, path: Path) -> None:
        self.job = path.stem
        self.tensors, metadata = read(path)
        self.sampling = Sampling(**json.loads(metadata["sampling"]))
        wrapped = self.tensors["weight"].flatten(2).any(2)
        maps = self.tensors["maps"]
        maps[:, :, 1] *= wrapped[..., None, None, None]
        self.tensors["maps"] = maps if wrapped.any() else maps[:, :, :1].contiguous()

    def image(self, name: str) -> Tensor:
        """Returns a tensor as (N, C, H, W), channels last."""
        return self.tensors[name].permute(0, 3, 1, 2)
