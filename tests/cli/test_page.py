"""The live page in a real browser."""

import json
import re
import urllib.error
import urllib.request
from contextlib import ExitStack

import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from howsure.trials import Journal, lsl, read_journal
from howsure.trials.sender import Sender

expect.set_options(timeout=40_000)


@pytest.fixture
def page(chromium):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=["--disable-quic"])
        page, faults, addresses = browser.new_page(), [], []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda request: addresses.append(request.url))
        yield page
        browser.close()
    assert not faults
    assert all(address.startswith("http://127.0.0.1:") for address in addresses)


def start_monitor(howsure, *options):
    process = howsure.start("live", *options)
    return process, re.search(r"http://127\.0\.0\.1:\d+/", process.stdout.readline())[0]


def test_the_page_follows_a_session_through_a_crash_of_either_side(howsure, page, short_faces, tmp_path):
    run = "run", short_faces, "--participant", "007", "--data", tmp_path, "--simulate", "--no-window", "--seed", 1
    monitor, url = start_monitor(howsure, "--port", 0)
    page.goto(url)
    expect(page.locator("main")).to_contain_text("Waiting for a session")
    session = howsure.start(*run, "--pace", 0.3)
    expect(page.locator("#progress")).to_contain_text("Thresholding")
    expect(page.locator("#staircase svg")).to_be_visible()

    monitor.kill()
    expect(page.locator("#offline")).to_be_visible()
    start_monitor(howsure, "--port", url.split(":")[-1].strip("/"), "--out", tmp_path / "live")
    expect(page.locator("#offline")).to_be_hidden()
    expect(page.locator("#progress")).to_contain_text("in block 1 of 2")

    session.kill()
    expect(page.locator("main .alert")).to_contain_text("Stream lost")
    howsure(*run, "--resume")
    expect(page.locator("#state")).to_have_text("Finished")
    expect(page.locator("#progress")).to_contain_text("Trial 64 of 64")
    howsure("fit", tmp_path / "007", "--out", tmp_path / "fit")
    [person] = pd.read_csv(tmp_path / "fit" / "participants.csv").itertuples()
    expect(page.locator("#meta_d")).to_have_text(f"{person.meta_d:.2f}")
    expect(page.locator("#meta_d_interval")).to_have_text(f"{person.meta_d_low:.2f} to {person.meta_d_high:.2f}")
    reasons = pd.read_csv(tmp_path / "fit" / "verdicts.csv")["reason"]
    expect(page.locator("#fits .answer")).to_have_text(list(reasons.unique()))
    expect(page.locator("#fits svg")).to_be_visible()
    expect(page.locator("#conditions tr")).to_have_count(3)


def test_two_sessions_are_offered_and_bad_messages_are_counted(howsure, page, journal_v1, tmp_path):
    stored, markup = read_journal(journal_v1), "<img src=x onerror=alert(1)>"
    other = stored.header.model_copy(update={"participant": markup, "session": "other"})
    with ExitStack() as stack:
        stack.enter_context(Sender(stored.header, stack.enter_context(Journal(tmp_path / "digits.jsonl"))))
        description = {"header": other.model_dump_json(), "first_record": "0"}
        outlets = [
            lsl.open_outlet("howsure-trials", "Trials", "other", **description),
            lsl.open_outlet("howsure-backlog", "Backlog", "other-backlog"),
        ]
        stack.callback(outlets.clear)  # Playwright keeps local variables alive, and with them the streams
        assert "Several sessions are running: 007 (session" in howsure.refusal("live", "--exit-at-end", "--port", 0)

        _, url = start_monitor(howsure, "--port", 0, "--models", "none")
        page.goto(url)
        expect(page.get_by_role("button")).to_have_text(["007", markup])
        page.get_by_role("button", name=markup).click()
        expect(page.locator("h1")).to_have_text(markup)
        assert outlets[0].wait_for_consumers(10)
        trial = stored.trials[2].model_dump()
        bad = [b"\xff{", "[]", *(json.dumps(trial | fault) for fault in ({"response": 9}, {"image": 1}, {"rt": "x"}))]
        for message in [*bad, *(stored.records[n].model_dump_json() for n in range(1, 7))]:
            outlets[0].push_sample([message])
        expect(page.locator("#malformed")).to_have_text("5")
        expect(page.locator("#progress")).to_contain_text("Trial 3 of 32")

        with pytest.raises(urllib.error.HTTPError, match="400") as refusal:
            urllib.request.urlopen(urllib.request.Request(url, headers={"Host": "elsewhere.example"}))
        refusal.value.close()
