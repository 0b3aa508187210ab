"""Faults that real recordings have, in files that these tests write. Advice is followed as it is printed."""

import json
import shlex
import struct
from xml.sax.saxutils import escape

import edfio
import mne
import mne_bids
import numpy as np
import pandas as pd
import pytest

from howsure.analysis.neural import DecodeSettings, read_recordings, recordings, write_decoded
from howsure.analysis.neural import run as decoding_run
from howsure.analysis.neural.filters import Filter
from howsure.analysis.neural.live import LiveDecoder
from howsure.analysis.neural.stamps import StampMender, mended_stamps
from howsure.cli import app
from howsure.core.advice import Doubt
from howsure.core.errors import InputError
from howsure.trials import lsl

mne.set_log_level("error")
RATE = 200
N_TRIALS = 40
DURATION = 56
ONSETS = 2 + 1.25 * np.arange(N_TRIALS) + np.random.default_rng(0).integers(0, 20, N_TRIALS) / RATE
KINDS = np.random.default_rng(1).permutation(N_TRIALS) % 2
CODES = np.array([31, 47])[KINDS]
ANSWERS = np.where(np.random.default_rng(2).random(N_TRIALS) < 0.7, CODES, 78 - CODES)
NAMES = ["Fz", "Pz", "PO7", "PO8"]
START = 5000.0  # of the recorder's clock
VOLTAGE = DecodeSettings(bands=(), window=(-0.1, 0.5), permutations=0)


def brain(onsets=ONSETS, duration=DURATION, rate=RATE, seed=0):
    """Microvolts [channel, sample], in which the first channel responds to the second stimulus."""
    times = np.arange(duration * rate) / rate
    samples = np.random.default_rng(seed).normal(0, 10, (len(NAMES), len(times)))
    for onset in onsets[KINDS == 1]:
        samples[0] += 40 * np.exp(-(((times - onset - 0.25) / 0.05) ** 2))
    return samples


def pulses(onsets=ONSETS, codes=CODES, duration=DURATION):
    levels = np.zeros(duration * RATE)
    for onset, code in zip(onsets, codes, strict=True):
        levels[round(onset * RATE) :][:4] = code
    return levels


def amplifier(samples=None, channels=NAMES, **changes):
    samples = brain() if samples is None else samples
    stamps = START + np.arange(samples.shape[1]) / RATE
    stream = {"name": "my amp", "type": "EEG", "rate": RATE, "values": samples.T, "stamps": stamps}
    return stream | {"channels": channels} | changes


def marks(*columns, times=ONSETS, name="task events", numeric=False, **changes):
    order = np.argsort(times, kind="stable")
    values = np.transpose(columns or [CODES]).astype(float if numeric else str)[order]
    return {"name": name, "type": "Markers", "rate": 0, "values": values, "stamps": START + times[order]} | changes


def write_xdf(path, *streams):
    def chunk(tag, content):
        return struct.pack("<BIH", 4, len(content) + 2, tag) + content

    parts = [b"XDF:", chunk(1, b"<info><version>1.0</version></info>")]
    for number, stream in enumerate(streams, 1):
        values = stream["values"]
        is_text = values.dtype.kind == "U"
        channels = [each if isinstance(each, dict) else {"label": each} for each in stream.get("channels", [])]
        fields = ["".join(f"<{tag}>{escape(text)}</{tag}>" for tag, text in each.items()) for each in channels]
        header = (
            f"<info><name>{stream['name']}</name><type>{stream['type']}</type>"
            f"<channel_count>{values.shape[1]}</channel_count><nominal_srate>{stream['rate']}</nominal_srate>"
            f"<channel_format>{'string' if is_text else 'float32'}</channel_format>"
            f"<source_id>{stream.get('source_id', f'source-{number}')}</source_id>"
            f"<desc><channels>{''.join(f'<channel>{each}</channel>' for each in fields)}</channels></desc></info>"
        )
        samples = []
        for stamp, row in zip(stream["stamps"], values, strict=True):
            if is_text:
                content = b"".join(struct.pack("<BI", 4, len(text)) + text.encode() for text in row)
            else:
                content = row.astype("<f4").tobytes()
            samples.append(struct.pack("<Bd", 8, stamp) + content)
        key = struct.pack("<I", number)
        parts += [
            chunk(2, key + header.encode()),
            chunk(3, key + struct.pack("<BI", 4, len(values)) + b"".join(samples)),
        ]
        offsets = stream.get("offsets", [(START + time, 0) for time in range(2, DURATION + 1, 5)])
        parts += [chunk(4, key + struct.pack("<dd", *offset)) for offset in offsets]
        parts.append(chunk(6, key + b"<info></info>"))
    path.write_bytes(b"".join(parts))
    return path


