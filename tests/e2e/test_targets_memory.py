"""Memory that runs out while a command runs under profile, watch or run --target must not disturb it."""

import signal
import subprocess

import pytest
from remote import Adb, is_running, processes_naming, read_pid
from support import SANITIZED, needs_perf, wait_for

pytestmark = [needs_perf, pytest.mark.skipif(SANITIZED, reason="the sanitizer has to be the first library")]

# Once the file "scarce" exists, the next SPARE allocations succeed, and every later one fails.
PRELOAD = """
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
static int spare;

__attribute__((constructor)) static void begin(void)
{
    unsetenv("LD_PRELOAD");
    spare = atoi(getenv("SPARE"));
}

static int fails(void)
{
    int before = errno, failing = access("scarce", F_OK) == 0 && spare-- <= 0;
    errno = failing ? ENOMEM : before;
    return failing;
}

void *malloc(size_t size) { return fails() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return fails() ? NULL : __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return fails() ? NULL : __libc_realloc(block, size); }
"""

RUN = ["run", "-n", "t", "-e", "page-faults"]
PROFILE = ["profile", "--stat", "page-faults"]
WATCH = ["watch", "--custom", "page-faults|task-clock|1e6", "--interval", "0.1"]
ON_ADB = ["--target", "adb://"]


@pytest.fixture
def starve(place):
    """Starts perfward around a script that begins by taking its memory away."""
    library = place.compile("starve", PRELOAD, "-shared", "-fPIC")
    device = Adb(place)

    def start(words, script, spare=0):
        command = ["sh", "-c", f'cd "$0"; touch scarce; {script}', place.path]
        env = {"LD_PRELOAD": str(library), "SPARE": str(spare)}
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        return place.start(*words, "--", *command, env=env, **pipes)

    yield start
    wait_for(lambda: not device.leftovers() and not processes_naming(place.scratch))
    # A process has no command line while it execs, so the one that removes the folder may have been missed.
    wait_for(lambda: not list(place.scratch.iterdir()))


@pytest.mark.parametrize(
    "words",
    [PROFILE, WATCH, RUN + ON_ADB, PROFILE + ON_ADB, WATCH + ON_ADB],
    ids=["profile", "watch", "run-adb", "profile-adb", "watch-adb"],
)
def test_the_command_keeps_its_streams_its_signals_and_its_daemon(place, starve, words):
    script = "trap 'echo signalled; exit' USR1; sleep 600 >/dev/null 2>&1 & sleep 1; cat; echo $! >pid; wait"
    job = starve(words, script)
    job.stdin.write("input\n")
    job.stdin.close()
    daemon = read_pid(place.path / "pid")
    job.send_signal(signal.SIGUSR1)
    with job:
        assert job.stdout.read() == "input\nsignalled\n"
        assert job.stderr.read() == "perfward: out of memory\n"
    assert job.returncode == 125
    assert is_running(daemon)


@pytest.mark.parametrize("spare", [1, 2, 3, 5, 8])
def test_memory_may_run_out_anywhere_in_a_watch(starve, spare):
    job = starve(WATCH, "sleep 1; echo finished", spare)
    out, err = job.communicate()
    assert (out, job.returncode) == ("finished\n", 125) and "memory" in err


def test_the_time_limit_still_holds(place, starve):
    job = starve([*WATCH, "--time", "3"], "sleep 600 & echo $! >pid; wait")
    assert "out of memory" in job.communicate()[1]
    assert not is_running(read_pid(place.path / "pid"))


@pytest.mark.slow
def test_the_target_does_not_take_the_connection_for_lost(starve):
    job = starve([*WATCH, *ON_ADB, "--link-timeout", "4"], "sleep 7; echo finished")
    assert job.communicate()[0] == "finished\n"
