"""Static OBJ, STL and PLY meshes. trimesh parses them, but opens no file itself: `Source` reads those."""
