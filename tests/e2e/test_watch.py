"""watch: the tables and the arithmetic from files, the live path with software events."""

import contextlib
import csv
import io
import json
import os
import pty
import random
import signal
import statistics
import subprocess
import threading

import pytest
from pmu import arm, pretend_machine, xeon
from remote import Adb, processes_naming
from support import SHARED, needs_perf, needs_shared, wait_for

FAULTS = ["--custom", "page-faults|task-clock|1e6|faults"]
# Keeps starting programs until perf has written an interval in which two events were counted.
UNTIL_COUNTED = """for i in $(seq 1000); do
    cat "$TMPDIR"/*/watch.data | grep -E '^ *[0-9.]+;[0.]*[1-9]' |
        cut -d';' -f1 | uniq -d | grep -q . && break
    sleep 0.02
done"""
CPUS = {
    "neoverse-n1": arm("0xd0c"),
    "neoverse-v1": arm("0xd40"),
    "skylake-server": xeon(85),
    "icelake-server": xeon(106),
}


def row(time, value, event, place=None, percent=100):
    return f"{time:14.9f};{place + ';' if place else ''}{value};;{event};1000;{percent:.2f};;\n"


def from_rows(place, rows, *words, **options):
    place.write("saved.csv", "".join(rows))
    return place.perfward("watch", "--from", "saved.csv", *words, **options)


def ratios(place, rows, *words):
    return json.loads(from_rows(place, rows, "--format", "json", *words).stdout)["ratios"]


def pairs(*values):
    return [
        row(time, value, event)
        for time, pair in enumerate(values, 1)
        for value, event in zip(pair, "ab", strict=True)
    ]


@needs_shared
@pytest.mark.parametrize("cpu", CPUS)
def test_every_ratio_of_the_reference_table(place, cpu):
    with (SHARED / "facts/cpu-ratios.tsv").open() as file:
        wanted = [line for line in csv.DictReader(file, delimiter="\t") if line["cpu"] == cpu]
    events = sorted({line[side] for line in wanted for side in ("numerator", "denominator")})
    counts = {event: 1000 + 37 * i for i, event in enumerate(events)}
    rows = [row(1, count, event) for event, count in counts.items()]
    names = ["--stat", ",".join(line["ratio"] for line in wanted)]

    for words in (["--cpuinfo", place.write("cpuinfo", CPUS[cpu] * 2)], []):
        for line, got in zip(wanted, ratios(place, rows, *names, *words), strict=True):
            assert (got["numerator"], got["denominator"]) == (line["numerator"], line["denominator"])
            value = counts[line["numerator"]] / counts[line["denominator"]] * int(line["scale"])
            assert got["p50"] == pytest.approx(value)


@pytest.mark.parametrize(
    ("cpuinfo", "name"),
    [
        *((text, name) for name, text in CPUS.items()),
        (xeon(108), "icelake-server"),
        (xeon(143), "generic"),
        (xeon(85, vendor="Other"), "generic"),
        (arm("0xd0c", implementer="0x48"), "generic"),
        (arm("0xd0c") + arm("0xd05"), "generic"),
    ],
    ids=range(9),
)
def test_the_cpu_is_recognised(place, cpuinfo, name):
    listing = place.perfward(
        "watch", "--list", "--perf", "false", "--cpuinfo", place.write("cpuinfo", cpuinfo)
    ).stdout
    assert listing.startswith(f"Events of this CPU: {name}\n")
    assert ("branch-misses" in listing) == (name == "generic")
    assert ("l2-mpki" in listing) == (name != "generic")


def test_the_list_comes_in_each_format_and_to_a_file(place):
    words = ["watch", "--list", "--perf", "false", "--cpuinfo", place.write("cpuinfo", "model name : x\n")]
    assert place.perfward(*words, "--format", "json", "-o", "list.json").stdout == ""
    listing = json.loads((place.path / "list.json").read_text())
    table = list(csv.DictReader(io.StringIO(place.perfward(*words, "--format", "csv").stdout)))
    assert listing["cpu"] == "generic"
    assert [row["ratio"] for row in table] == [ratio["name"] for ratio in listing["ratios"]]
    ipc = {"numerator": "instructions", "denominator": "cycles"}
    assert listing["ratios"][0].items() >= (ipc | {"name": "ipc", "here": False, "scale": 1}).items()
    assert table[0].items() >= (ipc | {"ratio": "ipc", "here": "no", "scale": "1"}).items()


