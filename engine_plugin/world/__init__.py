"""Which entity has what: change detection, address tables and the attachment graph."""
