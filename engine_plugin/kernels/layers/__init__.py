"""The kernels of the procedural layers. Each runs over a table with a row for every layer of its kind."""
