"""How the metrics of --costs are judged, by gate and by the verbs that follow a failure."""

import json

import pytest
from checking import said
from histories import grow, load, row
from support import needs, needs_exact

pytestmark = [needs("cc"), needs_exact]

PROGRAM = r"""
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
void *volatile kept;
int main(void) {
    static char bytes[65536];
    int null = open("/dev/null", O_WRONLY);
    for (int i = 0; i < WRITES; i++) write(null, bytes, sizeof(bytes) / WRITES);
    for (int i = 0; i < BLOCKS; i++) {
        kept = malloc(1 << 20);
        if (!LEAKS) free(kept);
    }
    for (volatile long i = 0; i < 3000000; i++) continue;
}
"""

BUILD = "cc -w -O1 $(cat flags) p.c -o p"
INI = f"[settings]\nbuild = {BUILD}\n[test t]\nrun = ./p\n"
COSTS = {"syscalls", "copied-bytes", "allocations", "allocated-bytes", "peak-heap"}
HEAP = {"allocations", "allocated-bytes", "peak-heap"}


def commit(repo, message="Change", writes=128, blocks=62, leaks=0, more="", ini=INI):
    flags = f"-DWRITES={writes} -DBLOCKS={blocks} -DLEAKS={leaks} {more}"
    return repo.commit(message, {"perfward.ini": ini, "p.c": PROGRAM, "flags": flags, ".gitignore": "p\n"})


def gate(repo, *words, counter="exact", status=0):
    done = repo.perfward("gate", "--counter", counter, "--format", "json", *words, status=status)
    return json.loads(done.stdout)


def by_name(report):
    return {result["metric"].split("/")[1].removesuffix(":exact"): result for result in report["results"]}


def failing(report):
    return {name for name, result in by_name(report).items() if not result["pass"]}


def test_a_harmless_commit_passes_with_every_cost_gated(repo):
    commit(repo)
    gate(repo, "--costs")
    repo.commit()
    results = by_name(gate(repo, "--costs", "--strict"))
    assert {
        name for name in COSTS if results[name]["gated"] and results[name]["verdict"] == "unchanged"
    } == COSTS


def test_a_leak_fails_and_its_allowance_lets_it_pass(repo):
    commit(repo)
    commit(repo, leaks=1)
    report = gate(repo, "--costs", status=1)
    assert failing(report) == {"peak-heap"} and report["explain_command"] is None
    repo.perfward("accept", "--amend")
    assert by_name(repo.check())["peak-heap"]["allowed"]


def test_a_baseline_of_zero_has_a_floor(repo):
    commit(repo, blocks=0)
    commit(repo, blocks=1)
    results = by_name(gate(repo, "--costs", status=1))
    assert (results["allocations"]["expected"], results["allocations"]["pass"]) == (0, True)
    assert (results["peak-heap"]["expected"], results["peak-heap"]["pass"]) == (0, False)
    repo.perfward("accept", "--amend")
    repo.check()


@pytest.mark.parametrize("counter", ["exact", "native"])
def test_more_writes_are_named_in_every_report(repo, counter):
    commit(repo)
    commit(repo, writes=8192)
    report = gate(repo, "--costs", counter=counter, status=1)
    [call] = by_name(report)["syscalls"]["calls"]
    assert (call["name"], call["baseline"], call["actual"]) == ("write", 128, 8192)
    for form in ("text", "json", "markdown", "junit", "github"):
        assert "write: 128 to 8,192" in repo.perfward("check", "--format", form, status=1).stdout, form
    assert "write: 128 to 8,192" in repo.perfward("report", "-o", "-", status=None).stdout


def test_a_stored_baseline_without_costs_is_measured_again_once(repo):
    commit(repo)
    gate(repo)
    commit(repo, leaks=1)
    first = gate(repo, "--costs", status=1)
    assert failing(first) == {"peak-heap"} and said(first, "base-measured")
    assert not said(gate(repo, "--costs", status=1), "base-measured")


def test_the_base_gets_the_costs_that_only_the_change_asks_for(repo):
    commit(repo)
    gate(repo)
    commit(repo, leaks=1, ini=INI + "costs = true\n")
    assert failing(gate(repo, status=1)) == {"peak-heap"}


