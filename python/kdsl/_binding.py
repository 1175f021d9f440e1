"""Where a call runs when the extension cannot tell, and its results as the caller's arrays."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy

from . import _kdsl
from ._array import Array, DeviceName, borrow, device_of, library_of
from ._device import Device
from ._device import device as open_device
from ._readers import host_array
from ._types import dtype_of

PLAIN = (bool, int, float, complex, str)
Results = list[tuple[Any, tuple[int, ...], Any]]


def like(model: object, array: Any) -> Any:
    """The array as one of the model's library, unless that has no structs."""
    library = None if type(model) is numpy.ndarray else library_of(model)
    if not library or array.dtype.names:
        return array
    return library.from_dlpack(array) if isinstance(array, Array) else library.from_numpy(array)


def answer(device: Device, stream: int, model: object, results: Results) -> Any:
    """What a call returns. New arrays are ours, and so are ordered on the default stream."""
    if stream and results:
        device._order(0, stream)
    arrays = []
    for description, shape, memory in results:
        dtype = dtype_of(description)
        if isinstance(memory, _kdsl.HostMemory):
            arrays.append(like(model, numpy.ndarray(shape, dtype, memoryview(memory))))
        else:
            arrays.append(like(model, Array(device, dtype, shape, memory)))
    return tuple(arrays) if len(arrays) > 1 else arrays[0] if arrays else None


def stream_number(stream: Any) -> int:
    number = getattr(stream, "ptr", getattr(stream, "cuda_stream", stream))
    if not isinstance(number, int) or number < 0:
        raise TypeError("'stream' must be a stream of CuPy or PyTorch, or its handle")
    return number


class Binding:
    """Where a call runs, and in what kind of array it answers: as its first array on a device."""

    def __init__(
        self,
        values: Mapping[str, Any],
        device: DeviceName,
        stream: Any,
        usual: Callable[[], Device] = open_device,
    ) -> None:
        homes = {name: device_of(v) for name, v in values.items() if type(v) not in PLAIN}
        self.resident = {name: home for name, home in homes.items() if home}
        device = device or next(iter(self.resident.values()), None)
        self.device = open_device(device) if device else usual()
        for name, home in self.resident.items():
            if home is not self.device:
                raise ValueError(
                    f"'{name}' is on {home.info.id}, but the call is on {self.device.info.id}"
                )
        self.model = next(map(values.get, self.resident or homes), None)
        library = library_of(self.model) if self.resident else None
        current = self.current_stream(library) if library else 0
        self.stream = current if stream is None else stream_number(stream)
        self.values = values
        theirs = [values[name] for name in self.resident if not isinstance(values[name], Array)]
        self.has_ours = len(theirs) < len(self.resident)
        # A library may reuse an array's memory as soon as its own stream is done with it.
        in_order = library if self.stream == current else None
        self.must_wait = any(not in_order or library_of(each) is not in_order for each in theirs)

    def current_stream(self, library: Any) -> int:
        if library.__name__ == "torch":
            return stream_number(library.cuda.current_stream(self.device._index))
        return stream_number(library.cuda.get_current_stream(self.device._index))

    def adapt(self, name: str) -> Any:
        value = self.values[name]
        if type(value) in PLAIN or isinstance(value, Array):
            return value
        if name in self.resident:
            return borrow(value, name, self.device, self.stream)
        return host_array(value, name)

    def run(self, call: Callable[[object, dict[str, Any]], Results]) -> Any:
        """Work on our own arrays is also ordered on the default stream."""
        device, queue = self.device, self.device._queues[self.stream]
        adapted = {name: self.adapt(name) for name in self.values}
        if self.has_ours:
            device._order(self.stream, 0)
        results = call(queue, adapted)
        if self.has_ours:
            device._order(0, self.stream)
        if self.must_wait:
            _kdsl.wait_for(queue)
        return answer(device, self.stream, self.model, results)
