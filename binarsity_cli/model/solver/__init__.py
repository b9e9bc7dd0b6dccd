"""Penalised GLMs on binned columns, solved without ever building the design matrix.

The model is a GLM whose features are steps, 1{bin >= k}, and indicators of levels. With X that matrix, b the
coefficients and w the penalty weights, the main problem is the weighted lasso

    minimise over b    mean loss(X b + offset, y) + lambda * sum_j w_j |b_j|.

Read the modules in this order.

1. The data. `basis` says what X is, and `design` adds other blocks of features to it. `codes`, `shard` and
   `rows` compute X b and X' r from bin codes, and `gram` computes X' W X. `problem` holds all that is fixed.
2. Newton's method. `objective` is what is minimised, `newton` the one loop, `line_search` its line search,
   and `subproblem` the quadratic problem of one iteration. The loop gets its Hessian from a `Curvature`.
3. Its users. `lasso` takes its curvature from `hessian` or `quasi_newton`, and `path` cross-validates lambda.
   `rules` adds interactions to the lasso, `search` finds the best few steps, and `unpenalized` is maximum
   likelihood. `fista` is a first-order method that stands apart.

`risk_sets` and `classes` hold what Cox's loss and the multinomial loss need besides. `speed` holds the
constants that steer speed alone.

Words used throughout, with what glum or scikit-learn would call them:

    column        a column of the user's table, which is cut into bins
    feature       a column of X: one step, indicator or rule. Each has one coefficient
    step          the feature 1{bin >= k}, and never a turn of Newton's loop, which is an iteration
    chain         the ordered bins of one column, and the steps between them
    effect        what a bin adds to the score
    score         the linear predictor X b (eta, raw_prediction). The multinomial loss has one for each class
    slope         the derivative of one row's loss in its score (gradient_rows)
    curvature     the second derivative of one row's loss (hessian_rows)
    strength      lambda (alpha). A feature's entry lambda is the one below which it would join the model
    binarsity     the number of steps: coefficients that are not zero, the intercept aside
    violation     a coefficient's distance from its optimality condition (the minimum-norm subgradient)
    pass          one sweep over the rows, which gives the loss and its gradient
    cases         the number of independent observations that some rows stand for, whatever their weights
    held_out      the number of the fold that a sum leaves out, or None to use every row

A few words have a second meaning, which their place tells:

    curvature     a `Curvature` is the object that gives Newton's loop its Hessian
    held_out      of a `Point`: the loss on that fold's rows
    level         a value of a text column. In `fista` and `best_level`: a constant that is added to the score
    support       of a bin: the cases that speak for a rise or a fall of its effect (`Basis.with_support`).
                  In `training.budget`, as in statistics: the coefficients that are not zero
    cell          an entry of an array, where sizes are counted. In `rules`: bins that no clause tells apart.
                  In `risk_sets`: one event time of one stratum
    weight        of a row: see `shard`. Of a feature: its w_j in the penalty (P1)
"""
