"""Makes a kernel's entry point a built-in function, which is several times quicker to call than ctypes.

The entry point reaches Python's stable C API through a table. So one library serves every version of Python,
and is linked to none.
"""

import ctypes
from collections.abc import Callable
from typing import Any

API = (
    *("PyLong_AsLongLong", "PyFloat_AsDouble", "PyObject_IsTrue", "PyObject_GetBuffer", "PyBuffer_Release"),
    *("PyErr_Occurred", "PyErr_SetString", "PyEval_SaveThread", "PyEval_RestoreThread"),
    *("Py_BuildValue", "PyBool_FromLong", "TypeError", "IndexError"),
)
TABLE = "_table"  # Each entry point has a pointer to the table, under its own name with this ending.
_FASTCALL = 0x80


class _Method(ctypes.Structure):
    """PyMethodDef"""

    _fields_ = [
        ("name", ctypes.c_char_p),
        ("entry", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    ]


_table = (ctypes.c_void_p * len(API))(
    *(ctypes.cast(ctypes.pythonapi[name], ctypes.c_void_p) for name in API[:-2]),
    id(TypeError),
    id(IndexError),
)
_new_function = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)


def bind(symbol: str, address_of: Callable[[str], int], owner: object) -> Any:
    """`owner` keeps the code in memory."""
    ctypes.c_void_p.from_address(address_of(symbol + TABLE)).value = ctypes.addressof(_table)
    method = _Method(symbol.encode(), address_of(symbol), _FASTCALL, None)
    # Python reads the method as it frees the function, and after it has let go of what that owns.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(method))
    return _new_function(ctypes.addressof(method), (owner, _table), None)
