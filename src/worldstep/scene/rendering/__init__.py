"""A z-buffer renderer in Numba, which draws what MuJoCo draws for Monty."""
