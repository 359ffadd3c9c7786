"""One reader per file format, all ending in one builder, and the GLB writer."""
