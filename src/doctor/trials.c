/* trials.c: each counter's noise and overhead, through the real `perfward run` and a scratch store. */
#include <math.h>
#include <string.h>

#include "counter/counter.h"
#include "doctor/doctor.h"
#include "process/interrupt.h"
#include "stats/basic.h"
#include "store/store.h"
#include "util/clock.h"
#include "util/file.h"
#include "util/text.h"

#define BUSY_NAME "busy"

enum {
	ROUNDS = 3
};

static const char *const idle_command[] = { "/bin/sh", "-c", ":", NULL };
static const char *const busy_command[] = { "/bin/sh", "-c",
					    "i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done", NULL };

struct bench {
	char *self;
	char *scratch;
	double idle_ms;
	double busy_ms;
};

/* The least time that the command takes after the words of prefix. */
static int time_command(const char *const *prefix, const char *const *command, double *ret_ms,
			struct diag *diag)
{
	AUTO_ARRAY string_list argv = { 0 };
	string_list_extend(&argv, prefix);
	string_list_extend(&argv, command);
	struct spawn spawn = { .argv = argv.items, .env = WORDS("PERFWARD_EVENTS", "PERFWARD_REPEAT") };

	*ret_ms = INFINITY;
	for (int round = 0; round < ROUNDS; round++) {
		int64_t start_ns = clock_monotonic_ns();
		TRY(interrupt_run(&spawn, diag));
		*ret_ms = fmin(*ret_ms, (double)(clock_monotonic_ns() - start_ns) / NS_PER_MS);
	}
	return 0;
}

static int time_run(const struct bench *bench, const char *store, const char *counter, const char *name,
		    const char *const *command, double *ret_ms, struct diag *diag)
{
	const char *const *run =
		WORDS(bench->self, "run", "--config=/dev/null", "--db", store, "--counter", counter, "-n",
		      name, "--commit=0000000000000000000000000000000000000000", "--");
	return time_command(run, command, ret_ms, diag);
}

struct gathered {
	struct arena *arena;
	const char *metric;
	const char *why; /* it counts no instructions */
	quantity values[ROUNDS];
	size_t count;
};

/* Takes instructions where they were counted, else the task's time. */
static int gather(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct gathered *gathered = context;
	const struct reading *best = NULL;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		bool instructions = metric_counts_instructions(reading->metric);
		if (reading->n_samples > 0 &&
		    (instructions || (!best && text_ends_with(reading->metric, "/task-clock"))))
			best = reading;
		if (instructions && reading->why)
			gathered->why = arena_strdup(gathered->arena, reading->why);
	}
	if (!best || run->failed || gathered->count == ROUNDS)
		return 0;
	gathered->values[gathered->count++] = best->samples[0];
	gathered->metric = metric_name(best->metric);
	arena_keep(gathered->arena, &gathered->metric);
	return 0;
}

static int try_counter(struct diagnosis *diagnosis, const struct bench *bench, const char *counter,
		       struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s.db", bench->scratch, counter);
	double idle_ms;
	double busy_ms;
	TRY(time_run(bench, path, counter, "idle", idle_command, &idle_ms, diag));
	TRY(time_run(bench, path, counter, BUSY_NAME, busy_command, &busy_ms, diag));

	AUTO_STORE struct store *store = NULL;
	struct gathered gathered = { .arena = &diagnosis->arena };
	TRY(store_open(path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ .pattern.test = BUSY_NAME },
			   &(struct run_sink){ gather, &gathered }, diag));
	if (gathered.count < ROUNDS) {
		doctor_add(diagnosis, counter, gathered.why ?: "use another counter", "counted nothing");
		return 0;
	}

	quantity median = stats_median(gathered.values, ROUNDS);
	struct trial trial = {
		.counter = counter,
		.metric = gathered.metric,
		.noise = (double)((gathered.values[ROUNDS - 1] - gathered.values[0]) / median),
		.start_ms = fmax(0, idle_ms - bench->idle_ms),
		.slowdown = fmax(1, (busy_ms - idle_ms) / (bench->busy_ms - bench->idle_ms)),
	};
	ARRAY_PUSH(&diagnosis->trials, trial);
	return 0;
}

static int name_default(struct diagnosis *diagnosis, const struct counter_request *request, struct diag *diag)
{
	const struct counter_kind *chosen;
	TRY(counter_choose(NULL, request, &chosen, diag));

	ARRAY_FOREACH(trial, &diagnosis->trials)
		if (text_equal(trial->counter, chosen->name) && metric_counts_instructions(trial->metric)) {
			doctor_add(diagnosis, "default counter", NULL, "%s, which gates %s", chosen->name,
				   trial->metric);
			return 0;
		}
	doctor_add(diagnosis, "default counter", "install Valgrind, or choose a metric with --window",
		   "%s, which counts no instructions here, so nothing is gated by default", chosen->name);
	return 0;
}

static void bench_free(struct bench *bench)
{
	free(bench->self);
	file_remove_scratch(&bench->scratch);
}

int doctor_try_counters(struct diagnosis *diagnosis, struct diag *diag)
{
	AUTO(bench_free) struct bench bench = { 0 };
	AUTO(event_list_free) struct event_list events = { 0 };
	const struct counter_request request = { .events = &events, .perf = text_getenv("PERFWARD_PERF") };
	const char *const *alone = (const char *const[]){ NULL };

	TRY(event_list_add(&events, EVENTS_DEFAULT, true, diag));
	TRY(file_own_path(&bench.self, diag));
	TRY(file_make_scratch(&bench.scratch, diag));
	TRY(time_command(alone, idle_command, &bench.idle_ms, diag));
	TRY(time_command(alone, busy_command, &bench.busy_ms, diag));

	for (const struct counter_kind *const *kind = counter_kinds; *kind; kind++) {
		struct diag problem = { 0 };
		if ((*kind)->available(&request, &problem) < 0)
			doctor_add(diagnosis, (*kind)->name,
				   *problem.hint ? problem.hint : "use another counter",
				   "the counter is unavailable: %s", problem.cause);
		else
			TRY(try_counter(diagnosis, &bench, (*kind)->name, diag));
	}
	return name_default(diagnosis, &request, diag);
}
