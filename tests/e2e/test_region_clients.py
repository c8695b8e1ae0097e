"""The region clients for C, C++ and Python: under perfward, under plain perf, and with nobody there."""

import io
import os
import shutil
import socket
import subprocess
import sys
import tarfile
import time

import pytest
from running import KERNEL_COUNTERS, PYTHON, names, stored
from support import PATIENCE_S, PERFWARD, ROOT, needs, needs_exact, needs_perf, perf_counts

CLIENTS = ROOT / "src/region"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", f"-I{CLIENTS}")
PATIENT = "-DPERFWARD_REGION_TIMEOUT_MS=600000"

# Each client takes a script of letters: Start, sTop, Resume, Measure and Close; "w" touches 1,000 new pages,
# "?" prints enabled and active, and "." prints a line and waits for one. "[" opens a case that lasts up to
# its "]", and is called by the variable that the next letter names. Inside it, "4" is for iterations, "F" for
# failing, "K" for skipping and "X" for an exception.
C_CLIENT = r"""
#define PERFWARD_REGION_TIMEOUT_MS (getenv("IMPATIENT") ? 150 : 600000)
#include <perfward/region.h>

static void work(void)
{
	for (int i = 0; i < 1000; i++)
		((volatile char *)malloc(1 << 18))[1 << 17] = 1;
}

#ifdef __cplusplus
static perfward::Region region;
#define CALL(name) region.name()
#define TELL(name, what) region.name(what)
#define MEASURE(body) region.measure([&] { body; })
#define CASE(name, body) try { region.measure(name, [&] { body; }); } catch (const char *s) { step = s + 1; }
#define THROW(at) throw at
#else
static struct perfward_region region;
#define CALL(name) perfward_region_##name(&region)
#define TELL(name, what) perfward_region_##name(&region, what)
#define MEASURE(body) PERFWARD_REGION_MEASURE(&region) { body; }
#define CASE(name, body) PERFWARD_REGION_CASE(&region, name) { body; }
#define THROW(at) TELL(outcome, PERFWARD_FAILED)
#endif

static const char *follow(const char *step)
{
	for (; *step && *step != ']'; step++) {
		const char variable[] = { step[1], 0 };
		if (*step == 'S') CALL(start);
		if (*step == 'T') CALL(stop);
		if (*step == 'R') CALL(resume);
		if (*step == 'C') CALL(close);
		if (*step == 'M') MEASURE(work());
		if (*step == 'w') work();
		if (*step == '?') printf("%d%d ", CALL(enabled), CALL(active));
		if (*step == '.') { puts(""); fflush(stdout); getchar(); }
#ifdef PERFWARD_REGION_CASE
		if (*step == '4') TELL(iterations, 4);
		if (*step == 'F') TELL(outcome, PERFWARD_FAILED);
		if (*step == 'K') TELL(outcome, PERFWARD_SKIPPED);
		if (*step == 'X') THROW(step);
		if (*step == '[') { CASE(getenv(variable) ? getenv(variable) : variable, step = follow(step + 2)); }
#endif
		(void)variable;
	}
	return step;
}

int main(int argc, char **argv)
{
#ifndef __cplusplus
	perfward_region_open(&region);
#endif
	return *follow(argv[argc - 1]);
}
"""
PYTHON_CLIENT = """
import mmap, os, signal, sys
import perfward_region

signal.signal(signal.SIGPIPE, signal.SIG_DFL)
perfward_region.TIMEOUT_MS = 150 if "IMPATIENT" in os.environ else 600000
region = perfward_region.Region()

def work():
    for _ in range(2000):
        mmap.mmap(-1, 4096)[0] = 1

def measure():
    with region:
        work()

def case():
    letter = next(script)
    try:
        with region.case(os.environ.get(letter, letter)):
            follow()
    except ZeroDivisionError:
        next(script)

def follow():
    for step in iter(lambda: next(script, "]"), "]"):
        steps[step]()

script = iter(sys.argv[1])
steps = {
    "[": case, "4": lambda: region.iterations(4), "X": lambda: 1 / 0,
    "F": lambda: region.outcome("failed"), "K": lambda: region.outcome("skipped"),
    "S": region.start, "T": region.stop, "R": region.resume, "C": region.close, "M": measure, "w": work,
    "?": lambda: print(f"{region.enabled:d}{region.active:d}", end=" "),
    ".": lambda: (print(flush=True), sys.stdin.read(1)),
}
follow()
"""
FAULTS_OF_WORK = 2000


LANGUAGES = ["c", "c++", "python"]
FIRST_RELEASE = "8e7da69"


