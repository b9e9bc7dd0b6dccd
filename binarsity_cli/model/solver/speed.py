"""The constants that steer speed and memory alone, and the model of costs that chooses between methods.

None of them changes the problem that is solved, or the tolerance that a solution must meet. A rough fit on a
path may differ within that tolerance. Constants that do shape a model stay beside their method.

Costs are rough nanoseconds on one core; only their ratios matter.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Speed:
    """The thresholds at which one method gives way to another. Lower one to run it on a small table."""

    hessian_samples: tuple[int, ...] = (12_500, 25_000, 50_000, 100_000, 200_000)
    """Rows from which a Hessian may be estimated. Each sample is gathered once, so there are few sizes."""
    cheap_hessian: float = 3.0
    """In passes. Quasi-Newton iterations take the place of a Hessian that costs more."""
    scanned_pairs: int = 200
    """The most pairs of columns that one round scans for rules. Each costs a histogram over all rows."""
    rule_sample: int = 50_000
    """Rows for the Hessian between rules, which keeps a bit for each row and rule."""
    rule_sample_of_a_search: int = 5000
    """The same for the lassos that only prepare a search, which are smaller."""
    packed_rows: int = 4096
    """A shorter shard is not packed: its look-up tables would be longer than its columns."""
    packed_cells: int = 400_000
    """Nor is one with fewer cells, whose one-hot matrix stays in the processor's cache."""


# Temporary arrays.

BATCH_CELLS = 2_000_000
"""Of a dense piece of X: 16 MB, and enough for a matrix product to run at full speed."""
SCATTER_CELLS = 400_000
"""Short histograms share a call up to this many values, since threads gain little from short calls."""
ONE_HOT_CELLS = 250_000
"""Of one sparse one-hot matrix, so that the array of ones that they all share stays in the cache."""


