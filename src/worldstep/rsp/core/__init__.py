"""The protocol with no I/O: bytes in, bytes out. Every transport drives these same state machines."""
