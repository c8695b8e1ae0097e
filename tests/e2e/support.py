"""Drives the real perfward, in an environment that nothing of the caller's leaks into."""

import functools
import json
import os
import re
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("PERFWARD_BUILD", "build")
PERFWARD = BUILD / "perfward"
EXACT_TOOL = BUILD / "src/vgtool/perfward-exact"
TESTDATA = ROOT / "testdata"
SHARED = ROOT.parent / "shared"
SANITIZED = b"__asan_report_load" in PERFWARD.read_bytes()
PATIENCE_S = 180

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the reference data in ../shared is absent")


def ours_and_shared(name):
    """Runs a test with `folder` as our own testdata/NAME, and again as the reference data of that name."""
    folders = [
        pytest.param(TESTDATA / name, id="ours"),
        pytest.param(SHARED / name, id="shared", marks=needs_shared),
    ]
    return pytest.mark.parametrize("folder", folders)


def needs(*programs):
    """Skips, visibly, where a program is not installed."""
    missing = [program for program in programs if not shutil.which(program)]
    return pytest.mark.skipif(bool(missing), reason=f"not installed: {', '.join(missing)}")


@functools.cache
def perf_counts(event):
    """Whether perf can count event here, for this user."""
    if not shutil.which("perf"):
        return False
    done = subprocess.run(["perf", "stat", "-x;", "-e", event, "true"], capture_output=True, text=True)
    # A virtual machine's PMU may stay at zero.
    return done.returncode == 0 and bool(re.search(r"^[0.]*[1-9]", done.stderr, re.MULTILINE))


needs_perf = pytest.mark.skipif(not perf_counts("page-faults"), reason="perf cannot count here")
needs_exact = pytest.mark.skipif(not EXACT_TOOL.exists(), reason="the exact counter is not built")


def wait_for(condition):
    """Returns condition() once it is true."""
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)
    return result


def working_folders():
    """{pid: working directory} of the living processes that we may look at."""
    folders = {}
    for entry in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            folders[int(entry.name)] = (entry / "cwd").readlink()
    return folders


def verbs(place):
    """The verbs that --help lists."""
    overview = place.perfward("--help").stdout
    return re.findall(r"^  (\w+) ", overview.split("Verbs:")[1].split("Examples:")[0], re.MULTILINE)


class Place:
    """A working directory. `scratch` is its TMPDIR, so a test can see what was left lying about."""

    def __init__(self, path, sandbox):
        self.path = path
        self.sandbox = sandbox
        self.scratch = sandbox / "scratch"
        for folder in (path, self.scratch, sandbox / "home"):
            folder.mkdir(parents=True, exist_ok=True)
        self.env = {
            "PATH": f"{BUILD}:{os.environ['PATH']}",
            "HOME": str(sandbox / "home"),
            "TMPDIR": str(self.scratch),
            "LC_ALL": "C.UTF-8",
            "GIT_CEILING_DIRECTORIES": str(sandbox),
            "GIT_CONFIG_NOSYSTEM": "1",
            "GIT_AUTHOR_NAME": "test",
            "GIT_AUTHOR_EMAIL": "test@example.invalid",
            "GIT_COMMITTER_NAME": "test",
            "GIT_COMMITTER_EMAIL": "test@example.invalid",
            # The leak checker can crash on the thread-local data of a library that dlopen() has loaded.
            "ASAN_OPTIONS": "exitcode=86:intercept_tls_get_addr=0",
            "UBSAN_OPTIONS": "halt_on_error=1:exitcode=86:print_stacktrace=1",
        }

    def _options(self, env, options):
        return {"cwd": self.path, "env": self.env | (env or {}), "text": True} | options

    def call(self, *argv, status=0, env=None, **options):
        """Runs any program, and asserts its status unless that is None. A signal is a negative status."""
        if "input" not in options:
            options.setdefault("stdin", subprocess.DEVNULL)
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "timeout": PATIENCE_S} | options
        done = subprocess.run([str(word) for word in argv], **self._options(env, options))
        allowed = status is None or done.returncode in (status if isinstance(status, tuple) else [status])
        assert allowed, f"{argv}: {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def perfward(self, *words, **options):
        return self.call(PERFWARD, *words, **options)

    def start(self, *words, env=None, **options):
        """Starts perfward and returns its Popen."""
        return subprocess.Popen([PERFWARD, *map(str, words)], **self._options(env, options))

    def write(self, name, content):
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    def compile(self, name, source, *flags):
        """Builds a C program."""
        self.call("cc", "-O1", self.write(f"{name}.c", source), "-o", name, *flags)
        return self.path / name

    def record(self, values, *words, metric="runtime/instructions:u", way="normal", env="local"):
        """Imports {test: value or list of values}, for this revision unless words name a --commit."""
        rows = self.sandbox / "rows.tsv"
        rows.write_text(
            "".join(
                f"{env}\t{test}\t{way}\t{metric}\t{sample}\n"
                for test, value in values.items()
                for sample in (value if isinstance(value, list) else [value])
            )
        )
        self.perfward("import", *words, rows)

    def check(self, *words, **options):
        """The JSON of check."""
        return json.loads(self.perfward("check", "--format", "json", *words, **options).stdout)

    def samples(self, *words):
        """The rows of export."""
        return json.loads(self.perfward("export", "--format", "json", *words).stdout)


class Repo(Place):
    @classmethod
    def create(cls, path, sandbox, *init_words):
        repo = cls(path, sandbox)
        repo.git("init", "-q", "-b", "main", *init_words)
        repo.commit("Start")
        return repo

    def git(self, *words, **options):
        return self.call("git", *words, **options).stdout.strip()

    def head(self):
        return self.git("rev-parse", "HEAD")

    def commit(self, message="Change", files=None):
        """Commits files, {name: content}; by default a new file, so that the tree is unlike any other."""
        if files is None:
            serial = self.sandbox / "serial"
            with serial.open("a") as marks:
                marks.write(".")
            files = {f"change-{serial.stat().st_size}": "x\n"}
        for name, content in files.items():
            self.write(name, content)
            self.git("add", "--", name)
        self.git("commit", "-q", "--allow-empty", "--cleanup=verbatim", "-F", "-", input=message)
        return self.head()
