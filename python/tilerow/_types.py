"""The library's element types, under the names that NumPy, ml_dtypes and PyTorch share."""

from typing import Any

# The values of the C library's tilerow_dtype.
TYPE_NAMES = {
    1: "float32",
    2: "bfloat16",
    3: "float16",
    4: "float64",
    5: "float8_e4m3fn",
    6: "float8_e5m2",
    7: "int8",
    8: "uint8",
    9: "int32",
    10: "int64",
    11: "bool",
}
TYPE_NUMBERS = {name: number for number, name in TYPE_NAMES.items()}

# What the other integers are copied to. For uint64 that is int64 if its values are seen to fit.
WIDER_TYPES = {"int16": "int32", "uint16": "int32", "uint32": "int64", "uint64": "float64"}

# For messages.
INPUT_TYPES = "f32, bf16, f16, f64, fp8 (e4m3fn or e5m2), integers or booleans"
RESULT_TYPES = "f32, bf16, f16, f64, fp8 (e4m3fn or e5m2), int8, uint8, int32, int64 or bool"

_OWN_NAMES = {
    "f32": "float32",
    "bf16": "bfloat16",
    "f16": "float16",
    "f64": "float64",
    "f8_e4m3": "float8_e4m3fn",
    "float8_e4m3": "float8_e4m3fn",
    "f8_e5m2": "float8_e5m2",
    "u8": "uint8",
    "i32": "int32",
    "i64": "int64",
}


def dtype_name(dtype: Any, op_name: str) -> Any:
    """The shared name for one of tilerow's, such as "bf16" or `tilerow.int8`; else `dtype`."""
    if not isinstance(dtype, str):
        return getattr(dtype, "_casts_to", dtype)
    if dtype == "i8":
        raise TypeError(
            f"{op_name}: dtype 'i8' has 8 bits in tilerow's files and 8 bytes in NumPy; "
            "write 'int8' or 'int64'"
        )
    return _OWN_NAMES.get(dtype, dtype)
