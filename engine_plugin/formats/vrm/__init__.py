"""The VRM extensions of glTF. Version 0.x is first rewritten as 1.0, so that one reader serves both."""
