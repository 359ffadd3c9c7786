"""Assets in the form that kernels read. Each table is built on first use and freed with its asset."""
