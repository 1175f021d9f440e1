#!/usr/bin/env python3
"""Times the special functions beside SciPy's, in double precision, and compares their results.

    bench/special_scipy.py build/kdsl

KDSL_DEVICE picks the device. SciPy uses one core, so PoCL is held to one as well.
"""

import argparse
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path
from typing import Any

import numpy
from scipy import special

COUNT = 1 << 18
RUNS = 5
TOLERANCE = 1e-11  # of the larger of 1 and the value; SciPy's complex functions need it


def run_kdsl(kdsl: str, name: str, values: Any) -> tuple[float, Any]:
    """The kernel's milliseconds, and its results."""
    with tempfile.TemporaryDirectory() as folder:
        source, inputs, outputs = (Path(folder, file) for file in ("f.kdsl", "x.npy", "y.npy"))
        kind = "cdouble" if numpy.iscomplexobj(values) else "double"
        source.write_text(
            f"kernel apply(const {kind} x[n], {kind} y[n]) over (i < n) {{ y[i] = {name}(x[i]); }}"
        )
        numpy.save(inputs, values)
        command = [kdsl, "run", str(source), f"x={inputs}", "-o", f"y={outputs}", f"--time={RUNS}"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        timing = re.search(r"kernel (\S+) ms", result.stdout + result.stderr)
        if not timing:
            sys.exit(result.stderr)
        return float(timing[1]), numpy.load(outputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kdsl", help="the command")
    kdsl = parser.parse_args().kdsl

    os.environ["POCL_MAX_PTHREAD_COUNT"] = "1"

    generator = numpy.random.default_rng(1)
    signed, positive = generator.uniform(-4, 4, COUNT), generator.uniform(0, 20, COUNT)
    plane = signed + 1j * generator.uniform(-4, 4, COUNT)
    rows = [
        ("erf", special.erf, signed),
        ("erfc", special.erfc, signed),
        ("tgamma", special.gamma, positive),
        ("lgamma", special.gammaln, positive),
        ("j0", special.j0, positive),
        ("j1", special.j1, positive),
        ("i0", special.i0, positive),
        ("faddeeva", special.wofz, plane),
        ("erf", special.erf, plane),
        ("erfc", special.erfc, plane),
    ]
    print(f"{'nanoseconds each':20} {'KDSL':>8} {'SciPy':>8} {'ratio':>8}")
    for name, peer, values in rows:
        ours, results = run_kdsl(kdsl, name, values)
        if not numpy.allclose(results, peer(values), rtol=TOLERANCE, atol=TOLERANCE):
            sys.exit(f"{name} differs from SciPy's")
        runs = timeit.repeat(partial(peer, values), timer=time.process_time, number=1, repeat=RUNS)
        theirs = 1e3 * statistics.median(runs)
        each = 1e6 / COUNT
        label = f"{name} {values.dtype}"
        print(f"{label:20} {ours * each:8.2f} {theirs * each:8.2f} {theirs / ours:8.2f}")
        print(f"figure special {theirs / ours:.3f} {label}")


if __name__ == "__main__":
    main()
