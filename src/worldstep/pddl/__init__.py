"""PDDL text to syntax tree and back. Knows nothing of simulation."""
