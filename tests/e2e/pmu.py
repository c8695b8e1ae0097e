"""A stand-in for the CPU's counters, so that a test sees the same machine on every host."""

import shutil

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


def xeon(model, vendor="GenuineIntel"):
    """The /proc/cpuinfo of an x86 CPU."""
    return (
        f"processor\t: 0\nvendor_id\t: {vendor}\ncpu family\t: 6\nmodel\t\t: {model}\nmodel name\t: Any\n\n"
    )


def arm(part, implementer="0x41"):
    """The /proc/cpuinfo of an Arm CPU."""
    return f"processor\t: 0\nCPU implementer\t: {implementer}\nCPU part\t: {part}\n\n"


def pretend_machine(place, cpuinfo, pmus=()):
    """From now on watch, profile and perf find this CPU, whose kernel has these hardware PMUs, here and on an
    Adb that is made afterwards. Its events count as under pretend_pmu()."""
    root = place.sandbox / "machine"
    devices = root / "sys/bus/event_source/devices"
    files = {root / "proc/cpuinfo": cpuinfo, devices / "software/type": "1"}
    for number, pmu in enumerate(pmus, 4):
        files[devices / pmu / "type"] = str(number)
        for term, bits in {"event": "0-7", "umask": "8-15", "cmask": "24-31"}.items():
            files[devices / pmu / "format" / term] = f"config:{bits}"

    # perfward asks a machine about itself through cat and ls, and perf takes another sysfs from a variable.
    pretend_pmu(place, bool(pmus))
    redirect = f'case $1 in /proc/cpuinfo | /sys/bus/*) set -- "{root}$1" ;; esac\n'
    variables = f'export SYSFS_PATH="{root}/sys" LD_PRELOAD="{place.env.pop("LD_PRELOAD")}"\n'
    for program, first in {"cat": redirect, "ls": redirect, "perf": variables}.items():
        files[root / "bin" / program] = f'#!/bin/sh\n{first}exec {shutil.which(program)} "$@"'

    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"{text}\n")
        path.chmod(0o755)
    (root / "sys/devices").symlink_to("/sys/devices")
    place.env["PATH"] = f"{root}/bin:{place.env['PATH']}"
