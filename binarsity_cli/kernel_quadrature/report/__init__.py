"""The reports on one rule and on convergence."""
