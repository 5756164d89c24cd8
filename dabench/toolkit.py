"""What the built-in methods and selectors are built from, for anyone's to build on.

They import nothing else of dabench but its top level and `dabench.theory`.
"""

from sklearn.utils._param_validation import Interval, StrOptions

from dabench.core.arrays import (
    Floats,
    Labels,
    Mask,
    Matrix,
    as_matrix,
    check_domains,
    column_medians,
    is_sparse,
    same_rows,
    stack_columns,
    stack_rows,
    to_dense,
)
from dabench.core.folds import assign_folds
from dabench.core.problem import Answers, Problem
from dabench.core.resources import require_memory, thread_count
from dabench.core.schema import Schema
from dabench.core.settings import UNKNOWN
from dabench.core.targets import COVERAGE, FAILED, probabilities
from dabench.estimators.base import (
    COUNT,
    COUNT_OR_ZERO,
    NON_NEGATIVE,
    POSITIVE,
    SEED,
    Classifier,
    Estimator,
    OpenSetClassifier,
    Regressor,
    TransductiveClassifier,
)
from dabench.estimators.one_vs_rest import OneVsRest
from dabench.estimators.outputs import fit_temperature
from dabench.estimators.pipeline import Pipeline
from dabench.estimators.sharing import LastResult, Shared
from dabench.estimators.source_model import SourceModel
from dabench.selection.candidates import Candidates, FittedGrid, Fold
from dabench.selection.estimation import Evidence

__all__ = [
    "COUNT",
    "COUNT_OR_ZERO",
    "COVERAGE",
    "FAILED",
    "NON_NEGATIVE",
    "POSITIVE",
    "SEED",
    "UNKNOWN",
    "Answers",
    "Candidates",
    "Classifier",
    "Estimator",
    "Evidence",
    "FittedGrid",
    "Floats",
    "Fold",
    "Interval",
    "Labels",
    "LastResult",
    "Mask",
    "Matrix",
    "OneVsRest",
    "OpenSetClassifier",
    "Pipeline",
    "Problem",
    "Regressor",
    "Schema",
    "Shared",
    "SourceModel",
    "StrOptions",
    "TransductiveClassifier",
    "as_matrix",
    "assign_folds",
    "check_domains",
    "column_medians",
    "fit_temperature",
    "is_sparse",
    "probabilities",
    "require_memory",
    "same_rows",
    "stack_columns",
    "stack_rows",
    "thread_count",
    "to_dense",
]
