"""perfward report, and its page in headless Chromium and Firefox."""

import functools
import http.server
import json
import sys
import threading
from contextlib import closing

import pytest
from histories import grow, load, row
from pages import EXACT, FORGE, causes_tag, tell_story, write_page
from pairing import record_pairs
from support import ROOT, needs

sys.path.append(str(ROOT / "bench"))
from chromium import Chromium
from firefox import Firefox

HOSTILE = [
    "</script><script>document.title='owned'</script>",
    "<!--<script>",
    "<img src=x onerror=alert(1)>\"'&amp;",
    "/* scripts */ ${1} \\ \u2028",
    "W" * 300,
]


TITLE = ".name > b"
OPEN_SERIES = ".series[open] > summary"


def start(kind, tmp_path_factory):
    if not kind.program:
        pytest.skip(f"not installed: {kind.__name__.lower()}")
    return closing(kind(tmp_path_factory.mktemp("profile"), "dark"))


def leaves_no_trace(browser):
    """Afterwards, the page must have raised no error and asked for nothing but itself."""
    yield browser
    assert browser.complaints() == []
    requests = [url for url in browser.requests() if not url.startswith(("about:", "data:"))]
    assert [url for url in requests if not url.partition("#")[0].endswith("/page.html")] == []


@pytest.fixture(scope="module")
def started_chromium(tmp_path_factory):
    with start(Chromium, tmp_path_factory) as started:
        yield started


@pytest.fixture(scope="module")
def started_firefox(tmp_path_factory):
    with start(Firefox, tmp_path_factory) as started:
        yield started


@pytest.fixture
def chromium(started_chromium):
    yield from leaves_no_trace(started_chromium)


@pytest.fixture(params=["chromium", "firefox"])
def browser(request):
    """For what browsers do in their own ways: input, history, the clipboard and paper."""
    yield from leaves_no_trace(request.getfixturevalue(f"started_{request.param}"))


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    return tell_story(tmp_path_factory.mktemp("story"))


def titles(browser, rows="#series > .rows > details > summary"):
    return browser.evaluate(f"[...document.querySelectorAll('{rows} {TITLE}')].map(b => b.firstChild.data)")


def fragment(browser):
    return browser.evaluate("location.hash")


def chosen_commit(browser):
    (name,) = browser.texts(".point h3 .commit")
    return name


def pasted(browser):
    """What the clipboard holds, as a paste into the filter shows it."""
    browser.wait_until("document.querySelector('[data-said=Copied]')")
    browser.click("#filter")
    browser.press("v", control=True)
    browser.wait_until("document.querySelector('#filter').value")
    return browser.evaluate("document.querySelector('#filter').value")


def test_verdicts_come_worst_first_and_rows_as_they_are_needed(chromium, story):
    chromium.open(story.page)
    assert chromium.texts("h1") == ["3 of 216 series failed"]
    assert titles(chromium)[:3] == ["worst", "suite", "creeping"]
    assert len(titles(chromium)) == 40
    chromium.press("/", *["ArrowDown"] * 45)
    assert len(titles(chromium)) >= 80
    assert titles(chromium, ":focus") == titles(chromium)[44:45]


def test_cases_are_grouped_under_their_test_with_the_worst_on_its_row(chromium, story):
    chromium.open(story.link("q=suite"))
    assert chromium.texts(".tally")[0] == "120 series of 60 cases, 1 failed"
    cases = ".group > .rows > .group > summary"
    assert titles(chromium, cases)[0] == "case-57"
    assert len(titles(chromium, cases)) == 12
    assert titles(chromium, ".series > summary") == [EXACT, "runtime/syscalls:exact"]
    chromium.click(".group > .rows > .more:not([hidden])")
    assert len(titles(chromium, cases)) == 52
    chromium.click("#series summary")
    assert chromium.texts(".group[open]") == []
    assert chromium.texts(".which, .change") == [f"case-57 · {EXACT}", "+10.00%"]


def test_a_link_opens_on_one_series_and_one_commit(browser, story):
    browser.open(story.link("test=suite%20::%20case-9&metric=syscalls:exact"))
    assert browser.texts(f"{OPEN_SERIES} :is(b, .whose)") == ["runtime/syscalls:exact", "suite :: case-9"]
    box = browser.evaluate("document.querySelector('.chart').getBoundingClientRect().toJSON()")
    assert 0 < box["top"] < box["bottom"] < 900

    browser.open(story.link("q=worst"))
    browser.press("/", "ArrowDown", "Tab", "PageUp")
    assert fragment(browser) == f"#q=worst&test=worst&metric={EXACT}&at={story.short(42)}"
    browser.click(".controls .copy")
    browser.open(pasted(browser).removeprefix("worst"))
    assert (titles(browser, OPEN_SERIES), chosen_commit(browser)) == (["worst"], story.short(42))


