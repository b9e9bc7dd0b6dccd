"""The design, the sums over shards, and the solvers of the weighted lasso."""
