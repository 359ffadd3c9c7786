"""Data that entities carry, one file per component."""
