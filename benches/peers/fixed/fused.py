#!/usr/bin/env python3
"""Times eager PyTorch, torch.compile, cupy.fuse and Liger on formulas and rows. See ../../fixed/peers.rs for the protocol.

The jobs are those of ../../fixed/formulas.rs and ../../fixed/rows.rs.
"""

import multiprocessing
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from statistics import median
from typing import Any

import cupy
import torch
import torch._inductor.config
from cupyx.scipy.special import erf
from torch.nn import functional

sys.path.append(str(Path(__file__).parent / "liger"))
# Several processes compile at once. What they found fastest while they shared the GPU must not be kept.
torch._inductor.config.autotune_local_cache = False
torch._inductor.config.compile_threads = 1

RUNS = 15
COMPILERS = 10
EPSILON = 1e-5
TYPES = {"f32": torch.float32, "f64": torch.float64, "bf16": torch.bfloat16, "u8": torch.uint8}
INPUTS = {"gelu": 1, "bits": 1, "axpy": 2, "length": 3, "choice": 4, "products": 8}

Work = Callable[[], object]


def median_ms(work: Work) -> float:
    """Times `work` between device events, after one run that warms up.

    Each run is queued behind another, so that Python's time to queue it is not counted.
    """
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    times: list[float] = []
    for _ in range(1 + RUNS):
        work()
        start.record()
        work()
        end.record()
        end.synchronize()
        times.append(start.elapsed_time(end))
    return median(times[1:])


def formula(what: str, library: Any, x: tuple[Any, ...]) -> Any:
    """A formula of the inputs, in PyTorch or CuPy."""
    if what == "gelu":
        return functional.gelu(x[0]) if library is torch else x[0] * 0.5 * (erf(x[0] * 0.5**0.5) + 1)
    if what == "bits":
        bits = x[0] >> 1 ^ x[0]
        return bits.clamp(max=200) if library is torch else cupy.minimum(bits, 200)
    if what == "axpy":
        return torch.add(x[1], x[0], alpha=3) if library is torch else x[0] * 3 + x[1]
    if what == "length":
        return library.sqrt(x[0] * x[0] + x[1] * x[1]) * 0.5 + x[2]
    if what == "choice":
        return library.where(x[0] > x[1], x[2], x[3]) + x[0]
    return x[0] * x[1] + x[2] * x[3] + x[4] * x[5] + x[6] * x[7]


def random(element: str, *shape: int) -> Any:
    if element == "u8":
        return torch.randint(256, shape, device="cuda", dtype=torch.uint8)
    return torch.empty(shape, device="cuda", dtype=TYPES[element]).normal_(0, 2)


def compiled(function: Callable[..., Any], inputs: list[Any]) -> Work:
    torch.compiler.reset()
    fused = torch.compile(function, dynamic=False, fullgraph=True)
    return lambda: fused(*inputs)


def formulas(what: str, element: str, length: int, sink: str) -> dict[str, Work]:
    inputs = [random(element, length) for _ in range(INPUTS[what])]
    total = torch.float32 if element == "bf16" else None

    def eager(*x: Any) -> Any:
        return formula(what, torch, x) if sink == "stored" else formula(what, torch, x).sum(dtype=total)

    def in_cupy(*x: Any) -> Any:
        return formula(what, cupy, x) if sink == "stored" else cupy.sum(formula(what, cupy, x))

    contenders = {"torch.compile": compiled(eager, inputs), "PyTorch": lambda: eager(*inputs)}
    # CuPy fuses no bfloat16.
    if element != "bf16":
        fused, arrays = cupy.fuse(in_cupy), [cupy.from_dlpack(x) for x in inputs]
        contenders["cupy.fuse"] = lambda: fused(*arrays)
    return contenders


def rows(what: str, element: str, count: int, length: int) -> dict[str, Work]:
    inputs = [random(element, count, length), random(element, length), random(element, length)]

    def eager(x: Any, weights: Any, biases: Any) -> Any:
        if what == "softmax":
            return torch.softmax(x, 1)
        if what == "layer_norm":
            return functional.layer_norm(x, [length], weights, biases, EPSILON)
        return functional.rms_norm(x, [length], weights, EPSILON)

    def liger() -> Any:
        from liger_kernel import ops

        if what == "softmax":
            return ops.LigerSoftmaxFunction.apply(inputs[0])
        if what == "layer_norm":
            return ops.LigerLayerNormFunction.apply(*inputs, EPSILON)
        return ops.LigerRMSNormFunction.apply(*inputs[:2], EPSILON)

    contenders = {"torch.compile": compiled(eager, inputs), "PyTorch": lambda: eager(*inputs)}
    # Liger refuses longer rows.
    return contenders | ({"Liger": liger} if length <= 65_536 else {})


def contenders(job: str) -> dict[str, Work]:
    what, element, shape, sink = job.split()
    lengths = [int(n) for n in shape.split(",")]
    return rows(what, element, *lengths) if sink == "rows" else formulas(what, element, lengths[0], sink)


def fill_caches(job: str) -> None:
    """Compiles a job's kernels, which stay on disk. A failure is reported when they are timed."""
    for work in contenders(job).values():
        with suppress(Exception):
            work()
    cupy.get_default_memory_pool().free_all_blocks()
    torch.cuda.empty_cache()


def main() -> None:
    jobs = [job for job in sys.argv[1:] if job.endswith((" stored", " summed", " rows"))]
    if not jobs:
        return
    with multiprocessing.get_context("spawn").Pool(min(COMPILERS, len(jobs))) as pool:
        pool.map(fill_caches, jobs, chunksize=1)
    for job in jobs:
        for library, work in contenders(job).items():
            try:
                print(job, library, median_ms(work), sep="\t", flush=True)
            except Exception as error:  # noqa: BLE001
                print(f"{library} failed on {job}: {repr(error)[:200]}", flush=True)


if __name__ == "__main__":
    main()