def test_a_link_to_what_the_page_lacks_says_so(chromium, story):
    for asked, lacked in ("test=gone", "the series gone"), ("test=worst&at=0000000", "the commit 0000000"):
        chromium.open(story.link(f"show=constructor&q=%E0&{asked}"))
        assert chromium.texts("#lacks") == [f"The link names {lacked}, which this page does not have."]


def test_back_undoes_a_selection_a_group_and_a_filter(browser, story):
    def state():
        filtered = browser.evaluate("document.querySelector('#filter').value")
        return fragment(browser), filtered, browser.texts("#count"), titles(browser, OPEN_SERIES)

    browser.open(story.page)
    states = [state()]
    for act in (
        lambda: browser.press("/", *"ste", "p"),
        lambda: browser.click("button[value=failed]"),
        lambda: browser.click(".series:not([open]) > summary"),
    ):
        act()
        states.append(state())
    assert [one[0] for one in states[1:3]] == ["#q=step", "#q=step&show=failed"]
    assert states[3][3] == ["worst", "creeping"]
    for earlier in reversed(states[:-1]):
        browser.go(-1)
        assert state() == earlier
    browser.go(3)
    assert state() == states[3]


def test_an_allowed_step_is_found_with_the_unmeasured_commit_that_allowed_it(chromium, story):
    chromium.open(story.page)
    chromium.click("button[value=allowed]")
    assert titles(chromium) == ["excused"]
    origin = f"somewhere in 2 commits up to {story.short(71)}; allowed by commit {story.short(70)}"
    assert chromium.texts(".note") == [f"+20.00% step, increase, allowed: {origin}"]
    assert chromium.texts(".section.allowed") == [f"Allowed by commit {story.short(70)} Check bounds"]


def test_a_row_shows_a_drift_whole_and_says_why_a_large_change_passes(chromium, story):
    chromium.open(story.link("q=drifted"))
    assert chromium.texts(".change") == ["+7.43%"]
    assert chromium.texts(".note")[0].endswith("of which the last step is +0.90%")
    assert "drift +7.43%" in chromium.texts(".size")
    chromium.open(story.link("q=floored"))
    assert chromium.texts(".badge, .note, .change") == [
        "within window",
        "+3 is inside its window, +2%,floor=500",
        "+60.00%",
    ]


def test_a_step_across_unmeasured_commits_names_them_all_and_has_its_causes(chromium, story):
    chromium.open(story.link(f"test=worst&at={story.short(40)}"))
    assert "of which 2 were not measured. It is not known which made it" in chromium.texts(".spanned")[0]
    assert chromium.texts(".spanned li .commit") == [story.short(i) for i in (42, 41, 40)]
    assert chromium.texts(".causes > p") == [f"Causes of +1,000 instructions against {story.short(39)}"]
    assert chromium.texts(".causes li :is(b, code, a, mark)") == ["+900", "scan", "src/a b.c:7", "edited"]
    links = chromium.evaluate("[...document.querySelectorAll('.point a')].map(a => a.href)")
    assert {
        f"{FORGE}/commit/{story.commits[41]}",
        f"{FORGE}/compare/{story.commits[39]}...{story.commits[42]}",
        f"{FORGE}/blob/{story.commits[42]}/src/a%20b.c#L7",
    } <= set(links)
    chromium.click(".events button")
    assert chromium.texts(".causes code") == ["copy"]


def test_a_change_of_conditions_says_what_differs_and_where(chromium, story):
    chromium.open(story.link("show=conditions"))
    assert (titles(chromium), chosen_commit(chromium)) == (["upgraded"], story.short(90))
    assert f"since {story.short(89)}. The two values are not alike" in chromium.texts(".section.unlike")[0]
    assert chromium.texts(".unlike li") == ["compiler cc from '12' to '13'"]


