"""What can go wrong with a peer."""

from worldstep.errors import WorldstepError


class PortError(WorldstepError):
    """The peer could not be started or used. Unless this is a `SimulatorError`, the port is now closed."""


class SimulatorError(PortError):
    """The peer answered a request with a failure, and goes on serving."""


class PeerTimeoutError(PortError):
    """The peer did not answer in time."""


class PeerExitedError(PortError):
    """The peer ended, or closed its end of the port."""


class PortProtocolError(PortError):
    """What came over the port is not the protocol."""
