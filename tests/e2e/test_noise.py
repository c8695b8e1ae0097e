"""Noise is named as noise: by check and gate, by doctor, by replay and by bisect."""

import json
import shlex

import pytest
from checking import change, said
from histories import grow, load, row
from support import needs, needs_exact

pytestmark = [needs("cc"), needs_exact]

# shaky CAUSE: meets a cause of noise, and loops as often as the file n and the next line of ~/luck say.
# The test, and not chance, so decides what each run costs. With a second word, luck goes into system calls
# and blocks of the heap, and hardly moves the instructions.
SHAKY = r"""
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>
void *volatile kept;
static void *idle(void *unused) { return unused; }
int main(int argc, char **argv) {
    char bytes[8];
    pthread_t thread;
    long extra = 0, lucks[64], count = 0;
    if (!strcmp(argv[1], "random")) getrandom(bytes, sizeof(bytes), 0);
    if (!strcmp(argv[1], "clock")) clock_gettime(CLOCK_REALTIME, &(struct timespec){0});
    if (!strcmp(argv[1], "threads")) pthread_create(&thread, NULL, idle, NULL), pthread_join(thread, NULL);
    FILE *file = fopen(LUCK, "r");
    while (fscanf(file, "%ld", &lucks[count]) == 1) count++;
    file = fopen(LUCK, "w");
    for (long i = 1; i <= count; i++) fprintf(file, "%ld\n", lucks[i % count]);
    fscanf(fopen("n", "r"), "%ld", &extra);
    for (long i = 0; argc > 2 && i < lucks[0]; i++) getppid(), kept = malloc(1000);
    if (argc > 2) lucks[0] = 0, extra = 10000;
    for (volatile long i = 0; i < 1000 * (extra + lucks[0]); i++) continue;
}
"""

# Its cost is chance's own. Ten runs come within 1% of each other less than once in 10^15 times.
DICE = r"""
#include <sys/random.h>
int main(void) {
    unsigned short roll;
    getrandom(&roll, sizeof(roll), 0);
    for (volatile long i = 0; i < 10L * roll; i++) continue;
}
"""

# Its cost depends on the second in which it runs, and is another in each of 101 seconds in a row.
SEEDED = r"""
#include <time.h>
int main(void) {
    long count = 10000 + time(0) * 37 % 101 * 1000;
    for (volatile long i = 0; i < count; i++) continue;
}
"""

CAUSES = {"random": "it read random bytes", "clock": "it read the clock", "threads": "it has threads"}
ALLOWANCE = "Metric Increase"


def set_luck(repo, *lucks):
    repo.write("../luck", "".join(f"{luck}\n" for luck in lucks))


def start(repo, cause="random", settings=""):
    """Commits a project whose one test loops 1,000 times 1,000 times, and as luck adds."""
    shaky = repo.compile("../shaky", SHAKY, "-w", "-pthread", f'-DLUCK="{repo.sandbox}/luck"').resolve()
    ini = f"[settings]\ncounter = exact\n{settings}\n[test t]\nrun = {shaky} {cause}\n"
    set_luck(repo, 0)
    return repo.commit(files={"perfward.ini": ini, "n": "1000"})


def gate(repo, lucks, *words, status=0):
    set_luck(repo, *lucks)
    return json.loads(repo.perfward("gate", "--format", "json", *words, status=status).stdout)


def only(report):
    [result] = report["results"]
    return result


@pytest.mark.parametrize("cause", CAUSES)
def test_repeats_on_both_sides_of_a_bound_get_a_cause_and_no_allowance(repo, cause):
    start(repo, cause)
    gate(repo, [0])
    repo.commit()
    report = gate(repo, [50, 0, 60], "-r", "3", status=1)
    unsteady = only(report)["unsteady"]
    assert (unsteady["causes"], unsteady["cause"]) == ([cause], CAUSES[cause])
    assert (unsteady["side"], unsteady["samples"]) == ("actual", 3)
    assert unsteady["low"] <= only(report)["upper"] < unsteady["high"]
    assert "--steady" in said(report, "unsteady")[0]
    assert report["allowance"] is None and report["explain_command"] is None


