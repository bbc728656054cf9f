#!/usr/bin/env python3
"""Times cupyx.scipy.ndimage on the 3 x 3 blur. See ../../fixed/peers.rs for the protocol."""

import sys

import cupy
from cupyx.scipy import ndimage
from frameworks import Work, median_ms


def contenders(element: str, shape: list[int]) -> list[tuple[str, Work]]:
    """Each of its ways to blur, with clamped edges. Outputs are made ahead of time, as ours are."""
    values = cupy.random.random(shape, dtype=cupy.float32)
    image = (values * 256).astype(cupy.uint8) if element == "u8" else values
    between, out = cupy.empty_like(image), cupy.empty_like(image)
    line, square = cupy.full(3, 1 / 3, cupy.float32), cupy.full((3, 3), 1 / 9, cupy.float32)

    def separably() -> None:
        ndimage.correlate1d(image, line, axis=1, output=between, mode="nearest")
        ndimage.correlate1d(between, line, axis=0, output=out, mode="nearest")

    return [
        ("ndimage.uniform_filter", lambda: ndimage.uniform_filter(image, 3, output=out, mode="nearest")),
        ("ndimage.correlate", lambda: ndimage.correlate(image, square, output=out, mode="nearest")),
        ("ndimage.correlate1d", separably),
    ]


def main() -> None:
    for job in sys.argv[1:]:
        if job.startswith("blur "):
            _, element, shape = job.split()
            for library, work in contenders(element, [int(n) for n in shape.split(",")]):
                print(job, library, median_ms(work), sep="\t")


if __name__ == "__main__":
    main()
