#!/usr/bin/env python3
"""Times PyTorch, CuPy and cuBLAS on the benchmark's own arrays. ../../generated/peers.rs has the protocol."""

import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from statistics import median_high

import cupy
import torch
from cupy import cublas
from cupyx.scipy import ndimage
from torch import Tensor

# PyTorch has few operators for wide unsigned integers. The benchmark keeps those below their sign bit where that matters.
TYPES = {
    "u8": torch.uint8,
    "i8": torch.int8,
    "u16": torch.int16,
    "i16": torch.int16,
    "u32": torch.int32,
    "i32": torch.int32,
    "u64": torch.int64,
    "i64": torch.int64,
    "f16": torch.float16,
    "bf16": torch.bfloat16,
    "f32": torch.float32,
    "f64": torch.float64,
}

Work = Callable[[], object]


def nothing() -> None:
    pass


@dataclass
class Way:
    """One way to do a job. Neither `prepare` before each run nor `finish` after the last is timed."""

    library: str
    work: Work
    finish: Work = nothing
    prepare: Work = nothing

    def median_ms(self) -> float:
        """As in ../../generated/timing.rs."""
        start, end = cupy.cuda.Event(), cupy.cuda.Event()

        def run() -> float:
            self.prepare()
            start.record()
            self.work()
            end.record()
            end.synchronize()
            return float(cupy.cuda.get_elapsed_time(start, end))

        run()
        times = [run()]
        runs = int(min(max(10 / times[0], 1 if times[0] > 100 else 5), 301))
        times += [run() for _ in range(runs - 1)]
        self.finish()
        torch.cuda.synchronize()
        return median_high(times)


def reduce(op: str, x: Tensor, out: Tensor) -> Way:
    """Along the middle of three axes. PyTorch has variances only of floats, and gives them in the input's type."""
    if op == "sum":
        return Way("PyTorch", lambda: torch.sum(x, 1, dtype=out.dtype, out=out))
    if op != "variance":
        return Way("PyTorch", partial(torch.amax if op == "max" else torch.argmax, x, 1, out=out))
    real = torch.float64 if x.dtype == torch.int64 else torch.float32
    own = torch.empty_like(out, dtype=x.dtype if x.is_floating_point() else real)
    return Way(
        "PyTorch", lambda: torch.var(x.to(own.dtype), 1, correction=0, out=own), lambda: out.copy_(own)
    )


def picks(what: str, row: int, x: Tensor, indices: Tensor, out: Tensor) -> Iterator[Way]:
    x, out, wide = x.view(-1, row).squeeze(1), out.view(-1, row).squeeze(1), indices.long()
    if what == "gather":
        yield Way("PyTorch", lambda: torch.index_select(x, 0, indices, out=out))
    if what == "scatter":
        yield Way("PyTorch", lambda: out.index_copy_(0, wide, x))
    if what == "scatter_add":
        yield Way("PyTorch", lambda: out.index_add_(0, indices, x), prepare=out.zero_)
    if what == "scatter_add" and row == 1:
        yield Way("PyTorch scatter_add_", lambda: out.scatter_add_(0, wide, x), prepare=out.zero_)


def permutes(shape: list[int], axes: list[int], x: Tensor, out: Tensor) -> Iterator[Way]:
    permuted = x.view(shape).permute(axes)
    out = out.view(permuted.shape)
    yield Way("PyTorch", lambda: out.copy_(permuted))
    if len(shape) == 2 and x.dtype in (torch.float32, torch.float64):
        source, target = cupy.from_dlpack(x.view(shape)), cupy.from_dlpack(out)
        yield Way("cuBLAS", lambda: cublas.geam("T", "N", 1, source, 0, target, out=target))


def returning(library: str, make: Callable[[], Sequence[Tensor]], outputs: Sequence[Tensor]) -> Way:
    """A way that makes its own results, which then go to the front of the outputs."""

    def finish() -> None:
        for result, out in zip(make(), outputs, strict=True):
            out[: result.numel()].copy_(result.reshape(-1))

    return Way(library, make, finish)


def group(keys: Tensor, values: Tensor, kind: torch.dtype) -> list[Tensor]:
    unique, inverse = torch.unique(keys, return_inverse=True)
    return [unique, torch.zeros_like(unique, dtype=kind).index_add_(0, inverse, values.to(kind))]


def join(left: Tensor, right: Tensor) -> list[Tensor]:
    keys, rows = torch.sort(right, stable=True)
    starts = torch.searchsorted(keys, left)
    counts = torch.searchsorted(keys, left, side="right") - starts
    lefts = torch.repeat_interleave(counts)
    shifts = starts + counts - torch.cumsum(counts, 0)
    return [lefts, rows[shifts[lefts] + torch.arange(len(lefts), device=left.device)]]


def lexsort(first: Tensor, second: Tensor) -> list[Tensor]:
    order = torch.argsort(second, stable=True)
    return [order[torch.argsort(first[order], stable=True)]]


def sample(logits: Tensor, k: int, p: float) -> list[Tensor]:
    best, tokens = torch.topk(logits, k) if k < logits.shape[1] else torch.sort(logits, descending=True)
    shares = torch.softmax(best / 0.4, 1, dtype=torch.float32)
    shares.masked_fill_(torch.cumsum(shares, 1) - shares >= p, 0)
    return [tokens.gather(1, torch.multinomial(shares, 1))]


