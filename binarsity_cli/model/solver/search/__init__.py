"""The best few steps within a budget, by adding and swapping them. It finds a local optimum."""
