"""KDSL: kernels with native complex numbers, for CUDA and OpenCL devices.

>>> m = kdsl.load("quartic.kdsl")
>>> roots = m.solve(a, b, c, d, e)
>>> w = kdsl.eval("sin(z) ** (1./3.)", z=z)
"""

from ._array import Array, asarray, zeros
from ._device import Device, DeviceInfo, device, devices
from ._errors import ArgumentError, CompileError, Error, Fault
from ._fft import fft, ifft
from ._kdsl import version as __version__
from ._module import Module, compile, eval, load

__all__ = [
    "ArgumentError",
    "Array",
    "CompileError",
    "Device",
    "DeviceInfo",
    "Error",
    "Fault",
    "Module",
    "__version__",
    "asarray",
    "compile",
    "device",
    "devices",
    "eval",
    "fft",
    "ifft",
    "load",
    "zeros",
]
