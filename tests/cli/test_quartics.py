"""Millions of quartics from files: their roots, and the memory that takes."""

import itertools
import os

import numpy as np
from harness import KDSL, QUARTIC, CommandTest

COUNT = 2**24
STRIDE = 61  # between the polynomials whose roots are looked at

# A process inherits the peak memory of its parent, so the command is started by a small one.
MEASURE = ["/usr/bin/time", "--format=%M"]


def errors(coefficients, roots):
    """How far the polynomial with these roots is from each given one, in epsilons.

    A coefficient's error is relative to the size that it would have if all roots were the largest.
    Unlike a residual, this also notices a root that is found twice.
    """
    monic = coefficients[1:].astype(float) / coefficients[0]
    powers = np.arange(1, 5)[:, None]
    size = (abs(monic) ** (1 / powers)).max(axis=0)
    product = [1]
    for root in roots.astype(complex):
        product = [
            high - root * low for high, low in zip([*product, 0], [0, *product], strict=True)
        ]
    differences = abs(np.array(product[1:]) - monic) / np.where(size, size, 1) ** powers
    return differences.max(axis=0) / np.finfo(coefficients.dtype).eps


class Quartics(CommandTest):
    def solve(self, coefficients):
        """The roots, and the command's peak memory in bytes."""
        for name, values in zip("abcde", coefficients, strict=True):
            np.save(f"{name}.npy", values)
        files = [f"{name}={name}.npy" for name in "abcde"]
        result = self.call(*MEASURE, KDSL, "run", QUARTIC, *files, "-o", "roots=roots.npy")
        roots = np.load("roots.npy", mmap_mode="r")
        os.remove("roots.npy")
        return roots, int(result.stderr) * 1024

    def check(self, real):
        coefficients = np.random.default_rng(3).random((5, COUNT), real)
        coefficients[0] += 1
        coefficients[1:] -= 0.5
        coefficients[1:] *= 4

        for _ in ("to fill the cache", "to measure"):
            _, overhead = self.solve(coefficients[:, :1000])
        roots, peak = self.solve(coefficients)
        self.assertEqual((roots.shape, roots.real.dtype), ((4, COUNT), real))
        self.assertLess(peak - overhead, 1.1 * (coefficients.nbytes + roots.nbytes))

        self.assertTrue(np.isfinite(roots).all())
        self.assertLess(errors(coefficients[:, ::-STRIDE], roots[:, ::-STRIDE]).max(), 16)

        # Small whole coefficients have every kind of repeated root, and every term that can vanish.
        small = np.array([p for p in itertools.product(range(-6, 7), repeat=5) if p[0]], real).T
        self.assertLess(errors(small, self.solve(small)[0]).max(), 16)

    def test_float(self):
        self.check(np.float32)

    def test_double(self):
        self.check(np.float64)
