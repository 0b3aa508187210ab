import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from howsure.stimuli import choose_images, noisy_digit, task_digits, task_pool, training_digits


def test_the_shipped_digits_are_the_original_test_set(mnist_folder):
    images, labels = task_digits(np.arange(1, 10_001))
    assert images.tobytes() == gzip.decompress((mnist_folder / "t10k-images-idx3-ubyte.gz").read_bytes())[16:]
    assert list(labels) == list(gzip.decompress((mnist_folder / "t10k-labels-idx1-ubyte.gz").read_bytes())[8:])


def test_images_are_numbered_from_one():
    assert list(task_digits([1, 2, 3, 4, 5]).labels) == [7, 2, 1, 0, 4]
    with pytest.raises(IndexError, match="from 1 to 10000"):
        task_digits([0])


def test_chosen_images_are_distinct_and_stay_when_more_are_asked_for():
    chosen = choose_images(60, seed=0)
    assert len(set(chosen.ravel()) & set(task_pool())) == 480
    assert (task_digits(chosen).labels == np.arange(1, 9)[:, None]).all()
    assert (choose_images(70, seed=0)[:, :60] == chosen).all()
    assert (choose_images(60, seed=1) != chosen).mean() > 0.9


@given(st.integers(1, 10_000), st.floats(0, 10), st.integers(0, 2**40))
def test_noise_stays_within_its_level(image, level, seed):
    added = noisy_digit(image, level, seed) * (1 + level) - task_digits(image).images
    rounding = (1 + level) / 2 + 1e-9
    assert added.min() >= -rounding
    assert added.max() <= 255 * level + rounding


def test_noise_is_uniform_and_differs_between_images_and_seeds():
    first, other_image, other_seed = (noisy_digit(image, 1e6, seed).ravel() for image, seed in [(1, 0), (2, 0), (1, 1)])
    assert np.quantile(first, [0.1, 0.5, 0.9]) == pytest.approx([25.5, 127.5, 229.5], abs=15)
    assert abs(np.corrcoef([first, other_image, other_seed])[0, 1:]).max() < 0.12


def test_missing_training_files_name_the_remedy(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_DATA", str(tmp_path))
    with pytest.raises(OSError, match=r"missing or damaged\. Copy it there, or unset HOWSURE_DATA"):
        training_digits()
