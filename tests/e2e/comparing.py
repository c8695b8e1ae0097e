"""What the tests of the base, the conditions and identity share: a project that is really built and counted,
and a short way to read a report."""

import json
import shutil

INI = "[test loop]\nsetup = cc ${OPT:--O1} loop.c -o loop\nrun = ./loop\n"


def loop(rounds, function="main"):
    return f'int {function}(void) {{ for (int i = 0; i < {rounds}; i++) __asm__ volatile(""); return 0; }}\n'


def start_loop(repo, ini=INI, **more):
    """Makes the project the repository's first commit."""
    repo.git("update-ref", "-d", "HEAD")
    return repo.commit(files={"perfward.ini": ini, "loop.c": loop(1_000_000), ".gitignore": "loop\n"} | more)


def install_compiler(repo, version, flags):
    """Puts a cc of that version into PATH, outside the repository. It adds the flags, and logs its builds."""
    script = f"""#!/bin/sh
[ "$1" != --version ] || exec echo "cc {version}"
echo >>"$HOME/builds"
exec {shutil.which("gcc")} "$@" {flags}
"""
    repo.write("../tools/cc", script).chmod(0o755)
    repo.env["PATH"] = f"{repo.sandbox}/tools:{repo.env['PATH']}"


def builds(repo):
    """How often that compiler has built since the last call."""
    log = repo.sandbox / "home/builds"
    count = len(log.read_text()) if log.exists() else 0
    log.unlink(missing_ok=True)
    return count


class Report(dict):
    @property
    def gated(self):
        """The results under a window that can fail, by test."""
        return {result["test"]: result for result in self["results"] if result["gated"]}

    @property
    def only(self):
        (result,) = self.gated.values()
        return result

    @property
    def warnings(self):
        return {notice["kind"] for notice in self["notices"] if notice["warning"]}

    @property
    def is_quiet(self):
        """Whether it has only the notice that every report has without --paired."""
        return [notice["kind"] for notice in self["notices"]] == ["time-not-compared"]

    def said(self, kind):
        return "\n".join(notice["text"] for notice in self["notices"] if notice["kind"] == kind)


def judge(repo, verb, *words, **options):
    counter = ["--counter", "exact"] if verb == "gate" and "--counter" not in words else []
    return Report(json.loads(repo.perfward(verb, *counter, "--format", "json", *words, **options).stdout))
