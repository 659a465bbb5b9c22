"""How the hot loops are compiled, and the few processor instructions that numba has no name for.

numba turns a mix of signed and unsigned 64-bit integers into floats, and checks every signed index for a negative
value. That is why the loops spell out `u64(...)` for hashes and hot indexes.
"""

import pickle
import re
import sys
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast
from zipfile import BadZipFile

import numba
import numpy as np
from llvmlite import ir
from numba.core.caching import FunctionCache
from numba.extending import intrinsic
from numpy.typing import NDArray

from sentally_model.storage.atomic import atomic_write

Array = NDArray[Any]
Function = TypeVar("Function", bound=Callable[..., Any])

u64: Callable[[Any], Any] = np.uint64
u8: Callable[[Any], Any] = np.uint8
u32: Callable[[Any], Any] = np.uint32
i64: Callable[[Any], Any] = np.int64
i32: Callable[[Any], Any] = np.int32
f32: Callable[[Any], Any] = np.float32

# Without numba's runtime a loop cannot allocate, and so passing an array costs no atomic reference count.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

_IMPORT = re.compile(r"^from ([\w.]+) import ([\w, ]*)", re.MULTILINE)


class _QuickCache(FunctionCache):  # type: ignore[misc]
    """numba's own cache sets up the whole compiler before it loads anything, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        with suppress(OSError, EOFError, pickle.UnpicklingError):  # a full disk must not stop the model
            self._save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """A loop that Python calls. It releases the GIL, and is cached on disk if there is a place to write."""
    # numba's cache notices changes only in a kernel's own file, but steps and constants come from other files too.
    # Nor does it tell loops with bounds checks from those without. So both go into the kernel's name in the cache.
    function.__qualname__ += f"_{_checksum(function.__module__):08x}{'_checked' if numba.config.BOUNDSCHECK else ''}"
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):
        dispatcher._cache = _QuickCache(function)
    return cast(Function, dispatcher)


def entry_point(function: Function, arguments: tuple[Any, ...]) -> Function:
    """Returns a kernel that skips numba's slow check of types. It must only get arguments of the types of these."""
    return cast(Function, function.compile(tuple(map(numba.typeof, arguments))))  # type: ignore[attr-defined]


def cached_arrays(make: Callable[[], list[Array]], version: int) -> list[Array]:
    """Returns what `make` returns, from a file beside the compiled loops once it has been made.

    It is made again when `version`, or the source that `make` depends on, changes.
    """
    try:
        path = Path(_QuickCache(make).cache_path, f"{make.__name__}_{_checksum(make.__module__):08x}{version:08x}.npz")
    except RuntimeError:  # there is no place for a cache
        return make()
    with suppress(OSError, EOFError, ValueError, BadZipFile), np.load(path) as stored:
        return list(stored.values())
    arrays = make()
    with suppress(OSError), atomic_write(path) as file:
        np.savez(file, *arrays)
    return arrays


def _checksum(module: str) -> int:
    """Returns a checksum of a module's source and of all that it imports, directly or not, from the project."""
    modules = [module]
    for importer in modules:
        modules += (name for name in _read_module(importer)[1] if name not in modules)
    return zlib.crc32(b"".join(_read_module(name)[0] for name in modules))


@cache
def _read_module(module: str) -> tuple[bytes, list[str]]:
    """Returns a module's source, and the modules of its own package or of this one that it imports from."""
    source, imported = Path(sys.modules[module].__file__ or "").read_bytes(), list[str]()
    for origin, names in _IMPORT.findall(source.decode()):
        if origin.partition(".")[0] in (module.partition(".")[0], __package__):
            imported += origin, *(f"{origin}.{name}" for name in names.split(", "))
    return source, [name for name in imported if name in sys.modules]


def step(function: Function) -> Function:
    """A part of a kernel, inlined there. Python cannot call it."""
    return cast(Function, numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function))


def rare_step(function: Function) -> Function:
    """A part of a kernel that seldom runs. It is not forced inline, which keeps the hot loop small."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    return cast(Callable[..., Any], intrinsic(definition))


@_instruction
def prefetch(_typing: Any, array: Any, row: Any) -> Any:
    """Starts to load `array[row]` into the cache."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        table = context.make_array(array)(context, builder, arguments[0])
        index = context.cast(builder, arguments[1], row, numba.intp)
        offset = builder.mul(index, builder.extract_value(table.strides, 0))
        address = builder.gep(builder.bitcast(table.data, ir.IntType(8).as_pointer()), [offset])
        flag = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = builder.module.declare_intrinsic("llvm.prefetch", [address.type], shape)
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, for every cache level, data

    return numba.void(array, row), emit


@_instruction
def rarely(_typing: Any, condition: Any) -> Any:
    """The condition, with a hint to keep what it guards out of the hot path."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        bit = ir.IntType(1)
        expect = builder.module.declare_intrinsic("llvm.expect", [bit], ir.FunctionType(bit, [bit, bit]))
        return builder.call(expect, [arguments[0], bit(0)])

    return numba.boolean(numba.boolean), emit


@_instruction
def lowest_bit(_typing: Any, bits: Any) -> Any:
    """The position of the lowest bit that is set."""
    return bits(bits), lambda _context, builder, _signature, arguments: builder.cttz(arguments[0], ir.IntType(1)(0))


@_instruction
def either(_typing: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """`if_true if condition else if_false`, without a branch for the processor to guess wrongly."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        choice = builder.select(*arguments)
        choice.set_metadata("unpredictable", builder.module.add_metadata([]))
        return choice

    result = numba.types.unliteral(if_true)
    return result(numba.boolean, result, result), emit
