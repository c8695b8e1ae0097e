"""Whole verbs in the arm64 guest, whose kernel drives an emulated PMU."""

import json

import pytest
from checking import said
from guest import IN_GUEST, LOOP_IN_C, loop

pytestmark = IN_GUEST

INI = "[test loop]\nrun = ./loop\n"

# helper has a plain jump, after which callgrind would miss its return, and give it all that main then does.
GROWING = (
    LOOP_IN_C
    + r"""
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>
__attribute__((noinline)) int helper(int x)
{
    volatile int y = x;
    __asm__ volatile("b 1f; nop; 1:");
    return y;
}
int main(int argc, char **argv)
{
    helper(argc);
    spin(atol(argv[1]));
    if (argc > 2 && fork() > 0)
        wait(NULL);
}
"""
)


def gate(guest, *words, **options):
    report = json.loads(guest.perfward("gate", "--format", "json", *words, **options).stdout)
    (report["gated"],) = (result for result in report["results"] if "instructions" in result["metric"])
    return report


def commit_loop(guest, length):
    loop(guest, "loop", length)
    guest.shell(f"git add . && git commit -qm {length}")


def test_a_gate_passes_fails_and_accepts_as_a_user(guest):
    guest.become_user(2)
    guest.init()
    guest.write("perfward.ini", INI)
    commit_loop(guest, 2_000_000)
    commit_loop(guest, 2_000_100)
    result = gate(guest)["gated"]
    assert (result["metric"], result["counter"]) == ("runtime/instructions:u", "perf")
    assert result["verdict"] == "unchanged"

    commit_loop(guest, 2_040_100)
    report = gate(guest, "--counter", "native", status=1)
    assert report["gated"]["actual"] - report["gated"]["expected"] == pytest.approx(40_000, abs=100)
    assert not said(report, "other-counter") and not said(report, "base-measured")

    guest.perfward("accept", "--amend")
    assert gate(guest)["gated"]["allowed"]


def test_watch_offers_and_follows_only_what_the_pmu_has(guest):
    listing = json.loads(guest.perfward("watch", "--list", "--format", "json").stdout)
    assert listing["cpu"] == "neoverse-n1" and len(listing["ratios"]) > 10
    assert [ratio["name"] for ratio in listing["ratios"] if ratio["here"]] == ["ipc"]

    program = loop(guest, "loop", 50_000_000)
    words = ["watch", "--interval", "0.02", "--format", "csv"]
    assert "ipc,p50,,1," in guest.perfward(*words, "--", program).stdout
    refused = guest.perfward(*words, "--stat", "l2-mpki", "--", program, status=125)
    assert "the machine cannot count 'armv8_pmuv3/event=0x17/', which 'l2-mpki' needs" in refused.stderr


@pytest.mark.parametrize("paranoid", [2, 3])
def test_doctor_names_the_default_counter(guest, paranoid):
    guest.become_user(paranoid)
    diagnosis = json.loads(guest.perfward("doctor", "--quick", "--format", "json").stdout)
    findings = {finding["topic"]: finding for finding in diagnosis["findings"]}
    assert findings["PMU"]["ok"] == findings["perf_event_paranoid"]["ok"] == (paranoid == 2)
    counter = "perf" if paranoid == 2 else "exact"
    assert findings["default counter"]["text"].startswith(f"{counter}, which gates instructions:")


def test_explain_names_the_function_that_grew(guest):
    program = guest.compile("growing", GROWING, "-static")
    words = ["explain", "--format", "json", "--before", f"{program} 100000"]
    done = guest.perfward(*words, "--after", f"{program} 600000")
    explanation = json.loads(done.stdout)
    assert [(row["function"], row["change"]) for row in explanation["functions"]] == [("main", 1_000_000)]
    assert explanation["lost_processes"] == 0 and "fork" not in done.stderr

    done = guest.perfward(*words, "--after", f"{program} 600000 fork", "--flame", "flame.svg")
    assert (
        "(not attributed)" not in done.stdout and json.loads(done.stdout)["causes"][0]["function"] == "main"
    )
    assert "main" in guest.call("cat", "flame.svg").stdout