@pytest.mark.parametrize(
    ("over", "under"),
    [
        ("instructions:u", "cycles:u"),
        ("armv8_neoverse_n1/event=0x08/", "armv8_neoverse_n1/event=0x11/"),
        ("cpu/event=0xC0,umask=0x00/u", "cpu/event=0x3c,umask=0x0/u"),
    ],
)
def test_other_spellings_of_the_events_are_found(place, over, under):
    assert ratios(place, [row(1, 300, over), row(1, 200, under)])[0]["geomean"] == 1.5


def test_spellings_within_one_file_are_one_event(place):
    rows = [row(1, 4, "a"), row(1, 2, "b"), row(2, 6, "A"), row(2, 2, "b")]
    assert [each["value"] for each in ratios(place, rows, "--custom", "a|b")[0]["intervals"]] == [2, 3]


def test_summary_agrees_with_python(place):
    seeded = random.Random(1)
    counts = [(seeded.randrange(1, 10**12), seeded.randrange(1, 10**9)) for _ in range(137)]
    values = [a / b * 1000 for a, b in counts]
    cuts = statistics.quantiles(values, n=100, method="inclusive")
    [got] = ratios(place, pairs(*counts), "--custom", "a|b|1000")
    wanted = [statistics.geometric_mean(values), cuts[49], cuts[89], cuts[98]]
    assert [got[key] for key in ("geomean", "p50", "p90", "p99")] == pytest.approx(wanted)


def test_counters_are_paired_by_timestamp(place):
    rows = [
        row(1, 999, "a"),
        row(2, 20, "a"),
        row(3, 90, "a"),
        row(3, 30, "b"),
        row(2, 10, "b"),
        row(4, 7, "b"),
    ]
    [got] = ratios(place, rows, "--custom", "a|b|1")
    assert [(each["time"], each["value"]) for each in got["intervals"]] == [
        (1, None),
        (2, 2),
        (3, 3),
        (4, None),
    ]


def test_zero_and_uncounted_intervals_are_shown_and_not_averaged_in(place):
    rows = pairs((2, 1), (0, 5), (5, 0), ("<not counted>", 5), (8, 1))
    [got] = ratios(place, rows, "--custom", "a|b|1")
    assert (got["geomean"], got["counted"], got["zero"], got["uncounted"]) == (4, 2, 2, 1)
    text = from_rows(place, rows, "--custom", "a|b|1", env={"COLUMNS": "23"}).stdout
    assert "└───0──0──?───\n" in text
    assert ["a/b", "4", "5", "7.4", "7.94", "2", "0", "2", "1"] in [
        line.split() for line in text.splitlines()
    ]


def test_cpus_are_summed_only_when_both_sides_have_them(place):
    counts = [(1, 10, 1, 30, 3), (2, 10, 1, "<not counted>", 3)]
    rows = [
        row(time, value, event, cpu)
        for time, *values in counts
        for value, (cpu, event) in zip(values, [(c, e) for c in ("CPU0", "CPU1") for e in "ab"], strict=True)
    ]
    assert [each["value"] for each in ratios(place, rows, "--custom", "a|b")[0]["intervals"]] == [10, None]


def test_an_event_in_two_groups_counts_once(place):
    rows = [row(1, 6, "a"), row(1, 2, "b"), row(1, 8, "c"), row(1, 2, "b")]
    assert [got["p50"] for got in ratios(place, rows, "--custom", "a|b", "--custom", "c|b")] == [3, 4]


def test_hybrid_cores_are_weighted(place):
    cores = [
        row(1, 4000, "cpu_atom/instructions/", percent=10),
        row(1, 10000, "cpu_core/instructions/", percent=90),
    ]
    assert ratios(place, [*cores, row(1, 100, "cycles")])[0]["p50"] == pytest.approx(94)


