"""Interrupt the writing of each command's result at random moments, and see what is left. For Linux and macOS.

Each command's two results are computed once. A forked process then writes the second over the first, and is killed,
gets Ctrl+C or runs out of room. Moments are drawn from the write's first change on disk to its end.

Usage: python benchmarks/interruptions.py [TIMES] [SMALL_DISK]

SMALL_DISK is an empty file system of about 20 MB, which will be filled. Without it, a limit on the size of files stands
in for a full disk. As root on Linux:

    unshare -m sh -c 'mount -t tmpfs -o size=20m tmpfs /mnt && python benchmarks/interruptions.py 50 /mnt'
"""

import os
import random
import resource
import shutil
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from howsure.analysis.neural import report as decoding
from howsure.analysis.planning import result as planning
from howsure.analysis.report import output
from howsure.analysis.report.folder import Layout
from howsure.core import replacing
from howsure.trials import InputError, read_journal
from howsure.trials.bids import write_bids
from howsure.trials.export import write_confdb, write_csv

Files = dict[str, bytes]
OWN_FILES = {"notes.txt": b"The user's own.", "figures/sketch.png": b"So is this."}
FINISHED, REFUSED, INTERRUPTED, CRASHED = 0, 2, 130, 1  # a writer's exit statuses


@dataclass(frozen=True)
class Case:
    """A write into a folder, and what the folder holds before it. With no files, the folder does not exist."""

    name: str
    earlier: Files
    write: Callable[[Path], object]
    repeatable: bool = True  # whether it may be run over its own result


def result_case(name: str, layout: Layout, earlier: Path | None, new: Path) -> Case:
    """Writing the result that is stored in `new` over the one in `earlier`, without drawing its figures again."""
    files = visible_files(new)
    files["result.json"] = files.pop("result.json")  # it goes last
    before = visible_files(earlier) | OWN_FILES if earlier else {}
    return Case(name, before, lambda folder: layout.write_files(folder, files))


def export_cases(journals: list[Path], scratch: Path) -> Iterator[Case]:
    """Exporting all these journals over an export of the first."""
    sessions = [read_journal(journal) for journal in journals]
    write_csv(sessions[:1], scratch / "csv" / "trials.csv")
    write_confdb(sessions[:1], scratch / "confdb")
    yield Case("export csv", visible_files(scratch / "csv"), lambda out: write_csv(sessions, out / "trials.csv"))
    yield Case("export confdb", visible_files(scratch / "confdb"), lambda out: write_confdb(sessions, out))
    yield Case("export bids", {}, lambda out: write_bids(sessions, out), repeatable=False)


def visible_files(folder: Path) -> Files:
    """What a user or a program finds in a folder."""
    files = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*") if path.is_file()}
    return {name: path.read_bytes() for name, path in files.items() if not name.startswith(".")}