def test_every_report_gives_the_cause_and_the_cure(repo):
    start(repo, "clock")
    gate(repo, [0])
    repo.commit()
    gate(repo, [50, 0, 60], "-r", "3", status=1)
    for form in ("text", "markdown", "junit", "github"):
        text = repo.perfward("check", "--format", form, status=1).stdout.replace("\\", "")
        assert "unsteady" in text and "it read the clock" in text and "--steady" in text, form
        assert ALLOWANCE not in text
    page = repo.perfward("report", "-o", "-", status=None).stdout
    assert "it read the clock" in page and ALLOWANCE not in page
    accepted = repo.perfward("accept")
    assert ALLOWANCE in accepted.stdout and "'t' is unsteady" in accepted.stderr


def test_a_single_run_hints_at_noise_and_a_second_gate_shows_it(repo):
    start(repo)
    gate(repo, [0])
    repo.commit()
    first = gate(repo, [50], status=1)
    assert "it read random bytes" in said(first, "possible-noise")[0]
    assert ALLOWANCE in first["allowance"] and not only(first)["unsteady"]

    assert only(gate(repo, [0]))["unsteady"]["samples"] == 2
    third = gate(repo, [50], status=1)
    assert third["allowance"] is None and not said(third, "possible-noise")


def test_runs_of_another_commit_with_the_same_files_count(repo):
    start(repo)
    gate(repo, [0])
    repo.commit()
    gate(repo, [0])
    repo.git("commit", "--amend", "-qm", "Reworded")
    assert only(gate(repo, [50], status=1))["unsteady"]["samples"] == 2


def test_a_baseline_that_spreads_wider_than_the_change_is_named(repo):
    start(repo)
    gate(repo, [0, 0, 80], "-r", "3")
    repo.commit()
    report = gate(repo, [50], status=1)
    assert only(report)["unsteady"]["side"] == "baseline" and report["allowance"] is None


def test_a_change_far_beyond_the_noise_keeps_its_allowance(repo):
    start(repo)
    gate(repo, [0, 0, 20], "-r", "3")
    repo.commit(files={"n": "2000"})
    report = gate(repo, [0], status=1)
    assert only(report)["unsteady"]["outweighed"] and ALLOWANCE in report["allowance"]


def test_a_real_change_of_a_test_that_reads_the_clock_is_not_called_noise(repo):
    start(repo, "clock")
    gate(repo, [0, 1], "-r", "3")
    repo.commit(files={"n": "1050"})
    report = gate(repo, [0, 1], "-r", "3", status=1)
    assert not only(report)["unsteady"] and not said(report, "possible-noise")
    assert ALLOWANCE in report["allowance"]


@pytest.mark.parametrize("cause", ["threads", "none"])
def test_retries_that_lie_far_apart_are_no_evidence_against_noise(repo, cause):
    start(repo, cause)
    gate(repo, [0])
    repo.commit()
    report = gate(repo, [50, 40, 60], "--retry", "2", status=1)
    assert only(report)["attempts"] == 3 and not only(report)["unsteady"]
    [remark] = said(report, "possible-noise")
    assert "--steady" in remark and "--retry" not in remark


def test_retries_that_spread_wider_than_the_change_get_no_allowance(repo):
    start(repo, "threads")
    gate(repo, [0])
    repo.commit()
    report = gate(repo, [50, 30, 120], "--retry", "2", status=1)
    assert only(report)["unsteady"]["side"] == "actual" and report["allowance"] is None


def test_retries_that_are_left_out_still_show_noise(repo):
    start(repo)
    gate(repo, [200])
    repo.commit()
    report = gate(repo, [300, 0, 0], "--retry", "2", status=1)
    assert only(report)["attempts"] == 1 and only(report)["unsteady"]["samples"] == 3


def test_runs_of_another_command_are_not_the_same_code(repo):
    def run(count):
        loop = f"i=0; while [ $i -lt {count} ]; do i=$((i + 1)); done"
        repo.perfward("run", "--counter", "exact", "-n", "t", "--", "sh", "-c", loop)

    run(100)
    repo.commit()
    run(100)
    run(200)
    assert not only(repo.check(status=1))["unsteady"]


