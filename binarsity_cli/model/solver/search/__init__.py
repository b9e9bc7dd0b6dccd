"""The best few steps: subset selection by local search, for a budget of steps or limits on the bins.

`search` has the method. It proposes moves with `swaps`, on a quadratic model from `hessian_rows`, and checks
them with `refit`. `limits` says where a step may go. `chains`, `levels` and `class_levels` order a text
column's levels, so that they can be cut like numbers.
"""
