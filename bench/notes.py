"""How fast refs/notes/perfward grows, and what push and pull cost as it does."""

import random
from pathlib import Path

from harness import PERFWARD, Command, add_commits, output_of, report, scratch_repository, time_once

COMMITS = 10
TESTS = 2000
# Each metric's size, and its noise from run to run.
METRICS = {
    "instructions:u": (1e9, 1e-5),
    "wall-time": (4e8, 0.03),
    "user-time": (3e8, 0.03),
    "system-time": (2e7, 0.1),
    "max-rss": (3e7, 0.01),
}
HEADER = "commit,env,test,way,metric,value,run_id,time_ms,counter,cpu,kernel,tools,conditions,command\n"
# As long as those of a C project under CTest, with twenty options.
CONDITIONS = [
    "#project=.|#source=.|#suite=29b546cac9fb7729 1/1",
    "build options=" + ", ".join(f"ENABLE_SOME_FEATURE_{number}=OFF" for number in range(20)),
    "build variables=none|built by=GCC: (Debian 12.2.0-14) 12.2.0|clean-env=no",
    "compiler cc=cc (Debian 12.2.0-14) 12.2.0 (x86_64-linux-gnu-gcc-12 fe89f8172cfb)|cores=2",
    "library libc=libc.so.6 93ac61ec5a8e|untracked makefiles=none|variables=none",
]
MACHINE = f'perf,Example 64-Core Processor,6.1.0-18-amd64,perf 6.1.76,"{"|".join(CONDITIONS)}"'


def write_runs(path: Path, commit: str, serial: int) -> None:
    noise, sizes = random.Random(serial), random.Random(0)
    with path.open("w") as out:
        out.write(HEADER)
        for test in range(TESTS):
            scale = sizes.lognormvariate(0, 1)
            run = f"r{noise.getrandbits(64):016x},{1_700_000_000_000 + serial * 900_000 + test * 400}"
            for metric, (size, spread) in METRICS.items():
                value = round(size * scale * noise.gauss(1, spread))
                series = f"ci,suite/case-{test},normal,runtime/{metric}"
                out.write(f"{commit},{series},{value},{run},{MACHINE},build/tests/case-{test}\n")


def packed_bytes(remote: Path) -> int:
    output_of(["git", "repack", "-adq"], remote)
    return sum(pack.stat().st_size for pack in remote.glob(".git/objects/pack/*.pack"))


def main() -> None:
    with scratch_repository() as work, scratch_repository() as remote, scratch_repository() as runner:
        pushes = []
        for serial, commit in enumerate(add_commits(work, COMMITS)):
            write_runs(work / "runs.csv", commit, serial)
            output_of([PERFWARD, "import", "runs.csv"], work)
            pushes.append(time_once(Command([PERFWARD, "push", str(remote)], work)).wall_s)

        samples = TESTS * len(METRICS)
        text = output_of(["git", "notes", "--ref", "perfward", "show", commit], remote)
        report("a sample in a note's text", len(text) / samples, "bytes")
        report("a sample in the remote's pack", packed_bytes(remote) / samples / COMMITS, "bytes")
        report(f"push of {samples:,} series, the last beside the second", pushes[-1] / pushes[1])
        pull = Command([PERFWARD, "pull", str(remote)], runner)
        report("first pull, for each million samples", time_once(pull).wall_s / samples / COMMITS * 1e6, "s")
        report("pull with nothing new", time_once(pull).wall_s * 1e3, "ms")


if __name__ == "__main__":
    main()
