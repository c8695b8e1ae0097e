/* trials.c: measures each counter's noise and overhead. It times an idle and a busy shell command, alone and
 * under the real perfward run, and reads the counts back from a scratch store. */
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
	TRIES = 3
};

static const char *const idle_command[] = { "/bin/sh", "-c", ":", NULL };
static const char *const busy_command[] = { "/bin/sh", "-c",
					    "i=0; while [ $i -lt 10000 ]; do i=$((i + 1)); done", NULL };

const char *const doctor_unset_variables[] = {
	"PERFWARD_EVENTS",
	"PERFWARD_REPEAT",
	"PERFWARD_COSTS",
	"PERFWARD_STEADY",
	"PERFWARD_CALLS",
	"PERFWARD_CASES",
	NULL,
};

void doctor_start_run_line(string_list *words, const char *self, const char *store, const char *counter,
			   const char *name)
{
	string_list_extend(words,
			   WORDS(self, "run", "--config=/dev/null", "--db", store, "--counter", counter, "-n",
				 name, "--commit=0000000000000000000000000000000000000000"));
}

/* What all trials share. The times are those of the two commands without perfward. */
struct trial_setup {
	char *self; /* the path of perfward */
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
	struct spawn spawn = { .argv = argv.items, .env = doctor_unset_variables };

	*ret_ms = INFINITY;
	for (int i = 0; i < TRIES; i++) {
		int64_t start_ns = clock_monotonic_ns();
		TRY(interrupt_run(&spawn, diag));
		*ret_ms = fmin(*ret_ms, (double)(clock_monotonic_ns() - start_ns) / NS_PER_MS);
	}
	return 0;
}

static int time_run(const struct trial_setup *setup, const char *store, const char *counter, const char *name,
		    const char *const *command, double *ret_ms, struct diag *diag)
{
	AUTO_ARRAY string_list run = { 0 };
	doctor_start_run_line(&run, setup->self, store, counter, name);
	string_list_add(&run, "--");
	return time_command(run.items, command, ret_ms, diag);
}

/* What the stored runs of the busy command counted. */
struct busy_samples {
	struct arena *arena;
	const char *metric;
	const char *why; /* the reason, if instructions were not counted */
	quantity values[TRIES];
	size_t count;
};

/* Takes instructions where they were counted, else the task's time. */
static int take_sample(void *context, const struct run *run, struct diag *diag)
{
	(void)diag;
	struct busy_samples *samples = context;
	const struct reading *best = NULL;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		bool instructions = metric_counts_instructions(reading->metric);
		if (reading->n_samples > 0 &&
		    (instructions || (!best && text_ends_with(reading->metric, "/task-clock"))))
			best = reading;
		if (instructions && reading->why)
			samples->why = arena_strdup(samples->arena, reading->why);
	}
	if (!best || run->failed || samples->count == TRIES)
		return 0;
	samples->values[samples->count++] = best->samples[0];
	samples->metric = arena_strdup(samples->arena, metric_name(best->metric));
	return 0;
}

static int try_counter(struct diagnosis *diagnosis, const struct trial_setup *setup, const char *counter,
		       struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/%s.db", setup->scratch, counter);
	double idle_ms;
	double busy_ms;
	TRY(time_run(setup, path, counter, "idle", idle_command, &idle_ms, diag));
	TRY(time_run(setup, path, counter, BUSY_NAME, busy_command, &busy_ms, diag));

	AUTO_STORE struct store *store = NULL;
	struct busy_samples samples = { .arena = &diagnosis->arena };
	TRY(store_open(path, STORE_READ, &store, diag));
	TRY(store_each_run(store, &(struct run_filter){ .pattern.test = BUSY_NAME },
			   &(struct run_sink){ take_sample, &samples }, diag));
	if (samples.count < TRIES) {
		doctor_add(diagnosis, counter, samples.why ?: "use another counter", "counted nothing");
		return 0;
	}

	quantity median = stats_median(samples.values, TRIES);
	struct trial trial = {
		.counter = counter,
		.metric = samples.metric,
		.noise = (double)((samples.values[TRIES - 1] - samples.values[0]) / median),
		.start_ms = fmax(0, idle_ms - setup->idle_ms),
		.slowdown = fmax(1, (busy_ms - idle_ms) / (setup->busy_ms - setup->idle_ms)),
	};
	ARRAY_PUSH(&diagnosis->trials, trial);
	return 0;
}

/* The metric that the counter's trial gave or, without trials, that it will give for instructions. */
static const char *foresee_metric(const struct diagnosis *diagnosis, const struct counter_kind *kind,
				  bool has_tried)
{
	struct diag ignored;

	ARRAY_FOREACH(trial, &diagnosis->trials)
		if (text_equal(trial->counter, kind->name))
			return trial->metric;
	if (has_tried)
		return NULL;
	return kind->metrics                      ? kind->metrics->name
	       : counter_probe_pmu(&ignored) == 0 ? "instructions:u"
						  : NULL;
}

static int name_default(struct diagnosis *diagnosis, const struct counter_request *request, bool has_tried,
			struct diag *diag)
{
	const struct counter_kind *chosen;
	TRY(counter_choose(NULL, request, &chosen, diag));

	const char *metric = foresee_metric(diagnosis, chosen, has_tried);
	if (metric && metric_counts_instructions(metric))
		doctor_add(diagnosis, "default counter", NULL, "%s, which gates %s", chosen->name, metric);
	else
		doctor_add(diagnosis, "default counter", "install Valgrind, or choose a metric with --window",
			   "%s, which counts no instructions here, so nothing is gated by default",
			   chosen->name);
	return 0;
}

static void setup_free(struct trial_setup *setup)
{
	free(setup->self);
	file_remove_scratch(&setup->scratch);
}

static int try_counters(struct diagnosis *diagnosis, const struct counter_request *request, struct diag *diag)
{
	AUTO(setup_free) struct trial_setup setup = { 0 };
	const char *const *alone = (const char *const[]){ NULL };

	TRY(file_own_path(&setup.self, diag));
	TRY(file_make_scratch(&setup.scratch, diag));
	TRY(time_command(alone, idle_command, &setup.idle_ms, diag));
	TRY(time_command(alone, busy_command, &setup.busy_ms, diag));

	for (const struct counter_kind *const *kind = counter_kinds; *kind; kind++) {
		struct diag problem = { 0 };
		if (*kind == &counter_exact && !COUNTER_EXACT_IS_PORTED)
			doctor_add(diagnosis, (*kind)->name, NULL,
				   "does not exist for this kind of CPU; cachegrind stands in");
		else if ((*kind)->available(request, &problem) < 0)
			doctor_add(diagnosis, (*kind)->name,
				   *problem.hint ? problem.hint : "use another counter",
				   "the counter is unavailable: %s", problem.cause);
		else
			TRY(try_counter(diagnosis, &setup, (*kind)->name, diag));
	}
	return 0;
}

int doctor_examine_counters(struct diagnosis *diagnosis, bool tries_them, struct diag *diag)
{
	AUTO(event_list_free) struct event_list events = { 0 };
	const struct counter_request request = { .events = &events, .perf = text_getenv("PERFWARD_PERF") };

	TRY(event_list_add(&events, EVENTS_DEFAULT, true, diag));
	if (tries_them)
		TRY(try_counters(diagnosis, &request, diag));
	return name_default(diagnosis, &request, tries_them, diag);
}
