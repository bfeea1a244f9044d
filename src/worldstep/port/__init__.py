"""A world in a child process: `PortWorld` drives a peer, and `peer.serve` is one."""
