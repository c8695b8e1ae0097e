"""The exact counter: right counts, an untouched command, and no count where Valgrind cannot give one."""

import os
import platform
import re
import resource
import shutil
import signal
import subprocess
import sys

import pytest
from exact import (
    COUNTED,
    RUN,
    assemble,
    counts,
    on_x86,
    same_as_native,
    stated_count,
    with_core_alone,
)
from probes import PROBES, source_of
from support import EXACT_TOOL, PERFWARD, SHARED, needs, needs_exact, needs_shared

pytestmark = needs_exact


@pytest.mark.parametrize("source", COUNTED, ids=lambda source: source.stem)
def test_count_is_the_programs_own(place, source):
    done = place.perfward(*RUN, assemble(place, source))
    assert counts(place) == [stated_count(source)]
    assert done.stdout + done.stderr == ""


@on_x86
@needs_shared
def test_reference_workloads_read_exactly(place):
    rows = [line.split("\t") for line in (SHARED / "workloads/counts.tsv").read_text().splitlines()[1:]]
    for name, *_ in rows:
        place.perfward(
            "run", "--counter", "exact", "-n", name, "--", assemble(place, SHARED / f"workloads/{name}.S")
        )
    found = {row["test"]: int(row["value"]) for row in place.samples() if row["metric"].endswith(":exact")}
    assert found == {name: int(count) for name, count, *_ in rows}


def test_a_real_program_reads_the_same_each_time(place):
    place.write("words", "".join(f"{n * 7919 % 1000}\n" for n in range(1000)))
    place.perfward("run", "--counter", "exact", "-r", "3", "--", "gzip", "-c", "words", errors="replace")
    first, *others = counts(place)
    assert first > 100_000 and others == [first, first]


def test_times_and_memory_are_not_stored(place):
    place.perfward(*RUN, "true")
    assert {row["metric"] for row in place.samples()} == {"runtime/instructions:exact"}


def test_the_tool_is_found_in_a_moved_installation(place):
    installed = re.search(r'VGTOOL_INSTALLED "(.*)"', (EXACT_TOOL.parent / "places.h").read_text())[1]
    folder = place.path / "a prefix/usr/bin"
    folder.mkdir(parents=True)
    (folder / installed).parent.mkdir(parents=True)
    shutil.copy(EXACT_TOOL, folder / installed)
    (place.path / "link").symlink_to(shutil.copy(PERFWARD, folder))
    place.call("./link", *RUN, assemble(place, COUNTED[0]))
    assert counts(place) == [stated_count(COUNTED[0])]


SCRIPTS = {
    "environment": "env; env -i A=1 env; LD_PRELOAD= VALGRIND_LAUNCHER=x VALGRIND_LIB=y env",
    "name": "bash -c 'exec -a other sh -c \"echo \\$0\"'; cat /proc/self/comm /proc/self/cmdline",
    "own_file": "readlink /proc/self/exe; cmp /proc/self/exe $(command -v cmp)",
    "descriptors": "ls /proc/self/fd; exec 7</dev/null 0<&-; ls /proc/self/fd",
    "limits": "ulimit -Sn 200; sh -c 'ulimit -a; ulimit -Hn'; ulimit -Sn 400; sh -c 'ulimit -n'",
    "lowered_limits": "ulimit -n 300; ulimit -s 4000; sh -c 'ulimit -a; ulimit -Ha'",
    "ignored_signal": "trap '' TERM SEGV; sh -c 'kill $$; kill -SEGV $$; echo alive'",
    "no_tmpdir": "TMPDIR=/nowhere sh -c 'echo fine'",
    "failed_execs": "./absent; ./folder; ./bad-interpreter; ./loop; ./garbage; echo $?",
    "long_argument": "env true $(printf %0200000d 1); echo $?",
    "scripts": "./plain a; ./with-argument b; ./nested c",
}


@needs("bash")
@pytest.mark.parametrize("script", SCRIPTS.values(), ids=SCRIPTS)
def test_the_command_sees_no_difference(place, script):
    (place.path / "folder").mkdir()
    for name, content in {
        "bad-interpreter": "#!/nowhere\n",
        "loop": "#!./loop\n",
        "garbage": "\x7fELF\0\0\0",
        "plain": "echo $0 $*\n",
        "with-argument": "#! /bin/echo  one  two \n",
        "nested": "#!./with-argument three\n",
    }.items():
        place.write(name, content).chmod(0o755)
    same_as_native(place, "sh", "-c", script)
    assert counts(place)


def build(place, body, *flags):
    return place.compile("program", source_of(body), "-w", *flags)


@pytest.mark.parametrize("body", PROBES.values(), ids=PROBES)
def test_the_program_sees_no_difference(place, body):
    program = build(place, body)
    assert same_as_native(place, program).stdout
    same_as_native(place, program, perfward=with_core_alone(place))
    assert len(counts(place)) == 2


