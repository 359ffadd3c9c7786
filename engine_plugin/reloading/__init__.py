"""Replaces a model on living entities when its files change."""
