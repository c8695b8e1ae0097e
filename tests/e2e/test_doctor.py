"""doctor's findings and trials."""

import json

import pytest
from pmu import pretend_pmu
from support import needs, needs_perf, perf_counts


def diagnose(place, *words, **options):
    report = json.loads(place.perfward("doctor", "--format", "json", *words, **options).stdout)
    return {f["topic"]: f for f in report["findings"]}, {c["counter"]: c for c in report["counters"]}


@needs("valgrind", "perf")
def test_the_counters_are_tried_and_nothing_is_left(repo):
    findings, counters = diagnose(repo)
    assert findings["PMU"]["ok"] == perf_counts("instructions:u")
    assert counters["cachegrind"]["metric"] == "instructions:cachegrind"
    assert counters["cachegrind"]["noise"] < 0.001
    assert "gates instructions:" in findings["default counter"]["text"]
    assert not (repo.path / ".git/perfward").exists()
    assert not list(repo.scratch.iterdir())


@needs_perf
@pytest.mark.parametrize("has_pmu", [False, True])
def test_a_pmu_is_found_where_there_is_one(place, has_pmu):
    pretend_pmu(place, has_pmu)
    findings, _ = diagnose(place, "--quick")
    assert findings["PMU"]["ok"] == has_pmu
    assert ("gates instructions:u" in findings["default counter"]["text"]) == has_pmu


def test_a_missing_perf_has_its_remedy(place):
    text = place.perfward("doctor", "--quick", env={"PERFWARD_PERF": "/no/perf"}).stdout
    assert "cannot run '/no/perf'" in text
    assert "remedy: sudo apt-get install linux-perf" in text


def test_a_shallow_clone_and_a_foreign_store_are_found(repo):
    repo.record({"t": 1})
    assert "whole, 1 run" in diagnose(repo, "--quick")[0]["store"]["text"]

    repo.commit()
    repo.git("clone", "-q", "--depth=1", f"file://{repo.path}", "shallow")
    foreign = repo.write("foreign.db", "no database, but long enough to be looked at as one\n")
    findings, _ = diagnose(repo, "--quick", "--db", foreign, cwd=repo.path / "shallow")
    assert "--unshallow" in findings["repository"]["remedy"]
    assert not findings["store"]["ok"]


def test_a_bare_machine_is_diagnosed_too(place):
    findings, counters = diagnose(place, env={"PATH": "/nowhere"})
    assert not findings["git"]["ok"] and not findings["Valgrind"]["ok"]
    assert all(trial["slowdown"] >= 1 for trial in counters.values())
