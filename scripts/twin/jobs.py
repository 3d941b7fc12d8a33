"""The two jobs that the twin repeats: the sampler, and a training step."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

import network
import sense
from case import Case
from learner import Optimizer
from snap import Flow, Source

SCAN = ("maps", "samples", "weight")


def distance(twin: Tensor, ours: Tensor) -> float:
    """Returns |twin - ours| / |ours|."""
    ours = ours.to(twin.device).double()
    return float((twin.detach().double() - ours).square().sum().sqrt() / ours.square().sum().sqrt())


class Job:
    """A case in one mode: a precision, fp32 or bf16, to which +compile or +graph may be added.

    The random numbers are snapmri's, and are already on the device: making them costs the twin nothing.
    """

    def __init__(self, case: Case, model: Path, device: str, mode: str) -> None:
        self.case, self.model = case, network.Model(model, device)
        self.dtype = torch.bfloat16 if "bf16" in mode else torch.float32
        self.compiled = "compile" in mode
        self.scan = [case.tensors[name].to(device, copy=True) for name in SCAN]
        self.lines = sense.Lines(case.sampling, self.scan[0].shape[-2], device)
        self.prior, self.noise = case.image("prior").to(device), case.tensors["noise"].to(device)
        self.step, self.stage = self.maybe_compile(sense.cg_step), self.maybe_compile(network.stage)

    def maybe_compile(self, f: Any) -> Any:
        return torch.compile(f, dynamic=False) if self.compiled else f

    def source(self) -> Source:
        maps, samples, weight = self.scan
        return Source(sense.Operator(self.lines, maps, samples, weight, self.step), self.prior, self.noise)

    def upload(self) -> None:
        """Does the timed work that a CUDA graph cannot hold."""

    def run(self) -> dict[str, Tensor]:
        raise NotImplementedError

    def errors(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        """Compares the outputs of the first run with snapmri's."""
        raise NotImplementedError


class Sampler(Job):
    """From a prepared slice on the host to its draws on the device."""

    def __init__(self, case: Case, model: Path, device: str, mode: str) -> None:
        super().__init__(case, model, device, mode)
        self.network = network.Network(self.model, self.dtype, self.stage, self.maybe_compile(network.head))

    def upload(self) -> None:
        for tensor, name in zip(self.scan, SCAN, strict=True):
            if tensor.is_cuda:
                tensor.copy_(self.case.tensors[name])

    @torch.no_grad()
    def run(self) -> dict[str, Tensor]:
        source = self.source()
        flow = Flow(source, self.network, 1)
        return {"sigma": source.op.sigma, "estimate": source.mean, "deviations": source.probes, "mean": flow.mean,
                "scale": flow.scale, "draws": flow.draws(), "support": source.op.support}

    def errors(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        twin = {name: value.cpu() for name, value in outputs.items()}
        support = twin.pop("support")
        ours = {name: self.case.image(name) for name in twin}
        for side in twin, ours:
            side["draws"] = side["draws"] - side["mean"]  # or the mean would hide the head's errors
        return {name: distance(twin[name] * support, ours[name] * support) for name in twin}


class Training(Job):
    """One step on a batch whose source is ready."""

    def __init__(self, case: Case, model: Path, device: str, mode: str) -> None:
        super().__init__(case, model, device, mode)
        self.start = flat(self.model.stacks).cpu()
        self.ready, self.optimizer = self.source(), Optimizer(self.model)
        self.truth = case.image("truth").to(device)
        self.r, self.t = (time.contiguous() for time in case.image("times").to(device).split(1, 1))

    def run(self) -> dict[str, Tensor]:
        # The head stays plain, since the compiler cannot differentiate a forward-mode product.
        flow = Flow(self.ready, network.Network(self.model, self.dtype, self.stage), len(self.r))
        losses = torch.stack((flow.encoder_loss(self.truth), flow.head_loss(self.truth, self.r, self.t)))
        gradients = self.optimizer.step(losses.sum())
        return {"losses": losses.detach(), "gradient": flat(gradients)}

    def errors(self, outputs: dict[str, Tensor]) -> dict[str, float]:
        gradient, weights = (flat(self.model.stack(self.case.tensors, p)) for p in ("gradient.", "weights."))
        return {
            "losses": distance(outputs["losses"], self.case.tensors["losses"]),
            "gradient": distance(outputs["gradient"], gradient),
            "update": distance(flat(self.model.stacks).cpu() - self.start, weights - self.start),
        }


def flat(stacks: list[Tensor]) -> Tensor:
    return torch.cat([s.detach().flatten() for s in stacks])
