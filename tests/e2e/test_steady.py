"""--steady: the same code gives the same count, each part can be left out, and no test hangs under it."""

import os
import re
import socket
import sys
import threading
import time

import pytest
from exact import counts, on_x86, with_core_alone
from support import PERFWARD, ROOT, needs, needs_exact, needs_perf
from waiting import STEADY, UNSTEADY, source_of

pytestmark = needs_exact

WORK = ROOT / "bench/steady_work"
YEAR_2035 = 2051222400


def steadily(place, *command, but=None, repeats=1, perfward=PERFWARD, before=(), **options):
    words = ["--steady", "-r", repeats, "-n", "t", *(["--steady-except", but] if but else [])]
    return place.call(*before, perfward, "run", *words, "--", *command, **options)


def build(place, body):
    return place.compile("program", source_of(body), "-w", "-pthread")


def conditions(place):
    return dict(entry.split("=", 1) for entry in place.samples()[-1]["conditions"].split("|"))


def on_one_core():
    return ["taskset", "-c", min(os.sched_getaffinity(0))]


@pytest.mark.parametrize("part", ["tuned", pytest.param("core", marks=on_x86)])
@pytest.mark.parametrize("name", STEADY)
def test_a_program_that_waits_behaves_as_ever_and_counts_the_same(place, name, part):
    program = build(place, STEADY[name])
    native = place.call(program, status=None)
    options = {
        "perfward": with_core_alone(place) if part == "core" else PERFWARD,
        "status": native.returncode,
    }
    for before in ([], on_one_core(), []):
        done = steadily(place, program, before=before, **options)
        assert (done.stdout, done.stderr) == (native.stdout, "")
    assert len(counts(place)) == 3 and len(set(counts(place))) == 1


@pytest.mark.parametrize("body", UNSTEADY.values(), ids=UNSTEADY)
def test_signals_timers_and_other_processes_work_as_ever(place, body):
    program = build(place, body)
    assert steadily(place, program).stdout == place.call(program).stdout != ""


@pytest.mark.parametrize("but", ["clock", "threads"])
@pytest.mark.parametrize("name", ["timeouts beside a sleeping thread", "a contended lock"])
def test_the_clock_and_the_threads_each_work_without_the_other(place, name, but):
    program = build(place, STEADY[name])
    assert steadily(place, program, but=but).stdout == place.call(program).stdout


def test_a_test_that_listens_to_a_server_for_a_while_comes_to_an_end(place):
    program = build(
        place,
        """char c; long end = now(CLOCK_MONOTONIC) + 500 * MS;
        while (now(CLOCK_MONOTONIC) < end && read(0, &c, 1) == 1); puts("over");""",
    )
    ours, theirs = socket.socketpair()
    over = threading.Event()

    def serve():
        while not over.wait(0.02):
            ours.send(b"x")

    threading.Thread(target=serve).start()
    try:
        assert steadily(place, program, stdin=theirs).stdout == "over\n"
    finally:
        over.set()


@pytest.mark.parametrize(
    "make, command",
    [
        pytest.param("cc -O2 seeded.c -o program", "./program"),
        pytest.param("c++ -O2 shuffled.cc -o program", "./program", marks=needs("c++")),
        pytest.param("rustc -O table.rs -o program", "./program", marks=[needs("rustc"), pytest.mark.slow]),
        pytest.param("cc -O2 -fopenmp cells.c -o program", "./program"),
        pytest.param("cc -O2 -pthread pool.c -o program", "./program"),
        pytest.param("go build -o program index.go", "./program", marks=[needs("go"), pytest.mark.slow]),
        pytest.param("true", "lua5.4 table.lua", marks=needs("lua5.4")),
    ],
)
def test_a_noisy_program_counts_the_same_on_one_core_as_on_all(place, make, command):
    for source in WORK.iterdir():
        place.write(source.name, source.read_bytes())
    place.call(*make.split(), env={"HOME": os.environ.get("HOME", place.env["HOME"])})
    steadily(place, *command.split(), repeats=2)
    steadily(place, *command.split(), repeats=2, before=on_one_core())
    assert len(counts(place)) == 4 and max(counts(place)) <= min(counts(place)) * 1.0001


def test_signals_for_the_whole_process_reach_the_same_threads(place):
    body = """HANDLE(SIGUSR1, note, 0); HANDLE(SIGUSR2, note, 0); kill(getpid(), SIGUSR2);
        for (int i = 0; i < 3; i++) start(block, 0);
        sigset_t one; sigemptyset(&one); sigaddset(&one, SIGUSR1); sigprocmask(SIG_BLOCK, &one, 0);
        for (int i = 0; i < 100; i++) { kill(getpid(), SIGUSR1); if (i % 3 == 0) usleep(100); }
        SHOW(caught);"""
    assert len(set(steadily(place, build(place, body), repeats=4).stdout.splitlines())) == 1


