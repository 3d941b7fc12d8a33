"""snapmri's PyTorch twin. scripts/bench.sh runs it on the cases that internal/cmd/bench has left in a folder.

check  repeats each case in float32, and exits 1 if it differs from snapmri by more than its tolerance
time   times each case in each mode, prints how far it lies from snapmri, and adds the time to times.tsv
peak   prints the machine's GFLOP/s in its fastest precision and in float32
"""

import argparse
import os
import sys
import time
import traceback
from collections.abc import Callable
from pathlib import Path

import torch
import torch.nn.functional as F

from case import Case
from jobs import Job, Sampler, Training

# Relative errors, when both sides compute in float32. The gradient is not continuous in the data: changing
# the samples' last bit moves the twin's own by up to 4e-3, and its update by about four times that.
TOLERANCE = 1e-3
LOOSER = {"gradient": 1e-2, "update": 5e-2}


def new_job(case: Case, folder: Path, device: str, mode: str) -> Job:
    return (Sampler if case.job.startswith("sampler") else Training)(case, folder / "model.safetensors", device, mode)


def describe(errors: dict[str, float]) -> str:
    return ", ".join(f"{name} {error:.1e}" for name, error in errors.items())


def check(cases: list[Case], folder: Path, device: str) -> bool:
    torch.backends.cudnn.allow_tf32 = False
    passed = bool(cases)
    for case in cases:
        job = new_job(case, folder, device, "fp32")
        errors = job.errors(job.run())
        good = all(error <= LOOSER.get(name, TOLERANCE) for name, error in errors.items())
        print(f"{case.job}: {'agrees' if good else 'DIFFERS'}: {describe(errors)}")
        passed &= good
    return passed


def fastest(f: Callable[[], object], device: str, repeat: int) -> float:
    def once() -> float:
        start = time.perf_counter()
        f()
        if device == "cuda":
            torch.cuda.synchronize()
        return time.perf_counter() - start

    return min(once() for _ in range(repeat))


def captured(f: Callable[[], object]) -> Callable[[], object]:
    """Returns f, which has run before on the current stream, as a CUDA graph."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=torch.cuda.current_stream()):
        f()
    return graph.replay


def measure(case: Case, folder: Path, device: str, mode: str, repeat: int) -> None:
    job = new_job(case, folder, device, mode)
    errors = job.errors(job.run())

    def report(name: str, run: Callable[[], object], count: int) -> None:
        def both() -> None:
            job.upload()
            run()

        seconds = fastest(both, device, count)
        print(f"{case.job}, PyTorch {name}: {1e3 * seconds:.2f} ms; off by {describe(errors)}", flush=True)
        with open(folder / "times.tsv", "a") as table:
            print(case.job, f"PyTorch {name}", seconds, sep="\t", file=table)

    if device == "cuda":
        report(mode, job.run, 2)
        report(mode + "+graph", captured(job.run), repeat)
    else:
        report(mode, job.run, repeat)


def race(cases: list[Case], folder: Path, device: str, modes: list[str], repeat: int) -> bool:
    if any("compile" in mode for mode in modes):
        torch._dynamo.config.recompile_limit = 64  # each shape is compiled once
    if device == "cuda":
        torch.backends.cudnn.benchmark, torch.backends.cudnn.benchmark_limit = True, 4
        torch.set_float32_matmul_precision("high")
        torch.cuda.set_stream(torch.cuda.Stream())  # the default one cannot be captured
    passed = True
    for mode in modes:
        for case in cases:
            try:
                measure(case, folder, device, mode, repeat)
            except Exception:  # noqa: BLE001 - whatever a compiler raises, other modes may still work
                print(f"{case.job}, PyTorch {mode} failed:", traceback.format_exc(-4)[-900:], flush=True)
                passed = False
    return passed


def peak(device: str, dtype: torch.dtype) -> float:
    """Returns the GFLOP/s of one large product, in the form that the device's library does best."""
    if device == "cuda":
        a = torch.randn(8192, 8192, device=device, dtype=dtype)
        return 2 * 8192**3 / fastest(lambda: a @ a, device, 10) / 1e9
    x, w = (torch.randn(s, dtype=dtype).to(memory_format=torch.channels_last) for s in ((8, 256, 34, 34), (256, 256, 3, 3)))
    return 2 * 8 * 32 * 32 * w.numel() / fastest(lambda: F.conv2d(x, w), device, 20) / 1e9


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=("check", "time", "peak"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    parser.add_argument("--modes", default="bf16,fp32", help="fp32, bf16, fp32+compile or bf16+compile, with commas")
    parser.add_argument("--repeat", type=int, default=5, help="report the best of this many runs")
    args = parser.parse_args()
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    if args.action == "peak":
        half, single = peak(args.device, torch.bfloat16), peak(args.device, torch.float32)
        print(f"{max(half, single):.0f} {single:.0f}")
        return 0
    cases = [Case(path) for path in sorted(args.folder.glob("*.case"))]
    if args.action == "check":
        return int(not check(cases, args.folder, args.device))
    return int(not race(cases, args.folder, args.device, args.modes.split(","), args.repeat))


if __name__ == "__main__":
    sys.exit(main())
