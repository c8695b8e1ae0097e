/* store.c: stores the summary of a watch as a run with one reading for each figure, so that check can judge
 * it like any other. */
#include <math.h>

#include "counter/counter.h"
#include "store/store.h"
#include "util/clock.h"
#include "util/text.h"
#include "watch/watch.h"

static void fill_reading(const struct watched_ratio *watched, int summary, struct arena *arena,
			 struct reading *reading)
{
	*reading = (struct reading){
		.metric =
			arena_printf(arena, PHASE_RUN "/%s.%s", watched->ratio.name, summary_names[summary]),
		.user_only = watched->narrowed,
	};
	if (isnan(watched->summary[summary])) {
		reading->state = READING_UNMEASURED;
		reading->why = "every interval was uncounted or zero; watch for longer, or something busier";
	} else {
		reading->state = watched->n_points[POINT_SCALED] ? READING_SCALED : READING_COUNTED;
		reading->samples = &watched->summary[summary];
		reading->n_samples = 1;
	}
}

int watch_store(const struct watch *watch, const struct watch_options *options, const struct series *key,
		struct project *project, struct diag *diag)
{
	AUTO_ARENA struct arena arena = { 0 };
	struct reading readings[WATCH_MAX_RATIOS * N_SUMMARIES];
	size_t n_readings = watch->ratios.count * N_SUMMARIES;
	for (size_t i = 0; i < n_readings; i++)
		fill_reading(&watch->ratios.items[i / N_SUMMARIES], (int)(i % N_SUMMARIES), &arena,
			     &readings[i]);

	AUTO_FREE char *command = options->scope.command ? text_shell_join(options->scope.command) : NULL;
	const struct run run = {
		.id = run_new_id(),
		.revision = project->revision,
		.env = key->env,
		.test = key->test,
		.way = key->way,
		.time_ms = clock_unix_ms(),
		.command = command,
		.status = watch->outcome.status,
		.failed = watch->outcome.status != 0,
		.counter = counter_perf.name,
		.machine = watch->machine,
		.readings = readings,
		.n_readings = n_readings,
	};

	AUTO_STORE struct store *store = NULL;
	TRY(store_open(project->store_path, STORE_WRITE, &store, diag));
	TRY(store_add(store, &run, STORE_AS_NEWEST, diag));
	return 0;
}
