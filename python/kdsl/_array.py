"""Arrays that stay on a device, and other libraries' arrays seen as such."""

import functools
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy
import numpy.typing as npt

from . import _kdsl
from ._device import Device, DeviceInfo
from ._device import device as open_device
from ._types import DTYPES, KINDS, type_of

DeviceName = Device | DeviceInfo | str | None

DLPACK_CUDA, DLPACK_OPENCL, DLPACK_MANAGED = 2, 4, 13


class Array(_kdsl.DeviceArray):
    """A row-major array on a device, from kdsl.asarray, kdsl.zeros or a call on such arrays."""

    device: Device
    dtype: numpy.dtype[Any]
    shape: tuple[int, ...]
    _writable: bool
    _owner: object

    def __new__(
        cls,
        device: Device,
        dtype: numpy.dtype[Any],
        shape: tuple[int, ...],
        memory: object = None,
        owner: object = None,
        writable: bool = True,
    ) -> Self:
        description = type_of(dtype, "the array")
        self = super().__new__(cls, device, device._handle, description, shape, memory, writable)
        vars(self).update(device=device, dtype=dtype, shape=shape, _owner=owner, _writable=writable)
        return self

    def __setattr__(self, name: str, value: object) -> None:
        """Copies take their size from the shape and the dtype."""
        raise AttributeError(f"'{name}' of a kdsl.Array cannot be set; see reshape() and set()")

    def __repr__(self) -> str:
        return f"<kdsl.Array of {self.dtype}, shape {self.shape}, on {self.device.info.id}>"

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("an array without axes has no length")
        return self.shape[0]

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    def reshape(self, shape: int | Sequence[int]) -> "Array":
        """The same memory in another shape."""
        lengths = numpy.broadcast_to(False, self.shape).reshape(shape).shape
        return Array(self.device, self.dtype, lengths, self, self._owner, self._writable)

    def get(self) -> npt.NDArray[Any]:
        """Waits, and copies the array to the host."""
        host = numpy.empty(self.shape, self.dtype)
        _kdsl.copy_memory(self.device._queue, self, host.ctypes.data, True)
        return host

    def set(self, values: npt.ArrayLike) -> None:
        """Overwrites the array from the host, with NumPy's broadcasting."""
        if not self._writable:
            raise ValueError("the array is read-only")
        host = numpy.asarray(values).astype(self.dtype, "C", "same_kind", copy=False)
        host = numpy.ascontiguousarray(numpy.broadcast_to(host, self.shape))
        _kdsl.copy_memory(self.device._queue, self, host.ctypes.data, False)

    def __array__(
        self, dtype: npt.DTypeLike | None = None, copy: bool | None = None
    ) -> npt.NDArray[Any]:
        if copy is False:
            raise ValueError("an array on a device has to be copied to the host")
        return numpy.asarray(self.get(), dtype)

    def __dlpack_device__(self) -> tuple[int, int]:
        return DLPACK_CUDA if self.device.is_cuda else DLPACK_OPENCL, self.device._index

    def __dlpack__(self, *, stream: int | None = None) -> object:
        if not self.device.is_cuda:
            raise BufferError("only arrays on CUDA devices can be shared through DLPack")
        if stream != -1:
            self.device._order(stream or 0, 0)
        return _kdsl.export_dlpack(self, self.device._index)


def library_of(value: object) -> Any:
    """CuPy or PyTorch, if the value is one of their arrays."""
    for name, kind in ("cupy", "ndarray"), ("torch", "Tensor"):
        if isinstance(value, getattr(sys.modules.get(name), kind, ())):
            return sys.modules[name]
    return None


def device_of(value: Any) -> Device | None:
    """None for anything on the host."""
    if isinstance(value, Array):
        return value.device
    if isinstance(value, numpy.ndarray) or not hasattr(value, "__dlpack_device__"):
        return None
    kind, index = value.__dlpack_device__()
    return open_device(f"cuda:{index}") if kind in (DLPACK_CUDA, DLPACK_MANAGED) else None


def borrow(value: Any, name: str, device: Device, stream: int) -> Array:
    """Shares another library's CUDA array, for use on the stream."""
    try:
        capsule = value.__dlpack__(stream=stream or 1)
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"'{name}' cannot be shared: {error}") from error
    address, kind, shape, is_row_major = _kdsl.inspect_dlpack(capsule)
    library = library_of(value)
    if kind is None:
        raise TypeError(f"'{name}' is {value.dtype}, which KDSL does not have")
    if is_row_major:  # only these two libraries are known to let their arrays change
        return Array(device, DTYPES[kind], shape, address, capsule, library is not None)
    if library is None:
        raise ValueError(f"'{name}' is strided; pass a contiguous copy")
    dense = value.contiguous() if library.__name__ == "torch" else value.copy()
    copy = borrow(dense, name, device, stream)
    return Array(device, copy.dtype, shape, copy, copy, writable=False)


@functools.lru_cache(maxsize=256)
def array_at(
    index: int,
    address: int,
    dtype: numpy.dtype[Any],
    shape: tuple[int, ...],
    strides: tuple[int, ...],
) -> Array | None:
    """CUDA memory that the caller keeps alive, if it holds numbers in row-major order."""
    dense = tuple(dtype.itemsize * math.prod(shape[axis + 1 :]) for axis in range(len(shape)))
    if not address or dtype not in KINDS or strides != dense:
        return None
    return Array(open_device(f"cuda:{index}"), dtype, shape, address)


def asarray(values: Any, dtype: npt.DTypeLike | None = None, *, device: DeviceName = None) -> Array:
    """Copies an array from the host to a device. One that is on a device is shared, not copied."""
    home = device_of(values)
    if home is None:
        host = numpy.asarray(values, dtype)
        array = Array(open_device(device), host.dtype.newbyteorder("="), host.shape)
        array.set(host)
        return array
    array = values if isinstance(values, Array) else borrow(values, "values", home, 0)
    if open_device(device or home) is not home or (dtype is not None and array.dtype != dtype):
        raise ValueError(f"'values' is {array.dtype} on {home.info.id}, and cannot be converted")
    return array


def zeros(
    shape: int | Sequence[int], dtype: npt.DTypeLike = float, *, device: DeviceName = None
) -> Array:
    """A new array of zeros on a device."""
    lengths = shape if isinstance(shape, Sequence) else [shape]
    array = Array(open_device(device), numpy.dtype(dtype), tuple(map(operator.index, lengths)))
    _kdsl.copy_memory(array.device._queue, array, 0, False)
    return array
