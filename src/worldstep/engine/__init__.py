"""Syntax tree -> core rules -> executors."""