def write_fif(path, extra=(), annotations=()):
    """`extra` has the name, type and samples of further channels, and `annotations` their times and texts."""
    info = mne.create_info(NAMES + [each[0] for each in extra], RATE, ["eeg"] * 4 + [each[1] for each in extra])
    raw = mne.io.RawArray(np.vstack([1e-6 * brain(), *(each[2] for each in extra)]), info)
    if annotations:
        raw.set_annotations(mne.Annotations(annotations[0], 0, annotations[1]))
    raw.save(path)
    return path


def write_table(path, **columns):
    pd.DataFrame({"stimulus": np.array(["cat", "dog"])[KINDS], **columns}).to_csv(path, index=False)
    return path


def expected_trials(samples=None, onsets=ONSETS):
    filter = Filter(RATE, VOLTAGE)
    samples = brain() if samples is None else samples
    return np.array([filter(samples, round(onset * RATE)).values for onset in onsets])


RIGHT = expected_trials()


def assert_right(recording, trials=slice(None), scale=1.0):
    """The recording has just those trials, each with its own stimulus and its own samples."""
    assert recording.trials["stimulus"].tolist() == (KINDS + 1)[trials].tolist()
    found = np.array([trial.values[:4] for trial in recording.filtered])
    np.testing.assert_allclose(scale * found, RIGHT[trials], atol=0.05)


def read(path, *tables):
    [recording] = read_recordings([path], tables, VOLTAGE)
    return recording


@pytest.fixture
def decode(tmp_path, monkeypatch):
    """Runs `howsure decode` in this process, and gives the recording that it read. It draws no report."""
    found = []
    real_decode = decoding_run.decode

    def keep_recordings(data, settings):
        found[:] = data
        run.result = real_decode(found, settings)
        return run.result

    monkeypatch.setattr(decoding_run, "decode", keep_recordings)
    monkeypatch.setattr(decoding_run, "write_decoded", lambda *_: "none")

    def run(*arguments):
        usual = ["--band", "voltage", "--window=-0.1,0.5", "--permutations", 0, "--jobs", 1, "--out", tmp_path / "out"]
        app(["decode", *map(str, [*usual, *arguments])], standalone_mode=False)
        return found[0]

    return run


@pytest.fixture
def advised(decode):
    """Runs a command that is refused, and again with a remedy pasted onto it."""

    def run(*arguments, cause, choice=0):
        with pytest.raises(Doubt, match=cause) as refusal:
            decode(*arguments)
        remedies = [line for line in str(refusal.value).splitlines() if line.startswith("    ")]
        return decode(*arguments, *shlex.split(remedies[choice]))

    return run


def test_clean_files_are_read_untouched_and_with_no_remark(tmp_path):
    for path, scale in (
        (write_xdf(tmp_path / "a.xdf", amplifier(), marks()), 1),
        (write_fif(tmp_path / "a_raw.fif", annotations=(ONSETS, CODES.astype(str))), 1e6),
        (write_paused(tmp_path / "a.edf", []), 1e6),
    ):
        recording = read(path)
        assert_right(recording, scale=scale)
        assert recording.notes == [f"{path.name}: 40 trials found as the markers 31 and 47"]
        assert not recording.left_out


# Markers

JITTER = np.random.default_rng(3).normal(0, 0.02, N_TRIALS)
BOTH = np.r_[ONSETS, ONSETS + 0.6]  # each trial's stimulus and its response
MARKER_STREAMS = {
    "twice": [marks(), marks()],
    "thrice": [marks(), marks(), marks(numeric=True)],
    "with jitter and another name": [marks(), marks(times=ONSETS + JITTER, name="task events (1)")],
    "a copy of the last part": [marks(CODES[25:], times=ONSETS[25:]), marks()],
    "two copies that overlap": [marks(CODES[:24], times=ONSETS[:24]), marks(CODES[16:], times=ONSETS[16:])],
    "restarted": [marks(CODES[:22], times=ONSETS[:22]), marks(CODES[22:], times=ONSETS[22:], name="again")],
    "each marker sent twice": [marks(np.tile(CODES, 2), times=np.r_[ONSETS, ONSETS + 0.06])],
    "a stream for each stimulus": [marks(CODES[k == KINDS], times=ONSETS[k == KINDS], name=f"s{k}") for k in (0, 1)],
    "in the second channel": [marks(["onset"] * N_TRIALS, CODES)],
    "in the third, after the trial's number": [marks(np.arange(N_TRIALS) + 11, ONSETS, CODES, numeric=True)],
    "a channel for each kind": [marks(1 - KINDS, KINDS, numeric=True, channels=["31", "47"])],
    "beside a stream on another clock": [marks(), marks(name="eye tracker", stamps=1.7e9 + ONSETS)],
}


@pytest.mark.parametrize("case", MARKER_STREAMS)
def test_each_showing_counts_once_wherever_its_markers_are(case, tmp_path):
    path = write_xdf(tmp_path / "a.xdf", amplifier(), *MARKER_STREAMS[case])
    [recording] = read_recordings([path], (), DecodeSettings(bands=(), window=(-0.1, 0.5), events=("31", "47")))
    assert_right(recording)
    if case != "two copies that overlap":  # neither has enough of the sequence
        assert_right(read(path, write_table(tmp_path / "table.csv")))


