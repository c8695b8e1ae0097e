"""perfward report, and its page in headless Chromium."""

import sys
from contextlib import closing

import pytest
from histories import grow, load, row
from pairing import record_pairs
from support import ROOT

sys.path.append(str(ROOT / "bench"))
from browser import CHROMIUM, Browser

HOSTILE = [
    "</script><script>document.title='owned'</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>\"'&amp;",
    "/* scripts */ ${1} \\ \u2028",
    "W" * 300,
]


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if not CHROMIUM:
        pytest.skip("not installed: chromium")
    with closing(Browser(tmp_path_factory.mktemp("profile"))) as started:
        yield started


@pytest.fixture
def browser(chromium):
    """Afterwards, the page must have raised no error and asked for nothing but itself."""
    yield chromium
    assert chromium.reported("Runtime.exceptionThrown") == []
    assert chromium.reported("Log.entryAdded") == []
    requests = [event["request"]["url"] for event in chromium.reported("Network.requestWillBeSent")]
    assert [url.rpartition("/")[2] for url in requests if url != "about:blank"] == ["page.html"]


def write_page(place, *words):
    place.perfward("report", "-o", "page.html", *words)
    return place.path / "page.html"


@pytest.fixture
def page(repo):
    """'worst' steps up at the ninth commit, and fails at the last with 'bad'."""
    commits = [*grow(repo, range(8)), repo.commit("Check bounds"), *grow(repo, range(8, 15))]
    rows = []
    for i, commit in enumerate(commits):
        rows.append(row(commit, 1000 if i < 8 else 1100 if i < 15 else 2200, "worst"))
        rows.append(row(commit, 0.25 if i < 15 else 0.275, "bad"))
        rows += [row(commit, 500, f"calm-{n}") for n in range(100)]
    load(repo, rows)
    return write_page(repo, "--window", "2%")


def test_verdicts_come_worst_first_and_rows_as_they_are_needed(browser, page):
    browser.open(page)
    assert browser.texts("h1") == ["2 of 102 series failed"]
    assert browser.texts(".name b")[:2] == ["worst", "bad"]
    assert browser.texts(".change")[:2] == ["+100.00%", "+10.00%"]
    assert len(browser.texts(".series")) == 40
    browser.press("/", *["ArrowDown"] * 45)
    assert len(browser.texts(".series")) >= 80


def test_hovering_a_step_shows_its_commit_value_and_window(browser, page):
    browser.open(page)
    browser.hover("line.step")
    lines = ["Check bounds", "1,100", "Window: 980 to 1,020", "Fails under this policy", "Step: +10%"]
    assert browser.texts(".tip b, .tip p") == lines


def test_a_paired_series_shows_its_interval_and_its_step(browser, repo):
    for ratio in (1, 1, 1.5):
        base = repo.head()
        repo.commit(f"Times {ratio}")
        record_pairs(repo, base, ratio, wall=1)
    browser.open(write_page(repo))
    assert browser.texts(".change")[0] == "+50.00%"
    assert "it is 50.0% slower (49.2% to 50.8%, 10 pairs)" in browser.texts("[open]")[0]
    browser.hover("line.step")
    lines = browser.texts(".tip b, .tip p")
    assert (lines[0], lines[-2:]) == ("Times 1.5", ["Fails under this policy", "Step: +50%"])


def test_the_keyboard_reaches_the_filter_the_rows_and_the_commits(browser, page):
    browser.open(page)
    browser.press("/", "ArrowDown", "Tab", "PageUp")
    assert browser.texts(":focus .tip b") == ["Check bounds"]
    browser.press("ArrowLeft")
    assert browser.texts(":focus .tip p")[0] == "1,000"

    browser.press("/", *"calm-9", "ArrowDown", "ArrowDown", "Enter", "Tab", "Home")
    assert browser.texts("#count") == ["11 of 102 series"]
    assert browser.texts(".series:focus-within .name b") == ["calm-90"]
    assert browser.texts(":focus .tip p") == ["500"]
    browser.press("ArrowUp", "Enter")
    assert browser.texts("[open] .name b") == ["calm-90"]


def test_a_group_narrows_the_list_and_the_colours_follow_the_system(browser, page):
    background = "getComputedStyle(document.body).backgroundColor"
    browser.open(page, scheme="dark")
    browser.hover("button[value=Failed]", click=True)
    assert browser.texts(".name b") == ["worst", "bad"]
    assert browser.evaluate(background) == "rgb(13, 16, 23)"
    browser.hover("#theme", click=True)
    assert browser.evaluate(background) == "rgb(245, 246, 248)"


def test_hostile_text_stays_text_and_fits_a_phone(browser, repo):
    commits = [repo.commit(subject) for subject in HOSTILE]
    load(repo, [row(c, 1e6 * (i + 1), name, way=name) for i, c in enumerate(commits) for name in HOSTILE])
    browser.open(write_page(repo), width=360)
    assert sorted(browser.texts(".name b")) == sorted(HOSTILE)
    browser.press("/", "ArrowDown", "Tab", "Home")
    for subject in HOSTILE:
        assert browser.texts(":focus .tip b") == [subject.rstrip(" ")]
        assert browser.evaluate("document.documentElement.scrollWidth") == 360
        browser.press("ArrowRight")
    assert browser.evaluate("[document.scripts.length, document.images.length]") == [2, 0]


def test_unmeasured_code_shows_its_history_and_no_pass(browser, repo):
    repo.record({"parse": 5})
    repo.commit()
    browser.open(write_page(repo))
    assert browser.evaluate("document.querySelector('h1').className") == "unjudged"
    assert browser.texts(".badge, .value") == ["history only", "5"]


def test_without_any_run_no_page_is_written(repo):
    assert "nothing was measured" in repo.perfward("report", "-o", "page.html", status=125).stderr
    assert not (repo.path / "page.html").exists()
    assert "-o FILE.html" in repo.perfward("report", status=125).stderr
