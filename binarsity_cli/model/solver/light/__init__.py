"""Newton steps without a Hessian matrix, in time and memory that are linear in the bins."""
