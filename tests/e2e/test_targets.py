"""run, profile and watch on a target: a real sshd, and a stand-in for adb."""

import json
import os
import shutil
import signal
import subprocess

import pytest
from remote import Adb, Ssh, is_running, pid_before_limit, processes_naming, read_pid
from running import stored
from support import needs_perf, wait_for

pytestmark = needs_perf

ANDROIDS_SHELL = "mksh" if shutil.which("mksh") else "sh"
RUN = ["run", "-n", "t", "-e", "page-faults"]
PROFILE = ["profile", "--stat", "page-faults"]
WATCH = ["watch", "--custom", "page-faults|task-clock|1e6", "--interval", "0.1"]


@pytest.fixture
def ssh(place):
    server = Ssh(place)
    yield server
    server.close()


@pytest.fixture(params=["ssh", "adb"])
def target(request, place):
    return request.getfixturevalue("ssh") if request.param == "ssh" else Adb(place, ANDROIDS_SHELL)


def start_sleeper(place, *words, script='echo $$ >"$0"; exec sleep 600'):
    """Returns perfward's Popen and the command's pid, once the command runs."""
    file = place.path / "pid"
    job = place.start(
        *words, "--", "sh", "-c", script, file, stdin=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    return job, read_pid(file)


def test_arguments_arrive_unchanged(place, target):
    words = [
        "",
        "a b",
        "it's",
        '"',
        "$HOME",
        "`id`",
        "$(id)",
        "*",
        "x\ny\n",
        "\\",
        "\\n",
        "!1",
        "~",
        ";",
        "%s",
        "-n",
    ]
    words += ["'\"$nl\"'", os.fsdecode(b"\xff\x81"), "é", "a=b", "long" * 20000]
    done = place.perfward(*RUN, *target.words, "--", "printf", "%s\\0", *words, text=False)
    assert done.stdout.split(b"\0")[:-1] == [os.fsencode(word) for word in words]
    assert done.stderr == b""
    assert target.leftovers() == []


def test_streams_come_through_apart_and_unchanged(place, target):
    data = bytes(range(256)) * 4000 + b"\n~.\n"
    done = place.perfward(*RUN, *target.words, "--", "sh", "-c", "cat; echo oops >&2", input=data, text=False)
    assert (done.stdout, done.stderr) == (data, b"oops\n")


@pytest.mark.parametrize(
    ("script", "status"),
    [("exit 1", 1), ("exit 255", 255), ("exit 139", 139), ("kill -SEGV $$", -11), ("kill -KILL $$", -9)],
)
def test_run_ends_as_the_command_did(place, target, script, status):
    done = place.perfward(*RUN, *target.words, "--", "sh", "-c", f"ulimit -c 0; {script}", status=status)
    assert done.stderr == ""
    assert target.leftovers() == []


@pytest.mark.parametrize("verb", [PROFILE, WATCH])
def test_profile_and_watch_give_the_commands_status(place, target, verb):
    place.perfward(*verb, *target.words, "--", "sh", "-c", "exit 255", status=255)
    place.perfward(*verb, *target.words, "--", "sh", "-c", "kill $$", status=143)


def test_a_program_is_run_and_not_a_built_in_of_that_name(place, target):
    assert place.perfward(*RUN, *target.words, "--", "echo", "a\\tb").stdout == "a\\tb\n"


def test_an_option_that_needs_this_machine_is_refused(place, recorder):
    done = place.perfward(*RUN, "--target", "adb://", "--counter", "exact", "true", status=125)
    assert "a --counter other than perf does not work with --target" in done.stderr
    assert not recorder.exists()


def test_missing_command_is_127(place, target):
    assert "no-such-program" in place.perfward(*RUN, *target.words, "no-such-program", status=127).stderr


def test_command_has_the_logins_environment_and_no_stray_descriptor(place, target):
    script = "ls /proc/$$/fd; env | grep -c -e ^PERF_ -e ^PREFIX -e ^LC_ALL=C$ -e ^perfward;"
    script += "grep SigIgn /proc/$$/status"
    done = place.perfward(*RUN, *target.words, "--", "sh", "-c", script)
    *rest, ignored = done.stdout.split()
    assert rest == ["0", "1", "2", "0", "SigIgn:"]
    assert int(ignored, 16) & 0x7FFF == 0


def test_run_stores_counts_times_and_the_targets_machine(place, target):
    wrapper = place.write(
        "odd perf", '#!/bin/sh\n[ "$1" = --version ] && exec echo perf version 9.9\nexec perf "$@"\n'
    )
    wrapper.chmod(0o755)
    touch = place.compile(
        "touch",
        "static volatile char a[4000][4096]; int main() { for (int i = 0; i < 4000; i++) a[i][0] = 1; }",
    )
    unhuge = "#include <sys/prctl.h>\n#include <unistd.h>\n"
    unhuge += "int main(int c, char **v) { prctl(41, 1, 0, 0, 0); execv(v[1], v + 1); }"
    place.perfward(
        *RUN, *target.words, "--perf", wrapper, "-r", "2", "--", place.compile("unhuge", unhuge), touch
    )

    rows = place.samples()
    faults = [row["value"] for row in rows if row["metric"] == "runtime/page-faults"]
    assert len(faults) == 2
    assert all(4000 <= count < 6000 for count in faults)
    assert {"runtime/wall-time", "runtime/user-time", "runtime/system-time"} < {row["metric"] for row in rows}
    assert "perf 9.9" in json.dumps(rows[0])


def test_cwd_is_the_targets_and_stdin_is_read_anew_for_each_repeat(place, target):
    folder = place.write("a 'folder'/x", "").parent
    place.write("input", "hello\n")
    words = ["--cwd", folder, "--stdin", "input", "-r", "2"]
    done = place.perfward(*RUN, *target.words, *words, "--", "sh", "-c", "pwd; cat")
    assert done.stdout == f"{folder}\nhello\n" * 2
    done = place.perfward(*RUN, *target.words, "--cwd", "/no/such", "true", status=125)
    assert "there is no folder '/no/such' on" in done.stderr


def test_timeout_ends_the_whole_tree(place, target):
    script = 'trap "" TERM; (sleep 600 & echo $! >"$0"); sleep 600'
    file = place.path / "pid"

    def run(seconds):
        place.perfward(*RUN, *target.words, "--timeout", seconds, "sh", "-c", script, file, status=124)

    assert not is_running(pid_before_limit(file, run))
    assert target.leftovers() == []


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_reaches_the_command(place, target, number):
    job, pid = start_sleeper(place, *RUN, *target.words)
    job.send_signal(number)
    job.communicate()
    assert job.returncode == -number
    assert not is_running(pid)


def test_killing_perfward_before_it_has_found_the_command_leaves_nothing(place):
    device = Adb(place)
    place.write(
        "bin/adb",
        """#!/bin/sh
case $* in *.command*) kill -STOP $PPID ;; esac
PATH=${PATH#*:} exec adb "$@"
""",
    ).chmod(0o755)
    job = place.start(*PROFILE, *device.words, "true", env={"PATH": f"{place.path}/bin:{place.env['PATH']}"})
    wait_for(lambda: any(path.read_text() for path in device.tmp.glob("*/.held")))
    job.kill()
    job.wait()
    wait_for(lambda: not device.leftovers())


def test_killing_perfward_leaves_nothing(place, target):
    job, pid = start_sleeper(place, *PROFILE, *target.words)
    job.kill()
    job.communicate()
    wait_for(lambda: not target.leftovers() and not is_running(pid))


@pytest.mark.parametrize("verb", [RUN, PROFILE, WATCH])
@pytest.mark.parametrize("which", [slice(None), slice(0, 1), slice(1, 2)], ids=["all", "control", "command"])
def test_lost_connection_is_125_and_leaves_nothing(place, ssh, verb, which):
    job, pid = start_sleeper(place, *verb, *ssh.words)
    assert any(" stat " in line for line in processes_naming(ssh.tmp))
    ssh.cut(which)
    assert "lost the connection to ssh://" in job.communicate()[1]
    assert job.returncode == 125
    wait_for(lambda: not ssh.leftovers() and not is_running(pid))
    assert place.samples() == []


@pytest.mark.slow
def test_both_ends_give_up_on_a_silent_connection(place, ssh):
    job, pid = start_sleeper(place, *PROFILE, *ssh.words, "--link-timeout", "9")
    ssh.silent = True
    assert "lost the connection" in job.communicate()[1]
    wait_for(lambda: not ssh.leftovers() and not is_running(pid))


def test_profile_brings_back_data_that_perf_can_read(place, target):
    spin = place.compile("spin", "int main() { for (volatile long i = 0; i < 100000000; i++); }")
    place.perfward("profile", *target.words, "-o", ".", "--record", "hot=cpu-clock -g", "--", spin)
    assert "main" in place.call("perf", "report", "--stdio", "-i", "hot.data").stdout
    assert "main" in (place.path / "hot.folded").read_text()
    assert (place.path / "hot.data").stat().st_uid == os.getuid()
    assert target.leftovers() == []


def test_bad_event_stops_before_the_command(place, target):
    done = place.perfward("run", *target.words, "-e", "no-such-event", "--", "echo", "ran", status=125)
    assert "no-such-event" in done.stderr
    assert done.stdout == ""
    assert target.leftovers() == []


@pytest.mark.parametrize(
    ("complaint", "cause"),
    [
        (None, "cannot run"),
        ("WARNING: perf not found for kernel 6.8.0", "cannot run"),
        ("  Error: unknown option `control'", "is too old"),
    ],
)
def test_without_a_working_perf_the_command_still_runs(place, target, complaint, cause):
    if complaint:
        place.write("complaint", complaint)
        place.write("perf", f"#!/bin/sh\ncat {place.path}/complaint >&2; exit 2\n").chmod(0o755)
    done = place.perfward(*RUN, *target.words, "--perf", place.path / "perf", "--", "sh", "-c", "echo ran")
    assert done.stdout == "ran\n" and cause in done.stderr
    done = place.perfward("check", "--format", "json", "--window", "page-faults=1%", status=1)
    verdicts = {row["metric"]: row["verdict"] for row in json.loads(done.stdout)["results"]}
    assert verdicts["runtime/page-faults"] == "unmeasured"


def test_what_the_login_prints_does_not_disturb(place, ssh):
    chatty = place.write("chatty", f'#!/bin/sh\necho Welcome\nexec {place.env["PERFWARD_SSH"]} "$@"\n')
    chatty.chmod(0o755)
    place.perfward(*PROFILE, *ssh.words, "-o", ".", "true", env={"PERFWARD_SSH": str(chatty)})
    assert "page-faults" in (place.path / "stat.report.txt").read_text()


def test_what_a_hosts_entry_sets_up_for_logins_is_left_out(place, ssh):
    config = place.write("config", "RemoteCommand exit 9\nPermitLocalCommand yes\nLocalCommand echo local\n")
    env = {"PERFWARD_SSH": place.env["PERFWARD_SSH"].replace("/dev/null", str(config))}
    assert place.perfward(*RUN, *ssh.words, "echo", "ran", env=env).stdout == "ran\n"


def test_ssh_options_give_the_key(place, ssh):
    env = {"PERFWARD_SSH": "ssh -F /dev/null -o IdentitiesOnly=yes"}
    options = [f"--ssh-option={option}" for option in ssh.options]
    place.perfward(*RUN, *ssh.words, *options, "true", env=env)
    done = place.perfward(
        *RUN, *ssh.words, "--ssh-option=IdentityFile=/dev/null", *options[1:], "true", env=env, status=125
    )
    assert "cannot start a shell on ssh://" in done.stderr
    assert "Permission denied" in done.stderr


def test_unknown_device_is_named(place):
    Adb(place)
    assert (
        "device 'other' not found"
        in place.perfward(*RUN, "--target", "adb://other", "true", status=125).stderr
    )


@pytest.fixture
def recorder(place):
    """Programs named ssh and adb that only note their arguments."""
    for name in ("ssh", "adb"):
        place.write(f"bin/{name}", f"#!/bin/sh\nprintf '%s\\n' \"$@\" >{place.path}/words\n").chmod(0o755)
    place.env["PATH"] = f"{place.path}/bin:{place.env['PATH']}"
    return place.path / "words"


@pytest.mark.parametrize(
    "url",
    [
        *(
            "ssh://-oProxyCommand=x",
            "ssh://-u@h",
            "ssh://u@-h",
            "ssh://[-h]",
            "ssh://h$(x)",
            "ssh://a b",
            "ssh://",
        ),
        *(
            "ssh://h:0",
            "ssh://h:70000",
            "ssh://h:-1",
            "ssh://h:",
            "ssh://h/path",
            "adb://-d",
            "adb://a;b",
            "h",
        ),
    ],
)
def test_a_bad_address_starts_nothing(place, recorder, url):
    assert "ssh://[USER@]HOST[:PORT]" in place.perfward(*RUN, "--target", url, "true", status=125).stderr
    assert not recorder.exists()


@pytest.mark.parametrize(
    ("url", "words"),
    [
        ("ssh://me@[::1]:22", ["-l", "me", "-p", "22", "--", "::1"]),
        ("ssh://board/", ["--", "board"]),
        ("adb://", ["shell"]),
        ("adb://board:5555", ["-s", "board:5555", "shell"]),
    ],
)
def test_the_address_becomes_these_words(place, recorder, url, words):
    place.perfward(*RUN, "--target", url, "true", status=125)
    assert recorder.read_text().splitlines()[-len(words) - 1 : -1] == words


def test_as_root_that_needs_a_password_is_explained(place):
    device = Adb(place)
    place.write("bin/id", "#!/bin/sh\necho 2000\n").chmod(0o755)
    place.write("bin/su", "#!/bin/sh\necho su: not allowed >&2; exit 1\n").chmod(0o755)
    env = {"ADB_DEVICE_PATH": f"{place.path}/bin:{place.env['PATH']}"}
    done = place.perfward(*PROFILE, *device.words, "--as-root", "true", env=env, status=125)
    assert "su: not allowed" in done.stderr
    assert "--as-root needs 'su 0' to work there without a password" in done.stderr
    assert device.leftovers() == []


# Android's own su runs its arguments. Magisk's older one hands a shell all that follows -c, joined, and drops
# the rest. Its newer one hands a shell the arguments as they are.
SU = {
    "android": 'shift; [ $# = 0 ] && exec sh; exec "$@"',
    "magisk-joining": 'while [ $# -gt 0 ] && [ "$1" != -c ]; do shift; done\n'
    '[ $# = 0 ] && exec sh; shift; exec sh -c "$*"',
    "magisk-passing": 'shift; exec sh "$@"',
}


@needs_perf
@pytest.mark.parametrize("su", SU.values(), ids=SU)
def test_as_root_works_with_each_su_of_android(place, su):
    device = Adb(place, "mksh" if shutil.which("mksh") else "sh")
    place.write("bin/id", "#!/bin/sh\necho 2000\n").chmod(0o755)
    place.write("bin/su", f'#!/bin/sh\necho "$1" >{place.path}/asked\n{su}\n').chmod(0o755)
    env = {"ADB_DEVICE_PATH": f"{place.path}/bin:{place.env['ADB_DEVICE_PATH']}"}
    place.perfward("run", *device.words, "--as-root", "-e", "faults", "--", "true", env=env)
    assert stored(place)["faults"][0] > 0 and (place.path / "asked").read_text() == "0\n"
    assert device.leftovers() == []


def test_a_device_that_refuses_to_count_gets_androids_remedy(place):
    device = Adb(place)
    perf = place.write("perf", "#!/bin/sh\necho 'perf_event_paranoid setting is 3' >&2; exit 255\n")
    perf.chmod(0o755)
    done = place.perfward("run", *device.words, "--perf", perf, "-e", "cycles,faults", "--", "true")
    assert "setprop security.perf_harden 0" in done.stderr


def test_as_root_counts_every_cpu_and_roots_files_come_back(place, ssh):
    if os.geteuid() != 0 and (
        not shutil.which("sudo") or place.call("sudo", "-n", "true", status=None).returncode
    ):
        pytest.skip("needs root, or sudo without a password")
    done = place.perfward(
        "profile", *ssh.words, "--as-root", "--all", "-o", ".", "-r", "cpu-clock", "--", "id", "-u"
    )
    assert done.stdout.splitlines()[0] == str(os.getuid())
    assert (place.path / "record.data").read_bytes().startswith(b"PERFILE2")
    assert ssh.leftovers() == []


def test_full_gives_way_on_a_target(place, ssh):
    done = place.perfward(*RUN, "--full", *ssh.words, "--", "true")
    assert "--full goes without --costs, --steady, --cases on a target" in done.stderr
    assert [row for row in place.samples() if "page-faults" in row["metric"]]
    assert (
        "does not work"
        in place.perfward(*RUN, "--full", "--cases", *ssh.words, "--", "true", status=125).stderr
    )
