"""The subcommands of `esper-rig`, one per file."""
