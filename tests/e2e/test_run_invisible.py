"""A wrapped command behaves as it does unwrapped, and so does the wrapper towards whoever started it."""

import os
import pty
import resource
import signal
import subprocess
import time
from subprocess import PIPE

import pytest
from running import COUNTERS, KERNEL_COUNTERS, PYTHON, names, processes_in, state_of, stored
from support import PERFWARD, SANITIZED, needs_exact, needs_perf, wait_for

# Reports each signal on a line. Real-time signals are queued, so a duplicate cannot hide.
LISTENER = """
import os, signal, sys
wanted = {signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1, signal.SIGRTMIN, signal.SIGRTMAX}
signal.pthread_sigmask(signal.SIG_BLOCK, wanted)
if "leave" in sys.argv:
    os.setpgid(0, 0)
print(os.getpid(), flush=True)
while (number := signal.sigwait(wanted)) != signal.SIGRTMAX:
    print(int(number), flush=True)
"""
SHOW_STATE = """
printf '[%s]' "$0" "$@"; env; ls /proc/$$/fd; umask; pwd; cat /proc/$$/limits /proc/$$/personality
cut -d' ' -f5,6,7 /proc/$$/stat; cat; echo complaint >&2
"""


def listen(place, counter, *words):
    wrapper = place.start(
        "run", "--counter", counter, "--", *PYTHON, LISTENER, *words, stdout=PIPE, start_new_session=True
    )
    return wrapper, int(wrapper.stdout.readline())


def heard_until_the_end(wrapper):
    """Signals are passed on in order, so this last one comes after any duplicate."""
    wrapper.send_signal(signal.SIGRTMAX)
    heard = wrapper.communicate()[0].split()
    assert wrapper.returncode == 0
    return heard


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_arguments_environment_descriptors_limits_and_input_are_the_same(repo, counter):
    command = ["sh", "-c", SHOW_STATE, "zero", "", "two words", "-n", "--", "$x\n"]
    with open(os.devnull) as extra:
        options = {"input": "typed\n", "pass_fds": [extra.fileno()], "umask": 0o027, "env": {"ODD": "a=b\nc"}}
        bare = repo.call(*command, **options)
        wrapped = repo.perfward("run", "--counter", counter, "--", *command, **options)
    assert (wrapped.stdout, wrapped.stderr) == (bare.stdout, "complaint\n")
    assert repo.git("status", "--porcelain", "--ignored") == ""
    assert not list(repo.scratch.iterdir()) and not processes_in(repo)


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_ignored_and_blocked_signals_are_inherited(repo, counter):
    def arrange():
        for number in (signal.SIGCHLD, signal.SIGPIPE, signal.SIGINT, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2, signal.SIGTERM})

    command = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    for setup in (arrange, None):
        wrapped = repo.perfward("run", "--counter", counter, "--", *command, preexec_fn=setup)
        assert wrapped.stdout == repo.call(*command, preexec_fn=setup).stdout


@pytest.mark.parametrize("counter", COUNTERS)
def test_closed_standard_descriptors_stay_closed(repo, counter):
    inner = "for n in 0 1 2; do test -e /proc/$$/fd/$n && exit 1; done; exit 0"
    repo.call("sh", "-c", f'exec perfward run --counter {counter} -- sh -c "$0" <&- >&- 2>&-', inner)
    assert stored(repo)


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_a_reader_sees_the_end_when_the_command_closes_its_output(place, counter):
    command = ["sh", "-c", "echo done; exec >&-; read line"]
    wrapper = place.start("run", "--counter", counter, "--", *command, stdin=PIPE, stdout=PIPE)
    assert wrapper.stdout.read() == "done\n"
    wrapper.stdin.write("go\n")
    wrapper.stdin.close()
    assert wrapper.wait() == 0


@pytest.mark.parametrize("counter", COUNTERS)
@pytest.mark.parametrize("status", [1, 77, 125, 255])
def test_the_status_is_the_commands(place, counter, status):
    done = place.perfward("run", "--counter", counter, "--", "sh", "-c", f"exit {status}", status=status)
    assert done.stderr == ""


@pytest.mark.parametrize("counter", COUNTERS)
@pytest.mark.parametrize("number", [signal.SIGSEGV, signal.SIGKILL, signal.SIGINT, signal.SIGPIPE])
def test_death_is_by_the_same_signal(place, counter, number):
    place.perfward("run", "--counter", counter, "--", "sh", "-c", f"kill -{int(number)} $$", status=-number)


def test_the_wrapper_dumps_no_core_of_its_own(place):
    def allow_cores():
        resource.setrlimit(resource.RLIMIT_CORE, (resource.getrlimit(resource.RLIMIT_CORE)[1],) * 2)

    command = ["sh", "-c", "ulimit -c 0; kill -ABRT $$"]
    wrapper = place.start("run", "--counter", "native", "--", *command, preexec_fn=allow_cores)
    ending = os.waitid(os.P_PID, wrapper.pid, os.WEXITED | os.WNOWAIT)
    wrapper.wait()
    assert (ending.si_code, ending.si_status) == (os.CLD_KILLED, signal.SIGABRT)


