from howsure.model import Ensemble, RTNet
from howsure.stimuli import task_digits, task_pool


def test_training_learns_the_digits_and_never_replaces_an_instance(howsure, mnist_folder, tmp_path):
    train = "rtnet", "train", "--out", tmp_path, "--instances", 1, "--seed", 4
    assert "correct on clean test digits" in howsure(*train, "--epochs", 1)
    [instance] = Ensemble.load(tmp_path).instances
    digits = task_digits(task_pool())
    assert (RTNet.load(instance).decide(digits.images, noise=0, threshold=3).choice == digits.labels).mean() > 0.95

    written = instance.path.stat().st_mtime_ns
    howsure(*train, "--epochs", 1)
    assert "trained with other settings" in howsure.refusal(*train, "--epochs", 2)
    assert instance.path.stat().st_mtime_ns == written
