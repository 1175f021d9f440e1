"""The hosts in Python. They take the arguments of kdsl_host and peer_host, and print the same.

Usage: python_host.py SECONDS FILE.kdsl ARRAY.npy...
       python_host.py SECONDS BACKEND DEVICE SOURCE COLUMNS ROWS BLOCK ARRAY.npy... COUNT...

BACKEND is cuda for CuPy's RawKernel, opencl for PyOpenCL, or openmp, whose SOURCE is a library.
"""

import ctypes
import importlib
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

MOST_LAUNCHES = 2000

# What launches and waits, and what fetches the output.
Host = tuple[Callable[[], Any], Callable[[], Any]]


def on_kdsl(kdsl: Any, words: list[str], arrays: list[Any], _: list[Any]) -> Host:
    kernel, device = getattr(kdsl.load(words[0]), Path(words[0]).stem), kdsl.device()
    there = [kdsl.asarray(array) for array in arrays]
    return lambda: (kernel(*there), device.synchronize()), there[-1].get


def on_cuda(cupy: Any, words: list[str], arrays: list[Any], counts: list[Any]) -> Host:
    columns, rows, block = map(int, words[3:6])
    cupy.cuda.Device(int(words[1])).use()
    kernel, stream = cupy.RawKernel(Path(words[2]).read_text(), "peer"), cupy.cuda.Stream.null
    there = [cupy.asarray(array) for array in arrays]
    launch = ((-(-columns // block), rows), (block,), (*there, *counts))
    return lambda: (kernel(*launch), stream.synchronize()), there[-1].get


def on_opencl(cl: Any, words: list[str], arrays: list[Any], counts: list[Any]) -> Host:
    columns, rows, block = map(int, words[3:6])
    device = next(d for p in cl.get_platforms() for d in p.get_devices() if words[1] in d.name)
    context = cl.Context([device])
    queue = cl.CommandQueue(context)
    options = ["-w", *(["-DON_CPU"] if device.type & cl.device_type.CPU else [])]
    kernel = cl.Program(context, Path(words[2]).read_text()).build(options).peer
    kernel.set_scalar_arg_dtypes([None] * len(arrays) + [np.int32] * len(counts))
    there = [cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=array) for array in arrays]
    launch = (queue, (columns + -columns % block, rows), (block, 1), *there, *counts)

    def fetch() -> Any:
        cl.enqueue_copy(queue, arrays[-1], there[-1])
        return arrays[-1]

    return lambda: (kernel(*launch), queue.finish()), fetch


def on_openmp(_: Any, words: list[str], arrays: list[Any], counts: list[Any]) -> Host:
    peer = ctypes.CDLL(words[2]).peer
    arguments = [*(ctypes.c_void_p(array.ctypes.data) for array in arrays), *map(int, counts)]
    return lambda: peer(*arguments), arrays[-1].copy


HOSTS = {
    "cuda": ("cupy", on_cuda),
    "opencl": ("pyopencl", on_opencl),
    "openmp": ("ctypes", on_openmp),
}


def main(budget: float, words: list[str]) -> None:
    package, host = HOSTS.get(words[0], ("kdsl", on_kdsl))
    library = importlib.import_module(package)
    arrays = [np.load(word) for word in words if word.endswith(".npy")]
    counts = [np.int32(word) for word in words[6:] if word.isdigit()]

    start = time.perf_counter()
    launch_and_wait, fetch = host(library, words, arrays, counts)
    launch_and_wait()
    result = fetch()
    now = time.perf_counter()
    first, end = now - start, now + budget
    seconds: list[float] = []
    while now < end and len(seconds) < MOST_LAUNCHES:
        start = now
        launch_and_wait()
        now = time.perf_counter()
        seconds.append(now - start)
    print(1e3 * first, 1e3 * statistics.median(seconds or [0]))
    np.save("result.npy", result)


if __name__ == "__main__":
    main(float(sys.argv[1]), sys.argv[2:])
