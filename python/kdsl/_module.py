"""Compiled programs and expressions."""

import functools
import inspect
import keyword
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, Literal, TypedDict, Unpack, get_args

import numpy

from . import _kdsl
from ._array import DeviceName
from ._binding import Binding, as_array, cupy_views, returned
from ._device import Device
from ._types import template_argument

Path = str | os.PathLike[str]
# In the order of kdsl_math and kdsl_fp64.
Math = Literal["precise", "fast", "reproducible"]
Fp64 = Literal["auto", "native", "soft"]


class Options(TypedDict, total=False):
    """As -D, -I, --math, --fp64 and --unchecked on the command line."""

    definitions: Mapping[str, object]
    import_folders: Iterable[Path]
    math: Math
    fp64: Fp64
    unchecked: bool


def definition(name: str, value: object) -> bytes:
    text = str(value).lower() if isinstance(value, bool | numpy.bool_) else str(value)
    return f"{name}={text}".encode()


def choice(name: str, value: str, choices: tuple[str, ...]) -> int:
    if value not in choices:
        raise ValueError(f"'{name}' must be one of {', '.join(choices)}")
    return choices.index(value)


def pack_options(
    definitions: Mapping[str, object] | None = None,
    import_folders: Iterable[Path] = (),
    math: Math = "precise",
    fp64: Fp64 = "auto",
    unchecked: bool = False,
) -> tuple[Any, ...]:
    folders = [import_folders] if isinstance(import_folders, str | os.PathLike) else import_folders
    return (
        tuple(definition(*item) for item in (definitions or {}).items()),
        tuple(map(os.fsencode, folders)),
        choice("math", math, get_args(Math)),
        choice("fp64", fp64, get_args(Fp64)),
        unchecked,
    )


class PerDevice(dict[Device, object]):
    """A program's module on each device where it has run."""

    def __init__(self, program: object) -> None:
        self.program = program

    def __missing__(self, device: Device) -> object:
        return self.setdefault(device, _kdsl.open_module(device._handle, self.program))


def make_kernel(modules: PerDevice, name: str, usual_device: DeviceName) -> Callable[..., Any]:
    templates, parameters = _kdsl.list_parameters(modules.program, name)
    settings = {"device", "stream"} - {*templates, *parameters}
    common_device, call_kernel, count = _kdsl.common_device, _kdsl.call_kernel, len(parameters)

    def kernel(*arguments: Any, **keywords: Any) -> Any:
        if len(arguments) > count:
            raise TypeError(f"{name}() takes {count} arguments, but was given {len(arguments)}")
        if not keywords and (device := common_device(*arguments)):  # the quick way
            results = call_kernel(device._queue, modules[device], name, parameters, arguments)
            return returned([as_array(device, *each) for each in results]) if results else None
        cupy = None if keywords else sys.modules.get("cupy")
        if cupy and (device := common_device(*(views := cupy_views(cupy, arguments)))):
            queue = device._queue_on(cupy.cuda.get_current_stream(device._index).ptr)
            if not (results := call_kernel(queue, modules[device], name, parameters, views)):
                return None
            named = dict(zip(parameters, arguments, strict=False))
            return Binding(named, device, None).finish(results)

        where = {key: keywords.pop(key, None) for key in settings}
        values = dict(zip(parameters, arguments, strict=False))
        for key, value in keywords.items():
            if key in values:
                raise TypeError(f"{name}() was given '{key}' twice")
            values[key] = template_argument(value, key) if key in templates else value
        given = {key: value for key, value in values.items() if value is not None}
        binding = Binding(given, where.get("device"), where.get("stream"), usual_device)
        module = modules[binding.device]
        return binding.run(lambda queue, *data: call_kernel(queue, module, name, *data))

    kernel.__name__ = kernel.__qualname__ = name
    if all(each.isidentifier() and not keyword.iskeyword(each) for each in parameters + templates):
        shown = [inspect.Parameter(p, inspect.Parameter.POSITIONAL_OR_KEYWORD) for p in parameters]
        shown += [
            inspect.Parameter(each, inspect.Parameter.KEYWORD_ONLY, default=None)
            for each in (*templates, *sorted(settings))
        ]
        vars(kernel)["__signature__"] = inspect.Signature(shown)
    return kernel


class Module:
    """A compiled program, whose kernels are its attributes and its items.

    A kernel takes arrays and numbers by position or name, and template arguments, extents, `device`
    and `stream` by name. It returns the outputs that were not passed.
    """

    def __init__(self, program: object, device: DeviceName) -> None:
        modules = PerDevice(program)
        self.__kernels: dict[str, Callable[..., Any]] = {}
        for name, signature in zip(*_kdsl.list_kernels(program), strict=True):
            self.__kernels[name] = vars(self)[name] = make_kernel(modules, name, device)
            self.__kernels[name].__doc__ = signature

    def __getitem__(self, name: str) -> Callable[..., Any]:
        return self.__kernels[name]

    def __getattr__(self, name: str) -> Callable[..., Any]:
        known = ", ".join(key for key, value in vars(self).items() if callable(value)) or "none"
        raise AttributeError(f"the program has no kernel '{name}'; it has {known}")

    def __repr__(self) -> str:
        return f"<kdsl.Module of {', '.join(self.__kernels) or 'no kernels'}>"


def compile(source: str, *, device: DeviceName = None, **options: Unpack[Options]) -> Module:
    """Compiles KDSL source. `device` is where calls on the host's arrays run."""
    if not isinstance(source, str):
        raise TypeError("'source' must be text; kdsl.load reads a file")
    return Module(_kdsl.open_program(b"<source>", source, pack_options(**options)), device)


def load(path: Path, *, device: DeviceName = None, **options: Unpack[Options]) -> Module:
    """Compiles a KDSL file."""
    return Module(_kdsl.open_program(os.fsencode(path), None, pack_options(**options)), device)


expression_options = functools.cache(pack_options)


def eval(
    expression: str,
    /,
    *,
    device: DeviceName = None,
    stream: Any = None,
    math: Math = "precise",
    fp64: Fp64 = "auto",
    **operands: Any,
) -> Any:
    """Evaluates an elementwise expression of the operands, with NumPy's broadcasting."""
    if "out" in operands and not re.search(r"\bout\b", expression):
        raise TypeError(
            "eval() has no 'out': it returns a new array, where a kernel can fill yours"
        )
    options = expression_options(math=math, fp64=fp64)
    return Binding(operands, device, stream).run(
        lambda queue, *data: _kdsl.call_expression(queue, options, expression, *data)
    )