@pytest.mark.parametrize("counter", COUNTERS)
def test_what_cannot_be_run_ends_as_in_a_shell(place, counter):
    place.write("plain", "echo hello\n")
    place.write("bin/shy", "echo hello\n")
    place.write("lost", "#!/no/such/interpreter\n").chmod(0o755)
    place.write("foreign", b"\x7fELF\0\0\0 echo no\n").chmod(0o755)
    env = {"PATH": f"{place.path}/bin:{place.env['PATH']}"}
    cases = {"no-such-program": 127, "./absent": 127, "./lost": 127, "./plain": 126, "shy": 126, "/": 126}
    for program, status in (cases | {"./foreign": 126}).items():
        done = place.perfward("run", "--counter", counter, "--", program, status=status, env=env)
        assert done.stderr.startswith(f"perfward: cannot run '{program}': ")
        assert done.stderr.count("perfward:") == 1


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_script_without_a_first_line_goes_to_the_shell(place, counter):
    place.write("script", 'echo "$0" "$1"\n').chmod(0o755)
    assert place.perfward("run", "--counter", counter, "--", "./script", "a b").stdout == "./script a b\n"


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
@pytest.mark.parametrize("words", [[], ["leave"]])
def test_a_signal_arrives_once_whether_sent_to_us_or_to_the_group(place, counter, words):
    wrapper, _ = listen(place, counter, *words)
    for number in (signal.SIGRTMIN, signal.SIGTERM, signal.SIGINT, signal.SIGHUP, signal.SIGUSR1):
        for send in (os.killpg, os.kill, os.killpg):
            send(wrapper.pid, number)
            assert int(wrapper.stdout.readline()) == number
            # Once this has come through, the wrapper has dealt with the one before.
            os.kill(wrapper.pid, signal.SIGRTMIN)
            assert int(wrapper.stdout.readline()) == signal.SIGRTMIN
    assert heard_until_the_end(wrapper) == []


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_the_terminal_is_the_commands_and_its_ctrl_c_arrives_once(place, counter):
    master, terminal = pty.openpty()
    program = "import os; assert os.tcgetpgrp(0) == os.getpgrp()" + LISTENER
    words = ["run", "--counter", counter, "--", *PYTHON, program]

    def take_terminal():
        os.close(os.open(os.ttyname(0), os.O_RDWR))

    wrapper = place.start(
        *words, stdin=terminal, stdout=PIPE, start_new_session=True, preexec_fn=take_terminal
    )
    wrapper.stdout.readline()
    for _ in range(5):
        os.write(master, b"\x03")
        assert int(wrapper.stdout.readline()) == signal.SIGINT
        os.kill(wrapper.pid, signal.SIGRTMIN)
        assert int(wrapper.stdout.readline()) == signal.SIGRTMIN
    assert heard_until_the_end(wrapper) == []
    os.close(master)
    os.close(terminal)


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
@pytest.mark.parametrize("whom", ["group", "wrapper", "command"])
def test_the_wrapper_stops_and_continues_with_the_command(place, counter, whom):
    words = ["run", "--counter", counter, "--", "sh", "-c", "echo $$; read line"]
    wrapper = place.start(*words, stdin=PIPE, stdout=PIPE, preexec_fn=os.setpgrp)
    command = int(wrapper.stdout.readline())
    target = {"group": -wrapper.pid, "wrapper": wrapper.pid, "command": command}[whom]
    for _ in range(2):
        os.kill(target, signal.SIGTSTP)
        assert os.waitid(os.P_PID, wrapper.pid, os.WSTOPPED).si_status == signal.SIGTSTP
        assert state_of(command) == "T"
        os.kill(target, signal.SIGCONT)
        wait_for(lambda: state_of(command) == state_of(wrapper.pid) == "S")
    wrapper.communicate("go\n")
    assert wrapper.returncode == 0 and "page-faults" in stored(place)


@pytest.mark.parametrize("whom", ["group", "wrapper"])
def test_a_stop_that_follows_a_continue_at_once_is_not_lost(place, whom):
    words = ["run", "--counter", "native", "--", "sh", "-c", "echo $$; read line"]
    wrapper = place.start(*words, stdin=PIPE, stdout=PIPE, preexec_fn=os.setpgrp)
    command = int(wrapper.stdout.readline())
    target = -wrapper.pid if whom == "group" else wrapper.pid
    os.kill(command, signal.SIGSTOP)
    for gap_ns in range(0, 200_000, 2000):
        wait_for(lambda: state_of(command) == state_of(wrapper.pid) == "T")
        os.kill(target, signal.SIGCONT)
        until_ns = time.monotonic_ns() + gap_ns
        while time.monotonic_ns() < until_ns:
            pass
        os.kill(target, signal.SIGTSTP)
    wait_for(lambda: state_of(command) == state_of(wrapper.pid) == "T")
    os.kill(target, signal.SIGCONT)
    wrapper.communicate("go\n")
    assert wrapper.returncode == 0


