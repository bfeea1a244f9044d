"""The grounder, which is plain Python, and the ground executor, which runs its output in Numba kernels."""
