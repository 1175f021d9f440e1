"""Millions of random quartics from files: their roots, and the memory that takes."""

import os

import numpy as np
from harness import KDSL, QUARTIC, CommandTest

COUNT = 2**24
CHUNK = 2**14

# A process inherits the peak memory of its parent, so the command is started by a small one.
MEASURE = ["/usr/bin/time", "--format=%M"]


def residuals(coefficients, roots):
    """Each polynomial's worst |p(z)|, relative to the sum of the sizes of its terms."""
    value, size, modulus = 0, 0, np.abs(roots)
    for coefficient in coefficients:
        value = value * roots + coefficient
        size = size * modulus + np.abs(coefficient)
    return (np.abs(value) / size).max(axis=0)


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

        _, overhead = self.solve(coefficients[:, :CHUNK])
        roots, peak = self.solve(coefficients)
        self.assertEqual((roots.shape, roots.real.dtype), ((4, COUNT), real))
        self.assertLess(peak - overhead, 1.1 * (coefficients.nbytes + roots.nbytes))

        errors = np.empty(COUNT)
        for start in range(0, COUNT, CHUNK):
            part = slice(start, start + CHUNK)
            errors[part] = residuals(coefficients[:, part], np.asarray(roots[:, part]))
        errors /= np.finfo(real).eps
        print(real, np.nanquantile(errors, [0.5, 0.99, 0.9999, 1]), np.isnan(errors).sum(), peak, overhead)

    def test_float(self):
        self.check(np.float32)

    def test_double(self):
        self.check(np.float64)
