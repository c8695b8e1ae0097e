/* report.c: writes a made-up judgement to stdout, and the CPU time and memory that took to stderr.
 * Usage: bench-report FORMAT SERIES FAILING [verbose] */
#include "report/report.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "model/verdict.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/file.h"

#define COMMIT "1f3870be274f6c49b3e31a0c6728957f1f3870be"

static const struct {
	const char *name;
	const char *unit;
} metrics[] = {
	{ "runtime/instructions:u", NULL }, { "runtime/max-rss", "bytes" }, { "runtime/page-faults", NULL },
	{ "runtime/task-clock", "ns" },     { "runtime/wall-time", "ns" },
};

static int make_up(struct judgement *judgement, size_t count, size_t failing, struct diag *diag)
{
	(void)diag;
	judgement->commit = COMMIT;
	judgement->pass = failing == 0;
	for (size_t i = 0; i < count; i++) {
		size_t kind = i % LENGTH(metrics);
		quantity expected = 1000000 + i * 7919;
		bool fails = i < failing;
		struct result result = {
			.series = { "local",
				    arena_printf(&judgement->arena, "suite/test-%zu", i / LENGTH(metrics)),
				    "normal", metrics[kind].name },
			.unit = metrics[kind].unit,
			.counter = "perf",
			.window = "2%",
			.baseline_commit = COMMIT,
			.expected = expected,
			.actual = expected + i % 977 + (fails ? roundl(expected / 10) : 0),
			.lower = roundl(expected * 0.98),
			.upper = roundl(expected * 1.02),
			.verdict = fails ? VERDICT_INCREASE : VERDICT_UNCHANGED,
			.pass = !fails,
			.gated = true,
		};
		ARRAY_PUSH(&judgement->results, result);
	}
	return 0;
}

/* getrusage() would count the peak of whoever started us. */
static long peak_kib(void)
{
	struct diag diag;
	AUTO_FREE char *status = NULL;
	if (file_read("/proc/self/status", BUFSIZ, &status, NULL, &diag) < 0)
		return 0;
	const char *peak = strstr(status, "VmHWM:");
	return peak ? strtol(peak + strlen("VmHWM:"), NULL, 10) : 0;
}

static int measure(char **words, bool verbose, struct diag *diag)
{
	AUTO_JUDGEMENT struct judgement judgement = { 0 };
	TRY(make_up(&judgement, strtoul(words[1], NULL, 10), strtoul(words[2], NULL, 10), diag));

	long before_kib = peak_kib();
	int64_t before_ns = clock_read_ns(CLOCK_PROCESS_CPUTIME_ID);
	TRY(report_write(words[0], stdout, &judgement, &(struct report_options){ .verbose = verbose }, diag));
	fflush(stdout);
	fprintf(stderr, "%.1f %.1f\n",
		(double)(clock_read_ns(CLOCK_PROCESS_CPUTIME_ID) - before_ns) / NS_PER_MS,
		(double)(peak_kib() - before_kib) * 1024 / 1e6);
	return 0;
}

int main(int argc, char **argv)
{
	struct diag diag = { "usage: bench-report FORMAT SERIES FAILING [verbose]" };
	if (argc >= 4 && measure(argv + 1, argc > 4, &diag) == 0)
		return EXIT_SUCCESS;
	diag_print(&diag);
	return EXIT_FAILURE;
}