def test_a_quick_series_of_like_stimuli_is_not_taken_for_repeats(tmp_path):
    times = 2 + 0.1 * np.arange(N_TRIALS)
    assert len(read(write_xdf(tmp_path / "a.xdf", amplifier(), marks(times=times))).trials) == N_TRIALS


DOUBTFUL_MARKERS = {
    "responses with the same codes in another stream": (
        [marks(ANSWERS, times=ONSETS + 0.6, name="keys"), marks()],
        ["--events", "31,47"],
        "come at different times",
    ),
    "a late copy of the same name": ([marks(times=ONSETS + 0.4), marks()], [], "come at different times"),
    "responses told by another channel": (
        [marks(["show"] * N_TRIALS + ["press"] * N_TRIALS, np.r_[CODES, ANSWERS], times=BOTH)],
        ["--events", "31,47"],
        "mark several events of each trial",
    ),
    "further kinds of marker": (
        [marks(np.r_[CODES, ANSWERS - 30, [5] * N_TRIALS], times=np.r_[BOTH, ONSETS - 0.3])],
        [],
        r"has the markers 5 \(40\)",
    ),
    "some on another clock": (
        [marks(np.r_[CODES, ANSWERS - 30], times=BOTH), marks(name="eye tracker", stamps=1.7e9 + ONSETS)],
        [],
        "clocks differ.* Other markers",
    ),
    "events that are not there": ([marks()], ["--events", "1,2"], "but not both 1 and 2"),
    "labels with commas, signs and spaces": (
        [marks([*np.array(["a, $x+1", "b, $y"])[KINDS], "end"], times=np.r_[ONSETS, 54])],
        [],
        "has the markers",
    ),
    "markers that are not there": ([marks()], ["--markers", "task"], "has no markers in 'task'"),
}


@pytest.mark.parametrize("case", DOUBTFUL_MARKERS)
def test_the_advice_on_doubtful_markers_gives_the_stimuli(case, advised, tmp_path):
    streams, options, cause = DOUBTFUL_MARKERS[case]
    assert_right(advised(write_xdf(tmp_path / "a.xdf", amplifier(), *streams), *options, cause=cause))


def test_the_advice_on_matching_a_table_works(advised, tmp_path):
    table = write_table(tmp_path / "table.csv")
    feedback = write_xdf(tmp_path / "a.xdf", amplifier(), marks(np.r_[CODES, CODES - 20], times=BOTH))
    assert_right(advised(feedback, "--trials", table, cause="two pairs of markers"))
    plain = write_xdf(tmp_path / "b.xdf", amplifier(), marks())
    assert_right(advised(plain, "--trials", table, "--events", "47,31", cause="cannot be matched"))
    ticks = write_xdf(tmp_path / "c.xdf", amplifier(), marks(["tick"] * N_TRIALS, times=ONSETS + 0.5))
    assert_right(advised(ticks, "--trials", write_table(table, onset=ONSETS), cause="cannot be matched"))


@pytest.mark.parametrize(
    "annotations",
    [([1.0], ["eyes open"]), ([1.0, 54.0], ["start", "end"]), (ONSETS, CODES.astype(str)), ()],
    ids=["one remark", "two remarks", "the same markers", "none"],
)
def test_a_trigger_channel_is_read_whatever_the_annotations(annotations, tmp_path):
    path = write_fif(tmp_path / "a_raw.fif", [("Line 3", "stim", pulses())], annotations)
    assert_right(read(path), scale=1e6)
    assert_right(read(path, write_table(tmp_path / "table.csv")), scale=1e6)


def test_two_kinds_of_annotation_are_not_taken_for_the_stimuli_of_a_trigger_channel(advised, tmp_path):
    eyes = (ONSETS + 0.7, np.where(ANSWERS == 31, "blink", "saccade"))
    path = write_fif(tmp_path / "a_raw.fif", [("STI 014", "stim", pulses())], eyes)
    assert_right(advised(path, cause="in annotations; .* in STI 014"), scale=1e6)


def test_an_unnamed_trigger_channel_gives_the_markers_and_is_not_decoded(decode, tmp_path):
    assert_right(decode(write_xdf(tmp_path / "a.xdf", amplifier(np.vstack([brain(), pulses()]), channels=[]))))
    assert [names for _, _, names in decode.result.left_out] == [["5"]]


# Time stamps and clocks


@pytest.mark.parametrize(
    ("places", "errors"),
    [
        ([3000], [9e4]),
        ([3000], [-3.0]),
        ([0, 2500, 2501, 7000, -1], [-START, 1e9, -40, np.nan, 1e6]),
        ([0, 4000], [700, np.inf]),
        (range(4000, 4300), [25.0] * 300),
    ],
    ids=["ahead", "behind", "several and at both ends", "the first ahead", "a whole chunk"],
)
def test_wrong_stamps_cost_no_trial(places, errors, tmp_path):
    stream = amplifier()
    stream["stamps"][list(places)] += errors
    path = write_xdf(tmp_path / "a.xdf", stream, marks())
    assert_right(recording := read(path))
    assert recording.notes[0].endswith(f"mended from those around them: {len(errors)}")
    assert_right(read(path, write_table(tmp_path / "table.csv", onset=ONSETS)))