def test_other_threads_do_not_run_on_while_a_region_is_switched(place):
    body = """struct perfward_region region; perfward_region_open(&region); start(yield, 0);
        for (int i = 0; i < 50; i++) PERFWARD_REGION_MEASURE(&region) sched_yield();"""
    source = source_of(body).replace("int main", "#include <perfward/region.h>\nint main")
    program = place.compile("program", source, "-w", "-pthread", "-I", ROOT / "src/region")
    place.perfward("run", "--steady", "--region", "-r", "5", "--", program)
    values = counts(place, "runtime/instructions:exact@region")
    assert len(values) == 5 and len(set(values)) == 1


DRAWS = {
    "getrandom": "getrandom(&n, 8, 0)",
    "AT_RANDOM": "memcpy(&n, (char *)getauxval(AT_RANDOM) + 8, 8)",
    "read": 'read(open("/dev/urandom", O_RDONLY), &n, 8)',
    "readv": """readv(open("/dev/random", O_RDONLY),
        (struct iovec[]){ { &n, 3 }, { (char *)&n + 3, 5 } }, 2)""",
}


@pytest.mark.parametrize("draw", DRAWS.values(), ids=DRAWS)
def test_random_bytes_are_the_same_each_time_unless_left_alone(place, draw):
    program = build(place, f"long n = 0; {draw}; SHOW(n);")
    held = steadily(place, program, repeats=2).stdout.splitlines()
    free = steadily(place, program, repeats=2, but="random").stdout.splitlines()
    assert held[0] == held[1] != "n: 0" and free[0] != free[1]


def test_each_process_draws_other_bytes(place):
    script = "for i in 1 2 3; do od -An -N8 -tx8 /dev/urandom; done"
    lines = steadily(place, "sh", "-c", script, repeats=2).stdout.split()
    assert len(set(lines)) == 3 and lines[:3] == lines[3:]


@on_x86
def test_the_counter_of_cycles_is_held_still(place):
    program = build(
        place, "long first = __builtin_ia32_rdtsc(); SHOW(first); SHOW(__builtin_ia32_rdtsc() > first);"
    )
    lines = steadily(place, program, repeats=2).stdout.splitlines()
    assert lines[:2] == lines[2:] and lines[1].endswith(": 1")


def test_the_date_is_fixed_and_goes_on_across_processes(place):
    script = "date +%s; sleep 1; date +%s"
    assert steadily(place, "sh", "-c", script).stdout.split() == [str(YEAR_2035), str(YEAR_2035 + 1)]
    started = time.time()
    assert int(started) <= int(steadily(place, "date", "+%s", but="clock").stdout) <= time.time()


def test_a_short_piece_of_work_takes_a_time_that_fits_it(place):
    """A benchmark that took it for none would choose a number of rounds that never ends."""
    body = """long since = now(CLOCK_MONOTONIC);
        for (volatile int i = 0; i < 100000; i++); SHOW(now(CLOCK_MONOTONIC) - since);"""
    assert 100_000 < int(steadily(place, build(place, body)).stdout.split()[-1]) < 500_000


def test_starting_programs_takes_time(place):
    script = "start=$(date +%s%N); for i in 1 2 3 4 5; do /bin/true; done; echo $(($(date +%s%N) - start))"
    first, second = steadily(place, "sh", "-c", script, repeats=2).stdout.split()
    assert first == second and int(first) > 20_000_000


def test_a_timeout_never_runs_out_early_in_real_time(place):
    body = "start(hurry, 0); poll(0, 0, 300);"
    more = "void *hurry(void *unused) { for (;;) now(CLOCK_MONOTONIC), sched_yield(); }\n"
    program = place.compile(
        "program", source_of(body).replace("int main", f"{more}int main"), "-w", "-pthread"
    )
    started = time.monotonic()
    steadily(place, program)
    assert time.monotonic() - started >= 0.3


def test_a_little_more_work_does_not_change_a_seed_from_the_clock(place):
    program = build(place, "for (volatile int i = atoi(argv[1]); i; i--); SHOW(now(CLOCK_REALTIME));")
    assert steadily(place, program, "1").stdout == steadily(place, program, "50000").stdout


def test_the_steady_date_never_reaches_the_machines_clock(place):
    """The times are malformed, so that the kernel would refuse them too, with another error."""
    program = build(
        place,
        """syscall(SYS_clock_settime, CLOCK_REALTIME, &(struct timespec){ 0, -1 }); SHOW(errno == EPERM);
        syscall(SYS_settimeofday, &(struct timeval){ 0, -1 }, 0); SHOW(errno == EPERM);""",
    )
    assert re.findall(r"\d$", steadily(place, program).stdout, re.M) == ["1", "1"]


def test_the_stack_starts_at_one_address_whatever_the_path_and_arguments(place):
    program = build(place, "SHOW(&argc);")
    longer = place.path / ("long" * 30)
    longer.symlink_to(program)
    assert steadily(place, program).stdout == steadily(place, longer, "and", "more").stdout


