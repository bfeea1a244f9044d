"""The Remote Simulator Protocol: its I/O-free core, transports, server and clients."""
