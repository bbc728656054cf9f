"""Runs the extension on NumPy, and where there is a GPU on PyTorch and CuPy."""

import gc
import sys

import mandelbrot
import numpy as np
import pytest

LIMIT = 40


def plane(rows, columns):
    return np.meshgrid(np.linspace(-2, 1, columns, dtype="f4"), np.linspace(-1, 1, rows, dtype="f4"))


def expected(real, imaginary):
    x, y, steps = np.zeros_like(real), np.zeros_like(real), np.zeros(real.shape, "i4")
    for _ in range(LIMIT):
        inside = x * x + y * y <= 4
        x, y = np.where(inside, x * x - y * y + real, x), np.where(inside, 2 * x * y + imaginary, y)
        steps += inside
    return steps


@pytest.fixture
def torch():
    module = pytest.importorskip("torch")
    if not module.cuda.is_available():
        pytest.skip("it needs a GPU")
    return module


@pytest.mark.parametrize("view", [np.s_[:], np.s_[::-2, 3::5], np.s_[:0]])
def test_numpy_with_any_strides(view):
    real, imaginary = (part.T[view] for part in plane(70, 90))
    steps = np.from_dlpack(mandelbrot.escape_steps(real, imaginary, LIMIT))
    gc.collect()
    np.testing.assert_array_equal(steps, expected(real, imaginary))


def test_writes_reach_the_owner_which_is_let_go():
    x = np.array([[3, 9], [1, 8], [2, 7]], "f4")
    column = x[:, 0]
    references = sys.getrefcount(column)
    mandelbrot.sort(column)
    assert x.tolist() == [[1, 9], [2, 8], [3, 7]]
    assert sys.getrefcount(column) == references


def test_bad_arrays_are_named():
    with pytest.raises(ValueError, match="holds float64, and float32 is needed"):
        mandelbrot.sort(np.zeros(3))
    with pytest.raises(ValueError, match="read-only"):
        mandelbrot.sort(np.broadcast_to(np.float32(1), 3))
    with pytest.raises(TypeError, match="got list"):
        mandelbrot.sort([1.0])
    with pytest.raises(ValueError, match="rank 2"):
        mandelbrot.escape_steps(np.zeros(3, "f4"), np.zeros(3, "f4"), LIMIT)


@pytest.mark.parametrize("has_own_stream", [False, True])
def test_pytorch_in_stream_order(torch, has_own_stream):
    real, imaginary = plane(700, 900)
    inputs = torch.tensor(np.stack([real, imaginary])).cuda()
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream() if has_own_stream else None):
        for _ in range(3):
            late = torch.zeros_like(inputs)
            torch.cuda._sleep(100_000_000)
            late.copy_(inputs)
            steps = torch.from_dlpack(mandelbrot.escape_steps(late[0].T, late[1].T, LIMIT))
            # The result is dropped while its reader is still queued, and the next call would reuse its memory.
            torch.cuda._sleep(100_000_000)
            copy = steps.T.clone()
            del steps
            mandelbrot.escape_steps(*(torch.zeros(900, 700, device="cuda") for _ in range(2)), 1)
            np.testing.assert_array_equal(copy.cpu().numpy(), expected(real, imaginary))
        keys = torch.rand(1_000_000, device="cuda")
        wanted = keys.sort().values
        mandelbrot.sort(keys)
        assert keys.equal(wanted)


def test_pytorch_on_the_cpu_and_across_devices(torch):
    keys = torch.tensor([2.0, 1.0]).pin_memory()
    mandelbrot.sort(keys)
    assert keys.tolist() == [1, 2]
    with pytest.raises(ValueError, match="is on cpu"):
        mandelbrot.escape_steps(torch.zeros(2, 2).cuda(), torch.zeros(2, 2), LIMIT)


def test_cupy():
    cupy = pytest.importorskip("cupy")
    real, imaginary = plane(70, 90)
    with cupy.cuda.Stream(non_blocking=True):
        steps = cupy.from_dlpack(
            mandelbrot.escape_steps(cupy.array(real)[::-1], cupy.array(imaginary)[::-1], LIMIT)
        )
        np.testing.assert_array_equal(steps.get()[::-1], expected(real, imaginary))
