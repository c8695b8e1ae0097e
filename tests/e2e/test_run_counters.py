"""Which counter counts, what it stores, and what is stored when it cannot count."""

import os
import re
import shutil
import signal
from pathlib import Path
from subprocess import PIPE

import pytest
from pmu import pretend_pmu
from running import COUNTERS, KERNEL_COUNTERS, PYTHON, processes_in, state_of, stored, verdicts
from support import PERFWARD, needs, needs_exact, needs_perf, wait_for

RESOURCES = {"wall-time", "user-time", "system-time", "max-rss"}

# Touches as many fresh pages as each number says; any other word goes to the control channel.
TOUCHER = r"""
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>
static int channel(const char *fd, const char *fifo, int mode)
{
    return getenv("BY_NAME") ? open(getenv(fifo), mode) : atoi(getenv(fd) ?: "-1");
}
int main(int argc, char **argv)
{
    int control = channel("PERF_CTL_FD", "PERF_CTL_FIFO", O_WRONLY);
    int ack = channel("PERF_ACK_FD", "PERF_ACK_FIFO", O_RDONLY);
    for (int i = 1; i < argc; i++) {
        long pages = atol(argv[i]), size = sysconf(_SC_PAGESIZE);
        char text[32];
        if (pages) {
            volatile char *memory = mmap(0, pages * size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise((void *)memory, pages * size, MADV_NOHUGEPAGE);
            while (pages--)
                memory[pages * size] = 1;
        } else if (write(control, text, sprintf(text, "%s\n", argv[i])) < 0 ||
                   read(ack, text, sizeof text) != 5 || memcmp(text, "ack\n", 5))
            return 1;
    }
}
"""

# Runs its arguments as a container does that forbids perf_event_open.
FORBIDDER = r"""
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>
int main(int argc, char **argv)
{
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_perf_event_open, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, steps });
    return execv(argv[1], argv + 1);
}
"""


def counters_used(place):
    return {row["counter"] for row in place.samples()}


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
@pytest.mark.parametrize("has_pmu", [False, True])
def test_defaults_are_stored_and_those_the_machine_lacks_are_left_out(place, counter, has_pmu):
    pretend_pmu(place, has_pmu)
    assert place.perfward("run", "--counter", counter, "--", "true").stderr == ""
    expected = RESOURCES | {"task-clock", "page-faults"} | ({"instructions:u"} if has_pmu else set())
    assert set(stored(place)) == set(verdicts(place)) == expected
    assert counters_used(place) == {counter}


@needs_perf
def test_perf_and_native_agree_and_count_descendants(place):
    place.compile("touch", TOUCHER)
    for counter in ("perf", "native"):
        place.perfward(
            "run", "--counter", counter, "-e", "faults", "--", "sh", "-c", "./touch 9000; ./touch 6000"
        )
    # Starting three programs adds a few hundred.
    assert [15_000 < faults < 17_000 for faults in stored(place)["faults"]] == [True, True]


@needs_perf
def test_perf_and_native_serve_as_each_others_baseline_without_a_warning(repo):
    for counter in ("perf", "native", "perf"):
        repo.commit()
        repo.perfward("run", "--counter", counter, "-e", "faults", "--", "true")
        report = repo.check("--window", "faults=50%")
        assert not [notice for notice in report["notices"] if notice["kind"].startswith("other-")]
    assert {result["verdict"] for result in report["results"]} == {"unchanged"}


@needs_perf
@pytest.mark.parametrize("where", [[], ["--target", "local"]])
def test_a_group_led_by_an_event_that_the_machine_lacks_loses_only_that(place, where):
    pretend_pmu(place, present=False)
    words = ["--counter", "perf", *where, "-e", "{cycles,faults}:u,cs", "-r", "2"]
    done = place.perfward("run", *words, "--", "true")
    assert "cycles:u is unmeasured: this machine has no counter" in done.stderr
    assert len(stored(place)["faults:u"]) == len(stored(place)["cs"]) == 2


