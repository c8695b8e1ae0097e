"""The region clients for C, C++ and Python: under perfward, under plain perf, and with nobody there."""

import os
import shutil
import socket
import subprocess
import sys
import time

import pytest
from running import PYTHON, stored
from support import PATIENCE_S, PERFWARD, ROOT, needs, needs_exact, perf_counts

CLIENTS = ROOT / "src/region"
STRICT = ("-Wall", "-Wextra", "-Wpedantic", "-Wconversion", "-Wshadow", "-Werror", f"-I{CLIENTS}")
PATIENT = "-DPERFWARD_REGION_TIMEOUT_MS=600000"

# Each client takes a script of letters: Start, sTop, Resume, Measure and Close; "w" touches 1,000 new pages,
# "?" prints enabled and active, and "." prints a line and waits for one.
C_CLIENT = r"""
#define PERFWARD_REGION_TIMEOUT_MS (getenv("IMPATIENT") ? 150 : 600000)
#include <perfward/region.h>

static void work(void)
{
	for (int i = 0; i < 1000; i++)
		((volatile char *)malloc(1 << 18))[1 << 17] = 1;
}

int main(int argc, char **argv)
{
#ifdef __cplusplus
	perfward::Region region;
#define CALL(name) region.name()
#define MEASURE(body) region.measure([&] { body; })
#else
	struct perfward_region region;
	perfward_region_open(&region);
#define CALL(name) perfward_region_##name(&region)
#define MEASURE(body) PERFWARD_REGION_MEASURE(&region) { body; }
#endif
	for (const char *step = argv[argc - 1]; *step; step++) {
		if (*step == 'S') CALL(start);
		if (*step == 'T') CALL(stop);
		if (*step == 'R') CALL(resume);
		if (*step == 'C') CALL(close);
		if (*step == 'M') MEASURE(work());
		if (*step == 'w') work();
		if (*step == '?') printf("%d%d ", CALL(enabled), CALL(active));
		if (*step == '.') { puts(""); fflush(stdout); getchar(); }
	}
	return 0;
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

steps = {
    "S": region.start, "T": region.stop, "R": region.resume, "C": region.close, "M": measure, "w": work,
    "?": lambda: print(f"{region.enabled:d}{region.active:d}", end=" "),
    ".": lambda: (print(flush=True), sys.stdin.read(1)),
}
for step in sys.argv[1]:
    steps[step]()
"""
FAULTS_OF_WORK = 2000


@pytest.fixture(scope="module", params=["c", "c++", "python"])
def client(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("client")
    if request.param == "python":
        shutil.copy(CLIENTS / "perfward_region.py", folder)
        (folder / "client.py").write_text(PYTHON_CLIENT)
        return [sys.executable, str(folder / "client.py")]
    compiler, standard = {"c": ("cc", "c99"), "c++": ("c++", "c++11")}[request.param]
    if not shutil.which(compiler):
        pytest.skip(f"not installed: {compiler}")
    command = [compiler, f"-std={standard}", *STRICT, "-x", request.param, "-", "-o", folder / "client"]
    subprocess.run(command, input=C_CLIENT, text=True, check=True)
    return [str(folder / "client")]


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
    child = channel.start(*client, "?TSS?MT?TMR?C?S")
    assert [channel.answer() for _ in range(6)] == [b"enable\n", b"disable\n"] * 3
    assert finish(child) == (["10", "11", "10", "11", "00"], [])
    channel.close()


def test_without_a_channel_nothing_happens(client, place):
    done = place.call(*client, "?S?MTRC", env={"PERF_CTL_FD": ""})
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
    place.call("bash", "-c", script, "bash", *client, "wwSwTwwMw")
    faults = int((place.path / "counts").read_text().splitlines()[-1].split(",")[0])
    assert faults == pytest.approx(2 * FAULTS_OF_WORK, rel=0.1)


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
