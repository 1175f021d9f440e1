"""The data of each program, at a tiny and at a large size, and how to launch its peer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

Array = np.ndarray[Any, Any]
Random = np.random.Generator


@dataclass
class Case:
    inputs: dict[str, Array]
    output: tuple[str, Array]  # zeros
    counts: list[int]  # the peer's last arguments
    columns: int  # of the peer's grid
    rows: int = 1
    tolerance: float = 1e-5  # of the largest result
    strays: float = 0  # the share of results that rounding may send another way


def reals(random: Random, *shape: int) -> Array:
    return random.random(shape, np.float32)


def complexes(random: Random, *shape: int) -> Array:
    return (reals(random, *shape, 2) - 0.5).view("F")[..., 0]


def sparse(random: Random, is_large: bool, _: bool) -> Case:
    n = 400_003 if is_large else 11
    lengths = random.integers(1, 30, n)
    start = np.concatenate([[0], lengths.cumsum()]).astype("i")
    nearby = np.arange(n).repeat(lengths) + random.integers(-3000, 3000, start[-1])
    inputs = {"start": start, "column": (nearby % n).astype("i")}
    inputs |= {"value": complexes(random, start[-1]), "x": complexes(random, n)}
    return Case(inputs, ("y", np.zeros(n, "F")), [n], n)


def lorenz(random: Random, is_large: bool, _: bool) -> Case:
    n = 100_003 if is_large else 5
    start = 5 + 5 * reals(random, n, 3)
    return Case({"start": start}, ("end", 0 * start), [n], n, tolerance=1e-3)


def links(random: Random, is_large: bool, _: bool) -> Case:
    n = 25**4 if is_large else 3
    a, b = complexes(random, n, 3, 3), complexes(random, n, 3, 3)
    return Case({"a": a, "b": b}, ("c", np.zeros_like(a)), [n], n)


def photons(random: Random, is_large: bool, _: bool) -> Case:
    n = 500_009 if is_large else 7
    seed = random.integers(0, 2**32, n, np.uint32)
    return Case({"seed": seed}, ("depth", np.zeros(n, "f")), [n], n, strays=1e-4)


def diffuse(random: Random, is_large: bool, _: bool) -> Case:
    d, h, w = (151, 173, 179) if is_large else (3, 5, 7)
    u = random.random((d, h, w))
    return Case({"u": u}, ("next", 0 * u), [d, h, w], w, d * h, 1e-14)


def expose(random: Random, is_large: bool, _: bool) -> Case:
    light = 3 * reals(random, *((1411, 2117) if is_large else (4, 5)), 3)
    inputs = {"light": light, "gain": np.array([1.9, 1, 1.4], "f")}
    image = np.zeros(light.shape, "B")
    return Case(inputs, ("image", image), [light.size], light.size, strays=1e-4)


def decimate(random: Random, is_large: bool, _: bool) -> Case:
    n, taps = (3_000_017, 101) if is_large else (60, 21)
    kept = (n - taps) // 5 + 1
    inputs = {"x": complexes(random, n), "h": reals(random, taps)}
    return Case(inputs, ("y", np.zeros(kept, "F")), [kept, taps], kept)


def deposit(random: Random, is_large: bool, _: bool) -> Case:
    n = 500_009 if is_large else 9
    position = 498.9 * reals(random, n, 2)
    return Case({"position": position}, ("charge", np.zeros((500, 500), "f")), [n], n)


def backproject(random: Random, is_large: bool, _: bool) -> Case:
    n, views = (367, 180) if is_large else (7, 4)
    angle = np.pi * (np.arange(views) + 0.3) / views
    sinogram = reals(random, views, n) * np.hanning(n).astype("f")
    inputs = {"sinogram": sinogram, "direction": np.exp(1j * angle[:, None]).astype("F").view("f")}
    return Case(inputs, ("image", np.zeros((n, n), "f")), [n, views], n, n, 1e-4)


def softmax(random: Random, is_large: bool, is_cpu: bool) -> Case:
    n, m = (4001, 1999) if is_large else (2, 10)
    score = 20 * reals(random, n, m)
    return Case({"score": score}, ("chance", 0 * score), [n, m], n if is_cpu else 128 * n)


MAKERS: list[Callable[[Random, bool, bool], Case]] = [
    *(sparse, lorenz, links, photons, diffuse),
    *(expose, decimate, deposit, backproject, softmax),
]
PROGRAMS = {maker.__name__: maker for maker in MAKERS}


def make_case(program: str, size: str, is_cpu: bool) -> Case:
    return PROGRAMS[program](np.random.default_rng(1), size == "large", is_cpu)


def verify(case: Case, result: Array, expected: Array) -> None:
    error = np.abs(result.astype("D") - expected)
    strays = np.mean(~(error <= case.tolerance * np.abs(expected).max()))
    if strays > case.strays or not np.isfinite(error).all() or not expected.any():
        raise ValueError(f"{strays:.2%} of the results differ from the peer's")
