"""Sampling, blending, root motion and controllers."""