@pytest.mark.parametrize("counter", COUNTERS)
def test_nothing_outlives_a_killed_wrapper(place, counter):
    command = ["sh", "-c", "setsid sleep 600 & sleep 600 & echo ready; wait"]
    wrapper = place.start("run", "--counter", counter, "--region", "--stats", "--", *command, stdout=PIPE)
    wrapper.stdout.readline()
    wrapper.kill()
    wrapper.communicate()
    wait_for(lambda: not processes_in(place))
    assert not list(place.scratch.iterdir())


@pytest.mark.parametrize("counter", KERNEL_COUNTERS)
def test_a_command_that_left_the_group_dies_when_the_group_is_killed(place, counter):
    wrapper, _ = listen(place, counter, "leave")
    wait_for(lambda: list(processes_in(place).values()).count("pw-guard") == 2)
    os.killpg(wrapper.pid, signal.SIGKILL)
    wrapper.communicate()
    wait_for(lambda: not processes_in(place))


@pytest.mark.parametrize("counter", COUNTERS)
def test_a_timeout_ends_the_whole_tree(place, counter):
    command = ["sh", "-c", "trap '' TERM; (setsid sleep 600 &); setsid sleep 600 & sleep 600"]
    done = place.perfward("run", "--counter", counter, "--timeout", "0.5", "--", *command, status=124)
    assert "'sh' timed out after 0.5 s" in done.stderr
    wait_for(lambda: not processes_in(place))


@pytest.mark.parametrize(
    ("words", "message"),
    [
        pytest.param(["--counter", "exact", "--", "true"], "", marks=needs_exact),
        (["--counter", "native", "--timeout", "0.01", "--", "sleep", "600"], "timed out"),
    ],
)
def test_a_child_that_the_shell_left_to_us_is_not_the_commands(place, words, message):
    script = 'sleep 600 >&- 2>&- & echo $!; exec perfward run "$@"'
    done = place.call("sh", "-c", script, "sh", *words, status=124 if message else 0)
    assert message in done.stderr and "left a process" not in done.stderr
    assert state_of(int(done.stdout))


def test_a_timeout_reaches_a_command_that_stopped_itself(place):
    place.perfward(
        "run", "--counter", "native", "--timeout", "0.2", "--", "sh", "-c", "kill -STOP $$", status=124
    )


def test_a_daemon_is_left_alone_when_the_command_ends_in_time(place):
    command = ["sh", "-c", "sleep 600 >&- 2>&- & echo $!"]
    daemon = int(place.perfward("run", "--counter", "native", "--timeout", "100", "--", *command).stdout)
    assert list(processes_in(place)) == [daemon]
    os.kill(daemon, signal.SIGKILL)


@pytest.mark.parametrize(("status", "ours"), [(0, 125), (3, 3)])
def test_the_command_runs_even_if_the_store_or_git_fails(repo, status, ours):
    command = ["--counter", "native", "--", "sh", "-c", f"echo ran; exit {status}"]
    done = repo.perfward("run", "--db", repo.write("junk.db", "not a store\n" * 100), *command, status=ours)
    assert done.stdout == "ran\n" and "junk.db" in done.stderr

    repo.write(".git/index", "damaged")
    done = repo.perfward("run", *command, status=ours)
    assert done.stdout == "ran\n" and "index" in done.stderr


def test_the_code_is_settled_before_the_command_changes_it(repo):
    measured = repo.commit(files={"file": "old\n"})
    repo.perfward("run", "--counter", "native", "--", "sh", "-c", "echo new >file; git commit -qam Change")
    assert {row["commit"] for row in repo.samples()} == {measured}


@pytest.mark.skipif(SANITIZED, reason="the sanitizer's own memory is forked too")
def test_peak_memory_is_that_of_each_repeat(place):
    script = 'test -e mark || { touch mark; exec "$@"; }'
    command = ["sh", "-c", script, "sh", *PYTHON, "b'x' * (100 << 20)"]
    place.perfward("run", "--counter", "native", "-r", "2", "--", *command)
    large, small = stored(place)["max-rss"]
    assert small < 20 << 20 and 90 << 20 < large < 200 << 20


@needs_perf
def test_many_at_once_all_keep_their_status(place):
    argvs = [
        [PERFWARD, "run", "--counter", "perf", "-n", f"t{n}", "--expect-exit", "1", "false"]
        for n in range(16)
    ]
    wrappers = [subprocess.Popen(argv, cwd=place.path, env=place.env) for argv in argvs]
    assert [wrapper.wait() for wrapper in wrappers] == [1] * 16
    assert len(names(place)) == 16
