"""The simulated team's project: its repository, its compiler, and what is true of its commits.

The truth is read from git and from what the team has done. Nothing here reads perfward's output."""

import re
import shlex
import shutil
import subprocess
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

PARTS = ("parse", "sort", "print")  # Each has one test, which starts with the part's name.
DECLARING_PART = "print"  # Its command changes with its name, so its renames have to be declared.
STEP = 1.003  # A part's cost is a power of this, so that no change comes close to the window's edge.
WINDOW = 0.01

# Each change of cost is a file of its own under steps/, so that branches never conflict. The program has no
# C library, whose start would take most of the counter's time, and knows a part by its second letter.
PROGRAM = f"""
__attribute__((used)) static void work(char **stack)
{{
	long level = 0;
#define STEP(part, steps) level += stack[2][1] == part[1] ? steps : 0;
#include "steps.h"
	double rounds = 1e6 * FACTOR;
	for (; level > 0; level--)
		rounds *= {STEP};
	for (; level < 0; level++)
		rounds /= {STEP};
	for (volatile long left = rounds; left > 0; left--)
		;
	__asm__ volatile("syscall" : : "a"(60), "D"(0));
}}

__asm__(".globl _start; _start: mov %rsp, %rdi; call work");
"""

BUILD = "cat steps/* >steps.h && cc -O1 -static -nostdlib -fno-stack-protector -o work work.c"

# The shim stays the same across an upgrade, as a wrapper such as ccache does.
SHIM = """#!/bin/sh
read -r version factor <{state}
[ "$1" != --version ] || exec echo "cc (team) $version.0"
echo >>{log}
exec {cc} -DFACTOR="$factor" "$@"
"""


class Compiler:
    """A `cc` outside the repository, whose version decides how fast all programs are."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.version = 0
        self.factor = 1.0
        self.upgrade(1.0)
        words = {"state": folder / "state", "log": folder / "log", "cc": shutil.which("cc")}
        (folder / "log").touch()
        (folder / "cc").write_text(SHIM.format_map({k: shlex.quote(str(v)) for k, v in words.items()}))
        (folder / "cc").chmod(0o755)

    def upgrade(self, ratio: float) -> None:
        self.version += 1
        self.factor *= ratio
        (self.folder / "state").write_text(f"{self.version} {self.factor:.6f}\n")

    def builds(self) -> int:
        return (self.folder / "log").stat().st_size


def allowance(names: Iterable[str]) -> str:
    return "".join(f"Metric Increase:\n    {name}\n\n" for name in sorted(names))


def allowed_in(text: str) -> set[str]:
    return set(re.findall(r"Metric Increase:\n +(\S+)", text))


class Repository:
    """The clone in which the whole team works, with a detached HEAD, and the remotes that jobs clone.

    Without has_new_settings, perfward.ini keeps to what release 0.1.0 can read."""

    def __init__(self, folder: Path, env: Mapping[str, str], has_new_settings: bool) -> None:
        self.path = folder / "team"
        self.remote = folder / "remote.git"
        self.fork = folder / "fork.git"
        self.env = dict(env)
        self.has_new_settings = has_new_settings
        self.serial = 0

        self.path.mkdir()
        self.git("init", "-q", "-b", "main")
        for remote in (self.remote, self.fork):
            self.git("init", "-q", "--bare", "-b", "main", str(remote))
            self.git("-C", str(remote), "config", "uploadpack.allowAnySHA1InWant", "true")
        hook = self.remote / "hooks/pre-receive"
        hook.parent.mkdir(exist_ok=True)
        hook.write_text('#!/bin/sh\n[ -z "$READ_ONLY" ] || { echo "Permission denied" >&2; exit 1; }\n')
        hook.chmod(0o755)

        settings = f"[settings]\ncounter = exact\nbuild = {BUILD}\n"
        settings += "trunks = release-*\n" if has_new_settings else ""
        tests = "".join(f"\n[test {part}]\nrun = ./work {part}\n# End of {part}.\n" for part in PARTS)
        files = {"work.c": PROGRAM, "steps/none": "\n", ".gitignore": "/work\n/steps.h\n"}
        self.root = self.commit(None, "Start", files | {"perfward.ini": settings + tests})

    def git(self, *words: str) -> str:
        """Each call has a time of its own, so that a seed always gives the same commits."""
        self.serial += 1
        date = f"{1_700_000_000 + self.serial} +0000"
        env = self.env | {"GIT_AUTHOR_DATE": date, "GIT_COMMITTER_DATE": date}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "team", f"GIT_{role}_EMAIL": "team@example.invalid"}
        argv = ["git", "-c", "merge.renames=false", "-c", "gc.auto=0", *words]
        done = subprocess.run(argv, cwd=self.path, env=env, capture_output=True, text=True)
        if done.returncode != 0:
            raise RuntimeError(f"{shlex.join(argv)} gave {done.returncode}:\n{done.stdout}{done.stderr}")
        return done.stdout.strip()

    def commit(self, parent: str | None, message: str, files: Mapping[str, str | None]) -> str:
        """Removes the files that are None. Each commit also adds a note, so that its tree is new."""
        if parent:
            self.git("checkout", "-q", "--detach", parent)
        for name, text in [*files.items(), (f"notes/{self.serial}", f"Note {self.serial}\n")]:
            path = self.path / name
            path.parent.mkdir(exist_ok=True)
            if text is None:
                path.unlink()
            else:
                path.write_text(text)
        self.git("add", "-A")
        self.git("commit", "-q", "-m", message)
        return self.git("rev-parse", "HEAD")

    def merge(self, into: str, other: str) -> str:
        self.git("checkout", "-q", "--detach", into)
        self.git("merge", "-q", "--no-ff", "-m", "Merge", other)
        return self.git("rev-parse", "HEAD")

    def squash(self, into: str, other: str, message: str) -> str:
        return self.git("commit-tree", "-p", into, "-m", message, self.tree(self.merge(into, other)))

    def rebase(self, onto: str, head: str) -> str:
        self.git("rebase", "-q", "--force-rebase", onto, head)
        return self.git("rev-parse", "HEAD")

    def publish(self, refs: Mapping[str, str | None], remote: Path | None = None) -> None:
        """Deletes the refs that are None."""
        specs = [f"+{commit}:{ref}" if commit else f":{ref}" for ref, commit in refs.items()]
        self.git("push", "-q", str(remote or self.remote), *specs)

    def tree(self, commit: str) -> str:
        return self.git("rev-parse", f"{commit}^{{tree}}")

    def merge_base(self, one: str, other: str) -> str:
        return self.git("merge-base", one, other)

    def messages(self, base: str, head: str) -> str:
        return self.git("log", "--format=%B", f"{base}..{head}")

    def added(self, base: str, head: str, folder: str) -> list[str]:
        return self.git(
            "diff", "--name-only", "--no-renames", "--diff-filter=A", base, head, "--", folder
        ).split()

    def step_file(self, part: str, steps: int) -> dict[str, str | None]:
        return {f"steps/{part}_{steps}_{self.serial}": f'STEP("{part}", {steps})\n'}

    def allowance_file(self, name: str) -> dict[str, str | None]:
        return {f"perf-allow/{name}_{self.serial}": allowance([name])}

    def renaming(self, commit: str, part: str) -> dict[str, str | None]:
        old, new = self.names(commit)[part], f"{part}-{self.serial}"
        text = self.git("show", f"{commit}:perfward.ini").replace(f"[test {old}]", f"[test {new}]") + "\n"
        if part == DECLARING_PART:
            declaration = f"\n[rename]\nfrom = {old}\nto = {new}" if self.has_new_settings else ""
            text = re.sub(f"run = ./work {part}.*", f"run = ./work {part} {new}{declaration}", text)
        return {"perfward.ini": text}

    def names(self, commit: str) -> dict[str, str]:
        """The name of each part's test."""
        tests = re.findall(r"\[test (.*)\]", self.git("show", f"{commit}:perfward.ini"))
        return dict(zip(PARTS, tests, strict=True))

    def levels(self, commit: str) -> dict[str, int]:
        """The sum of each part's steps."""
        steps = re.findall(r"(\w+)_(-?\d+)_", self.git("ls-tree", "--name-only", f"{commit}:steps"))
        return {part: sum(int(count) for owner, count in steps if owner == part) for part in PARTS}


