#!/usr/bin/env python3
"""Times CuPy and PyTorch on the jobs that they know. See ../peers.rs for the protocol."""

import sys
from collections.abc import Callable
from math import prod
from statistics import median

import cupy
import torch

RUNS = 15
NORM = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "l2_norm")
JOBS = ("norm", "permute", "cumsum", "argsort", "rows", "ranks", "top")

Work = Callable[[], object]


def median_ms(work: Work) -> float:
    """Times `work` between device events, after one run that warms up."""
    start, end = cupy.cuda.Event(), cupy.cuda.Event()
    times: list[float] = []
    for _ in range(1 + RUNS):
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(cupy.cuda.get_elapsed_time(start, end))
    return median(times[1:])


def contenders(what: str, element: str, shape: list[int], axes: list[int]) -> list[tuple[str, Work]]:
    """Each library's way to do a job, with outputs made ahead of time where it takes them. `axes` is a top's k."""
    values = torch.rand(prod(shape), device="cuda").view(shape)
    tensor = (values * 256).to(torch.uint8) if element == "u8" else values
    array = cupy.from_dlpack(tensor)
    if what == "norm":
        norms = torch.linalg.vector_norm(tensor, dim=axes)
        out = cupy.from_dlpack(norms)
        return [
            ("PyTorch", lambda: torch.linalg.vector_norm(tensor, dim=axes, out=norms)),
            ("CuPy", lambda: NORM(array, axis=tuple(axes), out=out)),
        ]
    if what == "cumsum":
        sums = torch.empty_like(tensor)
        out = cupy.from_dlpack(sums)
        return [
            ("PyTorch", lambda: torch.cumsum(tensor, axes[0], out=sums)),
            ("CuPy", lambda: cupy.cumsum(array, axes[0], out=out)),
        ]
    if what == "top":
        best = tuple(torch.topk(tensor, axes[0]))
        return [("PyTorch", lambda: torch.topk(tensor, axes[0], out=best))]
    if what != "permute":
        ordered = tuple(torch.sort(tensor))
        return [
            ("PyTorch", lambda: torch.sort(tensor, out=ordered)),
            ("CuPy", lambda: cupy.sort(array) if what == "rows" else cupy.argsort(array)),
        ]
    permuted = tensor.permute(axes).contiguous()
    out = cupy.from_dlpack(permuted)
    return [
        ("PyTorch", lambda: permuted.copy_(tensor.permute(axes))),
        ("CuPy", lambda: cupy.copyto(out, array.transpose(axes))),
    ]


def main() -> None:
    for job in sys.argv[1:]:
        what, element, *lists = job.split()
        if what in JOBS and len(lists) == 2:
            shape, axes = ([int(n) for n in text.split(",")] for text in lists)
            for library, work in contenders(what, element, shape, axes):
                print(job, library, median_ms(work), sep="\t")


if __name__ == "__main__":
    main()
