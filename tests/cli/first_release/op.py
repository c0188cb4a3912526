"""Takes only row-major tensors, and unpacks its f32 buffer straight to DEST in either type."""

from pathlib import Path

import ttnn

from .plan import PLAN

TILE_BYTES = {ttnn.bfloat16: 2048, ttnn.float32: 4096}


def centered(x, *, memory_config=None):
    memory_config = memory_config or x.memory_config()
    if (
        x.layout != ttnn.ROW_MAJOR_LAYOUT
        or x.dtype not in TILE_BYTES
        or x.storage_type() != ttnn.StorageType.DEVICE
        or x.padded_shape != x.shape
        or len(x.shape) < 2
        or x.memory_config().is_sharded()
        or memory_config.is_sharded()
    ):
        raise ValueError("centered: x must be a plain row-major tensor on the device")
    core = ttnn.CoreCoord(0, 0)
    cores = ttnn.CoreRangeSet([ttnn.CoreRange(core, core)])
    compute = ttnn.ComputeConfigDescriptor(fp32_dest_acc_en=True)
    modes = ttnn.UnpackToDestMode
    compute.unpack_to_dest_mode = [modes.Default, modes.UnpackToDestFp32]
    kernels = [
        ttnn.KernelDescriptor(
            kernel_source=str(Path(__file__).parent / "kernels" / name),
            core_ranges=cores,
            compile_time_args=[x.shape[-1], *PLAN.modes[0]],
            config=config,
        )
        for name, config in {
            "reader.cpp": ttnn.ReaderConfigDescriptor(),
            "compute.cpp": compute,
            "writer.cpp": ttnn.WriterConfigDescriptor(),
        }.items()
    ]
    formats = [
        ttnn.CBFormatDescriptor(buffer_index=cb, data_format=dtype, page_size=TILE_BYTES[dtype])
        for cb, dtype in enumerate([x.dtype, ttnn.float32])
    ]
    cbs = [
        ttnn.CBDescriptor(total_size=each.page_size, core_ranges=cores, format_descriptors=[each])
        for each in formats
    ]
    result = ttnn.allocate_tensor_on_device(x.shape, x.dtype, x.layout, x.device(), memory_config)
    ttnn.generic_op([x, result], ttnn.ProgramDescriptor(kernels=kernels, semaphores=[], cbs=cbs))
    return result