@pytest.mark.parametrize(
    ("fault", "reason"), [("gap", "lost samples"), ("stray", "stamps are wrong"), ("back", "set back")]
)
def test_stamps_that_cannot_be_mended_cost_only_the_trials_in_doubt(fault, reason, tmp_path):
    stream = amplifier()
    inside = slice(40 * RATE, 45 * RATE)
    if fault == "gap":
        stream |= {part: np.delete(stream[part], inside, axis=0) for part in ("stamps", "values")}
    elif fault == "stray":
        stream["stamps"][inside] += 1e5
    else:
        stream["stamps"][45 * RATE :] -= 5
    recording = read(
        write_xdf(tmp_path / "a.xdf", stream, marks()), write_table(tmp_path / "t.csv", trial=range(1, 41))
    )
    kept = recording.trials["trial"].to_numpy(int) - 1
    assert set(np.flatnonzero((ONSETS < 39) | ((ONSETS > 47) & (fault != "back")))) <= set(kept)
    assert not np.any((ONSETS[kept] > 40) & ((ONSETS[kept] < 45) | (fault == "back")))
    for trial, row in zip(recording.filtered, kept, strict=True):
        assert np.corrcoef(trial.values.ravel(), RIGHT[row].ravel())[0, 1] > 0.95
    assert reason in str(recording.notes)


def test_a_marker_with_a_wrong_stamp_costs_its_own_trial(tmp_path):
    stream = marks()
    stream["stamps"][[7, 20]] += [17.3, -START]
    recording = read(write_xdf(tmp_path / "a.xdf", amplifier(), stream))
    assert_right(recording, np.delete(np.arange(N_TRIALS), [7, 20]))
    assert "markers in task events that are left out for a wrong time stamp: 2" in recording.notes


def drifting(stream, stale=0.0):
    """From a PC whose clock is 1,000 s behind and runs slow. The recorder goes on for 20 minutes after it closes."""
    drift = 5e-4  # more than real clocks, as the recording is short
    sender = (stream["stamps"] - START) * (1 - drift) + START - 1000
    times = np.arange(0, 1200, 5.0)
    offsets = 1000 + drift * np.minimum(times, DURATION - 1) + np.random.default_rng(0).normal(0, stale, len(times))
    return stream | {"stamps": sender, "offsets": list(zip(START + times - offsets, offsets, strict=True))}


def own_markers():
    lines = []
    for trial, kind in enumerate(KINDS.tolist(), 1):
        for event in ("stimulus", "confidence"):
            lines.append(json.dumps({"event": event, "phase": "main", "trial": trial, event: kind + 1}))
    return marks(lines, times=(ONSETS[:, None] + [0, 0.8]).ravel(), name="howsure-markers", source_id="s-markers")


@pytest.mark.parametrize(
    "streams",
    [
        [drifting(amplifier()), marks()],
        [amplifier(), drifting(marks(), stale=2e-5)],
        [amplifier(), drifting(own_markers())],
        [amplifier(), own_markers(), own_markers()],
        [amplifier(), marks(['{"event": "check"}'] * N_TRIALS, name="howsure-markers"), own_markers()],
    ],
    ids=["the signal's", "another task's, with noise", "our own", "our own recorded twice", "beside a rig check's"],
)
def test_offsets_after_a_streams_last_sample_do_not_move_its_trials(streams, tmp_path):
    assert_right(read(write_xdf(tmp_path / "a.xdf", *streams)))


def test_a_wild_offset_and_a_restarted_pc_do_not_move_trials(tmp_path):
    stream = marks()
    stream["stamps"][ONSETS > 30] -= 4900
    stream["offsets"] = [(START + time, 0) if time < 30 else (100 + time, 4900) for time in range(2, DURATION, 5)]
    stream["offsets"][2] = (START - 65, 77)
    assert_right(read(write_xdf(tmp_path / "a.xdf", amplifier(), stream)))


@pytest.mark.parametrize(
    ("signal_shift", "marker_shift"), [(1.6e9, 0), (-START, 0), (0, 1.6e9), (0, -START), (25, 0), (0, -30)]
)
def test_clocks_that_differ_are_named_and_a_table_of_onsets_still_works(signal_shift, marker_shift, tmp_path):
    signal = amplifier(stamps=amplifier()["stamps"] + signal_shift)
    path = write_xdf(tmp_path / "a.xdf", signal, marks(stamps=START + ONSETS + marker_shift))
    for tables in ([], [write_table(tmp_path / "table.csv")]):
        with pytest.raises(InputError, match=r"^The streams' clocks differ.* No option can align them"):
            read(path, *tables)
    assert_right(read(path, write_table(tmp_path / "table.csv", onset=ONSETS)))


