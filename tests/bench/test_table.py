"""bench/run.py, over a build folder whose programs are scripts that print chosen figures."""

import re
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

RUN = Path(__file__).resolve().parents[2] / "bench/run.py"
CPU = "opencl:3  A processor\n          CPU, 2 compute units\n"
GPU = "cuda:0    A card\n          GPU sm_90, 132 compute units\n"


class Table(unittest.TestCase):
    def run_benchmarks(self, devices, status=0, **scripts):
        """The table's rows, each a list of its filled cells after the goal's words."""
        with tempfile.TemporaryDirectory() as folder:
            (Path(folder) / "bench").mkdir()
            programs = {f"bench/{name}": script for name, script in scripts.items()}
            for name, script in {"kdsl": f"printf '{devices}'", **programs}.items():
                (Path(folder) / name).write_text(f"#!/bin/sh\n{script}\n")
                (Path(folder) / name).chmod(0o755)
            command = [sys.executable, "-B", RUN, "--build", folder, *scripts]
            result = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(result.returncode, status, result.stdout + result.stderr)
        rows = result.stdout.split("\n\n")[-1].splitlines()[1:]
        return [re.split(r"  +", row)[1:] for row in rows]

    def test_the_worst_figure_is_judged_and_a_miss_is_no_failure(self):
        rows = self.run_benchmarks(
            GPU,
            split_step="echo figure split-step 9 easy; echo figure split-step 2.499 hard",
            fft_wrapper="echo figure fft-wrapper 0.5 easy; echo figure fft-wrapper 1 $KDSL_DEVICE",
        )
        self.assertEqual(rows[0], [">= 2.5x", "2.499x", "cuda:0", "MISSED", "hard"])
        self.assertEqual(rows[1], ["<= 1.03x", "1x", "cuda:0", "met", "cuda:0"])

    def test_what_is_not_measured_has_its_reason(self):
        rows = self.run_benchmarks(CPU, fft_wrapper="echo figure fft-wrapper nan no peer")
        self.assertEqual(rows[0], ["<= 1.03x", "not measured", "no CUDA GPU"])
        self.assertEqual(rows[-1], ["<= 1.03x", "opencl:3", "not measured", "no peer"])

    def test_a_failure_voids_its_figures_and_the_rest_still_run(self):
        rows = self.run_benchmarks(
            GPU, 1, split_step="echo figure split-step 9; exit 3", modes="echo figure soft-norm 1"
        )
        self.assertEqual(rows[0], ["cuda:0", "FAILED", "ended with status 3"])
        self.assertEqual(rows[1], [">= 0.5x", "1x", "cuda:0", "met"])

    def test_a_figure_that_never_comes_is_a_failure(self):
        rows = self.run_benchmarks(GPU, 1, modes="echo figure misspelt 1")
        self.assertIn("FAILED", rows[0])


if __name__ == "__main__":
    unittest.main()