@needs("valgrind")
@pytest.mark.parametrize(
    ("has_pmu", "has_tool", "hint"),
    [
        (True, False, "use --counter perf or native"),
        pytest.param(False, True, "use --counter exact", marks=needs_exact),
        pytest.param(False, False, "build perfward again with Valgrind's development", marks=needs_exact),
    ],
)
def test_a_region_that_cachegrind_cannot_count_gets_a_hint_that_works_here(place, has_pmu, has_tool, hint):
    pretend_pmu(place, has_pmu)
    program = PERFWARD if has_tool else shutil.copy(PERFWARD, place.path)
    script = "echo enable >&$PERF_CTL_FD; read ack <&$PERF_ACK_FD"
    counter = "cachegrind" if has_tool else "exact"
    done = place.call(program, "run", "--counter", counter, "--region", "--", "sh", "-c", script)
    assert f"the cachegrind counter cannot count regions\nhint: {hint}" in done.stderr


@needs_perf
@needs("strace")
def test_native_asks_the_kernel_for_what_perf_asks(place):
    if place.call("strace", "true", status=None).returncode:
        pytest.skip("tracing is not allowed here")
    if len(list(Path("/sys/bus/event_source/devices").glob("*/cpus"))) > 1:
        pytest.skip("perf's releases differ on a hybrid CPU")
    plain = """cycles instructions cache-references cache-misses branches branch-misses bus-cycles ref-cycles
        stalled-cycles-frontend stalled-cycles-backend cpu-clock task-clock faults cs migrations minor-faults
        major-faults alignment-faults emulation-faults r1a8 L1-dcache-loads L1-dcache-store-misses
        L1-icache-prefetches LLC-load-misses dTLB-stores iTLB-load-misses branch-loads node-prefetch-misses
        dTLB-misses LLC-store"""
    events = [f"{name}:u" for name in plain.split()] + ["cycles:uG", "cycles:uH", "cycles:uppI", "cs:uD"]
    # Perf's releases differ on exclude_guest, and on what else they try after a refusal.
    field = re.compile(r"\b(?:type|config|pinned|precise_ip|exclude_(?:user|kernel|hv|idle|host))=[^ ,]+")

    def requests(*argv):
        # Every event is answered as unknown, so that neither side stops at one that this PMU dislikes.
        calls = ["-e", "trace=perf_event_open", "-e", "inject=perf_event_open:error=ENOENT"]
        place.call("strace", "-v", "-X", "raw", "-o", "trace", *calls, *argv, status=None)
        return {tuple(field.findall(line)) for line in (place.path / "trace").read_text().splitlines()}

    ours = requests(PERFWARD, "run", "--counter", "native", "-e", ",".join(events), "true")
    assert len(ours) >= len(events) and ours <= requests("perf", "stat", "-e", ",".join(events), "true")


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_members_of_groups_are_named_with_their_modifiers(place, counter):
    place.perfward("run", "--counter", counter, "-e", "{faults,minor-faults}:u,cs", "-e", "cs", "--", "true")
    values = stored(place)
    assert set(values) - RESOURCES == {"faults:u", "minor-faults:u", "cs"}
    assert values["faults:u"][0] > 0 and values["minor-faults:u"][0] > 0


@needs_perf
def test_raw_events_keep_the_name_that_was_asked_for(place):
    events = ["software/config=2,config1=0/u", "software/config=2,name=mine/u"]
    place.perfward("run", "-e", ",".join(events), "--", "true")
    values = stored(place)
    assert values[events[0]][0] > 0 and values[events[1]][0] > 0


@pytest.mark.parametrize("counter", [*COUNTERS, "auto"])
@pytest.mark.parametrize("events", ["instructions:u,no-such-event", "{cs", "cs,,faults"])
def test_a_bad_event_is_an_error_before_the_command_starts(place, counter, events):
    done = place.perfward("run", "--counter", counter, "-e", events, "--", "echo", "ran", status=125)
    assert done.stdout == "" and events.split(",")[-1] in done.stderr
    assert not processes_in(place) and not list(place.path.iterdir())


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_a_named_event_that_the_machine_lacks_is_unmeasured(place, counter):
    pretend_pmu(place, present=False)
    done = place.perfward("run", "--counter", counter, "-e", "instructions:u", "--", "true")
    assert "runtime/instructions:u is unmeasured: this machine has no counter" in done.stderr
    assert verdicts(place)["instructions:u"] == "unmeasured"
    place.perfward("check", status=1)


