"""Targets for the tests: a real sshd on loopback, behind a cable that can be cut, and a stand-in for adb."""

import contextlib
import getpass
import os
import shutil
import socket
import subprocess
import threading
from pathlib import Path

import pytest
from support import PATIENCE_S, TESTDATA, wait_for

SSHD = shutil.which("sshd", path=f"{os.environ['PATH']}:/usr/sbin")


def processes_naming(text):
    """The command lines that hold text."""
    lines = []
    for path in Path("/proc").glob("[0-9]*/cmdline"):
        with contextlib.suppress(OSError):
            lines.append(path.read_bytes().replace(b"\0", b" ").decode(errors="replace"))
    return [line for line in lines if str(text) in line]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


def read_pid(path):
    """Waits until a command has written its pid there."""
    return int(wait_for(lambda: path.exists() and path.read_text().strip()))


def pid_before_limit(file, run):
    """Calls run(seconds) with ever more time, until its command has got as far as writing a pid to file."""
    for seconds in (1, 5, 30):
        run(seconds)
        if file.exists() and file.read_text():
            return int(file.read_text())
    raise AssertionError("the command never ran")


class Remote:
    """A target. `words` select it, and `tmp` is its TMPDIR."""

    def __init__(self, place):
        self.tmp = place.sandbox / "target tmp"
        self.tmp.mkdir()
        self.words = []
        # A shell calls a missing program "not permitted" if PATH has a folder that it may not enter.
        self.path = ":".join(folder for folder in place.env["PATH"].split(":") if os.access(folder, os.X_OK))

    def leftovers(self):
        return [*self.tmp.iterdir(), *processes_naming(self.tmp)]


class Adb(Remote):
    def __init__(self, place, shell="sh"):
        super().__init__(place)
        programs = place.sandbox / "device"
        programs.mkdir()
        (programs / "sh").symlink_to(shutil.which(shell))
        # Android's security policy refuses FIFOs to the shell.
        (programs / "mkfifo").symlink_to(shutil.which("false"))
        place.env["ADB_DEVICE_PATH"] = f"{programs}:{self.path}"
        place.env |= {"PATH": f"{TESTDATA / 'adb'}:{place.env['PATH']}", "ADB_DEVICE_TMPDIR": str(self.tmp)}
        self.words = ["--target", "adb://emulator-5554"]


class Ssh(Remote):
    """Listens on loopback and gives each connection to an sshd, as inetd would, through a relay."""

    def __init__(self, place):
        if not SSHD or not shutil.which("ssh"):
            pytest.skip("not installed: openssh-server, openssh-client")
        super().__init__(place)
        if os.geteuid() == 0:
            Path("/run/sshd").mkdir(mode=0o755, exist_ok=True)  # root's sshd does not start without it

        keys = place.sandbox / "ssh"
        keys.mkdir()
        for name in ("host", "user"):
            place.call("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", keys / name)
        self.config = keys / "sshd_config"
        self.config.write_text(
            f"HostKey {keys}/host\nAuthorizedKeysFile {keys}/user.pub\nStrictModes no\nUsePAM no\n"
            "KexAlgorithms curve25519-sha256\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n"
            f'SetEnv "TMPDIR={self.tmp}" HOME={place.env["HOME"]} "PATH={self.path}"\n'
        )
        self.listener = socket.create_server(("127.0.0.1", 0))
        self.port = self.listener.getsockname()[1]
        (keys / "known").write_text(f"[127.0.0.1]:{self.port} {(keys / 'host.pub').read_text()}")
        self.options = [f"IdentityFile={keys}/user", f"UserKnownHostsFile={keys}/known", "IdentitiesOnly=yes"]
        place.env["PERFWARD_SSH"] = "ssh -F /dev/null " + " ".join(f"-o {option}" for option in self.options)
        self.words = ["--target", f"ssh://{getpass.getuser()}@127.0.0.1:{self.port}"]

        self.cables = []
        self.servers = []
        self.silent = False
        self.acceptor = threading.Thread(target=self._accept, daemon=True)
        self.acceptor.start()

    def _accept(self):
        with contextlib.suppress(OSError):
            while True:
                client = self.listener.accept()[0]
                client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                ours, theirs = socket.socketpair()
                with theirs:
                    argv = [SSHD, "-i", "-q", "-f", self.config]
                    self.servers.append(subprocess.Popen(argv, stdin=theirs, stdout=theirs))
                self.cables.append((client, ours))
                for ends in ((client, ours), (ours, client)):
                    threading.Thread(target=self._carry, args=ends, daemon=True).start()

    def _carry(self, source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if not self.silent:
                    sink.sendall(data)
        with contextlib.suppress(OSError):
            if not self.silent:
                sink.shutdown(socket.SHUT_WR)

    def cut(self, which=slice(None)):
        """Ends connections so that both sides notice. To have them notice nothing, set `silent`."""
        for cable in self.cables[which]:
            for end in cable:
                with contextlib.suppress(OSError):
                    end.shutdown(socket.SHUT_RDWR)

    def close(self):
        self.listener.shutdown(socket.SHUT_RDWR)
        self.acceptor.join(PATIENCE_S)
        self.listener.close()
        self.cut()
        for server in self.servers:
            server.wait(PATIENCE_S)
        for cable in self.cables:
            for end in cable:
                end.close()