def test_python_with_threads_and_children(place):
    script = (
        "import subprocess, zlib, concurrent.futures as f\n"
        "work = lambda n: zlib.crc32(zlib.compress(repr([i ** 3 / 7 for i in range(n)]).encode()))\n"
        "print(list(f.ThreadPoolExecutor(3).map(work, range(300, 306))), subprocess.getoutput('echo x'))"
    )
    same_as_native(place, sys.executable, "-c", script)


@pytest.mark.parametrize(
    "rest",
    [
        "raise(SIGTSTP);",
        "kill(0, SIGTTIN);",
        "signal(SIGTSTP, (void *)getpid); raise(SIGTSTP); signal(SIGTSTP, SIG_DFL); raise(SIGTSTP);",
    ],
)
def test_job_control_stops_a_program(place, rest):
    body = f"""
        int status, child = fork();
        if (!child) {{ setpgid(0, 0); {rest} return 7; }}
        while (waitpid(child, &status, WUNTRACED) > 0) {{ printf("%x\\n", status); kill(child, SIGCONT); }}"""
    assert len(same_as_native(place, build(place, body)).stdout.split()) == 2


def test_a_large_stack_limit_is_honoured(place):
    hard = resource.getrlimit(resource.RLIMIT_STACK)[1]
    if hard != resource.RLIM_INFINITY:
        pytest.skip("the stack limit cannot be raised")
    build(place, "volatile char big[40 << 20]; big[0] = 0; return big[0];")
    place.perfward(*RUN, "sh", "-c", "ulimit -s 65536; ./program")


@pytest.mark.parametrize(
    ("body", "death"),
    [
        ("*(volatile int *)8 = 1;", signal.SIGSEGV),
        ("*(volatile int *)8;", signal.SIGSEGV),
        ("__builtin_trap();", signal.SIGILL),
        ("__builtin_abort();", signal.SIGABRT),
        ("raise(SIGKILL);", signal.SIGKILL),
    ],
)
def test_death_by_signal_is_silent_and_leaves_no_core(place, body, death):
    def allow_cores():
        hard = resource.getrlimit(resource.RLIMIT_CORE)[1]
        resource.setrlimit(resource.RLIMIT_CORE, (hard, hard))

    done = place.perfward(*RUN, build(place, body), status=-death, preexec_fn=allow_cores)
    assert done.stderr == ""
    assert not list(place.path.glob("*core*")) and not list(place.scratch.iterdir())


@pytest.mark.parametrize("counter", ["exact", "cachegrind"])
@needs("valgrind")
def test_valgrinds_own_settings_are_ignored(place, counter):
    for folder in (place.path, place.sandbox / "home"):
        (folder / ".valgrindrc").write_text("--no-such-option\n")
    done = place.perfward(
        "run", "--counter", counter, "--", "echo", "hi", env={"VALGRIND_OPTS": "--nor-this"}
    )
    assert (done.stdout, done.stderr) == ("hi\n", "")
    assert counts(place, f"runtime/instructions:{counter}")


@pytest.mark.parametrize(
    ("name", "status"), [("absent", 127), ("./absent", 127), ("./data", 126), ("/", 126)]
)
def test_a_command_that_cannot_start_ends_as_in_a_shell(place, name, status):
    place.write("data", "x")
    assert "valgrind" not in place.perfward(*RUN, name, status=status).stderr.lower()
    assert not counts(place)


def setuid_program(place):
    build(place, 'puts("ran");').chmod(0o4755)
    return ["./program"]


def sanitized_program(place):
    return [build(place, 'puts("ran");', "-fsanitize=address")]


def statically_sanitized_program(place):
    if "clang" in place.call("cc", "--version").stdout:
        pytest.skip("-static-libasan is gcc's")
    return [build(place, 'puts("ran");', "-fsanitize=address", "-static-libasan")]


def narrow_program(place):
    if platform.machine() != "x86_64":
        pytest.skip("this is for x86-64")
    code = "mov $4, %eax; mov $1, %ebx; mov $text, %ecx; mov $4, %edx; int $0x80;"
    code += "mov $1, %eax; dec %ebx; int $0x80"
    program = assemble(
        place, place.write("narrow.S", f'.globl _start\n_start: {code}\ntext: .ascii "ran\\n"\n'), "-m32"
    )
    try:
        place.call(program)
    except OSError:
        pytest.skip("this kernel runs no 32-bit programs")
    return [program]


def own_valgrind(place):
    if not shutil.which("valgrind"):
        pytest.skip("not installed: valgrind")
    return ["valgrind", "-q", "--tool=none", "echo", "ran"]


def little_memory(place):
    return ["sh", "-c", "ulimit -v 100000; exec env echo ran"]