class Bench:
    """Runs one case again and again, in a folder of its own under `place`."""

    def __init__(self, case: Case, place: Path) -> None:
        self.case = case
        self.parent = place / "bench"
        self.folder = self.parent / "out"
        durations = []
        for _ in range(5):
            self.reset()
            writer = self.start()
            began = time.perf_counter()
            assert self.wait(writer) == FINISHED
            durations.append(self.ended - began)
        self.duration = statistics.median(durations)
        self.new = visible_files(self.folder)
        assert self.new != case.earlier

    def reset(self) -> None:
        shutil.rmtree(self.parent, ignore_errors=True)
        self.parent.mkdir(parents=True)
        for name, content in self.case.earlier.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_bytes(content)

    def start(self, size_limit: int | None = None) -> int:
        """Fork a writer, and return its process ID once it is about to touch the disk."""
        self._news, writers_end = os.pipe()
        writer = os.fork()
        if writer == 0:
            try:
                self._be_the_writer(writers_end, size_limit)
            finally:  # a Ctrl+C as the writer leaves must not let it run on into the parent's code
                os._exit(FINISHED)
        os.close(writers_end)
        os.read(self._news, 1)
        return writer

    def _be_the_writer(self, pipe: int, size_limit: int | None) -> None:
        begun = []

        def tell_first_change(event: str, arguments: tuple) -> None:
            if not begun and event in ("open", "os.mkdir") and str(arguments[0]).startswith(str(self.parent)):
                begun.append(True)
                os.write(pipe, b"!")

        status = CRASHED
        try:
            signal.signal(signal.SIGINT, signal.default_int_handler)
            if size_limit is not None:
                resource.setrlimit(resource.RLIMIT_FSIZE, (size_limit, size_limit))
            sys.addaudithook(tell_first_change)
            self.case.write(self.folder)
            status = FINISHED
        except (InputError, OSError):
            status = REFUSED
        except KeyboardInterrupt:
            status = INTERRUPTED
        finally:
            os.close(pipe)
            os._exit(status)

    def wait(self, writer: int) -> int:
        """Wait for a writer, note when its write `ended`, and return its exit status."""
        os.read(self._news, 1)
        self.ended = time.perf_counter()
        os.close(self._news)
        return os.waitstatus_to_exitcode(os.waitpid(writer, 0)[1])

    def outcome(self) -> str:
        """What an interrupted write left, with a word in capitals if that or the next write is wrong."""
        seen = visible_files(self.folder)
        if seen in (self.case.earlier, self.new):
            outcome = "new" if seen == self.new else "earlier"
        elif seen.items() <= self.case.earlier.items() or seen.items() <= self.new.items():
            outcome = "PART"
        else:
            outcome = "MIXED"
        if self.case.repeatable or seen != self.new:
            self.case.write(self.folder)
            leftovers = [path for path in self.parent.rglob("*") if path.name.startswith(".") or path.is_symlink()]
            if leftovers or visible_files(self.folder) != self.new:
                outcome += ", NOT MENDED"
        return outcome

    def signals(self, number: signal.Signals, times: int, rng: random.Random) -> Counter[str]:
        """Count the outcomes of a signal. One that comes after the write's end is not counted, and is drawn again."""
        outcomes: Counter[str] = Counter()
        while outcomes.total() < times:
            self.reset()
            writer = self.start()
            time.sleep(rng.uniform(0, self.duration))
            os.kill(writer, number)
            status = self.wait(writer)
            if status != FINISHED:
                outcomes[self.outcome() if status in (INTERRUPTED, -number) else "CRASHED"] += 1
        return outcomes

    def full_disks(self, times: int, rng: random.Random, really_full: bool) -> Counter[str]:
        """Count the outcomes when room runs out at a random point of the write."""
        sizes = [len(content) for name, content in self.new.items() if self.case.earlier.get(name) != content]
        ballast = self.parent / "ballast"
        outcomes: Counter[str] = Counter()
        while outcomes.total() < times:
            self.reset()
            if really_full:
                ballast.write_bytes(bytes(shutil.disk_usage(self.parent).free - rng.randrange(sum(sizes))))
            status = self.wait(self.start(None if really_full else rng.randrange(max(sizes))))
            ballast.unlink(missing_ok=True)
            outcomes[self.outcome() if status == REFUSED else "NOT REFUSED"] += 1
        return outcomes


def howsure(*arguments: object) -> None:
    subprocess.run([sys.executable, "-m", "howsure.cli", *map(str, arguments)], check=True, stdout=subprocess.DEVNULL)


def all_cases(scratch: Path) -> list[Case]:
    """Run each command twice, with options that give different sets of files."""
    for name, task in (("p1", "faces"), ("p2", "digits")):
        howsure("run", task, "--participant", name, "--data", scratch, "--seed", 1, "--simulate", "--no-window")
    journals = [scratch / "p1" / "faces.jsonl", scratch / "p2" / "digits.jsonl"]
    howsure("patients", "--out", scratch / "ecog", "--number", 1, "--trials", 80, "--channels", 8)
    plan = ("plan", "faces", "--trials", 60, "--participants", 10, "--people", 20, "--models", "SDT,RCE", "--seed")
    runs = {
        "fit": (output.LAYOUT, ("fit", journals[0], "--models"), ("SDT,RCE", "none")),
        "decode": (decoding.LAYOUT, ("decode", scratch / "ecog", "--permutations"), (0, 20)),
        "plan": (planning.LAYOUT, plan, (1, 2)),
    }
    cases = []
    for name, (layout, command, values) in runs.items():
        earlier, new = (scratch / f"{name}-{value}" for value in values)
        for value, folder in zip(values, (earlier, new), strict=True):
            howsure(*command, value, "--out", folder)
        cases.append(result_case(name, layout, earlier, new))
    cases.append(result_case("fit, new folder", output.LAYOUT, None, scratch / "fit-none"))
    return [*cases, *export_cases(journals, scratch)]


def main(times: int, small_disk: Path | None, scratch: Path) -> None:
    rng = random.Random(0)
    cases = all_cases(scratch)
    # A single file and a new folder are written in the same way on every system.
    with_several_files = [case for case in cases if len(case.earlier) > 1]
    for use_links, chosen in ((True, cases), (False, with_several_files)):
        replacing.USE_LINKS = use_links
        print("With links:" if use_links else "Without links, as on Windows:")
        for case in chosen:
            bench = Bench(case, scratch)
            print(f"  {case.name}: {len(bench.new)} files in {1000 * bench.duration:.0f} ms")
            print("    killed:   ", dict(bench.signals(signal.SIGKILL, times, rng)))
            print("    Ctrl+C:   ", dict(bench.signals(signal.SIGINT, times, rng)))
            if small_disk:
                bench = Bench(case, small_disk)
            print("    full disk:", dict(bench.full_disks(times, rng, small_disk is not None)), flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(int(sys.argv[1]) if sys.argv[1:] else 50, Path(sys.argv[2]) if sys.argv[2:] else None, Path(scratch))