def build_client(language, folder, clients=CLIENTS):
    if language == "python":
        shutil.copy(clients / "perfward_region.py", folder)
        (folder / "client.py").write_text(PYTHON_CLIENT)
        return [sys.executable, str(folder / "client.py")]
    compiler, standard = {"c": ("cc", "c99"), "c++": ("c++", "c++11")}[language]
    if not shutil.which(compiler):
        pytest.skip(f"not installed: {compiler}")
    flags = (f"-std={standard}", f"-I{clients}", *STRICT, "-x", language)
    subprocess.run([compiler, *flags, "-", "-o", folder / "client"], input=C_CLIENT, text=True, check=True)
    return [str(folder / "client")]


@pytest.fixture(scope="module", params=LANGUAGES)
def client(request, tmp_path_factory):
    return build_client(request.param, tmp_path_factory.mktemp("client"))


class Channel:
    """The other side, played by the test."""

    def __init__(self, place, form):
        self.place = place
        if form == "fifo":
            self.env = {"PERF_CTL_FIFO": "control", "PERF_ACK_FIFO": "ack"}
            self.theirs = []
            for name in self.env.values():
                os.mkfifo(place.path / name)
            self.control, self.ack = (os.open(place.path / name, os.O_RDWR) for name in self.env.values())
            return
        pair = os.pipe if form == "fd" else lambda: [end.detach() for end in socket.socketpair()]
        (self.control, their_control), (their_ack, self.ack) = pair(), pair()
        self.theirs = [their_control, their_ack]
        self.env = {"PERF_CTL_FD": str(their_control), "PERF_ACK_FD": str(their_ack)}

    def start(self, *argv):
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = self.place.env | self.env
        child = subprocess.Popen(
            argv, cwd=self.place.path, env=env, pass_fds=self.theirs, text=True, **streams
        )
        for fd in self.theirs:
            os.close(fd)
        return child

    def answer(self):
        command = os.read(self.control, 100)
        os.write(self.ack, b"ack\n\0")
        return command

    def close(self):
        os.close(self.control)
        os.close(self.ack)


@pytest.fixture(params=["fd", "fifo", "socket"])
def channel(request, place):
    return Channel(place, request.param)


def finish(child):
    """Its output and its warnings."""
    out, errors = child.communicate("\n", timeout=PATIENCE_S)
    assert child.returncode == 0, errors
    return out.split(), errors.splitlines()


def test_only_changes_of_state_are_sent(client, channel):
    os.write(channel.ack, b"\0")  # as a client that reads lines leaves it
    child = channel.start(*client, "?TSS?MT?TM[a[b4]F]R?C?S")
    assert [channel.answer() for _ in range(8)] == [b"enable\n", b"disable\n"] * 4
    assert finish(child) == (["10", "11", "10", "11", "00"], [])
    channel.close()


def test_without_a_channel_nothing_happens(client, place):
    done = place.call(*client, "?S?MTRC[aw4F]", env={"PERF_CTL_FD": ""})
    assert (done.stdout, done.stderr) == ("00 00 ", "")


@pytest.mark.parametrize(
    "env",
    [
        {"PERF_CTL_FD": "77", "PERF_ACK_FD": "78"},
        {"PERF_CTL_FD": "three"},
        {"PERF_CTL_FD": "-1"},
        {"PERF_CTL_FD": "4294967297"},
        {"PERF_CTL_FIFO": "absent"},
        {"PERF_CTL_FIFO": "unheard", "PERF_ACK_FIFO": "unheard"},
        {"PERF_CTL_FIFO": "file"},
    ],
    ids=lambda env: next(iter(env.values())),
)
def test_a_channel_that_cannot_be_opened_gets_one_warning(client, place, env):
    os.mkfifo(place.path / "unheard")
    file = place.write("file", "the user's own")
    done = place.call(*client, "S?TMC", env=env)
    (warning,) = done.stderr.splitlines()
    assert done.stdout == "00 " and next(iter(env)) in warning
    assert file.read_text() == "the user's own"


@pytest.mark.parametrize("script", [".S?TM", "S.T?RM"], ids=["before", "inside"])
def test_the_program_outlives_the_other_side(client, channel, script):
    child = channel.start(*client, script)
    if script.startswith("S"):
        channel.answer()
    child.stdout.readline()
    channel.close()
    states, (warning,) = finish(child)
    assert states == ["00"] and "the other side is gone" in warning


def test_the_paths_serve_where_a_parent_closed_the_descriptors(client, place):
    parent = "import subprocess, sys; sys.exit(subprocess.call(sys.argv[1:]))"
    done = place.perfward("run", "--counter", "native", "--region", "--", *PYTHON, parent, *client, "S?T")
    assert (done.stdout, done.stderr) == ("11 ", "")
    assert "wall-time@region" in stored(place)


