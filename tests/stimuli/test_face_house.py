import hashlib
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image

from howsure.stimuli import ImageSet
from howsure.stimuli.downloads import public_files
from howsure.stimuli.drawings import drawings
from howsure.stimuli.equating import aperture
from howsure.stimuli.photographs import haxby_files, interior, read_picture


@pytest.fixture(scope="module")
def photographs(haxby_folder):
    return ImageSet.prepare("haxby2001")


def cues(pictures):
    """Mean, contrast, contrast by distance from the centre, and power by spatial frequency and orientation."""
    side = pictures.shape[1]
    y, x = np.indices((side, side)) - (side - 1) / 2
    ring = (np.hypot(x, y) * 10 / side).astype(int).clip(0, 4)
    band = 4 * np.log2(np.hypot(x, y) + 1).astype(int) + (np.arctan2(y, x) / np.pi * 4 + 0.5).astype(int) % 4
    rows = []
    for picture in pictures.astype(float):
        centred = picture - picture.mean()
        power = np.abs(np.fft.fftshift(np.fft.fft2(centred))) ** 2
        energy = np.r_[np.bincount(ring.ravel(), centred.ravel() ** 2), np.bincount(band.ravel(), power.ravel())]
        rows.append([picture.mean(), picture.std(), *np.log1p(energy)])
    return np.array(rows)


def accuracy_from_cues(pictures, categories):
    """Of a ridge classifier, on identities that it has not seen. An identity has four views in a row."""
    features, fold = cues(pictures), np.arange(len(pictures)) % 96 // 4 % 4
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    labels, correct = 2.0 * categories - 3, 0
    for train in (fold != k for k in range(4)):
        seen = features[train]
        weights = np.linalg.solve(seen.T @ seen + 10 * np.eye(seen.shape[1]), seen.T @ labels[train])
        correct += (np.sign(features[~train] @ weights) == labels[~train]).sum()
    return correct / len(labels)


@pytest.mark.parametrize("source", ["haxby2001", "drawn"])
def test_pictures_share_their_mean_contrast_and_spectrum_and_fade_out(source, photographs):
    pictures = (photographs if source == "haxby2001" else ImageSet.prepare(source)).pictures.astype(float)
    assert np.abs(pictures.mean(axis=(1, 2))).max() < 0.001 * pictures.std()
    assert pictures.std(axis=(1, 2)) == pytest.approx(pictures.std(), rel=0.005)
    amplitude = np.abs(np.fft.fft2(pictures))
    assert np.linalg.norm(amplitude - amplitude.mean(axis=0), axis=(1, 2)).max() < 0.05 * np.linalg.norm(amplitude[0])
    assert not pictures[:, aperture(160) < 0.001].any()


def test_low_level_cues_give_away_the_originals_but_not_what_is_shown(photographs):
    originals = np.array([read_picture(path).resize((160, 160)) for paths in haxby_files() for path in paths])
    assert accuracy_from_cues(originals, photographs.categories) > 0.95
    shown = np.array([photographs.noisy(1 + n % 96, 0.09, 0.08, n) for n in range(960)])
    assert accuracy_from_cues(shown, np.tile(photographs.categories, 10)) < 0.6


def test_both_levels_are_rms_contrasts(photographs):
    area = np.square(aperture(160)).sum()
    for contrast, noise in ((0.1, 0), (0, 0.08)):
        shown = photographs.noisy(7, contrast, noise, 1) / 128 - 1
        assert np.sqrt(np.square(shown).sum() / area) == pytest.approx(contrast + noise, rel=0.02)


def test_the_cut_lies_within_the_object_and_takes_the_middle_of_a_scene():
    scene = np.random.default_rng(0).uniform(0, 100, (200, 300)).astype(np.float32)
    assert interior(Image.fromarray(scene), 50).mean() == pytest.approx(scene[:, 50:250].mean(), abs=0.2)
    isolated = np.full_like(scene, 250)
    isolated[90:190, 20:140] = scene[90:190, 20:140]
    assert interior(Image.fromarray(isolated), 50)[aperture(50) > 0.2].max() < 110


def test_a_labs_folders_may_mix_formats_and_faults_are_named(tmp_path):
    for name, group in zip(("Faces", "houses"), drawings(200), strict=True):
        (tmp_path / name).mkdir()
        grey = [Image.fromarray(picture).convert("L") for picture in group]
        grey[0].convert("RGB").resize((900, 700)).save(tmp_path / name / "a.JPG")
        grey[1].convert("RGBA").rotate(20).save(tmp_path / name / "b.png")
        Image.fromarray(np.array(grey[2], np.uint16) * 256).save(tmp_path / name / "c.tif")
        (tmp_path / name / "Thumbs.db").touch()
    assert ImageSet.prepare(str(tmp_path)).categories.tolist() == [1, 1, 1, 2, 2, 2]
    (tmp_path / "houses" / "d.png").write_text("no picture")
    with pytest.raises(OSError, match=r"Cannot read .*d\.png as a picture"):
        ImageSet.prepare(str(tmp_path))
    with pytest.raises(OSError, match="faces holds 0 pictures"):
        ImageSet.prepare(str(tmp_path / "houses"))


def test_a_download_is_checked_and_then_kept(tmp_path, monkeypatch):
    monkeypatch.setenv("HOWSURE_DATA", "")
    monkeypatch.setenv("HOWSURE_CACHE", str(tmp_path / "cache"))
    (tmp_path / "faces").mkdir()
    (tmp_path / "faces" / "a.jpg").write_bytes(b"picture")
    hashes = {"faces/a.jpg": hashlib.sha256(b"picture").hexdigest()}
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/"
        with pytest.raises(OSError, match="Could not download"):
            public_files("set", address, {"faces/a.jpg": "0" * 64})
        [cached] = public_files("set", address, hashes)
        cached.write_bytes(b"damaged")
        public_files("set", address, hashes)
        server.shutdown()
    assert [path.read_bytes() for path in public_files("set", address, hashes)] == [b"picture"]