def test_stamps_in_milliseconds_are_named(tmp_path):
    signal = amplifier(stamps=1000 * amplifier()["stamps"])
    with pytest.raises(InputError, match=r"do not count seconds: .* advance by 1e\+03"):
        read(write_xdf(tmp_path / "a.xdf", signal, marks()))


def test_streams_that_share_another_clock_are_read(tmp_path):
    streams = [stream | {"stamps": stream["stamps"] + 1.6e9} for stream in (amplifier(), marks())]
    assert_right(read(write_xdf(tmp_path / "a.xdf", *streams)))


def test_the_advice_on_several_signals_works(advised, tmp_path):
    motion = amplifier(brain(seed=1)[:3], channels=[], name="motion")
    assert_right(advised(write_xdf(tmp_path / "a.xdf", motion, amplifier(), marks()), cause="several EEG"))
    assert_right(advised(write_xdf(tmp_path / "b.xdf", amplifier(type="signal"), marks()), cause="no EEG"))
    two_people = write_xdf(tmp_path / "c.xdf", amplifier(), amplifier(brain(seed=1)), marks())
    assert_right(advised(two_people, cause="several EEG"))
    assert_right(read(write_xdf(tmp_path / "d.xdf", amplifier(), amplifier(), marks())))


# Pauses


def write_paused(path, pauses, annotated=True, triggers=False, first=0.0, label="+D"):
    """An EDF+ or BDF+ file of the usual trials, with pauses of (after so many seconds of signal, for so long)."""

    def real(time):
        return first + time + sum(length for after, length in pauses if time >= after)

    is_bdf = path.suffix == ".bdf"
    kind = path.suffix[1:].upper()
    scale = 20_000 if is_bdf else 100
    signals = dict(zip(NAMES, (scale * brain()).round(), strict=True))
    ranges = [f"{-300:<8}", f"{300:<8}", f"{-300 * scale:<8}", f"{300 * scale:<8}"]
    fields = [[name, "AgAgCl", "uV", *ranges, "", RATE] for name in NAMES]
    if triggers:
        signals["Status"] = pulses()
        fields.append(["Status", "", "", -32768, 32767, -32768, 32767, "", RATE])
    fields.append([f"{kind} Annotations", "", "", -1, 1, -32768, 32767, "", 40])
    header = f"{'X X X X':<80}{'Startdate X X X X':<80}01.01.2010.00.00{256 * (len(fields) + 1):<8}"
    header += f"{kind + label:<44}{DURATION:<8}{1:<8}{len(fields):<4}"
    for column, width in enumerate([16, 80, 8, 8, 8, 8, 8, 80, 8]):
        header += "".join(f"{signal[column]:<{width}}" for signal in fields)
    parts = [b"\xffBIOSEMI" if is_bdf else b"0       ", header.encode(), b" " * 32 * len(fields)]
    size = 3 if is_bdf else 2
    for second in range(DURATION):
        for samples in signals.values():
            whole = samples[second * RATE :][:RATE].astype("<i4")
            parts.append(whole.view(np.uint8).reshape(-1, 4)[:, :size].tobytes())
        text = f"+{real(second):.4f}\x14\x14\0"
        for onset, code in zip(ONSETS, CODES, strict=True):
            if annotated and int(onset) == second:
                text += f"+{real(onset):.4f}\x14{code}\x14\0"
        parts.append(text.encode().ljust(40 * size, b"\0"))
    path.write_bytes(b"".join(parts))
    return path


@pytest.mark.parametrize(
    ("name", "pauses", "options"),
    [
        ("a.edf", [(20, 3.5)], {}),
        ("a.edf", [(11, 0.25), (31, 600)], {"first": 0.4}),
        ("a.bdf", [(11, 9), (31, 2)], {}),
        ("a.bdf", [(31, 12)], {"annotated": False, "triggers": True}),
        ("a.edf", [(31, 12)], {"triggers": True}),
        ("a.edf", [(20, 4)], {"label": "+C"}),
    ],
    ids=["one", "two and a late start", "BDF", "with a trigger channel", "with both", "not marked as paused"],
)
def test_trials_after_a_pause_keep_their_samples_and_those_across_it_are_left_out(name, pauses, options, tmp_path):
    path = write_paused(tmp_path / name, pauses, **options)
    breaks = np.array([after for after, _ in pauses])
    across = ((ONSETS[:, None] - 0.1 < breaks) & (ONSETS[:, None] + 0.5 >= breaks)).any(axis=1)
    near = ((ONSETS[:, None] - 1.4 < breaks) & (ONSETS[:, None] + 0.8 > breaks)).any(axis=1)
    real_onsets = ONSETS + (ONSETS[:, None] >= breaks) @ [length for _, length in pauses]
    for columns in (None, {"onset": real_onsets}, {"onset": ONSETS}, {"sample": (ONSETS * RATE).round().astype(int)}):
        recording = read(path, *([write_table(tmp_path / "t.csv", **columns)] if columns else []))
        assert recording.trials["stimulus"].tolist() == (KINDS + 1)[~across].tolist()
        found = 1e6 * np.array([trial.values for trial in recording.filtered])
        np.testing.assert_allclose(found[~near[~across]], RIGHT[~near], atol=0.05)
        assert ("the recording was paused there" in str(recording.notes)) == across.any()