@dataclass
class Truth:
    base: str
    changes: dict[str, float]  # These are fractions, by the test's name at the commit that is judged.
    failing: set[str]
    kinds: set[str]  # They say what makes the job interesting.


class Model:
    """Knows the right verdict of each job, if it is told which jobs have pushed and which requests landed."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self.measured: dict[str, int] = {}  # This gives the compiler that last built each measured tree.
        self.descriptions: dict[str, str] = {}  # These two are by the commit that a request became.
        self.messages: dict[str, str] = {}

    def note_push(self, commit: str, base: str, compiler: int) -> None:
        """A job has either found the runs of its base or made them."""
        for measured in (commit, base):
            self.measured[self.repository.tree(measured)] = compiler

    def note_landing(self, commit: str, description: str, messages: str) -> None:
        """The allowances of a request whose last job has pushed hold for the commit that it becomes."""
        self.descriptions[commit], self.messages[commit] = description, messages

    def base_of_trunk(self, commit: str) -> str:
        lines = self.repository.git("log", "--first-parent", "--format=%H %T", f"{commit}^").splitlines()
        ancestors = [line.split() for line in lines]
        return next((name for name, tree in ancestors if tree in self.measured), ancestors[0][0])

    def judge(self, commit: str, base: str, description: str, compiler: int) -> Truth:
        """An allowance may name a test as the commit does, or as the base did."""
        repository = self.repository
        span = repository.git("rev-list", "--first-parent", f"{base}..{commit}").split()
        places = {
            "a message": allowed_in(repository.messages(base, commit)),
            "a file": {
                Path(path).name.split("_")[0] for path in repository.added(base, commit, "perf-allow")
            },
            "the description": allowed_in(description),
            "a dropped message": allowed_in("\n".join(self.messages.get(c, "") for c in span)),
            "a dropped description": allowed_in("\n".join(self.descriptions.get(c, "") for c in span)),
        }
        before, after = repository.levels(base), repository.levels(commit)
        former, names = repository.names(base), repository.names(commit)

        truth = Truth(base, {names[p]: STEP ** (after[p] - before[p]) - 1 for p in PARTS}, set(), set())
        for part, name in names.items():
            if former[part] != name:
                truth.kinds.add("renamed test")
            if truth.changes[name] < -WINDOW:
                truth.kinds.add("improvement")
            if truth.changes[name] <= WINDOW:
                continue
            allowing = [place for place, allowed in places.items() if allowed & {name, former[part]}]
            if allowing:
                truth.kinds.add(f"allowed by {allowing[0]}")
            else:
                truth.failing.add(name)

        built_by = self.measured.get(repository.tree(base))
        if built_by != compiler:
            truth.kinds.add("base from an older compiler" if built_by else "base never measured")
        return truth
