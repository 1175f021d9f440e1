"""Runs one kernel on several devices, and compares what they give."""

import os
from pathlib import Path

import numpy as np
from harness import KDSL, CommandTest

HERE = Path(__file__).resolve().parent
OTHERS = [name for name in os.environ["KDSL_OTHER_DEVICES"].split(",") if name]
WITH_DOUBLES = [name for name in OTHERS if name != "rusticl"]


def on(device):
    return [f"{os.environ['KDSL_TEST_SCRIPTS']}/{device}", KDSL]


class DeviceComparison(CommandTest):
    def arguments(self, **arrays):
        for name, values in arrays.items():
            np.save(f"{name}.npy", values)
        return [f"{name}={name}.npy" for name in arrays]

    def results(self, device, arguments, outputs):
        saved = [word for name in outputs for word in ("-o", f"{name}=out_{name}.npy")]
        self.call(*on(device), "run", *arguments, *saved)
        return {name: np.load(f"out_{name}.npy") for name in outputs}

    def assertSameBits(self, found, expected):
        """Any NaN is as good as another."""
        for name, wanted in expected.items():
            np.testing.assert_array_equal(bits(found[name]), bits(wanted), name, strict=True)


def bits(values):
    if values.dtype.kind not in "fc":
        return values
    parts = np.atleast_1d(values).view(values.real.dtype)
    return np.where(np.isnan(parts), np.nan, parts).view(f"u{parts.itemsize}")