def test_without_perf_the_command_runs_and_its_times_are_stored(place):
    words = ["run", "--counter", "perf", "--perf", "/no/such/perf"]
    done = place.perfward(*words, "--", "echo", "ran")
    assert (done.stdout, done.stderr) == ("ran\n", "")
    assert set(stored(place)) == RESOURCES

    assert "cannot find '/no/such/perf'" in place.perfward(*words, "-e", "cs", "--", "true").stderr
    assert verdicts(place)["cs"] == "unmeasured"


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_without_the_rights_the_command_runs_and_check_gives_the_remedy(place, counter):
    forbidder = place.compile("forbid", FORBIDDER)
    done = place.call(forbidder, PERFWARD, "run", "--counter", counter, "--", "echo", "ran")
    assert (done.stdout, done.stderr) == ("ran\n", "")
    assert set(stored(place)) == RESOURCES
    checked = place.perfward("check")
    assert "perf_event_paranoid" in checked.stdout + checked.stderr


@needs_exact
def test_under_auto_a_command_that_valgrind_cannot_start_still_runs(place):
    place.compile("checked", '#include <stdio.h>\nint main(void) { puts("ran"); }', "-fsanitize=address")
    done = place.call(place.compile("forbid", FORBIDDER), PERFWARD, "run", "--", "./checked")
    assert done.stdout == "ran\n" and "instructions:exact is unmeasured" in done.stderr
    place.perfward("check", status=1)


@needs_perf
@pytest.mark.parametrize(
    "script", [None, "#!/bin/sh\necho 'WARNING: perf not found for kernel' >&2; exit 2\n"]
)
def test_auto_takes_native_where_perf_is_missing_or_broken(place, script):
    if script:
        place.write("perf", script).chmod(0o755)
    assert place.perfward("run", "--perf", "./perf", "-e", "faults", "-r", "2", "--", "true").stderr == ""
    assert counters_used(place) == {"native"} and len(stored(place)["faults"]) == 2


@needs_perf
def test_auto_takes_perf_where_it_can_count_and_asks_its_version_once(place):
    place.write("perf", f'#!/bin/sh\necho "$1" >>calls\nexec {shutil.which("perf")} "$@"\n').chmod(0o755)
    for _ in range(2):
        place.perfward("run", "--perf", "./perf", "-e", "faults", "--", "true")
    assert counters_used(place) == {"perf"}
    assert (place.path / "calls").read_text().split() == ["stat", "--version", "stat"]


@needs_exact
@pytest.mark.parametrize("answer", ["ENOENT", "EPERM"])
def test_auto_takes_exact_without_a_pmu_or_the_right_to_it_and_stores_no_times(place, answer):
    forbidder = place.compile("forbid", FORBIDDER.replace("EPERM", answer))
    assert place.call(forbidder, PERFWARD, "run", "--", "true").stderr == ""
    assert set(stored(place)) == {"instructions:exact"}


@needs_perf
def test_auto_takes_perf_with_a_pmu(place):
    pretend_pmu(place, present=True)
    assert place.perfward("run", "--", "true").stderr == ""
    assert counters_used(place) == {"perf"} and stored(place)["instructions:u"][0] > 0


@needs_exact
def test_under_exact_other_named_events_are_unmeasured(place):
    place.perfward("run", "--counter", "exact", "-e", "instructions:u,faults", "--", "true")
    assert verdicts(place) == {"instructions:exact": "new", "faults": "unmeasured"}