def test_on_a_phone_the_largest_step_keeps_its_label_and_a_tap_snaps_to_it(browser, story):
    browser.open(story.link("test=stairs"), width=360)
    assert browser.texts(".size")[0] == "+200.00%"
    browser.point("tap", "circle.failure:not(.again)", 2, aside=9)
    browser.wait_until("location.hash.includes('at=')")
    assert chosen_commit(browser) == story.short(26)
    browser.point("tap", "[title='Later commit']")
    browser.wait_until(f"location.hash.endsWith('{story.short(27)}')")
    assert browser.evaluate("document.documentElement.scrollWidth") <= 360


def test_hovering_shows_a_point_without_choosing_it(chromium, story):
    chromium.open(story.link("test=stairs"))
    chromium.point("hover", "circle.failure")
    assert chromium.texts(".tip p") == ["1,030", "+3.00% step, FAIL increase"]
    assert chosen_commit(chromium) == story.short(119)


def test_a_hash_is_copied_in_full(browser, story):
    browser.open(story.page)
    browser.click(".point h3 .copy")
    assert pasted(browser) == story.commits[-1]


def test_a_hash_is_copied_where_the_browser_gives_no_clipboard(browser, story):
    """So it is over plain http, but for 127.0.0.1."""
    browser.open(story.page)
    browser.evaluate("delete Navigator.prototype.clipboard")
    browser.click("#subject .copy", 1)
    assert pasted(browser) == story.commits[-2]


