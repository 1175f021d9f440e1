"""The time from the quartic's source to its first result, beside CuPy and Numba.

Usage: jit.py build-bench/bench/jit

Each figure is the median over fresh processes, which have imported their libraries and opened the
device before the clock starts. A cold run has empty caches, the vendors' included.
"""

import importlib.util
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy

COEFFICIENTS = [2.0, 4.0, 2.0, 1.0, 1.0]
PEERS = ("CuPy", "Numba")
COLD_RUNS = 3
WARM_RUNS_EACH = 3


def run_peer(name: str) -> None:
    """Prints what jit.c prints."""
    import cupy
    import quartic_peers

    roots = cupy.empty((4, 1), complex)
    arrays = [*(cupy.asarray([value]) for value in COEFFICIENTS), roots]
    solve = quartic_peers.solve_cupy
    if name == "Numba":
        solve = quartic_peers.solve_numba
        arrays = [quartic_peers.numba_cuda().as_cuda_array(array) for array in arrays]
    start = time.perf_counter()
    solve(*arrays)
    result = roots.get()
    print(1e3 * (time.perf_counter() - start), math.nan, *result.ravel())


def measure(command: list[str], caches: str) -> tuple[float, float]:
    """The whole time and the translator's, once the roots have been checked."""
    folders = dict.fromkeys(("KDSL_CACHE_DIR", "CUPY_CACHE_DIR", "POCL_CACHE_DIR"), caches)
    environment = {**os.environ, **folders, "CUDA_CACHE_DISABLE": "1"}
    environment["NUMBA_CUDA_LOW_OCCUPANCY_WARNINGS"] = "0"
    whole, translating, *roots = subprocess.check_output(
        command, env=environment, text=True
    ).split()
    rebuilt = COEFFICIENTS[0] * numpy.poly([complex(root) for root in roots])
    numpy.testing.assert_allclose(rebuilt, COEFFICIENTS, rtol=1e-12)
    return float(whole), float(translating)


def cold_and_warm(command: list[str], warm_runs: int) -> list[float]:
    """The medians of cold runs, of the translator's part in those, and of warm runs."""
    cold, warm = [], []
    for _ in range(COLD_RUNS):
        with tempfile.TemporaryDirectory() as caches:
            cold.append(measure(command, caches))
            warm += [measure(command, caches)[0] for _ in range(warm_runs)]
    return [statistics.median(times) for times in (*zip(*cold, strict=True), warm) if times]


def main(program: str) -> None:
    cold, translating, warm = cold_and_warm([program], WARM_RUNS_EACH)
    print(f"KDSL, cold   {cold:8.1f} ms")
    print(f"  translating {translating:7.1f} ms\nKDSL, cached {warm:8.1f} ms")
    peers = []
    for name in PEERS if os.environ.get("KDSL_DEVICE", "cuda").startswith("cuda") else ():
        if importlib.util.find_spec("cupy") and importlib.util.find_spec(name.lower()):
            peers.append(cold_and_warm([sys.executable, __file__, name], 0)[0])
            print(f"{name + ', cold':<12} {peers[-1]:8.1f} ms")
    if len(peers) == len(PEERS):
        print(f"figure jit-cold {min(peers) / cold:.3f} {cold:.0f} ms against {min(peers):.0f}")
    else:
        print("figure jit-cold nan it needs CuPy and Numba")
    print(f"figure jit-translator {translating:.3f}")
    print(f"figure jit-cached {warm:.3f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    (run_peer if sys.argv[1] in PEERS else main)(sys.argv[1])
