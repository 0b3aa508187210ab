import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import ndtr

from howsure.analysis import meta_d
from howsure.analysis.sdt import rating_counts, simulate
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
    fit = meta_d([3, 1, 2, 2], [2, 2, 1, 3])
    assert np.isnan(fit.meta_d)
    assert "d' is 0" in fit.note
    for counts in ([1, 2, 3], [1, 2, 3, -1]):
        with pytest.raises(InputError):
            meta_d(counts, counts)


def test_the_reference_tables(reference):
    rows = reference("metad_reference")
    fits = [
        meta_d(*(np.array(text.split(), float) for text in pair)) for pair in zip(rows.nR_S1, rows.nR_S2, strict=True)
    ]
    assert len(fits) == 48
    np.testing.assert_allclose([fit.meta_d for fit in fits], rows.ref_metad, atol=1e-3, rtol=0)
    np.testing.assert_allclose([fit.log_likelihood for fit in fits], rows.ref_logL, atol=1e-4, rtol=0)
    assert [name for name, fit in zip(rows.id, fits, strict=True) if fit.note] == ["hmetad_issue21_d0"]


@given(s=st.floats(0.5, 1.6), d=st.floats(0.8, 2.5), c=st.floats(-0.5, 0.5))
def test_an_ideal_observer_with_unequal_variances_has_an_m_ratio_of_1(s, d, c):
    edges = c + np.array([-np.inf, -1.2, -0.5, 0, 0.4, 1, np.inf])
    fit = meta_d(1e9 * np.diff(ndtr(edges + d / 2)), 1e9 * np.diff(ndtr((edges - d / 2) * s)), s)
    assert (fit.d_prime, fit.m_ratio) == pytest.approx((d / np.sqrt((1 + s**-2) / 2), 1), abs=1e-4)


def observer(d, c, m):
    criteria = {
        f"theta_{side}.{n}": m * c + sign * n / 2 for side, sign in (("minus", -1), ("plus", 1)) for n in (1, 2, 3)
    }
    return {"d_1": d, "c": c, "m": m} | criteria


def test_each_response_has_its_own_meta_d():
    low, high = (simulate("ITGcm", observer(1.5, 0.3, m), 10**9)[0] for m in (0.4, 1.1))
    rows = rating_counts(np.stack([low[:, 0], high[:, 1]], axis=1))
    assert [meta_d(*rows, response=side).m_ratio for side in (1, 2)] == pytest.approx([0.4, 1.1], abs=1e-3)


@pytest.mark.parametrize(("d", "c", "m"), [(1.5, 0, 0.8), (0.8, 0.4, 0.5), (2.4, -0.6, 1.1)])
def test_intervals_cover_the_truth_with_400_trials(d, c, m):
    fit = meta_d(*rating_counts(simulate("ITGcm", observer(d, c, m), np.full((1000, 1, 2), 200))[:, 0]))
    for (low, high), truth in ((fit.meta_d_interval.T, m * d), (fit.m_ratio_interval.T, m)):
        assert 0.92 <= ((low < truth) & (truth < high)).mean() <= 0.98
