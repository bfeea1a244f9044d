"""How the planner finds a route: a determinised task, its graph, and searches on it."""
