"""Syntax tree -> core. Failures, reveals, hiding and goal latching are written here, once."""
