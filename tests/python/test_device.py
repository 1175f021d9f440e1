"""Arrays that stay on a device: our own, and those of other libraries."""

import gc
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import kdsl
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

X = np.arange(6, dtype="f")
CONFIGURATION = os.environ.get("KDSL_TEST_DEVICE")

on_cuda = pytest.mark.skipif(CONFIGURATION not in ("shim", "cuda"), reason="needs CUDA")
on_shim = pytest.mark.skipif(CONFIGURATION != "shim", reason="needs the stand-in driver")
on_gpu = pytest.mark.skipif(CONFIGURATION != "cuda", reason="needs an NVIDIA GPU")


def test_devices():
    assert kdsl.device().info in kdsl.devices()
    assert kdsl.device(kdsl.device().info.id) is kdsl.device()
    with pytest.raises(kdsl.Error, match="no device"):
        kdsl.device("cuda:99")


def test_data_stays_on_the_device(module):
    x = kdsl.asarray(X[::-1])
    y = module.axpy(2, x)
    assert isinstance(y, kdsl.Array) and (y.shape, y.dtype, len(y)) == ((6,), "f", 6)
    assert module.axpy(1, x, y) is None
    module.axpy(1, x=X, y=y)
    del x
    assert_array_equal(y, 3 * X[::-1] + X)
    y.reshape((2, -1)).set([1, 2, 3])
    assert kdsl.eval("y * k", y=y, k=2).get().tolist() == [2, 4, 6, 2, 4, 6]
    assert not kdsl.zeros((2, 3), "F").get().any()
    assert_allclose(kdsl.fft(kdsl.asarray(X.astype("D"))), np.fft.fft(X.astype("D")), atol=1e-13)


def test_structs_and_faults_on_the_device(module):
    start, step = kdsl.zeros((2, 2), "f"), {"count": 3, "move": [1, 2]}
    end, log, total = module.walk(start, step, m=2)
    assert module.walk(end, step, start, log).get() == total.get() == 6
    assert start.get().tolist() == [[6, 12]] * 2 and log.get()["count"].tolist() == [3, 3]
    with pytest.raises(kdsl.Fault):
        module.walk(start, step, m=1)
    with pytest.raises(TypeError, match="'log' is a struct of another layout"):
        module.walk(start, step, end, kdsl.zeros(2, [("move", "f", 2), ("count", "i")]))


def test_wrong_device_arrays_are_named(module):
    x = kdsl.asarray(X)
    with pytest.raises(TypeError, match="'x' is int on the device"):
        module.axpy(1, kdsl.zeros(6, "i"), x)
    with pytest.raises(TypeError, match="'a' is passed by value"):
        module.axpy(kdsl.zeros((), "f"), x)
    with pytest.raises(AttributeError, match="'shape'.*reshape"):
        x.shape = (1,)
    with pytest.raises(ValueError, match="negative"):
        kdsl.zeros(-1)
    with pytest.raises(MemoryError):
        kdsl.zeros(1 << 46)


@on_shim
def test_arrays_on_different_devices(module):
    os.environ["KDSL_SHIM_DEVICES"] = "2"  # for good: the device stays open until the end
    far = kdsl.asarray(X, device="cuda:1")
    assert module.axpy(1, far).device.info.id == "cuda:1"
    with pytest.raises(ValueError, match="'y' is on cuda:1, but the call is on cuda:0"):
        module.axpy(1, kdsl.asarray(X), far)


@on_shim
def test_nvrtc_is_found_in_a_wheel(tmp_path):
    """The stand-in's soname is the real library's, so it is used only if it is loaded first."""
    folders = os.environ["LD_LIBRARY_PATH"].split(":")
    (tmp_path / "nvidia/cu13/lib").mkdir(parents=True)
    (tmp_path / "nvidia/cu13/lib/libnvrtc.so.13").symlink_to(f"{folders[0]}/libnvrtc.so.13")
    (tmp_path / "libcuda.so.1").symlink_to(f"{folders[0]}/libcuda.so.1")
    for folder in folders[1:]:  # where there is no toolkit, the real NVRTC's companion is here
        for path in Path(folder).glob("libnvrtc-builtins.so*"):
            (tmp_path / "nvidia/cu13/lib" / path.name).symlink_to(path)
    settings = {"LD_LIBRARY_PATH": str(tmp_path), "KDSL_CACHE_MB": "0"}
    program = "import kdsl; assert kdsl.eval('x + 1', x=2) == 3"
    subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=os.environ | settings, check=True
    )