def test_csv_has_intervals_and_summary(place):
    rows = [row(1, 3, "x/a=1,b=2/"), row(1, 2, "b")]
    table = list(
        csv.reader(io.StringIO(from_rows(place, rows, "--custom", "x/a=1,b=2/|b", "--format", "csv").stdout))
    )
    assert table[:3] == [
        ["ratio", "kind", "time", "value", "numerator", "denominator"],
        ["x/a=1,b=2//b", "counted", "1", "1.5", "3", "2"],
        ["x/a=1,b=2//b", "geomean", "", "1.5", "", ""],
    ]


def test_a_summary_is_stored_under_the_env_and_way_of_runs(repo):
    repo.write("perfward.ini", "[settings]\nenv = board\n")
    repo.env["PERFWARD_WAY"] = "fast"
    from_rows(repo, pairs((10, 1)), "--custom", "a|b|1", "-n", "serve")
    assert {(row["env"], row["way"]) for row in repo.samples()} == {("board", "fast")}


def test_a_stored_summary_can_be_gated(repo):
    words = ["--custom", "a|b|1|misses", "-n", "serve"]
    from_rows(repo, pairs((10, 1)), *words)
    repo.commit()
    from_rows(repo, pairs((12, 1)), *words)
    results = repo.check("--window", "misses.geomean=5%", status=1)["results"]
    [failed] = [result for result in results if not result["pass"]]
    assert (failed["metric"], failed["expected"], failed["actual"]) == ("runtime/misses.geomean", 10, 12)

    from_rows(repo, pairs(("<not counted>", 1)), *words, status=125)
    assert {result["verdict"] for result in repo.check("--window", "5%", status=1)["results"]} == {
        "unmeasured"
    }


@pytest.mark.parametrize(
    ("rows", "words", "message"),
    [
        (pairs((1, 1)), ["--stat", "ipx"], "the nearest is 'ipc'"),
        (pairs((1, 1)), ["--stat", "ipc"], "does not have the events of 'ipc'"),
        (pairs((1, 1)), ["--custom", "a|c|1"], "has no event 'c'"),
        (pairs((1, 1)), ["--custom", "a"], "not a ratio of two events"),
        (pairs((1, 1)), ["--custom", "a,c|b|1"], "not a ratio of two events"),
        (pairs((1, 1)), ["--custom", "a|b|0"], "the scale '0'"),
        (pairs((1, 1)), ["--custom", "a|b|1|=1+1"], "is not a name"),
        (pairs((1, 1)), ["--all"], "--from measures nothing"),
        (pairs(("<not supported>", 1)), ["--custom", "a|b"], "cannot count 'a'"),
        (pairs(("<not counted>", 1)), ["--custom", "a|b"], "counted in no interval"),
        (["5;;a;1000;100.00;;\n"], ["--custom", "a|a"], "has no intervals"),
        ([*pairs((1, 1)), "   2.000000000;1"], ["--custom", "a|b"], "saved.csv:3:"),
    ],
)
def test_a_mistake_is_named(place, rows, words, message):
    assert message in from_rows(place, rows, *words, status=125).stderr


@needs_perf
def test_a_command_is_watched_and_its_status_kept(place):
    same = ["--custom", "page-faults|page-faults|7"]
    words = ["--interval", "0.05", "--format", "json", "-o", "out.json", "-n", "t"]
    place.perfward("watch", *FAULTS, *same, *words, "sh", "-c", f"{UNTIL_COUNTED}; exit 3", status=3)
    faults, seven = json.loads((place.path / "out.json").read_text())["ratios"]
    assert faults["geomean"] > 0
    assert seven["geomean"] == pytest.approx(7)
    assert list(place.scratch.iterdir()) == []
    assert place.perfward("check", "--window", "5%", status=None).returncode != 0


@needs_perf
def test_a_command_shorter_than_the_interval_is_one_interval(place):
    done = place.perfward("watch", *FAULTS, "--interval", "600", "--format", "json", "true")
    assert json.loads(done.stdout)["ratios"][0]["counted"] == 1


