"""A stand-in for the CPU's counters, so that a test sees the same machine on every host."""

# Both perf and perfward open events through the C library's syscall(), which this replaces.
LIBRARY = r"""
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/perf_event.h>
#include <sys/syscall.h>

long syscall(long number, long first, long b, long c, long d, long e, long f)
{
    long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
    const struct perf_event_attr *asked = (void *)first;
    if (number != SYS_perf_event_open || asked->type == PERF_TYPE_SOFTWARE ||
        asked->type == PERF_TYPE_TRACEPOINT)
        return real(number, first, b, c, d, e, f);
    if (!PRESENT) {
        errno = ENOENT;
        return -1;
    }
    struct perf_event_attr clock = *asked;
    clock.type = PERF_TYPE_SOFTWARE;
    clock.config = PERF_COUNT_SW_TASK_CLOCK;
    clock.size = sizeof(clock);
    return real(number, &clock, b, c, d, e, f);
}
"""


def pretend_pmu(place, present):
    """From now on the place's programs find no hardware events, or find that each of them counts the
    nanoseconds of the task's clock. Software events stay real."""
    flags = ("-shared", "-fPIC", f"-DPRESENT={present:d}", "-ldl")
    place.env["LD_PRELOAD"] = str(place.compile("../pmu", LIBRARY, *flags).resolve())
    place.env["ASAN_OPTIONS"] += ":verify_asan_link_order=0"
