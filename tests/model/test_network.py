import numpy as np
import pytest
import torch
from scipy import stats

from howsure.core.errors import InputError
from howsure.model import Ensemble, Recipe, RTNet, recipe_for
from howsure.stimuli import task_digits, task_pool


@pytest.fixture(scope="module")
def network():
    return RTNet.load(Ensemble.load().instances[0])


@pytest.fixture(scope="module")
def digits():
    return task_digits(task_pool()[:3000])


@torch.no_grad()
def test_the_fast_path_has_the_distribution_of_drawing_every_weight(network, digits):
    image = digits.images[:1]
    fast = network.decide(image.repeat(2000, axis=0), noise=0, threshold=99, max_steps=2).logits

    torch.manual_seed(0)
    pixels = torch.tensor(image[None]).float()
    features = network.trunk((pixels - pixels.mean()) / pixels.std(correction=0)).flatten()

    def one_step():
        x = features
        for depth, layer in enumerate(network.dense):
            x = torch.nn.functional.dropout(x.relu(), network.recipe.dropout) if depth else x
            x = torch.normal(layer.mean, layer.log_sd.exp()) @ x + layer.bias
        return x.numpy()

    plain = np.array([one_step() + one_step() for _ in range(2000)])
    assert stats.ks_2samp(fast, plain).pvalue.min() > 0.001
    assert np.corrcoef(fast.T) == pytest.approx(np.corrcoef(plain.T), abs=0.12)


@torch.no_grad()
def test_alexnet_too_has_the_distribution_of_drawing_every_weight(digits):
    network, generator = RTNet("alexnet", recipe=Recipe(dropout=0)), torch.Generator().manual_seed(0)
    first = network.see(image := torch.tensor(digits.images[:1]), 0, generator)
    fast = network.step(type(first)(*(part.expand(600, -1) for part in first)), generator).numpy()
    features, plain = network.trunk(network.noisy(image, 0, generator)).flatten(), []
    layers = [(layer.mean.T.contiguous(), layer.log_sd.T.exp().contiguous(), layer.bias) for layer in network.dense]
    for _ in range(40):
        x = features
        for mean, sd, bias in layers:
            active = x > 0  # the other units' weights make no difference
            x = x[active] @ torch.normal(mean[active], sd[active], generator=generator) + bias
        plain.append(x.numpy())
    scores = (np.array(plain) - fast.mean(axis=0)) / fast.std(axis=0)
    assert stats.kstest(scores.ravel(), "norm").pvalue > 0.001
    assert scores.std() == pytest.approx(1, abs=0.12)
    assert [layer.out_channels for layer in network.trunk if hasattr(layer, "weight")] == [96, 256, 384, 384, 256]
    assert network.decide(digits.images[:3], noise=2.1, threshold=3, max_steps=2).timed_out.all()


def test_the_published_recipe_adds_uniform_noise_to_the_enlarged_image(digits):
    network = RTNet(recipe=recipe_for("compact", "published"))
    network.layout = network.layout._replace(side=227)
    clean, noisy = (network.noisy(torch.tensor(digits.images[:1]), level, torch.Generator()) for level in (0, 2.1))
    assert (clean.shape, clean.min().item()) == ((1, 1, 227, 227), pytest.approx(-0.1307 / 0.3081))
    assert stats.kstest((noisy - clean).flatten(), "uniform", (0, 2.1)).pvalue > 0.001


def test_a_trial_ends_when_summed_softmax_first_reaches_the_threshold(digits):
    class Steady(RTNet):
        def step(self, first, generator):
            return torch.tensor([[0.1, 0.1, 0.4, 0.1, 0.1, 0.1, 0.05, 0.05]]).log().repeat(len(first.mean), 1)

    decisions = Steady().decide_at(digits.images[:2], noise=0, thresholds=[0.3, 1, 3], max_steps=5)
    assert decisions.steps[:, 0].tolist() == [1, 3, 5]
    assert decisions.timed_out[:, 0].tolist() == [False, False, True]
    assert (decisions.choice == 3).all()
    assert decisions.evidence[:, 0, 2] == pytest.approx([0.4, 1.2, 2.0])
    assert decisions.logits[:, 0, 2] == pytest.approx(np.array([1, 3, 5]) * np.log(0.4))


def test_every_shipped_instance_reads_clean_digits(digits):
    instances = Ensemble.load().instances
    assert [instance.seed for instance in instances] == list(range(60))
    assert sum(instance.path.stat().st_size for instance in instances) < 12e6
    assert min(instance.accuracy for instance in instances) > 0.97
    for instance in instances[::6]:
        decisions = RTNet.load(instance).decide(digits.images, noise=0, threshold=3)
        assert (decisions.choice == digits.labels).mean() > 0.97


def test_noise_and_errors_slow_it_and_a_higher_threshold_helps(network, digits):
    easy, hard = (network.decide_at(digits.images, noise, [0.5, 6]) for noise in (2.3, 3.5))
    right = hard.choice == digits.labels
    assert (easy.choice[1] == digits.labels).mean() > right[1].mean() + 0.1
    assert easy.steps[1].mean() < hard.steps[1].mean()
    assert hard.steps[1][~right[1]].mean() > hard.steps[1][right[1]].mean()
    assert right[1].mean() > right[0].mean()
    assert not hard.timed_out.any()


def test_seeds_fix_the_weights_and_the_trials(digits):
    def evidence(weights, trials):
        return RTNet(seed=weights).decide(digits.images[:9], noise=2, threshold=1, seed=trials).evidence

    assert evidence(0, 0).shape == (9, 8)
    assert (evidence(0, 0) == evidence(0, 0)).all()
    assert (evidence(0, 0) != evidence(0, 1)).any()
    assert (evidence(0, 0) != evidence(1, 0)).any()


def test_images_scaled_to_one_are_refused(network, digits):
    with pytest.raises(ValueError, match="must be uint8"):
        network.decide(digits.images / 255, noise=1, threshold=3)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: recipe_for("compact", "publshed"), "There is no recipe 'publshed'. Choose from: default, published"),
        (lambda: recipe_for("AlexNet"), "There is no architecture 'AlexNet'"),
        (lambda: RTNet("alexnt"), "There is no architecture 'alexnt'"),
        (lambda: RTNet(recipe="published"), "Give one from recipe_for"),
        (lambda: Recipe(dropout=1), "dropout cannot be 1"),
        (lambda: Recipe(epoch=2), "There is no setting 'epoch'"),
    ],
)
def test_a_misspelt_or_impossible_recipe_is_refused(make, message):
    with pytest.raises(InputError, match=message):
        make()