@needs_perf
def test_ctrl_c_ends_in_a_summary_after_a_live_plot(place):
    ours, theirs = pty.openpty()
    seen = bytearray()

    def drain():
        """To the end, as a terminal that nobody reads would hold perfward up."""
        with open(ours, "rb", buffering=0) as terminal, contextlib.suppress(OSError):
            while data := terminal.read(65536):
                seen.extend(data)

    with subprocess.Popen(["sh", "-c", "while sleep 0.02; do :; done"]) as process:
        try:
            job = place.start(
                "watch", *FAULTS, "-I", "0.1", "-p", process.pid, stdout=subprocess.PIPE, stderr=theirs
            )
            os.close(theirs)
            threading.Thread(target=drain, daemon=True).start()
            wait_for(lambda: "●".encode() in seen)
            job.send_signal(signal.SIGINT)
            assert "geomean" in job.communicate()[0]
        finally:
            process.kill()
    assert job.returncode == 0
    assert processes_naming(place.scratch) == []


@needs_perf
def test_chosen_cpus_ask_for_root_only_when_the_kernel_does(place):
    allowed = place.call("perf", "stat", "-a", "-e", "cpu-clock", "true", status=None).returncode == 0
    words = ["--custom", "cpu-clock|cpu-clock|2", *FAULTS, "--cpu", "0", "-I", "0.1", "--format", "csv"]
    done = place.perfward("watch", *words, "sh", "-c", UNTIL_COUNTED, status=0 if allowed else 125)
    assert ",p50,,2,," in done.stdout if allowed else "--as-root" in done.stderr


def listed(place, *words):
    """The name of the CPU's table, and {ratio: whether it can be counted}."""
    listing = json.loads(place.perfward("watch", "--list", "--format", "json", *words).stdout)
    return listing["cpu"], {ratio["name"]: ratio["here"] for ratio in listing["ratios"]}


@needs_perf
@pytest.mark.parametrize(
    ("cpuinfo", "pmu", "numerator"),
    [
        (xeon(106), "cpu", "cpu/event=0xc0,umask=0x0/"),
        (arm("0xd0c"), "armv8_neoverse_n1", "armv8_neoverse_n1/event=0x8/"),
        (xeon(143), "cpu", "instructions"),
    ],
    ids=["icelake-server", "neoverse-n1", "generic"],
)
def test_ipc_works_where_there_is_a_pmu(place, cpuinfo, pmu, numerator):
    pretend_machine(place, cpuinfo, [pmu])
    done = place.perfward("watch", "-I", "0.05", "--format", "json", "sh", "-c", UNTIL_COUNTED)
    [ipc] = json.loads(done.stdout)["ratios"]
    assert ipc["numerator"] == numerator and ipc["geomean"] > 0
    assert listed(place)[1]["ipc"]


@needs_perf
@pytest.mark.parametrize("on_target", [False, True], ids=["here", "target"])
@pytest.mark.parametrize("cpu", [*CPUS, "generic"])
def test_without_a_pmu_ipc_says_why_not(place, cpu, on_target):
    pretend_machine(place, CPUS.get(cpu, xeon(143)))
    target = Adb(place).words if on_target else []
    done = place.perfward("watch", *target, "true", status=125)
    assert "cannot count" in done.stderr and "virtual machines often have no hardware" in done.stderr
    assert "--list shows what this one offers" in done.stderr and "syntax" not in done.stderr
    assert ("its kernel has no PMU" in done.stderr) == (cpu != "generic")
    name, ratios = listed(place, *target)
    assert name == cpu and ratios["ipc"] is False and not any(ratios.values())


@needs_perf
def test_a_hybrid_cpus_pmus_are_not_taken_for_a_xeons(place):
    pretend_machine(place, xeon(106), ["cpu_atom", "cpu_core"])
    done = place.perfward("watch", "--stat", "l2-mpki", "touch", "ran", status=125)
    assert "cannot count that: its kernel has no PMU 'cpu'" in done.stderr
    assert not (place.path / "ran").exists()


@needs_perf
@pytest.mark.parametrize("pmu", ["cpu", "cpu_core", "armv8_pmuv3_0"])
def test_a_custom_ratio_names_the_pmu_that_it_lacks(place, pmu):
    pretend_machine(place, xeon(106))
    done = place.perfward("watch", "--custom", f"{pmu}/event=0x8/|task-clock", "true", status=125)
    assert f"this machine cannot count that: its kernel has no PMU '{pmu}'" in done.stderr


@needs_perf
def test_software_events_need_no_pmu(place):
    pretend_machine(place, xeon(106))
    assert "geomean" in place.perfward("watch", *FAULTS, "true").stdout
