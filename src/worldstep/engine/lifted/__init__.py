"""The lifted executor: generated Python joins over hash indexes. It needs neither NumPy nor Numba."""
