"""Interactions: rules such as 1{age >= 60 and region in (north, east)}, as more features of the same lasso.

`solver` has the method. `clauses` says what a rule is, `space` which rules there are, and `block` makes some
of them features. `scan` and `triples` find the rules that should join, and `gram` keeps their Hessian.
"""
