"""What `esper-rig view` shows. Import its modules only after `open_window`."""