def test_a_silent_other_side_is_given_up(client, place):
    channel = Channel(place, "fd")
    channel.env["IMPATIENT"] = "1"
    states, (warning,) = finish(channel.start(*client, "S?TMM"))
    assert states == ["00"] and "does not answer" in warning
    channel.close()


@needs("perf", "bash")
@pytest.mark.parametrize(
    "setup",
    [
        "exec 8<>control 9<>ack; export PERF_CTL_FD=8 PERF_ACK_FD=9; how=fd:8,9",
        "export PERF_CTL_FIFO=control PERF_ACK_FIFO=ack; how=fifo:control,ack",
    ],
    ids=["fd", "fifo"],
)
def test_plain_perf_counts_only_the_regions(client, place, setup):
    if not perf_counts("page-faults"):
        pytest.skip("perf cannot count here")
    script = (
        f'mkfifo control ack; {setup}; perf stat -x, -o counts -e page-faults -D -1 --control $how -- "$@"'
    )
    place.call("bash", "-c", script, "bash", *client, "wwSwTwwMw[aw4F]w")
    faults = int((place.path / "counts").read_text().splitlines()[-1].split(",")[0])
    assert faults == pytest.approx(3 * FAULTS_OF_WORK, rel=0.1)


def instructions(place):
    return [int(row["value"]) for row in place.samples() if "instructions:exact" in row["metric"]]


@needs_exact
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_region_after_a_long_warm_up_is_within_a_ten_thousandth(place, level):
    source = r"""
        #include <perfward/region.h>
        #define SPIN(rounds) __asm__ volatile("mov $" #rounds ", %%ecx; 1: dec %%ecx; jnz 1b" ::: "ecx", "cc")
        int main(void)
        {
            struct perfward_region region;
            perfward_region_open(&region);
            SPIN(10000000);
            PERFWARD_REGION_MEASURE(&region) {
                SPIN(1000000);
            }
            SPIN(500000);
        }"""
    program = place.compile("program", source, level, PATIENT, f"-I{CLIENTS}", "-Wl,-z,lazy")
    place.perfward("run", "--counter", "exact", "--region", "-r", "5", "--", program)
    first, *others = instructions(place)
    assert 2_000_000 < first <= 2_000_200 and others == [first] * 4


@needs_exact
def test_a_slow_answer_adds_nothing_to_the_count(place):
    source = r"""
        #include <perfward/region.h>
        int main(void)
        {
            struct perfward_region region;
            perfward_region_open(&region);
            return !perfward_region_start(&region);
        }"""
    program = place.compile("program", source, PATIENT, f"-I{CLIENTS}")
    for delay_s in (0, 0.4):
        channel = Channel(place, "fifo")
        child = channel.start(PERFWARD, "run", "--counter", "exact", "--", program)
        os.read(channel.control, 100)
        time.sleep(delay_s)
        os.write(channel.ack, b"ack\n\0")
        finish(child)
        channel.close()
        for name in channel.env.values():
            (place.path / name).unlink()
    first, second = instructions(place)
    assert first == second


def test_the_c_block_stops_however_it_is_left(place):
    source = r"""
        #include <perfward/region.h>
        static struct perfward_region region;
        static int inside(void)
        {
            PERFWARD_REGION_MEASURE(&region) {
                PERFWARD_REGION_MEASURE(&region) { break; }
                return perfward_region_active(&region);
            }
            return 0;
        }
        int main(void)
        {
            perfward_region_open(&region);
            return !inside() || perfward_region_active(&region);
        }"""
    channel = Channel(place, "fd")
    child = channel.start(place.compile("program", source, PATIENT, *STRICT))
    assert [channel.answer(), channel.answer()] == [b"enable\n", b"disable\n"]
    assert finish(child) == ([], [])
    channel.close()


@needs_exact
@needs("c++")
@pytest.mark.parametrize("name", ["sort.c", "sort.cc", "sort.py"])
def test_the_examples_count_their_sort(place, name):
    source = ROOT / "examples/region" / name
    command = [sys.executable, "-B", "-S", source] if name.endswith(".py") else ["./sort"]
    if not name.endswith(".py"):
        place.call("c++" if name.endswith(".cc") else "cc", "-O2", PATIENT, *STRICT, source, "-o", "sort")
    done = place.perfward(
        "run", "--counter", "exact", "--region", "--", *command, env={"PYTHONPATH": str(CLIENTS)}
    )
    assert (done.stdout, done.stderr) == ("9999\n", "")
    assert 500_000 < instructions(place)[0] < 10_000_000


# Named regions