def test_outside_git_earlier_runs_are_of_other_code(place):
    place.record({"t": 10**6})
    place.perfward("accept")
    place.record({"t": 2 * 10**6})
    assert not only(place.check(status=1))["unsteady"]


@pytest.mark.parametrize(
    ("cause", "settings", "cure"),
    [
        ("clock", "steady = true\nsteady-except = clock", "take clock out of --steady-except"),
        ("none", "steady = true", "the same files"),
        ("none", "", "--steady"),
    ],
)
def test_the_cure_fits_what_is_held_still_already(repo, cause, settings, cure):
    start(repo, cause, settings)
    gate(repo, [0])
    repo.commit()
    assert cure in only(gate(repo, [50, 0, 60], "-r", "3", status=1))["unsteady"]["cure"]


def test_where_the_exact_counter_saw_no_cause_it_names_the_seeds_that_it_cannot_see(repo):
    start(repo, "none")
    gate(repo, [0])
    repo.commit()
    unsteady = only(gate(repo, [50, 0, 60], "-r", "3", status=1))["unsteady"]
    assert unsteady["causes"] == []
    assert "the process id, AT_RANDOM or the CPU's cycle counter" in unsteady["cause"]


def test_where_no_cause_can_be_seen_the_cure_fits_the_metric(repo):
    change(repo, {"t": 10**6}, {"t": [10**6, 2 * 10**6, 2 * 10**6]})
    assert "--counter exact --steady" in only(repo.check(status=1))["unsteady"]["cure"]
    load(repo, [row(repo.head(), value, "u", metric="runtime/wall-time", unit="ns") for value in (10, 30)])
    assert "--paired" in only(repo.check("u", "--window", "max=20", status=1))["unsteady"]["cure"]


def test_steadiness_is_a_condition_but_not_of_a_size(repo):
    repo.commit(files={"perfward.ini": "[test t]\nrun = cat perfward.ini\nstat-size = size = perfward.ini\n"})
    gate(repo, [0], "--counter", "exact")
    repo.commit()
    words = ["--counter", "exact", "--steady", "--window", "size=1%"]
    unlike = gate(repo, [0], *words, "--measure-base", "never", status=None)
    count, size = unlike["results"]
    assert {"name": "steady", "baseline": "no", "actual": "yes"} in count["conditions"]
    assert "steady" not in [condition["name"] for condition in size["conditions"]]
    assert "steady from 'no' to 'yes'" in said(gate(repo, [0], *words), "base-measured")[0]
    assert not said(gate(repo, [0], *words), "base-measured")


def doctor(place, *words, **options):
    report = json.loads(
        place.perfward("doctor", "--format", "json", "--counter=exact", *words, **options).stdout
    )
    assert not list(place.scratch.iterdir())
    return report


def test_doctor_names_the_cause_and_stores_nothing(repo):
    dice = repo.compile("../dice", DICE, "-w")
    before = sorted(repo.path.rglob("*"))
    report = doctor(repo, "--", dice)
    assert report["command"]["unsteady"] and report["command"]["spread"] > 0.01
    assert (report["command"]["cause"], report["command"]["samples"]) == (CAUSES["random"], 10)
    assert not report["with_steady"]["unsteady"]
    assert sorted(repo.path.rglob("*")) == before

    text = repo.perfward("doctor", "--counter=exact", "--", dice).stdout
    assert "unsteady" in text and CAUSES["random"] in text and "it cures it" in text


def test_doctor_gives_a_seed_from_the_clock_time_to_change(place):
    report = doctor(place, "-r", "3", "--", place.compile("seeded", SEEDED))
    assert report["command"]["causes"] == ["clock"] and report["command"]["unsteady"]


def test_doctor_says_when_steady_is_no_cure(repo):
    start(repo)
    set_luck(repo, 0, 100)
    report = doctor(repo, "-r", "2", "--", repo.sandbox / "shaky", "none")
    assert report["with_steady"]["unsteady"] and "does not cure" in report["findings"][-1]["text"]


