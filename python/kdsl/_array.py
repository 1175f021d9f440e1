"""Arrays that stay on a device, and other libraries' arrays seen as such."""

import contextlib
import math
import operator
import sys
from collections.abc import Sequence
from typing import Any, Self

import numpy
import numpy.typing as npt

from . import _kdsl
from ._device import CUDA_DEVICES, Device, DeviceInfo
from ._device import device as open_device
from ._errors import Error
from ._types import DTYPES, type_of

DeviceName = Device | DeviceInfo | str | None

DLPACK_CPU, DLPACK_CUDA, DLPACK_OPENCL, DLPACK_MANAGED = 1, 2, 4, 13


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

    def __dlpack__(
        self,
        *,
        stream: int | None = None,
        max_version: tuple[int, int] | None = None,
        dl_device: tuple[int, int] | None = None,
        copy: bool | None = None,
    ) -> object:
        if dl_device == (DLPACK_CPU, 0) and copy is not False:
            return self.get().__dlpack__(max_version=max_version, copy=True)
        if dl_device not in (None, self.__dlpack_device__()):
            raise BufferError(f"the array is on {self.device.info.id}, and is not moved")
        if not self.device.is_cuda:
            raise BufferError("only arrays on CUDA devices can be shared through DLPack")
        array = asarray(self.get(), device=self.device) if copy else self
        if stream != -1:
            self.device._order(stream or 0, 0)
        is_versioned = max_version is not None and max_version[0] >= 1
        return _kdsl.export_dlpack(array, self.device._index, is_versioned, bool(copy))


class Loan:
    """Another library's array, which it may reuse at once: our work on it has to end first."""

    def __init__(self, array: Array) -> None:
        self.array = array

    def __del__(self) -> None:
        with contextlib.suppress(Error):
            self.array.device.synchronize()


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
    return CUDA_DEVICES[index] if kind in (DLPACK_CUDA, DLPACK_MANAGED) else None


def capsule_of(value: Any, stream: int) -> object:
    try:
        return value.__dlpack__(stream=stream or 1, max_version=(1, 0))
    except TypeError:  # it is older than DLPack 1.0
        return value.__dlpack__(stream=stream or 1)


def borrow(value: Any, name: str, device: Device, stream: int) -> Array:
    """Shares another library's CUDA array, for use on the stream."""
    try:
        tensor = _kdsl.import_dlpack(capsule_of(value, stream))
    except (BufferError, RuntimeError) as error:
        raise ValueError(f"'{name}' cannot be shared: {error}") from error
    owner, address, kind, shape, is_row_major, is_writable = tensor
    library = library_of(value)
    is_torch = library is not None and library.__name__ == "torch"
    if kind is None:
        raise TypeError(f"'{name}' is {value.dtype}, which KDSL does not have")
    if is_writable is None:  # only these two libraries are known to let their arrays change
        is_writable = library is not None
    if is_row_major and not (is_torch and value.is_neg()):  # whose memory lacks the sign
        return Array(device, DTYPES[kind], shape, address, owner, is_writable)
    if library is None:
        raise ValueError(f"'{name}' is strided; pass a contiguous copy")
    dense = value.resolve_neg().contiguous() if is_torch else value.copy()
    copy = borrow(dense, name, device, stream)
    return Array(device, copy.dtype, shape, copy, copy, writable=False)


def asarray(values: Any, dtype: npt.DTypeLike | None = None, *, device: DeviceName = None) -> Array:
    """Copies an array from the host to a device. One that is on a device is shared, not copied."""
    home = device_of(values)
    if home is None:
        host = numpy.asarray(values, dtype)
        array = Array(open_device(device), host.dtype.newbyteorder("="), host.shape)
        array.set(host)
        return array
    if isinstance(values, Array):
        array = values
    else:
        lent = borrow(values, "values", home, 0)
        array = Array(home, lent.dtype, lent.shape, lent, Loan(lent), lent._writable)
    if open_device(device or home) is not home or (dtype is not None and array.dtype != dtype):
        raise ValueError(f"'values' is {array.dtype} on {home.info.id}, and cannot be converted")
    return array


def zeros(
    shape: int | Sequence[int], dtype: npt.DTypeLike = float, *, device: DeviceName = None
) -> Array:
    """A new array of zeros on a device."""
    lengths: Any = shape if numpy.iterable(shape) else [shape]
    array = Array(open_device(device), numpy.dtype(dtype), tuple(map(operator.index, lengths)))
    _kdsl.copy_memory(array.device._queue, array, 0, False)
    return array
