"""The kernels of `Locomotion` and `FootLock`. A tick plans the steps, reads the ground, and poses."""
