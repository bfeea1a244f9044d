"""An agent's seed."""

from hashlib import blake2b


def agent_seed(seed: int) -> int:
    """A one-way function of a run's seed: an agent's draws neither follow the world's nor give its seed back."""
    return int.from_bytes(blake2b(hex(seed).encode(), digest_size=8, person=b"worldstep agent").digest())
