"""Attachments and level of detail."""
