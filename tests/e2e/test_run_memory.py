"""A wrapped command runs to its end, and keeps its status, however little memory perfward has meanwhile."""

import pytest
from support import SANITIZED, needs_perf

# Every allocation of perfward's fails once the command has made the file "started".
PRELOAD = """
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);

__attribute__((constructor)) static void begin(void) { unsetenv("LD_PRELOAD"); }
static int fails(void) { return access("started", F_OK) == 0 && (errno = ENOMEM); }
void *malloc(size_t size) { return fails() ? NULL : __libc_malloc(size); }
void *calloc(size_t count, size_t size) { return fails() ? NULL : __libc_calloc(count, size); }
void *realloc(void *block, size_t size) { return fails() ? NULL : __libc_realloc(block, size); }
"""
REGION = "echo enable > $PERF_CTL_FIFO; read ack < $PERF_ACK_FIFO"

pytestmark = pytest.mark.skipif(SANITIZED, reason="the sanitizer has to be the first library")


def starved(place, *words, **options):
    library = place.compile("starve", PRELOAD, "-shared", "-fPIC")
    return place.perfward("run", *words, env={"LD_PRELOAD": str(library)}, **options)


@pytest.mark.parametrize("ending, status", [("exit 0", 125), ("exit 7", 7), ("kill -TERM $$", -15)])
def test_the_command_s_failure_comes_before_ours(place, ending, status):
    script = f": > started; sleep 0.1; echo whole; {ending}"
    done = starved(place, "--counter", "native", "--", "sh", "-c", script, status=status)
    assert done.stdout == "whole\n" and "out of memory" in done.stderr


@needs_perf
def test_a_command_that_waits_for_a_region_is_seen_through(place):
    # Finding out why perf has died takes memory, in the middle of the command.
    script = f"pkill -KILL -P $PPID -x perf; : > started; {REGION}; {REGION}; echo whole; exit 7"
    done = starved(place, "--counter", "perf", "--region", "--", "sh", "-c", script, status=7)
    assert done.stdout == "whole\n"


def test_a_timeout_still_ends_the_command(place):
    starved(
        place,
        "--counter",
        "native",
        "--timeout",
        "1",
        "--",
        "sh",
        "-c",
        ": > started; exec sleep 600",
        status=124,
    )
