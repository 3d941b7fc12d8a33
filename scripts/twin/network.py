"""The encoder and the head: the twin of package net. Convolutions run in the precision of their weights."""

import json
import math
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor

from case import read
from sense import join

Layer = tuple[Tensor, Tensor]  # weights as (out, taps * in), and the bias
Layers = dict[str, Layer]


class Model:
    """A weight file. Layers of one part and shape form a stack, (layer, out, taps * in + 1), with the bias last."""

    def __init__(self, path: Path, device: str) -> None:
        matrices, metadata = read(path)
        self.stages: int = json.loads(metadata["description"])["architecture"]["stages"]
        alike = defaultdict(list)
        for name in sorted(matrices):
            alike[name.split(".")[0], matrices[name].shape].append(name)
        self.names = list(alike.values())
        self.stacks = [s.to(device) for s in self.stack(matrices, "")]

    def stack(self, matrices: dict[str, Tensor], prefix: str) -> list[Tensor]:
        return [torch.stack([matrices[prefix + name].T for name in names]) for names in self.names]

    def layers(self, dtype: torch.dtype) -> Layers:
        """Casts the weights once, where autocast would do so in every call."""
        layers: Layers = {}
        for names, stack in zip(self.names, self.stacks, strict=True):
            weights, biases = (part.to(dtype).contiguous().unbind() for part in (stack[..., :-1], stack[..., -1]))
            layers.update(zip(names, zip(weights, biases, strict=True), strict=True))
        return layers


def under(layers: Layers, prefix: str) -> Layers:
    return {name.removeprefix(prefix): layer for name, layer in layers.items() if name.startswith(prefix)}


def tile(x: Tensor, count: int) -> Tensor:
    """Repeats a batch until it broadcasts with count images."""
    return x if len(x) in (1, count) else torch.cat([x] * (count // len(x)))


def conv(layer: Layer, x: Tensor) -> Tensor:
    """Applies 1 x 1, 3 x 3 or halving 2 x 2 weights, as their size says."""
    weights, bias = layer
    x, side = x.to(weights.dtype), math.isqrt(weights.shape[1] // x.shape[1])
    if side == 1:
        return F.linear(x.permute(0, 2, 3, 1), weights, bias).permute(0, 3, 1, 2)
    weights = weights.view(len(bias), side, side, -1).permute(0, 3, 1, 2)
    if side == 3:
        return F.conv2d(x, weights, bias, padding=1)
    if x.shape[2] % 2 or x.shape[3] % 2:
        x = F.pad(x, (0, x.shape[3] % 2, 0, x.shape[2] % 2))
    return F.conv2d(x, weights, bias, stride=2)


def up(layer: Layer, x: Tensor, like: Tensor) -> Tensor:
    weights, bias = layer
    weights = weights.view(len(bias), 2, 2, -1).permute(3, 0, 1, 2).contiguous(memory_format=torch.channels_last)
    return F.conv_transpose2d(x, weights, bias, stride=2)[:, :, : like.shape[2], : like.shape[3]]


def block(layers: Layers, gates: dict[str, Tensor], name: str, x: Tensor) -> Tensor:
    y = conv(layers[name], F.relu(x))
    return torch.addcmul(x, gates[name], y) if gates else x + y


def unet(layers: Layers, gates: dict[str, Tensor], levels: list[Tensor]) -> list[Tensor]:
    """Returns the running sum of each level. Levels that are left out start at zero."""
    depth, sums = sum(name.startswith("down.") for name in layers) + 1, levels[:1]
    for i in range(1, depth):
        x = conv(layers[f"down.{i}"], sums[-1])
        sums.append(block(layers, gates, f"fall.{i}", x + levels[i] if i < len(levels) else x))
    for i in reversed(range(depth)):
        x = sums[i] + up(layers[f"up.{i}"], sums[i + 1], sums[i]) if i + 1 < depth else sums[i]
        sums[i] = block(layers, gates, f"rise.{i}", x)
    return sums


def stage(layers: Layers, x: Tensor, z: Tensor, fixed: Tensor, features: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    """One U-Net of the encoder: returns a better image than x, and the features."""
    top = conv(layers["in"], join(3 * x, 20 * (x - z), fixed))
    features = unet(layers, {}, [block(layers, {}, "first", top + features[0] if features else top), *features[1:]])
    return torch.add(x, conv(layers["out"], features[0]), alpha=0.1), features


def head(layers: Layers, gates: dict[str, Tensor], levels: list[Tensor], e: Tensor) -> Tensor:
    """The part of the head that sees the draw."""
    top = unet(layers, gates, [conv(layers["in"], e) + levels[0], *levels[1:]])[0]
    return (up(layers["out"], top, e) * gates["out"]).float()


class Network:
    """A model in one precision, with its stage and its head plain or compiled."""

    def __init__(self, model: Model, dtype: torch.dtype, run_stage: Callable[..., tuple[Tensor, list[Tensor]]] = stage,
                 run_head: Callable[..., Tensor] = head) -> None:
        layers = model.layers(dtype)
        self.stages = [under(layers, f"encoder.{i}.") for i in range(model.stages)]
        self.scale, self.head = under(layers, "encoder.scale."), under(layers, "head.")
        self.run_stage, self.run_head = run_stage, run_head

    def encode(self, m: Tensor, fixed: Tensor, pull: Callable[[Tensor], Tensor]) -> tuple[Tensor, Tensor, list[Tensor]]:
        """Returns the posterior's mean, the log of its spread, and the features."""
        z, features = self.run_stage(self.stages[0], m, m, fixed, [])
        for layers in self.stages[1:]:
            z, features = self.run_stage(layers, pull(z), z, fixed, features)
        log_scale = conv(self.scale["1"], F.relu(conv(self.scale["0"], features[0]))).float() + math.log(0.03)
        return z, log_scale, features

    def head_levels(self, features: list[Tensor], count: int) -> list[Tensor]:
        levels = [conv(self.head[f"features.{i}"], f.detach()) for i, f in enumerate(features[1:])]
        levels[0] = levels[0] + conv(self.head["fine"], features[0].detach())
        return [tile(level, count) for level in levels]

    def head_at(self, levels: list[Tensor], known: Tensor, r: Tensor, t: Tensor) -> Callable[[Tensor], Tensor]:
        """Does the head's work that all draws share, and returns the rest."""
        clock = F.relu(conv(self.head["clock"], join(2 * r - 1, 2 * t - 1, 2 * (t - r), 4 * r * (1 - r))))
        gates = {name[: -len(".gate")]: 1 + conv(layer, clock) for name, layer in self.head.items() if "gate" in name}
        levels = [levels[0] + conv(self.head["known"], known), *levels[1:]]
        return lambda e: self.run_head(self.head, gates, levels, e)