@pytest.mark.parametrize("through", [(), ("env",)], ids=["command", "child"])
@pytest.mark.parametrize(
    ("make", "cause", "way_out"),
    [
        (setuid_program, "'./program' is setuid", "a copy without those rights"),
        (sanitized_program, "uses a sanitizer", "without -fsanitize"),
        (statically_sanitized_program, "uses a sanitizer", "without -fsanitize"),
        (narrow_program, "32-bit", "build it for this machine"),
        (own_valgrind, "is a Valgrind tool", "without its own Valgrind"),
        (little_memory, "limits too low", "ulimit"),
    ],
)
def test_what_valgrind_cannot_run_runs_natively_and_has_no_count(place, make, cause, way_out, through):
    done = place.perfward(*RUN, *through, *make(place))
    assert done.stdout == "ran\n"
    assert cause in done.stderr and way_out in done.stderr
    assert not counts(place)
    assert [result["verdict"] for result in place.check(status=1)["results"]] == ["unmeasured"]


@on_x86
def test_an_unknown_instruction_is_named_even_in_a_child_that_nobody_minds(place):
    build(place, '__asm__("vpaddd %zmm0, %zmm0, %zmm0");')
    done = place.perfward(*RUN, "sh", "-c", "./program 2>/dev/null; true")
    assert "does not know: 62 f1 7d 48" in done.stderr and "-march=native" in done.stderr
    assert not counts(place)


def test_valgrind_giving_up_is_reported_without_its_chatter(place):
    build(place, "syscall(SYS_clone, 0x100 | SIGCHLD, 0, 0, 0, 0);")
    done = place.perfward(*RUN, "sh", "-c", "./program; true")
    assert "made Valgrind give up: Unsupported clone()" in done.stderr and "==" not in done.stderr
    assert not counts(place)


def test_an_unknown_system_call_is_pointed_out(place):
    done = place.perfward(*RUN, build(place, "syscall(999);"))
    assert "system call 999" in done.stderr
    assert counts(place)


FILTER = """
    struct { short code, jumps; int result; } allow = { 6, 0, 0x7fff0000 };
    struct { long length; void *rules; } filter = { 1, &allow };
    prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); prctl(PR_SET_SECCOMP, 2, &filter);"""


@pytest.mark.parametrize(
    ("body", "cause", "is_named_on_success"),
    [
        ("kill(getpid(), SIGRTMAX);", "sent SIGRTMAX", True),
        ("ANONYMOUS(1L << 40, PROT_NONE);", "asked for addresses that it cannot have", False),
        (FILTER, "seccomp filter", False),
    ],
    ids=["signal", "addresses", "filter"],
)
def test_what_cannot_be_kept_is_named(place, body, cause, is_named_on_success):
    program = build(place, f"{body} return argc - 1;")
    assert cause in place.perfward(*RUN, program, "fail", status=1).stderr
    assert (cause in place.perfward(*RUN, program).stderr) == is_named_on_success


def test_calls_that_glibc_can_do_without_draw_no_remark(place):
    done = place.perfward(*RUN, build(place, "syscall(SYS_rseq, 0, 0, 0, 0); syscall(435, 0, 0);"))
    assert done.stderr == ""


def test_a_daemon_does_not_hold_the_run(place):
    os.mkfifo(place.path / "hold")
    hold = os.open(place.path / "hold", os.O_RDWR)
    try:
        done = place.perfward(
            *RUN, "sh", "-c", "exec 5<hold; cat <&5 >/dev/null 2>&1 &", stdout=subprocess.DEVNULL
        )
    finally:
        os.close(hold)
    assert "left a process running" in done.stderr
    assert counts(place)


@needs("valgrind")
class TestCachegrind:
    METRIC = "runtime/instructions:cachegrind"

    def test_it_stands_in_where_the_tool_is_missing(self, place):
        source = COUNTED[0].with_name("shortcut.S")
        done = place.call(shutil.copy(PERFWARD, place.path), *RUN, assemble(place, source))
        assert counts(place, self.METRIC) == [stated_count(source)]
        assert not counts(place) and "==" not in done.stderr and not list(place.scratch.iterdir())

    def test_the_command_keeps_its_name_and_status(self, place):
        done = place.perfward("run", "--counter", "cachegrind", "--", "sh", "-c", "echo $0; exit 3", status=3)
        assert (done.stdout, done.stderr) == ("sh\n", "")

    @pytest.mark.parametrize(
        ("script", "cause"),
        [("./program; true", "setuid"), ("sh -c 'sh -c \"kill -9 $$\"; true'; true", "was killed")],
    )
    def test_a_part_that_was_not_counted_spoils_the_count(self, place, script, cause):
        setuid_program(place)
        assert cause in place.perfward("run", "--counter", "cachegrind", "--", "sh", "-c", script).stderr
        assert not counts(place, self.METRIC)


@pytest.mark.parametrize("before", [":", "trap '' RTMAX"])
def test_valgrinds_own_signal_looks_as_it_was_inherited(place, before):
    def traps(wrapper):
        return place.call("bash", "-c", f"{before}; exec {wrapper} env bash -c trap").stdout

    assert traps("perfward run --counter exact --") == traps("")
