"""Stand-ins for arrays on a device. Their memory is NumPy's."""

from types import SimpleNamespace

import numpy as np

STREAM = 0x7000


class DeviceMemory:
    """As cupy.cuda.alloc gives it. It holds NaNs at first."""

    def __init__(self, size):
        self.host = np.full(size, 0xFF, np.uint8)
        self.ptr = self.host.ctypes.data


class OnCuda:
    """Like JAX's arrays, it would let NumPy copy it to the host."""

    def __init__(self, host, device=0):
        self.host, self.device = host, SimpleNamespace(id=device)
        self.data = SimpleNamespace(ptr=host.ctypes.data)
        for name in ("dtype", "shape", "strides", "itemsize", "ndim"):
            setattr(self, name, getattr(host, name))

    def __dlpack_device__(self):
        return 2, self.device.id

    def __array__(self, **options):
        return self.host


class CupyArray(OnCuda):
    def astype(self, dtype, copy):
        return CupyArray(self.host.astype(dtype, copy=copy), self.device.id)

    def reshape(self, shape):
        return CupyArray(self.host.reshape(shape), self.device.id)

    def squeeze(self, axis):
        return CupyArray(self.host.squeeze(axis), self.device.id)
