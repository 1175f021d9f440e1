"""Python's objects as the extension's values, and its results as the caller's kind of array."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy
import numpy.typing as npt

from . import _kdsl
from ._array import Array, DeviceName, array_at, borrow, device_of, library_of
from ._device import device as open_device
from ._types import dtype_of, type_of

PLAIN = (bool, int, float, complex, str)
Results = list[tuple[Any, tuple[int, ...], object, int]]


def record(fields: Mapping[str, Any]) -> npt.NDArray[Any]:
    """One struct."""
    arrays = {
        name: record(value) if isinstance(value, Mapping) else numpy.asarray(value)
        for name, value in fields.items()
    }
    layout = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    return numpy.array(tuple(arrays.values()), layout)


def host_value(value: Any, name: str) -> tuple[Any, ...]:
    is_untyped = isinstance(value, list | tuple | range | Mapping)
    try:
        array = record(value) if isinstance(value, Mapping) else numpy.asarray(value)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"'{name}' is not an array: {error}") from error
    # Anything else may have been copied on its way here, and writes to it would be lost.
    is_shared = isinstance(value, numpy.ndarray | memoryview) or library_of(value) is not None
    if not array.dtype.isnative:
        array, is_shared = array.astype(array.dtype.newbyteorder("=")), False
    is_writable = is_shared and array.flags.writeable
    description = type_of(array.dtype, name)
    address = array.ctypes.data
    return address, description, array.shape, array.strides, is_untyped, is_writable, array


class HostMemory:
    """Lends a result's memory to NumPy, which keeps this alive."""

    def __init__(self, owner: object, address: int, size: int) -> None:
        self.owner = owner
        self.__array_interface__ = {"data": (address, False), "shape": (size,), "typestr": "|u1"}


def stream_number(stream: Any) -> int:
    number = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(number, int) or number < 0:
        raise TypeError("'stream' must be a stream of CuPy or PyTorch, or its handle")
    return number


def cupy_views(cupy: Any, values: tuple[Any, ...]) -> tuple[Any, ...]:
    """For CuPy's current stream, where DLPack would take longer than a launch and order nothing.

    Empty unless the values are all plain or CuPy's.
    """
    views = []
    for value in values:
        if type(value) is cupy.ndarray:
            memory = value.data
            views.append(
                array_at(memory.device_id, memory.ptr, value.dtype, value.shape, value.strides)
            )
        elif type(value) in PLAIN:
            views.append(value)
        else:
            return ()
    return tuple(views)


class Binding:
    """Where a call runs, and in what kind of array it answers: as its first array on a device."""

    def __init__(
        self, values: Mapping[str, Any], device: DeviceName, stream: Any, usual: DeviceName = None
    ) -> None:
        homes = {name: device_of(v) for name, v in values.items() if type(v) not in PLAIN}
        self.resident = {name: home for name, home in homes.items() if home}
        first = next(iter(self.resident), None)
        self.device = open_device(device or (self.resident[first] if first else usual))
        for name, home in self.resident.items():
            if home is not self.device:
                raise ValueError(
                    f"'{name}' is on {home.info.id}, but the call is on {self.device.info.id}"
                )
        self.library = library_of(values[first] if first else next(map(values.get, homes), None))
        current = self.current_stream()
        self.stream = current if stream is None else stream_number(stream)
        self.is_in_stream_order = self.library is not None and self.stream == current
        self.values = values
        self.ours = [isinstance(values[name], Array) for name in self.resident]

    def current_stream(self) -> int:
        if not self.resident or not self.library:
            return 0
        index = self.device._index
        if self.library.__name__ == "torch":
            return stream_number(self.library.cuda.current_stream(index))
        return stream_number(self.library.cuda.get_current_stream(index))

    def adapt(self, name: str) -> Any:
        value = self.values[name]
        if type(value) in PLAIN or isinstance(value, Array):
            return value
        if name in self.resident:
            return borrow(value, name, self.device, self.stream)
        return host_value(value, name)

    def run(self, call: Callable[[object, tuple[str, ...], tuple[Any, ...]], Results]) -> Any:
        """Work on our own arrays, new results included, is also ordered on the default stream."""
        device, names = self.device, tuple(self.values)
        adapted = tuple(map(self.adapt, names))
        if any(self.ours):
            device._order(self.stream, 0)
        return self.finish(call(device._queue_on(self.stream), names, adapted))

    def finish(self, results: Results) -> Any:
        device, ours = self.device, self.ours
        if any(ours) or (ours and results):
            device._order(0, self.stream)
        if not all(ours) and not self.is_in_stream_order:
            _kdsl.wait_for(device._queue_on(self.stream))  # or their memory could be reused
        return returned([self.answer(as_array(device, *result)) for result in results])

    def answer(self, array: Any) -> Any:
        """In the caller's kind of array, unless that has no structs."""
        if not self.library or array.dtype.names:
            return array
        return self.library.from_dlpack(array) if self.resident else self.library.from_numpy(array)


def as_array(device: Any, type: Any, shape: tuple[int, ...], owner: object, address: int) -> Any:
    dtype = dtype_of(type)
    if not address:
        return Array(device, dtype, shape, owner)
    memory = numpy.asarray(HostMemory(owner, address, dtype.itemsize * math.prod(shape)))
    return memory.view(dtype).reshape(shape)


def returned(arrays: list[Any]) -> Any:
    return tuple(arrays) if len(arrays) > 1 else arrays[0] if arrays else None
