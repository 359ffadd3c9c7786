"""Turns long takes into a library that `Locomotion` plays by motion matching."""
