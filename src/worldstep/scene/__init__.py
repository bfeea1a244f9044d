"""3-D scenes for Monty: agents that carry cameras round meshes and primitives."""