def test_a_hash_leads_to_the_forge_and_tells_it_nothing_of_the_page(browser, story, tmp_path):
    visits = []
    visited = threading.Event()

    class Forge(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            visits.append((self.path, self.headers["Referer"]))
            if "/commit/" in self.path:
                visited.set()

    with http.server.ThreadingHTTPServer(
        ("127.0.0.1", 0), functools.partial(Forge, directory=tmp_path)
    ) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        story.repo.perfward(
            "report", "worst", "-o", tmp_path / "page.html", "--forge-url", f"{address}/project"
        )
        browser.open(f"{address}/page.html")
        browser.click_away("#subject a")
        assert visited.wait(120)
        server.shutdown()
    assert (f"/project/commit/{story.commits[-1]}", None) in visits


def test_the_filter_takes_the_words_of_the_page(chromium, story):
    def count(words):
        chromium.evaluate(f"(filter.value = {words!r}, filter.dispatchEvent(new Event('input')))")
        return int(chromium.texts("#count")[0].split()[0])

    expected = {"failed": 3, "FAIL increase": 2, "increased": 2, "drift": 1, "unchanged": 213, "passed": 213}
    expected |= {"within window": 1, "allowed": 1, "conditions changed": 1, "with causes": 1, "scan": 1}
    expected |= {"suite :: case-57 syscalls": 1}
    chromium.open(story.page)
    assert {words: count(words) for words in expected} == expected


def test_the_filter_finds_what_an_unmeasured_commit_may_have_done(chromium, story):
    chromium.open(story.link(f"q={story.commits[41]}"))
    assert (titles(chromium), chosen_commit(chromium)) == (["worst"], story.short(42))


@needs("pdftotext")
def test_paper_has_every_row_and_the_charts_of_the_failures(browser, story, tmp_path):
    browser.open(story.page)
    (tmp_path / "page.pdf").write_bytes(browser.print())
    text = story.repo.call("pdftotext", "-layout", tmp_path / "page.pdf", "-").stdout
    assert (text.count("calm-"), text.count("syscalls:exact"), text.count("Actual")) == (90, 60, 3)
    assert "drift +7.43%" in text


def test_a_paired_series_shows_its_intervals(chromium, repo):
    for ratio in (1, 1.2, 1.5):
        base = repo.head()
        repo.commit(f"Times {ratio}")
        record_pairs(repo, base, ratio, wall=1)
    chromium.open(write_page(repo))
    assert chromium.texts(f"{OPEN_SERIES} .change") == ["+50.00%+49.2% to +50.8%"]
    assert "it is 50.0% slower (49.2% to 50.8%, 10 pairs)" in chromium.texts(".point")[0]
    assert "I95% interval" in chromium.texts(".legend span")
    chromium.press("/", "ArrowDown", "ArrowDown", "Tab", "ArrowLeft")
    assert chromium.texts(".point h3 .subject") == ["Times 1.2"]
    assert chromium.texts(".figures dd")[1:3] == ["+20.00%", "+19.4% to +20.6%, 10 pairs"]


def test_the_page_has_the_values_and_the_bounds_that_check_finds(chromium, repo):
    values = [0, 0, 5, 5, 5, None, None, 123456789012345, 123456789012346, 7, -40, 1000, 1000, 3]
    commits = grow(repo, range(len(values)))
    load(repo, [row(c, value) for c, value in zip(commits, values, strict=True) if value is not None])
    load(repo, [row(commits[5], 1, "other")])
    window = ["--window", "3%,floor=2"]
    chromium.open(write_page(repo, *window))
    points = chromium.evaluate(
        "pointsOf(allSeries[0]).map(p => [commits[p.place].commit, p.value, p.lower, p.upper])"
    )
    assert [point[1] for point in points] == [value for value in values if value is not None]
    for commit, _, lower, upper in points[1:]:
        result = repo.check("t", "--commit", commit, *window, status=None)["results"][0]
        assert (lower, upper) == pytest.approx((result["lower"], result["upper"]), abs=0.5)


def test_the_keyboard_reaches_the_filter_the_rows_and_the_commits(browser, story):
    browser.open(story.page)
    browser.press("/", *"calm-8", "ArrowDown", "ArrowDown", "Enter", "Tab", "Home")
    assert browser.texts("#count") == ["11 of 216 series"]
    assert browser.texts(".series:focus-within h3 .commit") == [story.short(118)]
    browser.press("ArrowUp", "Enter")
    assert titles(browser, OPEN_SERIES) == ["calm-80"]


def test_the_colours_follow_the_system_until_they_are_switched(browser, story):
    background = "getComputedStyle(document.body).backgroundColor"
    browser.open(story.page)
    assert browser.evaluate(background) == "rgb(13, 16, 23)"
    browser.click("#theme")
    assert browser.evaluate(background) == "rgb(245, 246, 248)"


def test_hostile_text_stays_text_and_fits_a_phone(chromium, repo):
    commits = [repo.commit(subject) for subject in HOSTILE]
    rows = []
    for i, (commit, text) in enumerate(zip(commits, HOSTILE, strict=True)):
        conditions = (
            causes_tag("javascript:alert(1)", text, f"../{text}") + "|compiler cc=" + json.dumps(text)
        )
        rows += [
            row(commit, 1e6 * (i + 1), name, way=name, metric=EXACT, conditions=conditions)
            for name in HOSTILE
        ]
    load(repo, rows)
    chromium.open(write_page(repo, "--forge-url", FORGE), width=360)
    assert sorted(titles(chromium)) == sorted(HOSTILE)
    chromium.press("/", "ArrowDown", "Tab", "Home")
    for subject in HOSTILE:
        assert chromium.texts(".point h3 .subject, .causes code") == [subject.rstrip(" "), subject]
        assert chromium.texts(".causes a") == []
        assert chromium.evaluate("document.documentElement.scrollWidth") == 360
        chromium.press("ArrowRight")
    assert chromium.evaluate("[document.scripts.length, document.images.length]") == [2, 0]
    opened = titles(chromium, OPEN_SERIES)
    chromium.open(chromium.evaluate("location.href"))
    assert (titles(chromium, OPEN_SERIES), chromium.texts("#lacks")) == (opened, [""])


def test_modified_files_and_labels_are_points_without_a_link(chromium, repo, place):
    repo.commit(files={"source": "1"})
    repo.record({"parse": 10**6})
    repo.write("source", "2")
    repo.record({"parse": 2 * 10**6})
    chromium.open(write_page(repo, "--forge-url", FORGE).as_uri() + "#test=parse&at=modified")
    assert chromium.texts(".point h3 :is(a, .subject), #lacks") == ["", "Modified files"]

    load(place, [row("v1", 10**6), row("v2 & <b>", 2 * 10**6)])
    chromium.open(write_page(place, "--forge-url", FORGE, "--commit", "v2 & <b>", "--baseline", "v1"))
    assert (chosen_commit(chromium), chromium.texts("a")) == ("v2 & <b>", [])


def test_unmeasured_code_shows_its_history_and_no_pass(chromium, repo):
    repo.record({"parse": 5})
    repo.commit()
    chromium.open(write_page(repo))
    assert chromium.evaluate("document.querySelector('h1').className") == "unjudged"
    assert chromium.texts(".badge, .value") == ["history only", "5"]


def test_without_any_run_no_page_is_written(repo):
    assert "nothing was measured" in repo.perfward("report", "-o", "page.html", status=125).stderr
    assert not (repo.path / "page.html").exists()
    assert "-o FILE.html" in repo.perfward("report", status=125).stderr