def test_doctor_judges_each_cost_by_its_default_window(repo):
    start(repo)
    command = ["-r", "2", "--", repo.sandbox / "shaky", "threads", "costs"]
    set_luck(repo, 0, 200)
    plain = doctor(repo, *command)
    assert not plain["command"]["unsteady"] and plain["command"]["costs"] == []
    assert "--costs" in plain["findings"][-1]["text"]

    report = doctor(repo, "--costs", *command)
    unsteady = {cost["metric"]: cost["unsteady"] for cost in report["command"]["costs"]}
    assert unsteady == {
        "runtime/syscalls:exact": True,
        "runtime/copied-bytes:exact": False,
        "runtime/allocations:exact": False,
        "runtime/allocated-bytes:exact": True,
        "runtime/peak-heap:exact": True,
    }
    assert report["command"]["unsteady"] and report["command"]["cause"] == CAUSES["threads"]
    text = report["findings"][0]["text"]
    assert "peak-heap:exact" in text and "+2%,floor=250" in text and "instructions" not in text
    assert report["with_steady"]["unsteady"]


def test_doctor_says_which_costs_it_could_judge(place):
    hidden = place.compile(
        "hidden", "#include <stdlib.h>\nint main(void) { return !malloc(9); }", "-static", "-s"
    )
    command, costs = doctor(place, "--costs", "-r", "2", "--", hidden)["findings"]
    assert command["ok"] and "its 2 costs" in command["text"]
    assert costs["ok"] and "no symbol for malloc" in costs["text"]


def test_doctor_passes_a_steady_command_and_refuses_a_failing_one(place):
    report = doctor(place, "-r", "2", "--", "cat")
    assert all(finding["ok"] for finding in report["findings"]) and report["with_steady"] is None
    assert not list(place.path.iterdir())
    assert "status 1" in place.perfward("doctor", "--", "false", status=125).stderr
    assert not doctor(place, "-r", "2", "--expect-exit", "1", "--", "false")["command"]["unsteady"]


def suggestion(repo):
    [found] = json.loads(repo.perfward("replay", "--format", "json").stdout)["suggestions"]
    return found


def test_replay_allows_for_the_whole_spread_and_keeps_the_floor(repo):
    values = [1000, 1030, 1060, 1090, 1000, 1030, 1060, 1090, 1000]
    load(
        repo, [row(commit, 1000 * value) for commit, value in zip(grow(repo, range(9)), values, strict=True)]
    )
    assert suggestion(repo)["window"] == "+9%,floor=10000"


def test_replay_allows_for_the_repeats_of_one_commit(repo):
    start(repo)
    gate(repo, [0])
    repo.commit()
    gate(repo, [0, 0, 100], "-r", "3")
    found = suggestion(repo)
    assert 9 < found["spread_percent"] <= float(found["window"].split("%")[0])
    assert "# likely cause: it read random bytes" in repo.perfward("replay").stdout


def test_replay_does_not_take_an_improvement_of_a_steady_test_for_spread(repo):
    start(repo, "none")
    gate(repo, [0])
    repo.commit(files={"n": "700"})
    gate(repo, [0])
    assert suggestion(repo)["window"] == "+0%,floor=10000"


def gate_each(repo, lucks, *words):
    """Gates a commit that changes only a note with each list of lucks."""
    for i, of_commit in enumerate(lucks):
        repo.commit(files={"note": str(i)})
        gate(repo, of_commit, "--measure-base", "never", *words, status=None)


def width(found):
    return float(found["window"].split("%")[0])


def spread_percent(repo):
    values = [float(sample["value"]) for sample in repo.samples() if "instructions" in sample["metric"]]
    return 100 * (max(values) / min(values) - 1)


@pytest.mark.parametrize(
    "lucks",
    [[[50], [20], [0], [30], [10], [40]], [[50, 45, 35], [30, 25, 15], [15, 10, 0]]],
    ids=["up and down", "samples differ"],
)
def test_replay_covers_noise_whose_cause_was_not_seen(repo, lucks):
    start(repo, "none")
    gate_each(repo, lucks, "-r", str(len(lucks[0])))
    assert 4 < spread_percent(repo) <= width(suggestion(repo)) < 6