def test_a_paused_file_whose_records_overlap_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"lack their times or overlap.* No option mends this"):
        read(write_paused(tmp_path / "a.edf", [(20, -5)]))


def test_no_trial_spans_a_join_that_brainvision_or_eeglab_marks(tmp_path):
    joins = (np.r_[ONSETS, ONSETS[[4, 9]] + 0.2], [*CODES.astype(str), "New Segment/", "boundary"])
    recording = read(write_fif(tmp_path / "a_raw.fif", annotations=joins))
    assert recording.notes[-1] == "2 trials are left out, as the recording is marked bad there: 5, 10"


# Blackrock


def write_nsx(path, blocks, period=150, version=2, resolution=30_000):
    """`blocks` has the first tick and the microvolts[channel, sample] of each. The last channel is analogue."""
    labels = [b"RAH1", b"RAH2", b"RAH3", b"RAH4", b"ainp1"][-len(blocks[0][1]) :]
    kind = b"BRSMPGRP" if version == 3 else b"NEURALCD"
    content = struct.pack(
        "<8sBBI272xII", kind, version, 0 if version == 3 else 3, 314 + 66 * len(labels), period, resolution
    )
    content += struct.pack("<8HI", 2020, 1, 3, 1, 10, 0, 0, 0, len(labels))
    for number, label in enumerate(labels, 1):
        unit = b"mV" if label == b"ainp1" else b"uV"
        content += struct.pack("<2sH16s2x4h16s20x", b"CC", number, label, -30000, 30000, -300, 300, unit)
    for tick, samples in blocks:
        content += struct.pack("<BQI" if version == 3 else "<BII", 1, tick, samples.shape[1])
        content += (100 * samples.T).round().astype("<i2").tobytes()
    path.write_bytes(content)
    return path


def write_nev(path, ticks, version=2, comments=False):
    kind = b"BREVENTS" if version == 3 else b"NEURALEV"
    header = struct.pack("<8sBBHIIII", kind, version, 0 if version == 3 else 3, 1, 336, 104, 30_000, 30_000)
    packets = []
    for tick, code in zip(ticks.round().astype(int), CODES, strict=True):
        marker = (0xFFFF, bytes(6) + str(code).encode()) if comments else (0, struct.pack("<BxH", 1, code))
        spike = (3, struct.pack("<BxH", 1, 31))
        for delay, (packet_id, content) in enumerate([marker, spike, (0, struct.pack("<BxH", 1, 0))]):
            start = struct.pack("<QH" if version == 3 else "<IH", tick + 300 * delay, packet_id)
            packets.append((start + content).ljust(104, b"\0"))
    path.write_bytes((header + struct.pack("<8H", 2020, 1, 3, 1, 10, 0, 0, 0)).ljust(336, b"\0") + b"".join(packets))
    return path


WITH_ANALOGUE = np.vstack([brain(), pulses()])


@pytest.mark.parametrize(("ending", "version", "comments"), [("ns2", 2, False), ("ns5", 3, False), ("nsx", 2, True)])
def test_blackrock_signals_are_read_with_their_events(ending, version, comments, tmp_path):
    path = write_nsx(tmp_path / f"a.{ending}", [(90_000, WITH_ANALOGUE)], version=version)
    events = write_nev(tmp_path / "a.nev", 90_000 + 30_000 * ONSETS, version, comments)
    for given in (path, events, tmp_path):
        assert_right(recording := read(given), scale=1e6)
    assert list(recording.left_out) == ["ainp1"]
    assert [entry["path"] for entry in recording.inputs] == [str(path), str(events)]


def test_a_paused_blackrock_recording_at_two_rates_counts_once(tmp_path):
    write_nsx(tmp_path / "a.ns1", [(0, WITH_ANALOGUE[-1:])])
    write_nsx(tmp_path / "a.ns2", [(0, WITH_ANALOGUE[:, : 31 * RATE]), (40 * 30_000, WITH_ANALOGUE[:, 31 * RATE :])])
    write_nev(tmp_path / "a.nev", 30_000 * (ONSETS + 9 * (ONSETS > 31)))
    recording = read(tmp_path)
    assert len(recording.trials) == N_TRIALS - 1
    np.testing.assert_allclose(1e6 * recording.filtered[-1].values, RIGHT[-1], atol=0.05)


