"""What the multinomial loss needs besides: a score for each class, and the Hessian between the classes."""