def makers(
    what: str, numbers: list[int], x: Tensor, y: Tensor, out: Tensor
) -> Callable[[], Sequence[Tensor]] | None:
    """The jobs whose calls make their own results."""
    jobs: dict[str, Callable[[], Sequence[Tensor]]] = {
        "group": lambda: group(x, y, out.dtype),
        "join": lambda: join(x, y),
        "is_in": lambda: [torch.isin(x, y)],
        "lexsort": lambda: lexsort(x, y),
        "median": lambda: [x.median() if numbers[0] == 1 else x.view(numbers).median(1).values],
        "sample": lambda: sample(x.view(numbers[:2]), numbers[2], numbers[3] / 100),
        "concat": lambda: [torch.cat([x.view(numbers), y.view(numbers)], 1)],
        "gather_axis": lambda: [torch.index_select(x.view(numbers), 1, y)],
        "take_along": lambda: [torch.gather(x.view(numbers), 1, y.view(numbers))],
        "search_rows": lambda: [torch.searchsorted(x.view(numbers[0], -1), y.view(numbers[0], -1))],
        "repeat": lambda: [torch.repeat_interleave(x, y)],
    }
    return jobs.get(what)


def ways(words: list[str], arrays: list[Tensor]) -> Iterator[Way]:
    what, numbers = words[0], [int(word) for word in words if word.lstrip("-").isdigit()]
    x, y, out = arrays[0], arrays[1], arrays[-1]
    if make := makers(what, numbers, x, y, out):
        yield returning("PyTorch", make, arrays[2:] or [out])
    elif what == "put_along":
        yield Way("PyTorch", partial(out.view(numbers).scatter_, 1, y.view(numbers), x.view(numbers)))
    elif what == "add":
        yield Way("PyTorch", lambda: torch.add(x, y, out=out))
    elif what == "add_transposed":
        yield Way(
            "PyTorch", partial(torch.add, x.view(numbers), y.view(numbers[::-1]).T, out=out.view(numbers))
        )
    elif what == "reduce":
        yield reduce(words[1], x.view(numbers), out.view(numbers[0], numbers[2]))
    elif what == "scan" and words[1] == "sum":
        yield Way(
            "PyTorch", partial(torch.cumsum, x.view(numbers), 1, dtype=out.dtype, out=out.view(numbers))
        )
    elif what == "histogram" and x.dtype in (torch.int32, torch.int64, torch.float64):
        counts = torch.empty_like(out, dtype=x.dtype)
        yield Way(
            "PyTorch", partial(torch.histc, x, len(out), *numbers, out=counts), lambda: out.copy_(counts)
        )
    elif what in ("gather", "scatter", "scatter_add"):
        yield from picks(what, numbers[0], x, y, out)
    elif what == "search":
        is_narrow = out.dtype == torch.int32
        yield Way("PyTorch", lambda: torch.searchsorted(x, y, out_int32=is_narrow, side=words[1], out=out))
    elif what == "permute":
        yield from permutes(numbers[: len(numbers) // 2], numbers[len(numbers) // 2 :], x, out)
    elif what == "blur":
        image, blurred = cupy.from_dlpack(x.view(numbers)), cupy.from_dlpack(out.view(numbers))
        square = cupy.full((3, 3), 1 / 9, cupy.float32)
        yield Way("CuPy", lambda: ndimage.correlate(image, square, output=blurred, mode="nearest"))
    elif what == "top":
        best = (y.view(numbers[0], -1), out.view(numbers[0], -1))
        yield Way("PyTorch", partial(torch.topk, x.view(numbers[:2]), numbers[2], out=best))


def run(arena: int, request: list[str], places: list[str]) -> str:
    """Memory of another process can be mapped in small pages, which are slow, so the job runs on a copy."""
    parts = [
        (TYPES[name], int(offset), int(length))
        for name, offset, length in zip(*[iter(places)] * 3, strict=True)
    ]
    size = max(offset + length * kind.itemsize for kind, offset, length in parts)
    memory = cupy.cuda.MemoryPointer(cupy.cuda.UnownedMemory(arena, size, None, 0), 0)
    shared = torch.from_dlpack(cupy.ndarray(size, cupy.uint8, memory))
    own = shared.clone()
    arrays = [own[offset : offset + length * kind.itemsize].view(kind) for kind, offset, length in parts]
    offered = list(ways(request[1:], arrays))[int(request[0]) :]
    if not offered:
        return "none"
    answer = f"{offered[0].library}\t{offered[0].median_ms()}"
    shared.copy_(own)
    return answer


def main() -> None:
    torch.cuda.init()
    arena = cupy.cuda.runtime.ipcOpenMemHandle(bytes(map(int, sys.argv[1:])))

    for line in sys.stdin:
        answer = run(arena, *(part.split() for part in line.split(";")))
        torch.cuda.synchronize()
        if answer == "none" and torch.cuda.memory_reserved() > 1 << 30:
            torch.cuda.empty_cache()
        print(answer, flush=True)


if __name__ == "__main__":
    main()
