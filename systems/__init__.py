"""One `esper.Processor` per file."""
