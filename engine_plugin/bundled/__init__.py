"""The character that comes with the package, built by code so that it needs no file."""

from engine_plugin.bundled.character import bundled_character as bundled_character
