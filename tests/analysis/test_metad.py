import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from howsure.analysis import meta_d
from howsure.trials import InputError


def test_the_result_is_metadpys():
    # Subject 0, condition 0 of metadpy 0.1.2's example data, with its result.
    fit = meta_d([7, 6, 14, 5, 5, 8, 2, 3], [1, 2, 3, 7, 8, 12, 8, 9])
    assert (fit.d_prime, fit.meta_d, fit.log_likelihood) == pytest.approx((0.980035, 0.766999, -135.154117), abs=1e-5)


@given(d=st.floats(0.4, 3), c=st.floats(-0.7, 0.7), ratio=st.floats(0.2, 1.5))
def test_expected_counts_give_back_their_meta_d(d, c, ratio):
    rows = []
    for side in (-1, 1):
        below = ndtr(c * ratio + np.array([-np.inf, -1.2, -0.5, 0, 0.4, 1, np.inf]) - side * ratio * d / 2)
        first = ndtr(c - side * d / 2)
        rows.append(1e9 * np.diff(below) * np.repeat([first / below[3], (1 - first) / (1 - below[3])], 3))
    fit = meta_d(*rows)
    assert (fit.d_prime, fit.criterion, fit.m_ratio) == pytest.approx((d, c, ratio), abs=1e-4)


def test_a_batch_of_sparse_tables_equals_them_one_by_one():
    first, second = np.random.default_rng(0).poisson(1.5, (2, 5, 8, 6))
    single = [meta_d(a, b).meta_d for a, b in zip(first.reshape(-1, 6), second.reshape(-1, 6), strict=True)]
    np.testing.assert_allclose(meta_d(first, second).meta_d, np.reshape(single, (5, 8)))


def test_no_sensitivity_gives_no_number_and_bad_counts_an_error():
    assert np.isnan(meta_d([3, 1, 2, 2], [2, 2, 1, 3]).meta_d)
    for counts in ([1, 2, 3], [1, 2, 3, -1]):
        with pytest.raises(InputError):
            meta_d(counts, counts)
