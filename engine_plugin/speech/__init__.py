"""Mouth shapes over time, from phonemes or from sound."""
