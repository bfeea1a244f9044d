"""Agents, written against the agent's view only."""
