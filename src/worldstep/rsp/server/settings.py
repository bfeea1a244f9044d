"""What a server is told, apart from its problems and addresses."""

import secrets
from dataclasses import dataclass, field
from pathlib import Path

from worldstep.limits import DEFAULT_LIMITS, Limits
from worldstep.rsp.core.observer import Observe
from worldstep.rsp.server.tokens import Tokens


def random_seed() -> int:
    return secrets.randbits(53)  # exact in JSON readers too


@dataclass(frozen=True, kw_only=True)
class Settings:
    seed: int = field(default_factory=random_seed)
    limits: Limits = DEFAULT_LIMITS
    observe: Observe | None = None
    tokens: Tokens | None = None
    certificate: Path | None = None
    key: Path | None = None  # None: it is in the certificate's file
