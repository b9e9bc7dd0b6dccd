"""Newton iterations without a Hessian matrix (L-BFGS), in time and memory that are linear in the bins.

Read `hessian` for the approximation, `model` for its subproblem, and `curvature` for what is kept between
steps. `aliases` finds the duplicate features that the approximation cannot see.
"""
