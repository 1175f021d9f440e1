"""Millions of random quartics from files: their roots, and the memory that takes."""

import os

import numpy as np
from harness import KDSL, QUARTIC, CommandTest

COUNT = 2**24
STRIDE = 61  # between the polynomials whose roots are looked at
QUANTILES = [0.5, 0.9, 0.99]

# A process inherits the peak memory of its parent, so the command is started by a small one.
MEASURE = ["/usr/bin/time", "--format=%M"]


def ferrari(a, b, c, d, e):
    """The example's formula, in NumPy. It cancels badly for about one polynomial in a hundred."""
    d0 = c**2 - 3 * b * d + 12 * a * e
    d1 = 2 * c**3 - 9 * b * c * d + 27 * e * b**2 + 27 * a * d**2 - 72 * a * c * e
    p = (8 * a * c - 3 * b**2) / (8 * a**2)
    q = (b**3 - 4 * a * b * c + 8 * d * a**2) / (8 * a**3)
    cube_root = ((d1 + np.sqrt(d1**2 - 4 * d0**3 + 0j)) / 2) ** (1 / 3)
    s = np.sqrt(-2 / 3 * p + (cube_root + d0 / cube_root) / (3 * a)) / 2
    u, v = (np.sqrt(-4 * s**2 - 2 * p + sign * q / s) / 2 for sign in (1, -1))
    return np.array([u - s, -u - s, s + v, s - v]) - b / (4 * a)


def residuals(coefficients, roots):
    """Quantiles of each polynomial's worst |p(z)|, relative to the sum of its terms' sizes."""
    roots = roots.astype(np.complex128)
    value, size = 0, 0
    for coefficient in coefficients:
        value = value * roots + coefficient
        size = size * np.abs(roots) + np.abs(coefficient)
    return np.quantile(np.nan_to_num(np.abs(value) / size, nan=1).max(axis=0), QUANTILES)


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

        sample, roots = coefficients[:, ::-STRIDE], roots[:, ::-STRIDE]
        with np.errstate(all="ignore"):
            ours, numpys = residuals(sample, roots), residuals(sample, ferrari(*sample))
        self.assertLess(ours[0], 2 * np.finfo(real).eps)
        np.testing.assert_array_less(ours, 1.25 * numpys)

    def test_float(self):
        self.check(np.float32)

    def test_double(self):
        self.check(np.float64)