@needs_exact
def test_a_daemon_does_not_hang_the_exact_counter(place):
    done = place.perfward("run", "--counter", "exact", "--", "sh", "-c", "sleep 600 >&- 2>&- & echo $!")
    os.kill(int(done.stdout), signal.SIGKILL)
    assert "left a process running, which is counted only up to 1000 ms after" in done.stderr
    assert stored(place)["instructions:exact"][0] > 0


@needs_perf
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGINT])
@pytest.mark.parametrize("words", [[], ["--timeout", "600"]])
def test_perf_dying_in_mid_run_leaves_its_events_unmeasured(place, number, words):
    command = ["sh", "-c", "echo ready; read line"]
    wrapper = place.start(
        "run", "--counter", "perf", *words, "--", *command, stdin=PIPE, stdout=PIPE, stderr=PIPE
    )
    wrapper.stdout.readline()
    (perf,) = (
        pid for pid, name in processes_in(place).items() if name.startswith("perf") and name != "perfward"
    )
    os.kill(perf, number)
    wait_for(lambda: not state_of(perf))
    assert "perf died while the command ran" in wrapper.communicate("go\n")[1]
    assert wrapper.returncode == 0
    assert verdicts(place)["page-faults"] == "unmeasured" and set(stored(place)) == RESOURCES


@needs_perf
def test_keep_csv_leaves_one_file_for_any_name(place):
    for words in (
        ["-n", "plain", "-r", "2"],
        ["-n", "plain", "--compile"],
        ["-n", "../up"],
        ["-n", "é/" * 900],
    ):
        place.perfward("run", "--keep-csv", "out/csv", *words, "--", "true")
    kept = sorted(path.name for path in (place.path / "out/csv").iterdir())
    assert kept[:3] == ["..%2Fup.perf.csv", "plain.comp.perf.csv", "plain.perf.csv"] and len(kept) == 4
    assert (place.path / "out/csv/plain.perf.csv").read_text().count(";page-faults") == 2
    assert "page-faults" in place.perfward("parse", "out/csv/plain.comp.perf.csv").stdout


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
@pytest.mark.parametrize("env", [{}, {"BY_NAME": "1"}])
def test_only_regions_are_counted(place, counter, env):
    place.compile("touch", TOUCHER)
    script = "4000 enable 3000 enable disable 4000 ping disable enable 2000".split()
    place.perfward(
        "run", "--counter", counter, "--region", "-e", "faults", "-r", "2", "./touch", *script, env=env
    )
    values = stored(place)
    assert set(values) == {"faults@region", "wall-time@region"}
    assert [5000 <= faults < 5500 for faults in values["faults@region"]] == [True, True]


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_many_regions_add_up(place, counter):
    place.compile("touch", TOUCHER)
    script = ["enable", "1", "disable", "2"] * 2000
    place.perfward("run", "--counter", counter, "--region", "-e", "faults", "--", "./touch", *script)
    assert 2000 <= stored(place)["faults@region"][0] < 2500


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_shell_can_read_acks_as_lines(place, counter):
    script = (
        'for w in enable disable enable; do echo $w >&$PERF_CTL_FD; read a <&$PERF_ACK_FD; echo "$a"; done'
    )
    assert place.perfward("run", "--counter", counter, "--region", "sh", "-c", script).stdout == "ack\n" * 3
    assert set(verdicts(place).values()) == {"new"}


def test_a_command_that_reads_no_acks_is_not_stalled(place):
    program = "import os; os.write(int(os.environ['PERF_CTL_FD']), b'enable\\ndisable\\n' * 30000)"
    place.perfward("run", "--counter", "native", "--region", "--", *PYTHON, program)
    assert stored(place)["wall-time@region"][0] > 0


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_region_that_never_opens_is_unmeasured(place, counter):
    done = place.perfward("run", "--counter", counter, "--region", "--", "true")
    assert done.stderr.count("opened no region") == 1
    assert set(verdicts(place).values()) == {"unmeasured"} and not stored(place)


