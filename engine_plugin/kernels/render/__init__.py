"""The work of a frame that grows with the number of entities."""