def test_costs_that_are_not_asked_for_are_not_missed(repo):
    commit(repo)
    gate(repo, "--costs")
    repo.commit()
    report = gate(repo, "--strict")
    assert set(by_name(report)) == {"instructions"} and said(report, "costs-not-compared")
    assert failing(repo.check("--strict", "--window", "peak-heap*=1%", status=1)) == {"peak-heap"}


def test_an_amount_for_a_whole_test_is_not_one_of_costs(repo):
    ini = INI + "[window]\ntest = t\nwindow = abs=1000000\n"
    commit(repo, ini=ini)
    commit(repo, writes=8192, ini=ini)
    assert failing(gate(repo, "--costs", status=1)) == {"syscalls"}


def test_an_unseen_heap_is_absent_with_its_reason(repo):
    commit(repo, more="-static -s")
    repo.commit()
    gate(repo, "--costs")
    report = gate(repo, "--costs", "--strict")
    assert not HEAP & set(by_name(report)) and "no symbol for malloc" in said(report, "heap-unseen")[0]
    assert not [notice for notice in report["notices"] if notice["warning"] or "PMU" in str(notice)]


@pytest.mark.parametrize("place_of_rule", ["flag", "file"])
def test_a_window_that_names_an_unseen_heap_makes_a_missing_series(repo, place_of_rule):
    words = ["--window", "peak-heap:exact=max=1000"] if place_of_rule == "flag" else []
    rule = "" if words else "[window]\nmetric = peak-heap:exact\nwindow = max=1000\n"
    commit(repo, more="-static -s", ini=INI + rule)
    repo.commit()
    report = gate(repo, "--costs", *words)
    peak = by_name(report)["peak-heap"]
    assert peak["verdict"] == "missing" and "no symbol for malloc" in peak["why"]
    assert "peak-heap:exact of 't'" in said(report, "not-counted")[0]
    assert not said(report, "unmatched-window") and not said(report, "heap-lost")
    strict = gate(repo, "--costs", "--strict", "--must-gate", *words, status=1)
    assert failing(strict) == {"peak-heap"} and not said(strict, "base-measured")


def test_a_window_for_all_costs_does_not_ask_for_an_unseen_heap(repo):
    commit(repo, more="-static -s")
    repo.commit()
    assert not HEAP & set(by_name(gate(repo, "--costs", "--strict", "--window", "*:exact=+5%")))


def test_heaps_that_are_counted_in_part_get_one_remark(repo):
    tag = {"counter": "exact", "conditions": "#heap-lacks=small \x1b[31mobjects"}
    rows = [
        row(repo.head(), 5, test, metric=f"runtime/{name}:exact", **tag) for test in "ab" for name in HEAP
    ]
    load(repo, [*rows, row(repo.head(), 5, "whole", metric="runtime/peak-heap:exact", counter="exact")])
    [remark] = [notice for notice in repo.check()["notices"] if notice["kind"] == "heap-partial"]
    assert "2 tests" in remark["text"] and "'a', which lacks small" in remark["text"]
    assert not remark["warning"] and not said(repo.check("whole"), "heap-partial")
    text = repo.perfward("check").stdout
    assert "which lacks small" in text and "\x1b" not in text


@pytest.mark.parametrize(
    ("saved", "words", "passes"),
    [
        (100_000, [], True),
        (99_999, [], False),
        (0, [], False),
        (100_000, ["--window", "copied-bytes:exact=+2%"], False),
        (100_000, ["--drift", "3%"], False),
    ],
)
def test_more_copied_bytes_pass_by_default_if_fewer_instructions_pay_for_them(repo, saved, words, passes):
    for at, count, copied in ((repo.head(), 10**6, 0), (repo.commit(), 10**6 - saved, 3_200_000)):
        load(repo, [row(at, count, metric="runtime/instructions:exact")])
        load(repo, [row(at, copied, metric="runtime/copied-bytes:exact")])
    result = by_name(repo.check(*words, status=0 if passes else 1))["copied-bytes"]
    assert (result["verdict"], result["pass"], result["overruled"]) == ("increase", passes, passes)
    text = repo.perfward("check", *words, status=None).stdout
    assert ("from loops into bulk copies" in text) == passes and "paired timing" not in text


