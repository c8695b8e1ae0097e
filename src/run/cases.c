/* cases.c: from the tallies of each repeat to a run for each case. A command that reports cases has no count
 * of its own, since a new case would then fail it. */
#include <inttypes.h>

#include "model/conditions.h"
#include "model/series.h"
#include "run/repeat.h"
#include "util/cleanup.h"

static struct run_case *find_case(struct job *job, const char *name)
{
	struct run_cases *cases = &job->cases;
	size_t index;

	if (keyset_add(&cases->names, name, &index))
		ARRAY_PUSH(&cases->items, ((struct run_case){ .readings.phase = job->readings.phase }));
	return &cases->items.items[index];
}

/* The figures of a benchmark are those of one iteration. */
static struct repeat figures_of(const struct case_tally *tally, size_t n_counts, struct arena *arena)
{
	quantity iterations = tally->iterations > 0 ? tally->iterations : 1;
	struct repeat figures = { .end.wall_ns = (int64_t)(tally->wall_ns / iterations),
				  .counts =
					  arena_copy(arena, tally->counts, n_counts, sizeof(struct count)) };

	for (size_t i = 0; i < n_counts; i++)
		figures.counts[i].value /= iterations;
	return figures;
}

int job_gather(struct job *job, const struct repeat *repeat,
	       int (*add)(struct job *job, const struct repeat *repeat, struct diag *diag), struct diag *diag)
{
	const struct case_tallies *tallies = &repeat->cases;

	job->cases.are_reported |= tallies->has_begun;
	job->cases.company = job->cases.company ?: tallies->company;
	if (!job->request->is_plain && (!job->cases.are_reported || repeat->region_opened))
		TRY(add(job, repeat, diag));

	ARRAY_FOREACH(tally, &tallies->items) {
		if (!tally->counts || tally->outcome == CASE_SKIPPED)
			continue;

		AUTO_ARENA struct arena arena = { 0 };
		struct repeat figures = figures_of(tally, tallies->n_counts, &arena);
		struct run_case *item =
			find_case(job, tallies->names.keys.items[tally - tallies->items.items].bytes);

		item->failed |=
			tally->outcome == CASE_UNTOLD ? !job->end->passed : tally->outcome == CASE_FAILED;
		item->iterations = tally->iterations;
		item->syscalls =
			tally->syscalls ? arena_strdup(&job->arena, tally->syscalls) : item->syscalls;
		item->readings.quiet = job->readings.quiet || item != job->cases.items.items;
		figures.of_case = &item->readings;
		TRY(add(job, &figures, diag));
	}
	return 0;
}

static int give_case(struct job *job, struct run_case *item, const char *shared, struct diag *diag)
{
	const struct run_sink *sink = &job->request->sink;
	AUTO_ARENA struct arena arena = { 0 };
	char number[NUMBER_TEXT_MAX];
	struct run run = job->run;

	run.id = run_new_id();
	run.test =
		case_name(run.test, job->cases.names.keys.items[item - job->cases.items.items].bytes, &arena);
	run.failed = item->failed;
	run.status = item->failed ? run.status ?: 1 : job->plan->expect_exit;
	run.machine.conditions = conditions_with(shared, TAG_SYSCALLS, item->syscalls, &arena);
	run.machine.conditions = conditions_with(
		run.machine.conditions, TAG_ITERATIONS,
		item->iterations > 0 ? number_format(number, item->iterations) : NULL, &arena);
	readings_finish(&item->readings, &run);
	TRY(name_check("case", run.test, diag));
	return sink->take(sink->context, &run, diag);
}

int job_give_runs(struct job *job, struct diag *diag)
{
	const struct run_sink *sink = &job->request->sink;
	struct arena *arena = &job->arena;
	const char *shared = job->run.machine.conditions;

	if (job->run.n_readings > 0)
		TRY(sink->take(sink->context, &job->run, diag));
	if (job->cases.items.count > 1)
		shared = conditions_with(shared, TAG_COMPANY,
					 arena_printf(arena, "%016" PRIx64, job->cases.company), arena);
	ARRAY_FOREACH(item, &job->cases.items)
		TRY(give_case(job, item, shared, diag));
	return 0;
}

void run_cases_free(struct run_cases *cases)
{
	ARRAY_FOREACH(item, &cases->items)
		readings_free(&item->readings);
	array_free(&cases->items);
	keyset_free(&cases->names);
}
