"""Each contestant is a process that answers requests on its standard streams."""
