"""Each scene is the module of its name, whose `Scene` is a `Demo`."""