def test_two_cores_are_in_view_by_every_way_of_asking(place):
    script = """nproc; getconf _NPROCESSORS_ONLN; getconf _NPROCESSORS_CONF; grep -c ^processor /proc/cpuinfo
        grep -c '^cpu[0-9]' /proc/stat; cat /sys/devices/system/cpu/online; grep -c ^btime /proc/stat
        taskset -c 1 nproc"""
    done = steadily(place, "sh", "-c", script, before=on_one_core())
    assert done.stdout.split() == ["2", "2", "2", "2", "2", "0-1", "1", "1"]
    assert conditions(place)["cores"] == "2"
    assert steadily(place, "nproc", but="cores", before=on_one_core()).stdout == "1\n"


def test_runtimes_get_their_settings_but_a_kept_variable_wins(place):
    own = {"GOGC": "50", "OTHER": "1"}
    done = place.perfward("run", "--steady", "--keep-env", "GOGC", "--", "env", env=own)
    assert {"OMP_WAIT_POLICY=passive", "GOGC=50", "LC_ALL=C"} <= set(done.stdout.splitlines())
    assert "OTHER" not in done.stdout
    assert "OMP_" not in steadily(place, "env", but="runtimes").stdout
    assert "OTHER=1" in steadily(place, "env", but="variables", env=own).stdout


@pytest.mark.slow
@needs("java")
def test_the_jvm_counts_the_same_and_says_nothing_of_its_options(place):
    done = steadily(place, "java", "-version", repeats=2)
    assert "version" in done.stderr and "Picked up" not in done.stderr
    assert max(counts(place)) <= min(counts(place)) * 1.002


def test_python_with_threads_and_random_numbers_counts_the_same(place):
    script = """from concurrent.futures import ThreadPoolExecutor
import random
with ThreadPoolExecutor() as pool:
    sum(pool.map(lambda n: len(sorted(random.random() for _ in range(n))), [random.randrange(9000)] * 9))"""
    steadily(place, sys.executable, "-S", "-c", script, repeats=3)
    assert max(counts(place)) <= min(counts(place)) * 1.0001


def test_what_was_held_and_what_was_met_is_recorded(place):
    program = build(place, "long n; getrandom(&n, 8, 0); time(0); pthread_join(start(add, 1), 0);")
    place.perfward("run", "--counter", "exact", "--db", "plain.db", "--", program)
    plain = place.samples("--db", "plain.db")[0]["conditions"]
    assert "#noise=random, clock, threads" in plain and "steady" not in plain
    steadily(place, program, but=" Clock,cores")
    assert conditions(place).items() >= {"steady": "except clock, cores", "#noise": "clock"}.items()


def test_a_program_that_only_allocates_has_met_no_cause_of_noise(place):
    place.perfward("run", "--counter", "exact", "--", build(place, "void *volatile p = malloc(1);"))
    assert "#noise" not in conditions(place)


def test_a_draw_that_looks_like_mallocs_own_is_a_cause_too(place):
    program = build(place, "long n; getrandom(&n, 8, GRND_NONBLOCK); getrandom(&n, 8, GRND_NONBLOCK);")
    place.perfward("run", "--counter", "exact", "--", program)
    assert conditions(place)["#noise"] == "random"


def test_a_part_that_does_not_exist_is_refused(place):
    done = steadily(place, "touch", "ran", but="clock,time", status=125)
    assert "no part 'time'" in done.stderr and "random, clock, threads" in done.stderr
    assert not (place.path / "ran").exists()


@needs_perf
def test_another_counter_says_what_it_cannot_hold_still(place):
    words = ["run", "--counter", "native", "--steady"]
    assert "leaves these as they are: random, clock, threads, cores" in place.perfward(*words, "true").stderr
    assert conditions(place)["steady"] == "except random, clock, threads, cores"
    assert place.perfward(*words, "--steady-except", "random,clock,threads,cores", "true").stderr == ""


def test_a_gate_takes_it_from_the_settings_and_passes_a_harmless_commit(repo):
    ini = "[settings]\nsteady = yes\n[test t]\nsetup = cc -O2 seeded.c -o seeded\nrun = ./seeded\n"
    repo.commit(files={"perfward.ini": ini, "seeded.c": (WORK / "seeded.c").read_text()})
    repo.commit()
    repo.perfward("gate", "--window", "instructions*=0.01%")
    assert len(counts(repo)) == 2 and conditions(repo)["steady"] == "yes"


def test_a_test_that_fails_for_lack_of_a_variable_is_told_of_keep_env(repo):
    repo.commit(files={"perfward.ini": "[test t]\nrun = printenv NEEDED\n"})
    done = repo.perfward("gate", "--steady", "--measure-base", "never", env={"NEEDED": "1"}, status=1)
    assert "--keep-env" in done.stdout + done.stderr
    repo.perfward("gate", "--steady", "--keep-env", "NEEDED", "--measure-base", "never", env={"NEEDED": "1"})
