"""A unit tells the direction: a rate that falls is the regression, in every verb and report."""

import json

import pytest
from support import PERFWARD


def give(repo, message="Change", **values):
    """Commits, and imports each test's "VALUE UNIT"."""
    repo.commit(message)
    rows = [
        {"name": name, "value": float(text.split(" ", 1)[0]), "unit": text.split(" ", 1)[1]}
        for name, text in values.items()
    ]
    repo.perfward("import", "-", input=json.dumps(rows))


def outcomes(report):
    return {row["test"]: (row["verdict"], row["pass"], row["improved"]) for row in report["results"]}


@pytest.mark.parametrize("window", ["+10%", "-10%", "+abs=100"])
def test_either_sign_fails_a_rate_that_falls(repo, window):
    give(repo, fell="1000 ops/s", rose="1000 ops/s")
    give(repo, fell="500 ops/s", rose="2000 ops/s")
    report = repo.check(f"--window=value={window}", status=1)
    assert outcomes(report) == {"fell": ("decrease", False, False), "rose": ("increase", True, True)}
    assert all(row["higher_is_better"] and row["window"] == window for row in report["results"])
    assert not [notice for notice in report["notices"] if notice["warning"]]


def test_one_window_serves_every_unit(repo):
    rates = [
        "MB/s",
        "ops/ms",
        "items per second",
        "Melem/s",
        "fps",
        "Mbps",
        "req/s/core",
        "bytes/cycle",
        "MS/s",
    ]
    costs = ["ns/op", "ms", "allocs/op", "errors/s", "cache misses/s", "ms/s", "ops"]
    repo_units = {f"t{i}": unit for i, unit in enumerate(rates + costs)}
    give(repo, **{test: f"2 {unit}" for test, unit in repo_units.items()})
    give(repo, **{test: f"1 {unit}" for test, unit in repo_units.items()})
    failed = {row["unit"] for row in repo.check("--window", "+10%", status=1)["results"] if not row["pass"]}
    assert failed == set(rates)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("2 ops/ms", "2000 ops/s"),
        ("1073.741824 MB/s", "1 GiB/s"),
        ("1.048576 MB/s", "1 MiB/sec"),
        ("80 Mb/s", "10 MB/s"),
        ("1 Gbps", "125 MBps"),
        ("1.5 us/op", "1500 ns/op"),
        ("3 Melem/s", "3000000 items per second"),
        ("120 kframes/min", "2000 fps"),
    ],
)
def test_rates_are_converted(repo, before, after):
    give(repo, t=before)
    give(repo, t=after)
    assert outcomes(repo.check("--window", "0.001%")) == {"t": ("unchanged", True, False)}


def test_unlike_rates_are_not_compared(repo):
    give(repo, t="5 frames/s", u="5 ops/s")
    give(repo, t="5 rows/s", u="5 s/op")
    report = repo.check("--window", "1%")
    assert {row["verdict"] for row in report["results"]} == {"new"}
    assert "other-unit" in [notice["kind"] for notice in report["notices"]]


def test_reports_put_the_fall_first_and_its_allowance_passes(repo):
    give(repo, fell="1000 ops/s", rose="1000 ops/s")
    give(repo, fell="500 ops/s", rose="9000 ops/s")
    for form in ("text", "markdown", "junit", "github"):
        text = repo.perfward("check", "--window", "10%", "--format", form, status=1).stdout
        assert text.index("fell") < text.index("rose"), form
    report = repo.check("--window", "+10%", status=1)
    assert report["allowance"].startswith("Metric Decrease 'runtime/value' (up_to='56%')")
    allowance = repo.write("allow.txt", report["allowance"])
    assert repo.check("--window", "+10%", "--allow-file", allowance)["pass"]
    repo.perfward("compare", "--window", "+10%", "HEAD~", "HEAD", "fell", status=1)


def test_ignoring_decreases_warns_of_a_rate(repo):
    give(repo, t="1000 ops/s")
    give(repo, t="500 ops/s")
    report = repo.check("--window", "10%", "--ignore", "decreases")
    assert "ignored-rate" in [notice["kind"] for notice in report["notices"]]


def test_drift_and_replay_follow_the_direction(repo):
    for step in range(6):
        give(repo, sinks=f"{1000 - 10 * step} ops/s", climbs=f"{1000 + 10 * step} ops/s")
    report = repo.check("--window", "+2%", "--drift", "3%", status=1)
    assert {row["test"]: row["verdict"] for row in report["results"]} == {
        "sinks": "drift",
        "climbs": "unchanged",
    }
    replay = json.loads(repo.perfward("replay", "--window", "+0.5%", "--format", "json", status=None).stdout)
    assert {row["test"] for commit in replay["failures"] for row in commit["results"]} == {"sinks"}
    assert {row["test"]: row["window"] for row in replay["suggestions"]} == {
        "sinks": "-1.1%",
        "climbs": "-0%",
    }


def test_log_colours_a_rise_of_a_rate_as_good(repo):
    for value in [100] * 6 + [200] * 6:
        give(repo, rate=f"{value} ops/s", time=f"{value} ms")
    lines = repo.perfward("log", "--changes", env={"FORCE_COLOR": "1"}).stdout.splitlines()
    assert [line.split()[0] for line in lines if "\033[32m" in line] == ["rate"]


def test_a_statistic_named_like_a_rate_is_one(repo):
    for value in (1000, 500):
        repo.commit()
        repo.perfward(
            "run", "-n", "t", "--counter", "native", "--stat", f"rows_per_second={value}", "--", "true"
        )
    repo.check("--window", "rows_per_second=+10%", status=1)


def test_gate_judges_a_rate_that_its_command_imports(repo):
    for value, status in ((1000, 0), (500, 1)):
        repo.commit(files={"rate.json": json.dumps([{"name": "t", "unit": "ops/s", "value": value}])})
        done = repo.perfward("gate", "--window", "+10%", "--", PERFWARD, "import", "rate.json", status=status)
    assert "decreased by 50.00%" in done.stdout
    assert "improved" not in done.stdout