class Foreign:
    """An array of a library that we know only through DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


@on_cuda
def test_dlpack_shares_memory_and_keeps_it_alive(module):
    x = kdsl.asarray(X)
    assert_array_equal(module.axpy(2, Foreign(x)), 2 * X)
    with pytest.raises(ValueError, match="'y' is an output"):
        module.axpy(2, x, Foreign(x))
    shared = kdsl.asarray(Foreign(x))
    x.set(7)
    del x
    gc.collect()
    assert shared.get().tolist() == [7] * 6


class CuPy:
    def __init__(self):
        self.library = pytest.importorskip("cupy")
        self.kind, self.upload = self.library.ndarray, self.library.asarray
        self.stream = self.library.cuda.Stream(non_blocking=True)

    def on_stream(self):
        return self.stream


class Torch:
    def __init__(self):
        self.library = pytest.importorskip("torch")
        self.kind, self.stream = self.library.Tensor, self.library.cuda.Stream()

    def upload(self, array):
        return self.library.tensor(array, device="cuda")

    def on_stream(self):
        return self.library.cuda.stream(self.stream)


@on_cuda
def test_cupy_arrays_at_one_address_keep_their_own_shapes_and_types(module, monkeypatch):
    """With a stand-in that has only what the quick way reads, so no other way could serve."""

    class View:
        def __init__(self, array, dtype, count):
            address = kdsl._kdsl.inspect_dlpack(array.__dlpack__())[0]
            self.data = SimpleNamespace(device_id=0, ptr=address)
            self.dtype, self.shape = np.dtype(dtype), (count,)
            self.strides = (self.dtype.itemsize,)

    cuda = SimpleNamespace(get_current_stream=lambda index: SimpleNamespace(ptr=0))
    monkeypatch.setitem(sys.modules, "cupy", SimpleNamespace(ndarray=View, cuda=cuda))
    x, y = kdsl.asarray(X), kdsl.zeros(6, "f")
    for count in 6, 3:
        module.axpy(1, View(x, "f", count), View(y, "f", count))
    assert y.get().tolist() == [0, 2, 4, 3, 4, 5]
    with pytest.raises(TypeError, match="'x'"):
        module.axpy(1, View(x, "i", 6), View(y, "f", 6))


@on_gpu
@pytest.mark.parametrize("make", [CuPy, Torch])
def test_other_libraries(module, make):
    peer = make()
    x = peer.upload(X)
    y = module.axpy(2, x)
    assert isinstance(y, peer.kind) and y.tolist() == list(2 * X)
    module.axpy(1, x[::2], y[3:])
    assert y.tolist() == [0, 2, 4, 6, 10, 14]
    with pytest.raises(ValueError, match="'y' is an output.*strided"):
        module.axpy(1, x[:3], y[::2])
    with pytest.raises(TypeError, match="'x' is .*float16"):
        module.axpy(1, peer.upload(X.astype("e")))
    assert isinstance(kdsl.eval("x * k", x=x, k=2), peer.kind)
    assert_allclose(kdsl.ifft(kdsl.fft(x)).tolist(), X, atol=1e-5)
    assert peer.library.from_dlpack(kdsl.asarray(X)).tolist() == list(X)


@on_gpu
@pytest.mark.parametrize("make", [CuPy, Torch])
@pytest.mark.parametrize("ours_too", [False, True])
def test_work_stays_in_stream_order(module, make, ours_too):
    peer = make()
    ones = np.ones(1 << 26, "f")
    with peer.on_stream():
        y = peer.upload(ones)
        x = kdsl.asarray(ones) if ours_too else peer.upload(ones)
        for _ in range(10):
            y *= 2
            module.axpy(1, x, y)
        assert float(y.min()) == float(y.max()) == 2047
        assert float(module.axpy(2, y).min()) == 4094
    module.axpy(1, x, y, stream=0)
    assert float(y.min()) == 2048
