"""Hydra configs. Hydra finds a folder by `pkg://` only if it is a package."""

SEARCH_PATH = f"hydra.searchpath=[pkg://{__name__}]"
USE_WORLDSTEP = "+simulator=worldstep"