def test_formats_that_cannot_be_read_say_so(tmp_path):
    write_nsx(tmp_path / "ptp.ns6", [(0, WITH_ANALOGUE)], version=3, resolution=10**9)
    write_nsx(tmp_path / "reset.ns6", [(0, WITH_ANALOGUE), (0, WITH_ANALOGUE)])
    (tmp_path / "old.ns6").write_bytes(b"NEURALSG" + bytes(400))
    (tmp_path / "a.nwb").write_bytes(b"\x89HDF")
    causes = {"ptp.ns6": "network clock", "reset.ns6": "restarted", "old.ns6": "version 2.2", "a.nwb": "NWB file"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{cause}.* No option mends this"):
            read(tmp_path / name)


# Channels


def test_other_channels_are_left_out_and_listed_in_the_terminal_the_report_and_the_files(decode, tmp_path, capsys):
    noise = np.random.default_rng(1).normal(0, 10, (4, DURATION * RATE))
    others = [{"label": "O9", "type": "EOG"}, {"label": "O10", "unit": "g"}, "<b>Lever", "Oz"]
    samples = np.vstack([brain(), noise[:3] + brain()[0], noise[3] / 10 + pulses(ONSETS + 0.05)])
    channels = [{"label": name, "type": "EEG", "unit": "microvolts"} for name in NAMES]
    options = ("--reference", "average")
    decode(write_xdf(tmp_path / "a.xdf", amplifier(), marks()), *options)
    clean = decode.result.tables["decoding"]
    decode(write_xdf(tmp_path / "a.xdf", amplifier(samples, channels + others), marks()), *options)
    pd.testing.assert_frame_equal(decode.result.tables["decoding"], clean)

    page = write_decoded(decode.result, tmp_path / "out").read_text("utf-8").partition('id="left-out"')[2]
    stored = pd.read_csv(tmp_path / "out" / "electrodes.csv").set_index("electrode")["bad"].dropna()
    notes = "\n".join(json.loads((tmp_path / "out" / "result.json").read_text("utf-8"))["notes"]["a"])
    printed = capsys.readouterr().out
    reasons = {"O9": "its type is EOG", "O10": "its unit is g", "<b>Lever": "positions on the scalp", "Oz": "leaps"}
    assert set(stored.index) == set(reasons)
    for name, reason in reasons.items():
        assert reason in stored[name]
        assert f"{stored[name]}: {name}" in notes
        assert f"{stored[name]}: {name}" in printed
        assert f">{escape(name)}</td>" in page

    decode(tmp_path / "a.xdf", "--keep", "oz,O9")
    assert decode.result.tables["participants"]["n_channels"].item() == 6


def test_edf_gives_types_transducers_and_units(tmp_path):
    described = {"EEG A1": {}, "POL B1": {}, "EOG B2": {}, "B3": {"transducer_type": "Photodiode"}}
    described |= {"B4": {"physical_dimension": "%"}, "TEMP 1": {}, "TEMP 2": {}, "TEMP 3": {}, "TEMP 4": {}}
    noise = np.random.default_rng(0).normal(size=(len(described), DURATION * RATE))
    signals = [
        edfio.EdfSignal(samples, RATE, label=label, **{"physical_dimension": "uV"} | fields)
        for samples, (label, fields) in zip(noise, described.items(), strict=True)
    ]
    annotations = [edfio.EdfAnnotation(onset, None, str(code)) for onset, code in zip(ONSETS, CODES, strict=True)]
    edfio.Edf(signals, annotations=annotations).write(tmp_path / "a.edf")
    assert read(tmp_path / "a.edf").left_out == {
        "EOG B2": "its type is EOG",
        "B3": "its transducer is Photodiode",
        "B4": "its unit is %",
    }


def test_bids_gives_types_and_its_tasks_are_offered(advised, tmp_path):
    raw = mne.io.read_raw(write_fif(tmp_path / "a_raw.fif", [("Oz", "eeg", 1e-6 * brain()[0])], (ONSETS, CODES)))
    for task in ("pets", "rest"):
        path = mne_bids.BIDSPath("01", task=task, datatype="eeg", root=tmp_path / "bids")
        mne_bids.write_raw_bids(raw, path, format="BrainVision", verbose="error")
    [channels] = tmp_path.glob("bids/sub-01/eeg/*pets_channels.tsv")
    channels.write_bytes(channels.read_bytes().replace(b"Oz\tEEG", b"Oz\tPD"))
    recording = advised(tmp_path / "bids", cause="holds the tasks pets, rest")
    assert_right(recording, scale=1e6)
    assert recording.left_out == {"Oz": "its type is PD"}


@pytest.mark.parametrize(
    ("options", "cause", "choice", "n_channels"),
    [
        (["--reference", "EXG5"], "The reference EXG5 is left out as no brain channel", 0, 4),
        (["--reference", "EXG5"], "The reference EXG5 is left out as no brain channel", 1, 5),
        (["--reference", "Cz"], "not among the channels", 0, 4),
        (["--bad", "P07,Pz"], "No recording has the channel 'P07'", 0, 2),
        (["--keep", "EXG 5"], "No recording has the channel 'EXG 5'", 0, 5),
        (["--band", "80-120"], "Nyquist", 0, 4),
        (["--folds", "recording"], "recording has 1 levels", 0, 4),
    ],
)
def test_the_advice_on_options_works(options, cause, choice, n_channels, advised, decode, tmp_path):
    path = write_fif(tmp_path / "a_raw.fif", [("EXG5", "eeg", 1e-6 * brain(seed=1)[1])], (ONSETS, CODES))
    assert_right(advised(path, *options, cause=cause, choice=choice), scale=1e6)
    assert decode.result.tables["participants"]["n_channels"].item() == n_channels


def test_the_advice_on_channels_people_and_size_works(advised, tmp_path, monkeypatch):
    unlucky = amplifier(channels=["Aux, left", "Aux 2", "Aux 3", "Aux 4"])
    assert_right(advised(write_xdf(tmp_path / "a.xdf", unlucky, marks()), cause="has no brain channels"))

    path = write_xdf(tmp_path / "b.xdf", amplifier(), marks())
    first = pd.read_csv(write_table(tmp_path / "t.csv", participant="Ann B"))
    pd.concat([first, first[::-1].assign(participant="Cy")]).to_csv(tmp_path / "t.csv", index=False)
    assert_right(advised(path, "--trials", tmp_path / "t.csv", cause="does not say whose it is"))

    monkeypatch.setattr(recordings, "MAX_GB", 3.5e-5)
    assert advised(path, cause="once filtered").times[[0, -1]].tolist() == [-0.1, 0.4]


def test_the_advice_on_epochs_and_on_signals_that_all_hold_their_level_works(advised, decode, tmp_path):
    raw = mne.io.read_raw(write_fif(tmp_path / "a_raw.fif", annotations=(ONSETS, CODES)))
    mne.Epochs(raw, tmin=-1.5, tmax=1, baseline=None).save(tmp_path / "a-epo.fif")
    swapped = ("--trials", write_table(tmp_path / "t.csv"), "--events", "47,31")
    assert_right(advised(tmp_path / "a-epo.fif", *swapped, cause="marked as the other stimulus"), scale=1e6)

    repeated = amplifier(brain()[:, ::8].repeat(8, axis=1))
    advised(write_xdf(tmp_path / "a.xdf", repeated, marks()), cause="No channel of a is left")
    assert decode.result.tables["participants"]["n_channels"].item() == 4


def test_hidden_folders_are_not_searched(tmp_path):
    (tmp_path / ".partial").mkdir()
    (tmp_path / ".partial" / "b.xdf").write_bytes(b"")
    write_xdf(tmp_path / "a.xdf", amplifier(), marks())
    assert_right(read(tmp_path))


# Live


@pytest.mark.parametrize("chunk", [1, 7, 150])
def test_stamps_are_mended_live_as_in_a_file(chunk):
    stamps = START + np.arange(3000) / 50
    stamps[1500:] += 4  # a real gap
    stamps[[0, 700, 701, 1490, 2200]] += [1e6, -60, np.nan, 9, 3]
    mender = StampMender(50)
    live = np.concatenate([mender.add(stamps[first : first + chunk]) for first in range(0, len(stamps), chunk)])
    np.testing.assert_allclose(live, mended_stamps(stamps, 50), rtol=0, atol=1e-6)
    np.testing.assert_allclose(live, START + np.arange(3000) / 50 + 4 * (np.arange(3000) >= 1500), rtol=0, atol=1e-6)


def test_a_live_stream_with_faults_gives_the_trials_and_the_channels_of_a_file(wait_until):
    lsl.configure()
    info = lsl.pylsl.StreamInfo("faulty", "EEG", 6, RATE, source_id="faulty")
    info.set_channel_labels([*NAMES, "Oz", "EXG2"])
    signal = lsl.pylsl.StreamOutlet(info)
    events = lsl.pylsl.StreamOutlet(lsl.pylsl.StreamInfo("codes", "Markers", 2, 0, "string", "codes"))
    panels = []
    decoder = LiveDecoder(
        "faulty", DecodeSettings(bands=(), window=(-0.1, 0.5), events=("31", "47")), panels.append, "codes"
    )
    decoder.connect(30)

    start = lsl.pylsl.local_clock() - DURATION
    stamps = start + np.arange(DURATION * RATE) / RATE
    stamps[3000] += 1e5
    with decoder:
        signal.push_chunk(np.vstack([brain(), pulses(), brain()[0]]).T.tolist(), stamps.tolist())
        for trial, (onset, code) in enumerate(zip(ONSETS, CODES, strict=True), 11):
            for _ in range(2):
                events.push_sample([str(trial), str(code)], start + onset)
        wait_until(lambda: panels and panels[-1].curves.n_trials == N_TRIALS)
        assert_right(decoder.recording())
        assert list(panels[-1].curves.left_out.values()) == [["Oz"], ["EXG2"]]
        assert "a trigger or a counter does: Oz" in panels[-1].html

        def warned():
            signal.push_sample([0] * 6)
            events.push_sample(["1", "31"], 1.6e9)
            return "clocks differ" in str(panels[-1].alerts)

        wait_until(warned)
        assert decoder.clock_fault.startswith("The streams' clocks differ")
