"""What writing 10,000 series costs in each format, beside Python's json.dumps() of the same report."""

import json
import statistics
import subprocess
import time

from harness import BUILD, report

SERIES = 10_000
ROUNDS = 5
FORMATS = ("text", "json", "markdown", "junit", "github", "gitlab")


def render(*words: str) -> subprocess.CompletedProcess[str]:
    """Its stderr holds the milliseconds of CPU time and the megabytes that the report alone took."""
    argv = [str(BUILD / "bench-report"), *words]
    no_step_summary = {"GITHUB_STEP_SUMMARY": ""}
    return subprocess.run(argv, env=no_step_summary, check=True, capture_output=True, text=True)


def peer_ms() -> float:
    document = json.loads(render("json", str(SERIES), "10").stdout)
    timings = []
    for _ in range(ROUNDS):
        started = time.process_time()
        json.dumps(document)
        timings.append((time.process_time() - started) * 1e3)
    return statistics.median(timings)


def main() -> None:
    peer = peer_ms()
    for name in FORMATS:
        for failing, *switch in (("10",), (str(SERIES),), ("10", "verbose")):
            runs = [render(name, str(SERIES), failing, *switch).stderr.split() for _ in range(ROUNDS)]
            cpu_ms = statistics.median(float(run[0]) for run in runs)
            report(
                ", ".join([f"{name} report of {SERIES:,} series", f"{int(failing):,} failing", *switch]),
                cpu_ms / peer,
                detail=f"{cpu_ms:.1f} ms beside {peer:.1f} ms, {max(float(run[1]) for run in runs)} MB",
            )


if __name__ == "__main__":
    main()