def works(place, *words, counter="native", **options):
    """Runs a client, and gives how many times each test's series has counted its work."""
    done = place.perfward("run", "-n", "t", "--counter", counter, "-e", "page-faults", *words, **options)
    assert done.stderr == ""
    rows = [row for row in place.samples() if "page-faults" in row["metric"]]
    return {row["test"].removeprefix("t :: "): round(row["value"] / FAULTS_OF_WORK, 1) for row in rows}


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_cases_add_up_nest_and_pause(client, place, counter):
    script = "wM[aw]M[bw[aw]TwRM]w[cww4]S[dwK]wT"
    assert works(place, "--cases", *client, script, counter=counter) == {"a": 2, "b": 2, "c": 0.5}


@needs_perf
@pytest.mark.parametrize(
    "flags, expected", [(["--region"], {"t": 5}), (["--region", "--cases"], {"t": 3, "a": 2})]
)
def test_named_regions_beside_others(client, place, flags, expected):
    assert works(place, *flags, *client, "wSw[aw]wTw[aw]wM") == expected


@needs_perf
def test_a_case_tells_that_it_has_failed(client, place):
    works(place, "--cases", *client, "[aF][b][cX][d[eF]]")
    assert {row["test"][-1] for row in place.samples() if row["failed"]} == {"a", "c", "e"}


@needs_perf
def test_any_name_is_passed_on_or_refused(client, place):
    given = {"a": "two\nlines", "b": "two\\nlines\\", "c": os.fsdecode(b"\xff %s"), "d": "é" * 2045, "e": ""}
    too_long = {"f": "x" * 9000 + "1", "g": "x" * 9000 + "2", "h": "\\" * 3000}
    script = "".join(f"[{letter}]" for letter in given | too_long)
    words = ("run", "-n", "t", "--counter", "native", "--cases", *client, script)
    assert "its name is too long" in place.perfward(*words, env=given | too_long).stderr
    assert names(place) == {f"t :: {name}" for name in (given["a"], given["b"], "\\xff %s", given["d"])}


def test_a_channel_for_cases_is_opened_only_for_one(client, place):
    env = {"PERFWARD_CASE_CTL": "absent", "PERFWARD_CASE_ACK": "absent"}
    assert place.call(*client, "MSTC[a]", env=env).stderr == ""
    done = place.call(*client, "[a?[b4F]][a]", env=env)
    assert done.stdout == "00 " and done.stderr.count("PERFWARD_CASE_CTL") == 1


@needs_perf
def test_two_processes_with_cases_at_once_get_no_counts(client, place):
    script = 'mkfifo go; "$@" "[a.]" <go | { exec 9>go; read -r _; "$@" "[b]"; echo >&9; }'
    done = place.perfward("run", "--counter", "native", "--cases", "sh", "-c", script, "sh", *client)
    assert "at once" in done.stderr and not stored(place)


def test_a_case_claims_the_channel_and_gives_it_back(client, place):
    channel = Channel(place, "fifo")
    channel.env = {"PERFWARD_CASE_CTL": "control", "PERFWARD_CASE_ACK": "ack"}
    child = channel.start(*client, "M[a4[b]F]M")
    inner = ["disable", "case b", "enable", "disable", "case a", "enable"]
    lines = ["claim", "case a", "enable", *inner, "disable", "iterations 4", "failed", "case"]
    assert [channel.answer().decode() for _ in lines] == [f"{line}\n" for line in lines]
    assert finish(child) == ([], [])
    channel.close()


@needs_perf
@pytest.mark.parametrize("language", LANGUAGES)
def test_the_clients_of_the_first_release_work_as_before(place, language):
    command = ["git", "-C", ROOT, "archive", f"{FIRST_RELEASE}:src/region"]
    archive = subprocess.run(command, capture_output=True)
    if archive.returncode != 0:
        pytest.skip("the history lacks the first release")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for name in ("perfward/region.h", "perfward_region.py"):
            place.write(f"old/{name}", files.extractfile(name).read())
    old = build_client(language, place.path, place.path / "old")
    for flags in (["--region"], ["--region", "--cases"]):
        shutil.rmtree(place.path / ".perfward", ignore_errors=True)
        assert works(place, *flags, *old, "wSwTwMw") == {"t": 2}


@needs_exact
@pytest.mark.parametrize("name", ["cases.c", "cases.sh"])
def test_the_examples_count_their_cases(place, name):
    source = ROOT / "examples/region" / name
    command, printed = ["sh", source], "99\n9999\n"
    if name.endswith(".c"):
        place.call("cc", "-O2", PATIENT, *STRICT, source, "-Wl,-z,now", "-o", "cases")
        command, printed = ["./cases"], "0999\n0999\n"
    else:
        assert source.read_text() in (ROOT / "docs/regions.md").read_text()
    done = place.perfward("run", "--counter", "exact", "--cases", "--", *command)
    assert (done.stdout, done.stderr) == (place.call(*command).stdout, "") == (printed, "")
    less, more = sorted(instructions(place))
    assert 100_000 < less < more / 1.2