def test_a_clean_environment_is_small_and_fixed(place):
    place.write("bin/mine", "#!/usr/bin/env -S cat /proc/self/environ\n").chmod(0o755)
    env = {"PATH": f"{place.path}/bin:{place.env['PATH']}", "NOISE": "1", "WANTED": "yes", "TZ": "CET"}
    kept = ["--keep-env", "WANTED", "--keep-env", "TZ", "--keep-env", "ABSENT"]
    done = place.perfward("run", "--counter", "native", "--clean-env", *kept, "--", "mine", env=env)
    assert sorted(done.stdout.split("\0")[:-1]) == [
        "LC_ALL=C",
        "PATH=/usr/local/bin:/usr/bin:/bin",
        "PERL_HASH_SEED=0",
        "PERL_PERTURB_KEYS=0",
        "PYTHONHASHSEED=0",
        "TZ=CET",
        "WANTED=yes",
    ]


def test_a_clean_environment_has_fixed_addresses(place):
    if place.call("setarch", "-R", "true", status=None).returncode:
        pytest.skip("address randomisation cannot be switched off here")
    words = ["run", "--counter", "native", "--clean-env", "-r", "3", "--", "grep", "stack", "/proc/self/maps"]
    assert len(set(place.perfward(*words).stdout.splitlines())) == 1


def hardware_perf(place, rows):
    """The real perf, whose file is then replaced with that of a machine with a PMU."""
    place.write("rows", rows + "1.25;msec;task-clock;100;100.00;;\n50;;page-faults;100;100.00;;\n")
    script = f"""#!/bin/sh
        trap : INT
        {shutil.which("perf")} "$@"
        [ "$1" = stat ] && sleep 0.1 && cat rows >"$4"
    """
    place.write("perf", script).chmod(0o755)
    return ["--perf", "./perf"]


@needs_perf
@pytest.mark.parametrize(
    ("rows", "value"),
    [
        ("123456;;instructions:u;100;100.00;;\n", 123456),
        ("4000;;cpu_atom/instructions/u;10;10.00;;\n10000;;cpu_core/instructions/u;90;90.00;;\n", 9400),
    ],
)
def test_a_script_around_perf_is_waited_for(place, rows, value):
    place.perfward("run", *hardware_perf(place, rows), "--", "true")
    assert stored(place)["instructions:u"] == [value]


@needs_perf
def test_a_pmu_that_stays_at_zero_measures_nothing(place):
    done = place.perfward("run", *hardware_perf(place, "0;;instructions:u;100;100.00;;\n"), "--", "true")
    assert "instructions:u is unmeasured: the CPU's counter stays at zero" in done.stderr
    place.perfward("check", status=1)


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_a_program_that_sheds_its_counters_is_unmeasured(place, counter):
    program = place.path / "echo"
    shutil.copy(shutil.which("echo"), program)
    if os.geteuid() != 0:
        program.chmod(0o111)
    elif (
        os.statvfs(program).f_flag & os.ST_NOSUID or "NoNewPrivs:\t1" in Path("/proc/self/status").read_text()
    ):
        pytest.skip("setgid has no effect here")
    else:
        os.chown(program, 0, 1)
        program.chmod(0o2755)
    done = place.perfward("run", "--counter", counter, "-e", "faults", "--", program, "ran")
    assert done.stdout == "ran\n" and "the kernel does not count a program that is setuid" in done.stderr
    assert verdicts(place)["faults"] == "unmeasured"


@pytest.mark.parametrize(("budget", "status"), [("1", 1), ("1e12", 0)])
def test_auto_measures_what_the_windows_of_check_are_about(place, budget, status):
    done = place.perfward("run", "--check", "--window", f"max-rss=max={budget}", "--", "true", status=status)
    assert ("max-rss" in done.stderr) == bool(status) and "max-rss" in stored(place)


@needs_exact
def test_a_window_that_the_exact_counter_cannot_serve_is_pointed_out(place):
    done = place.perfward("run", "--counter", "exact", "--check", "--window", "max-rss=max=1", "--", "true")
    assert "the window 'max-rss=max=1' judges nothing" in done.stderr
