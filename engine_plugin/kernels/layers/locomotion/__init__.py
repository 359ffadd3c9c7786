"""The kernels of `Locomotion` and `FootLock`.

A tick is `plan_steps`, the ground's heights, and `take_steps`.
"""
