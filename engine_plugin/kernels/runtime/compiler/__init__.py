"""Turns kernels into machine code. It alone imports numba and llvmlite."""