def test_replay_does_not_take_moves_that_go_one_way_for_noise(repo):
    start(repo, "clock")
    gate_each(repo, [[100], [80], [60], [40], [20], [0]])
    assert suggestion(repo)["window"] == "+0%,floor=10000"


def test_replay_does_not_take_a_long_fall_for_noise_because_of_one_small_rise(repo):
    values = [1000, 980, 960, 962, 940, 920, 900]
    load(repo, [row(at, 10**5 * value) for at, value in zip(grow(repo, range(7)), values, strict=True)])
    assert suggestion(repo)["window"] == "+0.21%,floor=10000"


def bisect(repo, *words):
    return json.loads(repo.perfward("bisect", "t", "--format", "json", *words).stdout)


def test_bisect_blames_no_commit_for_noise(repo):
    start(repo)
    gate(repo, [0])
    for _ in range(3):
        repo.commit()
    gate(repo, [50], "--measure-base", "never", status=1)
    set_luck(repo, 0, 100, 20, 70, 40)
    text = repo.perfward("bisect", "t", "--max-samples", "5").stdout
    assert "Noise stopped the search" in text and CAUSES["random"] in text and "--steady" in text
    report = bisect(repo, "--max-samples", "5", "--good", "HEAD~3")
    assert report["commit"] is None and report["unsteady"]["causes"] == ["random"]


@pytest.mark.parametrize("counter", ["exact", pytest.param("cachegrind", marks=needs("valgrind"))])
def test_bisect_blames_no_commit_for_noise_whose_cause_was_not_seen(repo, counter):
    start(repo, "none")
    gate_each(repo, [[0], [0], [50], [50]], "--counter", counter)
    set_luck(repo, 0, 100, 20, 70, 40)
    text = repo.perfward("bisect", "t", "--good", "HEAD~3").stdout
    assert "Noise stopped the search" in text and "The commit that moved it" not in text


def test_bisect_blames_no_commit_for_noise_in_a_cost(repo):
    start(repo, "none costs")
    gate_each(repo, [[1000], [1000], [1400], [1400]], "--costs")
    set_luck(repo, 1000, 1500, 1100, 1400, 1200)
    report = bisect(repo, "--good", "HEAD~3", "--metric", "syscalls*")
    assert report["commit"] is None and report["unsteady"]


def test_bisect_finds_a_small_change_of_a_steady_test(repo):
    start(repo, "none")
    gate_each(repo, [[0]])
    culprit = repo.commit(files={"n": "1030"})
    gate_each(repo, [[0]])
    assert bisect(repo)["commit"] == culprit


def test_an_end_that_cannot_be_measured_again_keeps_its_value(repo):
    start(repo, "none")
    gate_each(repo, [[0]])
    culprit = repo.commit(files={"n": "1030"})
    before = only(gate(repo, [0], status=1))
    repo.write("../shaky", "#!/bin/sh\nexit 1\n")
    assert bisect(repo)["commit"] == culprit
    assert only(repo.check(status=1))["actual"] == before["actual"]


def test_bisect_finds_a_change_that_stands_out_and_repeats_steady(repo):
    start(repo)
    gate(repo, [0], "--steady", "--steady-except", "random")
    culprit = repo.commit(files={"n": "1300"})
    repo.commit()
    gate(repo, [0], "--steady", "--steady-except", "random", "--measure-base", "never", status=1)
    assert "--steady --steady-except random" in repo.check(status=1)["explain_command"]
    set_luck(repo, 0, 10, 5)
    report = bisect(repo)
    assert (report["commit"], report["unsteady"], report["environment"]) == (culprit, None, None)

    assert shlex.split(report["explain"])[-4:] == ["--steady-except", "random", "--steady", "t"]


def test_a_test_that_the_change_itself_makes_steady_gets_a_steady_base(repo):
    ini = "[settings]\ncounter = exact\n[test t]\nrun = cat perfward.ini\n"
    repo.commit(files={"perfward.ini": ini})
    gate(repo, [0])
    repo.commit(files={"perfward.ini": ini + "steady = true\n"})
    report = gate(repo, [0], status=None)
    assert "steady from 'no' to 'yes'" in said(report, "base-measured")[0]
    assert not only(report)["conditions"]
