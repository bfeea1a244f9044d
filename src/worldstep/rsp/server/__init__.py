"""Many sessions at once: listeners, deadlines, worker processes and shutdown."""
