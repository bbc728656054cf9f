#!/usr/bin/env python3
"""Times CuPy and PyTorch on the jobs that have axes. See ../peers.rs for the protocol."""

import sys
from collections.abc import Callable
from math import prod
from statistics import median

import cupy
import torch

RUNS = 15
NORM = cupy.ReductionKernel("T x", "T y", "x * x", "a + b", "y = sqrt(a)", "0", "l2_norm")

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
    """Each library's way to do a job. Outputs are made ahead of time, as ours are."""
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
    permuted = tensor.permute(axes).contiguous()
    out = cupy.from_dlpack(permuted)
    return [
        ("PyTorch", lambda: permuted.copy_(tensor.permute(axes))),
        ("CuPy", lambda: cupy.copyto(out, array.transpose(axes))),
    ]


def main() -> None:
    for job in sys.argv[1:]:
        what, element, *lists = job.split()
        if len(lists) == 2:
            shape, axes = ([int(n) for n in text.split(",")] for text in lists)
            for library, work in contenders(what, element, shape, axes):
                print(job, library, median_ms(work), sep="\t")


if __name__ == "__main__":
    main()