def test_only_the_instructions_of_the_same_work_pay_for_copied_bytes(repo):
    others = [("t", "compile_time/instructions:exact"), ("t", "runtime/instructions:exact@region")]
    others.append(("u", "runtime/instructions:exact"))
    for at, count, copied in ((repo.head(), 10**6, 0), (repo.commit(), 10**5, 10**5)):
        load(repo, [row(at, count, test, metric=metric) for test, metric in others])
        load(repo, [row(at, copied, metric="runtime/copied-bytes:exact")])
    assert failing(repo.check(status=1)) == {"copied-bytes"}


def test_a_heap_that_goes_out_of_sight_is_warned_of(repo):
    commit(repo)
    commit(repo, leaks=1, more="-static -s")
    report = gate(repo, "--costs", "--test", "t")
    assert {name for name, result in by_name(report).items() if result["verdict"] == "missing"} == HEAP
    assert "a leak would pass" in said(report, "heap-lost")[0]
    assert failing(repo.check("--strict", status=1)) == HEAP


def test_a_heap_that_comes_into_sight_is_new_and_needs_no_other_base(repo):
    commit(repo, more="-static -s")
    gate(repo, "--costs")
    commit(repo, more="-static")
    report = gate(repo, "--costs")
    assert by_name(report)["peak-heap"]["verdict"] == "new" and not said(report, "base-measured")


@needs("ghc")
def test_costs_gate_the_allocation_of_a_haskell_program(repo):
    def run(count, *words):
        repo.commit(files={"count": str(count)})
        repo.perfward("run", "--counter", "exact", "--rts", "--stdin", "count", *words, "--", "../sum")

    repo.write("../sum.hs", "main = readLn >>= \\n -> print (length (show [1 .. n :: Integer]))\n")
    repo.call("ghc", "-v0", "-rtsopts", "../sum.hs")
    run(20_000)
    run(30_000)
    assert not by_name(repo.check(status=1))["bytes allocated"]["gated"]
    run(40_000, "--costs")
    allocated = by_name(repo.check(status=1))["bytes allocated"]
    assert (allocated["window"], allocated["pass"]) == ("2%,floor=131072", False)
    run(30_000, "--costs")
    allocated = by_name(repo.check(status=1))["bytes allocated"]
    assert (allocated["verdict"], allocated["pass"]) == ("decrease", False)


@needs("valgrind")
def test_simulated_misses_are_recorded_but_not_gated(repo):
    commit(repo)
    repo.commit()
    results = by_name(gate(repo, "-e", "instructions,cache-misses,branch-misses", counter="cachegrind"))
    assert (
        not results["cache-misses:cachegrind"]["gated"] and not results["branch-misses:cachegrind"]["gated"]
    )


@pytest.mark.parametrize("counter", ["exact", "native"])
def test_bisect_finds_the_commit_that_leaks(repo, counter):
    commit(repo)
    gate(repo, "--costs", counter=counter)
    repo.commit()
    culprit = commit(repo, leaks=1)
    repo.commit()
    gate(repo, "--costs", "--measure-base", "never", counter=counter, status=1)
    assert "allocated-bytes:exact stands in" in repo.perfward("explain", "t").stdout
    found = json.loads(repo.perfward("bisect", "t", "--format", "json").stdout)
    assert (found["metric"], found["commit"], found["environment"]) == (
        "runtime/peak-heap:exact",
        culprit,
        None,
    )


def test_log_and_replay_know_a_cost(repo):
    commits = grow(repo, range(12))
    metric = "runtime/syscalls:exact"
    load(repo, [row(commit, 128 if i < 6 else 8192, metric=metric) for i, commit in enumerate(commits)])
    [step] = json.loads(repo.perfward("log", "--changes", "--format", "json").stdout)["changes"]
    replayed = json.loads(repo.perfward("replay", "--format", "json").stdout)
    assert step["commit"] == replayed["failures"][0]["commit"] == commits[6]
    assert replayed["suggestions"][0]["catching_window"] == "+0%,floor=250"
