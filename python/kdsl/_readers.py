"""How the extension reads each type of argument, and what is made of those that it cannot."""

import enum
import sys
from array import ArrayType
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy
import numpy.typing as npt

from ._array import library_of
from ._memo import Memo
from ._types import KINDS, type_of


class Way(enum.IntEnum):
    """In the order of the extension's."""

    ADAPTED, NUMPY, EXCHANGE, TORCH, CUPY = range(5)


class HostArray(NamedTuple):
    address: int
    type: Any
    shape: tuple[int, ...]
    strides: tuple[int, ...]
    is_untyped: bool
    is_writable: bool
    owner: object


def reader_of(kind: type) -> tuple[Way, object] | None:
    """Subclasses of arrays may mean more than their memory, so they are left to be adapted."""
    if kind is HostArray:
        return Way.ADAPTED, None
    if kind is numpy.ndarray or any(kind is dtype.type for dtype in KINDS):
        return Way.NUMPY, None
    if kind is getattr(sys.modules.get("cupy"), "ndarray", None):
        return Way.CUPY, sys.modules["cupy"].cuda.get_current_stream
    if exchange := vars(kind).get("__dlpack_c_exchange_api__"):
        is_torch = kind is getattr(sys.modules.get("torch"), "Tensor", None)
        return Way.TORCH if is_torch else Way.EXCHANGE, exchange
    return None


READERS = Memo(reader_of)
SHARED_WITH_NUMPY = (numpy.ndarray, memoryview, bytearray, ArrayType)


def record(fields: Mapping[str, Any]) -> npt.NDArray[Any]:
    """One struct."""
    arrays = {
        name: record(value) if isinstance(value, Mapping) else numpy.asarray(value)
        for name, value in fields.items()
    }
    layout = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    return numpy.array(tuple(arrays.values()), layout)


def as_numpy(value: Any) -> npt.NDArray[Any]:
    if isinstance(value, Mapping):
        return record(value)
    if hasattr(value, "__dlpack__") and not hasattr(value, "__array__"):
        return numpy.from_dlpack(value)
    return numpy.asarray(value)


def host_array(value: Any, name: str) -> HostArray:
    is_untyped = isinstance(value, list | tuple | range | Mapping)
    try:
        array = as_numpy(value)
    except (ValueError, RuntimeError) as error:
        raise ValueError(f"'{name}' is not an array: {error}") from error
    # Anything else may have been copied on its way here, and writes to it would be lost.
    is_shared = isinstance(value, SHARED_WITH_NUMPY) or library_of(value) is not None
    if not array.dtype.isnative:
        array, is_shared = array.astype(array.dtype.newbyteorder("=")), False
    is_writable = is_shared and array.flags.writeable
    description = type_of(array.dtype, name)
    address = array.ctypes.data
    return HostArray(
        address, description, array.shape, array.strides, is_untyped, is_writable, array
    )
