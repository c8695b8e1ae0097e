#!/usr/bin/env python3
"""Makes testdata/releases/VERSION with the perfward in build/: a store, a repository with notes, and exports.

They hold a small history that was gated with --full, so they have cases, costs, paired times and causes.
Run it once for a release, on a machine where the exact counter is built."""

import os
import subprocess
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
PERFWARD = str(ROOT / "build/perfward")

SETTINGS = """[settings]
build = cc -O1 -g sum.c -o sum
[test sum]
run = ./sum
stat = cost={cost}
[test parts]
run = ./sum named
"""
PROGRAM = """#include "region.h"
__attribute__((noinline)) static void add(void)
{{
    for (volatile int i = 0; i < {cost}000; i++)
        continue;
}}
int main(int argc, char **argv)
{{
    struct perfward_region region;
    perfward_region_open(&region);
    if (argc == 1)
        add();
    else
        PERFWARD_REGION_CASE(&region, "odd: [é], \\"name\\"") add();
}}
"""


def main() -> None:
    version = subprocess.check_output([PERFWARD, "--version"], text=True).split()[-1]
    release = ROOT / "testdata/releases" / version
    release.mkdir()

    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:
        work = Path(scratch, "work")
        env = {"PATH": os.defpath, "HOME": scratch, "PERFWARD_DB": f"{scratch}/store.db"}
        for role in ("AUTHOR", "COMMITTER"):
            env |= {f"GIT_{role}_NAME": "test", f"GIT_{role}_EMAIL": "test@example.invalid"}

        def call(*argv: str | Path, status: int = 0) -> None:
            if subprocess.run(argv, cwd=work, env=env).returncode != status:
                raise SystemExit(f"{argv} did not end with {status}")

        work.mkdir()
        call("git", "init", "-q", "--bare", "../remote")
        call("git", "init", "-q", "-b", "main")
        call("git", "remote", "add", "origin", "../remote")
        (work / "region.h").write_bytes((ROOT / "src/region/perfward/region.h").read_bytes())
        for number, (cost, big) in enumerate([(100, 2**53 + 1), (200, 2**53 + 3)]):
            (work / "perfward.ini").write_text(SETTINGS.format(cost=cost))
            (work / "sum.c").write_text(PROGRAM.format(cost=cost))
            Path(scratch, "big.tsv").write_text(f"ci\tbig\tnormal\truntime/instructions:u\t{big}\n")
            call("git", "add", "perfward.ini", "sum.c", "region.h")
            call("git", "commit", "-q", "-m", f"Change {number + 1}")
            call(PERFWARD, "import", "../big.tsv")
            call(PERFWARD, "gate", "--full", "--counter", "exact", "--budget", "2", status=number)

        call("git", "push", "-q", "origin", "main")
        call(PERFWARD, "push")
        call("git", "-C", "../remote", "bundle", "create", "-q", release / "repository.bundle", "--all")
        for form in ("json", "csv"):
            call(PERFWARD, "export", "--format", form, "-o", release / f"export.{form}")
        call("sqlite3", "../store.db", f"vacuum into '{release}/store.db'")


if __name__ == "__main__":
    main()
