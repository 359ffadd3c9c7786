"""GLSL 330 core sources."""
