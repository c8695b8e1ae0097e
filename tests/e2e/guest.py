"""Drives the arm64 guest of tools/guest, whose kernel has a PMU. It boots once, and then runs the commands
that come over its console, so a test uses it much as it uses a repository on the host."""

import io
import platform
import shlex
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest
from support import ROOT, Repo, needs

COMPILER = "aarch64-linux-gnu-gcc"
CROSS_BUILD = ROOT / "build-guest/build"
USER_ID = 1000
SYSTEM = Path("/etc/os-release")
IS_DEBIAN_ON_X86 = (
    platform.machine() == "x86_64" and SYSTEM.exists() and "ID=debian" in SYSTEM.read_text().split()
)

# The pytestmark of a file of such tests. The first of them to run also waits for the download and the build.
IN_GUEST = [
    pytest.mark.slow,
    pytest.mark.guest,
    pytest.mark.timeout(1200),
    pytest.mark.skipif(not IS_DEBIAN_ON_X86, reason="the guest needs Debian on x86-64"),
    needs("qemu-system-aarch64", COMPILER, "cpio"),
]

# A request is a size and an archive, which holds /request/run. Its reply is the status, the sizes of the
# two outputs, and those outputs.
SERVER = """
echo ready
while read -r size; do
    head -c "$size" | busybox tar -xzm -C /
    sh /request/run </request/in >/request/out 2>/request/err
    echo $? $(busybox stat -c %s /request/out /request/err)
    busybox cat /request/out /request/err
    busybox rm /request/out /request/err
done 2>/dev/null
"""

# spin(N) runs 2N instructions in its caller.
LOOP_IN_C = r"""
static inline __attribute__((always_inline)) void spin(long turns)
{
    __asm__ volatile("1: subs %0, %0, 1; b.ne 1b" : "+r"(turns) : : "cc");
}
"""


class Machine:
    """The guest itself. It boots at the first request, and again after one that did not come back."""

    def __init__(self, folder):
        self.server = folder / "server.sh"
        self.server.write_text(SERVER)
        self.process = None

    def start(self):
        argv = ["setpriv", "--pdeathsig", "TERM", ROOT / "tools/guest", self.server]
        self.process = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=ROOT)
        assert b"ready\n" in iter(self.process.stdout.readline, b""), "the guest did not start"

    def stop(self):
        if self.process:
            with self.process:
                self.process.terminate()
        self.process = None

    def run(self, script, files, stdin=b""):
        """Unpacks files, {path: (content, mode, owner)}, runs script as root, and gives its status and
        its two outputs."""
        request = {"/request/run": (script.encode(), 0o644, 0), "/request/in": (stdin, 0o644, 0)}
        packed = io.BytesIO()
        with tarfile.open(fileobj=packed, mode="w:gz", format=tarfile.GNU_FORMAT) as archive:
            for path, (content, mode, owner) in (files | request).items():
                entry = tarfile.TarInfo(str(path).lstrip("/"))
                entry.size, entry.mode, entry.uid, entry.gid = len(content), mode, owner, owner
                archive.addfile(entry, io.BytesIO(content))
        try:
            if not self.process:
                self.start()
            self.process.stdin.write(b"%d\n%b" % (packed.tell(), packed.getvalue()))
            self.process.stdin.flush()
            status, *sizes = map(int, self.process.stdout.readline().split())
            return status, *(self.process.stdout.read(size) for size in sizes)
        except BaseException:
            self.stop()
            raise


class Guest(Repo):
    """A folder in the guest, at first outside any repository. `path` is its twin on the host: a file that is
    written or compiled there goes to the guest before the next command, but none comes back."""

    def __init__(self, machine, sandbox):
        super().__init__(sandbox / "guest", sandbox)
        self.machine = machine
        self.folder = Path("/tmp", sandbox.name)
        self.env |= {"PATH": "/usr/local/bin:/usr/bin:/busybox", "HOME": "/tmp", "TMPDIR": "/tmp"}
        self.user = "root"
        self.paranoid = 2
        self.sent = {}
        machine.run(f"mkdir {self.folder}", {})

    def become_user(self, paranoid=2):
        """From now on, commands run as a user who is not root, at this level of perf_event_paranoid."""
        self.call("chown", "-R", "user:user", ".")
        self.user, self.paranoid = "user", paranoid

    def _changed_files(self):
        owner = 0 if self.user == "root" else USER_ID
        files = {
            self.folder / file.relative_to(self.path): (file.read_bytes(), file.stat().st_mode & 0o7777)
            for file in self.path.rglob("*")
            if file.is_file()
        }
        changed = {path: (*file, owner) for path, file in files.items() if self.sent.get(path) != file}
        self.sent = files
        return changed

    def call(self, *argv, status=0, env=None, input=""):
        """Runs a program, and asserts its status unless that is None. A signal gives 128 and its number."""
        variables = [f"{name}={value}" for name, value in (self.env | (env or {})).items()]
        command = shlex.join(["exec", "env", "-i", *variables, *map(str, argv)])
        script = f"""echo {self.paranoid} >/proc/sys/kernel/perf_event_paranoid
            cd {self.folder} && exec su {self.user} -c {shlex.quote(command)}"""
        code, *outputs = self.machine.run(script, self._changed_files(), input.encode())
        done = subprocess.CompletedProcess(argv, code, *(text.decode(errors="replace") for text in outputs))
        allowed = status is None or code in (status if isinstance(status, tuple) else [status])
        assert allowed, f"{argv}: {code}\n{done.stdout}\n{done.stderr}"
        return done

    def shell(self, script, *arguments, **options):
        return self.call("sh", "-ec", script, "sh", *arguments, **options)

    def perfward(self, *words, **options):
        return self.call("perfward", *words, **options)

    def compile(self, name, source, *flags, suffix=".c"):
        """Cross-compiles a C program, which can include <perfward/region.h>, and gives its command."""
        argv = [COMPILER, "-O1", "-I", ROOT / "src/region", self.write(name + suffix, source), "-o", name]
        subprocess.run([*argv, *flags], cwd=self.path, check=True)
        return f"./{name}"

    def assemble(self, name, source, *flags):
        """The same for a program in assembly, which starts at _start and has no C library."""
        return self.compile(name, source, "-nostdlib", "-static", *flags, suffix=".S")

    def take_built(self, name):
        """The same for a program of the cross build, such as tests/test_window. It keeps that path."""
        copy = self.write(name, b"")
        shutil.copy(CROSS_BUILD / name, copy)
        subprocess.run(["aarch64-linux-gnu-strip", "--strip-debug", copy], check=True)
        return f"./{name}"

    def init(self):
        """Makes the folder a repository on branch main, with one commit."""
        self.shell("git init -q -b main && git commit -qm Start --allow-empty")


def loop(guest, name, length):
    """Builds a program that runs exactly this even number of instructions, 6 or more."""
    source = f""".globl _start
        _start: ldr x0, ={(length - 4) // 2}
        1:      subs x0, x0, 1
                b.ne 1b
                mov x0, 0
                mov x8, 93
                svc 0
    """
    return guest.assemble(name, source)
