"""What the tests of paired timing share. Their programs spend a stated CPU time, whatever the machine's
speed, and their slowdowns are far past any window, so that no test depends on a quiet machine."""

import csv
import hashlib
import json

from comparing import Report

CPU, WALL = "runtime/cpu-time:paired", "runtime/wall-time:paired"
WIDE = ["--window", "*:paired=+40%"]

# spin MS [THREADS [BOUND]]: each thread uses MS milliseconds of CPU time. With BOUND, all stay on one core.
# No thread ever sleeps, so the kernel's count of switches does not give them away.
SPIN = """#define _GNU_SOURCE
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>
#include <time.h>
static void *spin(void *ms)
{
	struct timespec now;
	do
		clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	while (now.tv_sec * 1000 + now.tv_nsec / 1000000 < atoi(ms));
	return NULL;
}
int main(int argc, char **argv)
{
	pthread_t others[8];
	int n = argc > 2 ? atoi(argv[2]) - 1 : 0;
	cpu_set_t one = { 0 };
	CPU_SET(sched_getcpu(), &one);
	if (argc > 3)
		sched_setaffinity(0, sizeof one, &one);
	for (int i = 0; i < n; i++)
		pthread_create(&others[i], NULL, spin, argv[1]);
	spin(argv[1]);
	for (int i = 0; i < n; i++)
		while (pthread_tryjoin_np(others[i], NULL) != 0)
			sched_yield();
	return 0;
}
"""


def install_spin(place):
    """Puts spin into PATH, outside the folder."""
    place.compile("../tools/spin", SPIN, "-pthread")
    place.env["PATH"] = f"{place.sandbox}/tools:{place.env['PATH']}"


class Paired(Report):
    def of(self, metric, test=None):
        (result,) = [r for r in self["results"] if r["metric"] == metric and test in (None, r["test"])]
        return result

    def verdicts(self, metric=CPU):
        return {r["test"]: r["verdict"] for r in self["results"] if r["metric"] == metric}


def report_of(place, verb, *words, **options):
    return Paired(json.loads(place.perfward(verb, "--format", "json", *words, **options).stdout))


def record_pairs(repo, base, ratio, *, spread=0.002, wall=None, base_ms=100, test="t", more_tags=""):
    """Imports a paired run of ten pairs, as export would have written it."""
    tags = f"#against={base}|#among=2|#base cpu-time={base_ms * 10**6}|#base wall-time={base_ms * 10**6}"
    commit = repo.head()
    run_id = "r" + hashlib.sha1(f"{commit} {test}".encode()).hexdigest()[:16]
    path = repo.sandbox / "pairs.csv"
    with path.open("w") as out:
        rows = csv.writer(out)
        rows.writerow(["commit", "env", "test", "way", "metric", "value", "counter", "run_id", "conditions"])
        for metric, centre in ((CPU, ratio), (WALL, wall or ratio)):
            for step in range(-9, 10, 2):
                value = round(centre * (1 + spread) ** (step / 3), 6)
                rows.writerow(
                    [commit, "local", test, "normal", metric, value, "paired", run_id, more_tags + tags]
                )
    repo.perfward("import", path)
