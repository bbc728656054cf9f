#!/usr/bin/env python3
"""Times Halide on the separable 3 x 3 blur with clamped edges, on the CPU.

Its arguments are the element type, the rows and the columns. It prints the name of the fastest schedule
that it finds. Then it answers each line of input with the milliseconds of one run.
"""

import sys
from collections.abc import Callable
from itertools import product
from statistics import median
from time import perf_counter
from typing import Any, NamedTuple

import halide as hl
import numpy as np


class Schedule(NamedTuple):
    """Strips of `rows` in parallel, cut into tiles of `columns`, or else with a sliding window."""

    rows: int
    columns: int | None
    vectors: int
    slides: bool

    def __str__(self) -> str:
        tile = f"{self.rows} x {self.columns or 'all'}"
        return f"{tile}{' sliding' if self.slides else ''} by {self.vectors} vectors"


def compiled(image: Any, out: Any, schedule: Schedule) -> Callable[[], None]:
    """The blur of `image` into `out`, with their sizes known to the compiler."""
    x, y, xi, yi = (hl.Var(name) for name in ("x", "y", "xi", "yi"))
    is_bytes, source, target = image.dtype == np.uint8, hl.Buffer(image), hl.Buffer(out)
    total = hl.UInt(16) if is_bytes else hl.Float(32)
    clamped = hl.BoundaryConditions.repeat_edge(source)
    blur_x, blur_y = hl.Func("blur_x"), hl.Func("blur_y")
    left, middle, right = (hl.cast(total, clamped[x + dx, y]) for dx in (-1, 0, 1))
    blur_x[x, y] = left + middle + right
    nine = blur_x[x, y - 1] + blur_x[x, y] + blur_x[x, y + 1]
    blur_y[x, y] = hl.cast(hl.UInt(8), nine / 9) if is_bytes else nine * hl.f32(1 / 9)

    lanes = schedule.vectors * hl.get_jit_target_from_environment().natural_vector_size(total)
    blur_y.bound(x, 0, image.shape[1]).bound(y, 0, image.shape[0])
    if schedule.columns:
        blur_y.tile(x, y, xi, yi, schedule.columns, schedule.rows).vectorize(xi, lanes).parallel(y)
    else:
        blur_y.split(y, y, yi, schedule.rows).vectorize(x, lanes).parallel(y)
    level = x if schedule.columns else y
    blur_x.store_at(blur_y, level).compute_at(blur_y, yi if schedule.slides else level).vectorize(x, lanes)
    blur_y.compile_jit()

    def run() -> None:
        blur_y.realize(target)

    return run


def milliseconds(run: Callable[[], None]) -> float:
    """Times the second of two runs, for which the threads are awake."""
    run()
    start = perf_counter()
    run()
    return 1e3 * (perf_counter() - start)


def is_right(image: Any, out: Any) -> bool:
    padded = np.pad(image, 1, mode="edge").astype(np.float32)
    rows = padded[:, :-2] + padded[:, 1:-1] + padded[:, 2:]
    nine = rows[:-2] + rows[1:-1] + rows[2:]
    return bool(np.allclose(out, nine // 9 if image.dtype == np.uint8 else nine / 9))


def main() -> None:
    element, rows, columns = sys.argv[1:]
    values = np.random.default_rng(0).random((int(rows), int(columns)), dtype=np.float32)
    image = (values * 256).astype(np.uint8) if element == "u8" else values
    out = np.zeros_like(image)
    tiles = [(8, None), (32, None), (96, None), (300, None), (32, 256), (32, 1280)]
    schedules = [Schedule(*tile, *rest) for tile in tiles for rest in product([1, 2, 4], [False, True])]
    runs = {schedule: compiled(image, out, schedule) for schedule in schedules}
    # Each round times them all, so that a slow spell of the host does not hide the best.
    rounds = [{schedule: milliseconds(run) for schedule, run in runs.items()} for _ in range(5)]
    best = min(schedules, key=lambda schedule: median(times[schedule] for times in rounds))
    out.fill(0)
    runs[best]()
    if not is_right(image, out):
        sys.exit("Halide's result is wrong")
    print(best, flush=True)
    for _ in sys.stdin:
        print(milliseconds(runs[best]), flush=True)


if __name__ == "__main__":
    main()
