"""Operations on rows, against numpy's own."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from dabench.toolkit import column_medians

cells = st.floats(-1e100, 1e100) | st.just(np.nan)


@given(arrays(float, array_shapes(min_dims=2, max_dims=2), elements=cells))
def test_column_medians_leave_out_missing_cells(X):
    filled = [column[~np.isnan(column)] for column in X.T]
    assert column_medians(X).tolist() == [np.median(each) if len(each) else 0 for each in filled]