def batch_rows(n_features: int) -> int:
    """How many rows of so many features to build at once. Under 256, the calls would cost the most."""
    return max(256, BATCH_CELLS // n_features)


# Passes over the rows.

ALWAYS_PACKED_ROWS = 65_000
"""A shard this long is packed however narrow it is, since there may be more shards than memory holds."""
LARGEST_JOINT_CODE = 130 * 130
"""Columns are packed together up to this many joint bins, whose table of effects stays in the cache."""
WIDE_TABLE, FEW_COLUMNS_USED = 50, 0.2
"""With more columns than the first, and at most that share of them in the model, a pass skips the others."""
SPARSE_LEVELS = 200
"""With more indicators than this, a column's map from bins to features is a sparse matrix."""
CACHED_SCORE_ROWS = 5_000_000
"""Cox's loss takes two passes. Up to this many rows, the second reuses the scores of the first."""
FEW_ROWS_SUMMED = 0.5
"""If a smaller share of the values is not zero, as in a rule's row of a Hessian, rules sum those alone."""
CACHED_RULE_BYTES = 120_000_000
"""Up to this size, a fold keeps which rows meet each rule from one pass to the next."""

# Hessian matrices.

SAMPLE_ROWS_PER_COEFFICIENT = 60
"""A sampled Hessian with fewer rows than this for each coefficient in use is too noisy to converge fast."""
CHEAP_SAMPLE_RATIO = 25
"""The Hessian of one row in so many costs about one pass, so a smaller sample would save nothing."""
SAMPLE_GROWTH = 3
"""A sample whose Hessian gave a poor iteration is replaced by one at least this many times as large."""
GOOD_CONTRACTION, POOR_CONTRACTION = 0.03, 0.6
"""Shares of the violation that an iteration leaves: the first on a new Hessian; past the second, renew it."""
LARGEST_KEPT_HESSIAN = 1500
"""A larger one would seldom serve the next lambda, and each fold would hold one."""
ROUGH_LASSO_ITERATIONS, ROUGH_LIKELIHOOD_ITERATIONS = 25, 10
"""A family's rough Hessian crawls where an effect runs off. After so many, the exact one is used."""
COX_SPANS_PER_STRATUM, COX_SPANS = 8, 256
"""Cox's rough Hessian pools the event times into this many spans a stratum, and at most so many in all."""
COX_ROWS_PER_CELL = 8
"""With this many rows for each event time, a shard sends its sums by time instead of its rows' terms."""


def rows_per_rare_bin(sample_size: int) -> float:
    """That a sample keeps, lest its curvature be zero or wild. Fewer in a small one, where all are rare."""
    return min(40, sample_size / 300)


def working_set_size(n_active: int, spare_room: int, n_scores: int) -> int:
    """How many coefficients a Hessian covers. More cost more to sum, but serve more lambdas of a path."""
    if n_scores > 1:  # Between classes a Hessian is costly, and seldom outlasts one lambda.
        return 80 + int(1.3 * n_active)
    return max(spare_room, min(100 + int(2.5 * n_active), 600 + int(1.3 * n_active)))


def spare_room(n_rows: int, n_columns: int, is_quadratic: bool) -> int:
    """A working set that is next to free: on a long, narrow table the histograms cost the same at any size.

    The Hessian of least squares never goes stale, so it is worth making larger.
    """
    if n_columns >= 100:
        return 0
    return min(1200, n_rows // (4 if is_quadratic else 16))


def most_wasted_iterations(hessian_cost: float) -> float:
    """That an old Hessian may cost before it is renewed. A new one ages too, so it must be clearly better."""
    return 1 + 2 * hessian_cost


def most_entering(n_active: int) -> int:
    """Coefficients that join the active set in one round. Of more, most would leave again."""
    return 16 + n_active // 4


def most_pinned(n_members: int) -> int:
    """Coefficients that a Cholesky factor holds at zero before factoring afresh is cheaper."""
    return 12 + n_members // 12


# Quasi-Newton iterations.

MOVES_PER_ITERATION, MOST_MOVES = 3, 24
"""L-BFGS remembers the first for each iteration that a lambda takes, up to the second. Each costs time."""
NEAR_THRESHOLD = 0.7
"""A zero joins the working set once its gradient is this share of its penalty."""
NEAR_THRESHOLD_WITH_RAMPS, WAITING_PER_COLUMN = 0.95, 4
"""Ramps overlap, so many are near at once. Each column's block costs the square of those that it holds."""
CURVATURE_LIFE, CURVATURE_LOSS_CHANGE = 4, 0.003
"""The curvatures by bin are summed again after so many iterations, if the loss has changed by this share."""
CROWDED_CUTS_PER_ROW = 0.45
"""With more cuts than this for each row, columns are too entangled for a correction of low rank."""
LAMBDAS_PER_CONSTANT_HESSIAN = 10
"""A Hessian of least squares over all coefficients never goes stale, so about this many share its cost."""
PACE_FIRST_CHECK, PACE_CHECK_EVERY = 8, 4
"""The iterations at which the pace is judged. The violation falls unevenly, so fewer would mislead."""


def quasi_newton_retry(n_active: int) -> int:
    """The size of model at which quasi-Newton iterations get another try, after they failed at this size."""
    return 1000 + 2 * n_active


# The path.

LEADING_FOLDS = 5
"""The folds that keep their Hessians from one lambda to the next. Memory does not grow with further ones."""
WARM_START_MARGIN, RULE_WARM_START_MARGIN = 1.3, 1.2
"""A warm start skips a lambda that is less than this factor above its goal, as it would be solved twice."""

# Rules.

NEW_RULES_PER_ROUND = 200
"""Of more that joined together, most would leave again."""
SCANNED_CELLS, FEWEST_SCANNED_PAIRS = 40_000_000, 20
"""On a long table a round scans fewer pairs, so that rows times pairs stays near the first."""
PAIRS_PER_CALL = 2000
"""Pairs whose histograms a shard returns at once, at 8 kB each."""
PAIRS_WITH_KEPT_WEIGHTS = 500
"""The penalty weights of their rules are kept from one round to the next, at 64 kB a pair."""
ROUNDS_WORTH_A_GUESS = 3
"""With more pairs than this many rounds scan, they are first ranked roughly."""
GUESSED_COLUMNS_AT_ONCE = 40
"""The rough ranking of pairs takes bands of this many columns, which skips most of the symmetric half."""
RULE_SAMPLE_GROWTH = 4
"""The last rounds of a final fit take a larger sample, since its noise sets their rate of convergence."""
SLOW_RULE_ROUND = 5
"""Any fit takes it after a round of so many iterations, a sign that the sample misses the rows of a rule."""
RULE_HESSIAN_PATIENCE = 8
"""Poor iterations that are borne before a larger sample, or all rows, give the Hessian between rules."""
RULE_HESSIAN_STRIP = 160
"""Its new rows are summed so many at a time: enough for a matrix product to run near full speed."""
RULE_HESSIAN_COST = 2.0
"""In Newton iterations: bringing that Hessian up to date, and factoring it."""
FIRST_RULE_DRIFT, LATER_RULE_DRIFT = 1.0, 0.25
"""A row's part is corrected once its curvature changes by this share: at the start of a solve, and later."""
MOST_CORRECTED_ROWS = 0.7
"""Past this share of the rows, all are summed afresh."""
SPARE_STEPS_WITH_RULES = 60
"""Places in its working set for steps that are still zero, besides those for the waiting rules."""


def new_rules_per_round(n_in_use: int) -> int:
    """In a final fit. Each round of a large model costs a large Hessian, so it should have few."""
    return max(NEW_RULES_PER_ROUND, n_in_use // 2)


# FISTA.

FISTA_CHECK_EVERY = 10
"""Iterations between certificates, each of which costs a pass."""

# The search.

CACHED_HESSIAN_CELLS = 1_000_000
"""Of the Hessian rows that one fold's search keeps."""
SLOW_REFIT = 0.1
"""If an iteration of a refit gains more than this share of what the last one did, its Hessian is renewed."""

# Threads. On smaller tables the work is mostly short calls, and threads only fight over the interpreter.

BINNING_ROWS_WORTH_THREADS = 20_000
"""For choosing the columns' bins side by side."""
ROWS_WORTH_THREADS = 5000
"""For anything with rules or a search."""
LASSO_CELLS_WORTH_THREADS, SEARCH_CELLS_WORTH_THREADS = 700_000, 400_000
"""Rows times columns, for running folds side by side."""

# The model of costs.


def pass_cost(n_rows: int, n_columns: int, n_scores: int) -> float:
    """For each score: the calls, then each row's loss, and its look-up and sum in every column."""
    return n_scores * (300_000 + n_rows * (15 + 2 * n_columns))


def explicit_gram_cost(n_rows: int, n_features: int) -> float:
    """Building each value of X, and multiplying it with the others of its row."""
    return n_rows * n_features * (5 + n_features / 30)


def histogram_gram_cost(n_rows: int, n_features: int, n_columns: int, n_ramp_bins: int = 0) -> float:
    """A histogram for each pair of columns, the calls for each column, and the entries of the result.

    The bins of columns with ramps cannot be merged, so their histograms are large enough to count.
    """
    n_pairs = n_columns * (n_columns + 1) / 2
    of_ramps = n_ramp_bins**2 * (1 + n_features / n_columns / 20)
    return n_pairs * 1.8 * n_rows + 200_000 * n_columns + 10 * n_features**2 + of_ramps


def cholesky_cost(n_active: int) -> float:
    return n_active**3 / 60


def newton_iterations(log_reduction: float) -> float:
    """About how many iterations on a Hessian matrix divide the violation by exp(log_reduction)."""
    return 2 + log_reduction / 2


def subproblem_cost(n_active: int) -> float:
    """The triangular solves of one iteration on a Hessian matrix."""
    return 8 * n_active**2


def quasi_newton_subproblem_cost(n_active: int, n_scores: int, has_ramps: bool) -> float:
    """It is linear in the coefficients. Several scores were measured to add a fixed cost."""
    return (10_000 if has_ramps else 3000) * n_active + (2_000_000 if n_scores > 1 else 0)
