#!/usr/bin/env python3
"""Times CuPy and PyTorch on the jobs that they know. See ../../fixed/peers.rs for the protocol."""

import sys
from collections.abc import Callable
from math import prod
from statistics import median

import cupy
import torch

RUNS = 15
JOBS = ("argsort", "rows", "ranks", "top")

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


def contenders(what: str, shape: list[int], k: int) -> list[tuple[str, Work]]:
    """Each library's way to do a job, with outputs made ahead of time where it takes them. `k` is a top's."""
    tensor = torch.rand(prod(shape), device="cuda").view(shape)
    if what == "top":
        best = tuple(torch.topk(tensor, k))
        return [("PyTorch", lambda: torch.topk(tensor, k, out=best))]
    array, ordered = cupy.from_dlpack(tensor), tuple(torch.sort(tensor))
    return [
        ("PyTorch", lambda: torch.sort(tensor, out=ordered)),
        ("CuPy", lambda: cupy.sort(array) if what == "rows" else cupy.argsort(array)),
    ]


def main() -> None:
    for job in sys.argv[1:]:
        what, _, *lists = job.split()
        if what in JOBS and len(lists) == 2:
            shape, (k,) = ([int(n) for n in text.split(",")] for text in lists)
            for library, work in contenders(what, shape, k):
                print(job, library, median_ms(work), sep="\t")


if __name__ == "__main__":
    main()
