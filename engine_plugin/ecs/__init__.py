"""What components are built from, and the one door to esper's private tables."""
