/* cases.c: from the tallies of each repeat to a run for each case. A command that reports cases has no count
 * of its own, since a new case would then fail it. */
#include <inttypes.h>

#include "model/conditions.h"
#include "model/costs.h"
#include "model/series.h"
#include "run/repeat.h"
#include "run/terms.h"
#include "util/cleanup.h"

#define MISSING_WHY "a case ran in some repeats and not in others"
#define MISSING_HINT "give each case the same name every time, or do not repeat the test"

/* One case, while its run is being made. */
struct run_case {
	const char *name;
	struct readings readings;
	repeat_calls_list calls;
	quantity iterations;
	const char *terms; /* as in terms.h, or NULL */
	bool failed;
	struct arena arena;
};

static void run_case_free(struct run_case *item)
{
	readings_free(&item->readings);
	array_free(&item->calls);
	arena_free(&item->arena);
}

bool job_has_own_counts(struct job *job, const struct repeat *repeat)
{
	struct run_cases *cases = &job->cases;

	cases->are_reported |= repeat->cases.has_begun;
	cases->has_own_counts |= !job->request->is_plain && (!cases->are_reported || repeat->region_opened);
	return cases->has_own_counts && (!cases->are_reported || job->plan->region);
}

void job_keep_cases(struct job *job, struct repeat *repeat)
{
	const struct diag *refusal = &repeat->cases.refusal;
	const struct count *rest = &repeat->counts[0];
	struct keyset *warnings = &job->readings.warnings;

	if (!job->plan->cases)
		return;
	job->cases.quiet = job->readings.quiet;
	if (*refusal->cause && keyset_add(warnings, refusal->cause, NULL))
		diag_warn(refusal->hint, "%s", refusal->cause);

	/* What Valgrind has made of the time outside the cases may be why the command has failed. */
	if (repeat->cases.has_begun && job->kind->slows && !job->readings.quiet && rest->why &&
	    (count_has_value(rest) || !job->end->passed) && keyset_add(warnings, rest->why, NULL))
		diag_warn(rest->hint, "%s", rest->why);
	ARRAY_FOREACH(tally, &repeat->cases.items)
		if (tally->outcome == CASE_UNTOLD && !job->end->passed)
			tally->outcome = CASE_FAILED;
	ARRAY_PUSH(&job->cases.repeats, repeat->cases);
	repeat->cases = (struct case_tallies){ 0 };
}

static struct repeat without_counts(struct run_case *item, size_t n_counts, const char *why, const char *hint)
{
	struct count *counts = arena_alloc(&item->arena, n_counts, sizeof(*counts));

	for (size_t i = 0; i < n_counts; i++)
		counts[i] = (struct count){ READING_UNMEASURED, .why = why, .hint = hint };
	return (struct repeat){ .counts = counts, .of_case = { &item->readings, counts[0], counts[0] } };
}

/* The figures of a benchmark are those of one iteration. */
static struct repeat figures_of(const struct job *job, struct run_case *item, const struct case_tally *tally,
				size_t n_counts)
{
	quantity iterations = tally->iterations > 0 ? tally->iterations : 1;
	struct count *counts = arena_copy(&item->arena, tally->counts, n_counts, sizeof(*counts));

	for (struct count *count = counts; count < counts + n_counts; count++) {
		count->value /= count->is_peak ? 1 : iterations;
		if (count->only_if_failed && job->end->passed)
			count->why = count->hint = NULL;
	}
	if (tally->is_left_open && job->end->passed && !counts[0].why) {
		counts[0].why =
			arena_printf(&item->arena, "the command ended inside the case '%s'", item->name);
		counts[0].hint = "the count includes the command's exit, and nothing that was to come after";
	}
	if (tally->syscalls)
		ARRAY_PUSH(&item->calls, ((struct repeat_calls){ counts[1 + COST_SYSCALLS].value,
								 calls_add(tally->syscalls, NULL, iterations,
									   &item->arena) }));
	return (struct repeat){ .counts = counts,
				.of_case = { &item->readings,
					     { READING_COUNTED, tally->wall_ns / iterations },
					     { READING_COUNTED, tally->cpu_ns / iterations } } };
}

static int add_repeats(struct job *job, struct run_case *item, struct diag *diag)
{
	ARRAY_FOREACH(tallies, &job->cases.repeats) {
		const struct case_tally *tally = case_tallies_find(tallies, item->name);
		const struct repeat figures =
			tallies->has_clash ? without_counts(item, job->n_counts, CLASH_WHY, CLASH_HINT)
			: !tally           ? without_counts(item, job->n_counts, MISSING_WHY, MISSING_HINT)
					   : figures_of(job, item, tally, job->n_counts);

		item->failed |= tally && tally->outcome == CASE_FAILED;
		item->iterations = tally ? tally->iterations : item->iterations;
		if (tally && case_tallies_attribute(tallies, tally))
			item->terms = terms_of_execution(job->attribution, tally->number,
							 1 / (tally->iterations > 0 ? tally->iterations : 1),
							 &item->arena);
		TRY(repeat_add_readings(job, &figures, diag));
	}
	return 0;
}

static int add_extra_execution(struct job *job, struct run_case *item, struct diag *diag)
{
	const struct diag *trouble = &job->cases.extra_trouble;
	const struct case_tally *tally = case_tallies_find(&job->cases.extra, item->name);
	const char *why = trouble->cause, *hint = *trouble->hint ? trouble->hint : NULL;

	if (!*why) {
		hint = ONE_EXECUTION;
		if (job->cases.extra.has_clash)
			why = CLASH_WHY;
		else if (!tally || (tally->outcome == CASE_FAILED && !item->failed))
			why = "a case failed or did not run when the command ran again, under the exact counter";
		else if (run_costs_show_far_less(&item->readings, &tally->counts[0], tally->iterations))
			why = "a case did far less work when the command ran again, under the exact counter";
	}

	const struct repeat figures = tally && !*why ? figures_of(job, item, tally, 1 + N_COSTS)
						     : without_counts(item, 1 + N_COSTS, why, hint);
	for (size_t i = 1; *why && i <= N_COSTS; i++)
		figures.counts[i].state = job_state_without_costs(job);
	return repeat_add_declared(job, &figures, counter_costs, figures.counts + 1, diag);
}

/* All cases share the job's warnings, so that each cause is told once. */
static int gather_case(struct job *job, struct run_case *item, struct diag *diag)
{
	item->readings = (struct readings){ .phase = job->readings.phase,
					    .warnings = job->readings.warnings,
					    .quiet = job->cases.quiet };

	int result = add_repeats(job, item, diag);
	item->readings.quiet |= !job->end->passed;
	if (result >= 0 && counter_lacks_costs(job->kind, &job->counting))
		result = add_extra_execution(job, item, diag);
	job->readings.warnings = item->readings.warnings;
	item->readings.warnings = (struct keyset){ 0 };
	return result;
}

static int give_case(struct job *job, const char *name, const char *shared, struct diag *diag)
{
	const struct run_sink *sink = &job->request->sink;
	AUTO(run_case_free) struct run_case item = { name };
	AUTO_ARRAY string_list tags = { 0 };
	char number[NUMBER_TEXT_MAX];
	struct run run = job->run;

	TRY(gather_case(job, &item, diag));
	run.id = run_new_id();
	run.test = case_name(run.test, name, &item.arena);
	run.failed = item.failed;
	run.status = item.failed ? run.status ?: 1 : job->plan->expect_exit;
	conditions_add(&tags, &item.arena, TAG_SYSCALLS, run_costs_typical_calls(&item.calls, &item.arena));
	conditions_add(&tags, &item.arena, TAG_ATTRIBUTION, item.terms);
	conditions_add(&tags, &item.arena, TAG_ITERATIONS,
		       item.iterations > 0 ? number_format(number, item.iterations) : NULL);
	run.machine.conditions = tags.count > 0 ? conditions_join(shared, &tags, &item.arena) : shared;
	readings_finish(&item.readings, &run);
	return sink->take(sink->context, &run, diag);
}

int job_give_runs(struct job *job, struct diag *diag)
{
	const struct run_sink *sink = &job->request->sink;
	AUTO(keyset_free) struct keyset names = { 0 };
	const char *shared = job->cases.conditions;
	uint64_t company = 0;

	if (job->run.n_readings > 0)
		TRY(sink->take(sink->context, &job->run, diag));
	ARRAY_FOREACH(tallies, &job->cases.repeats) {
		company = company ?: tallies->company;
		ARRAY_FOREACH(name, &tallies->names.keys)
			if (case_tallies_find(tallies, name->bytes))
				keyset_add(&names, name->bytes, NULL);
	}
	if (names.keys.count > 1)
		shared = conditions_with(shared, TAG_COMPANY,
					 arena_printf(&job->arena, "%016" PRIx64, company), &job->arena);
	ARRAY_FOREACH(name, &names.keys)
		TRY(give_case(job, name->bytes, shared, diag));
	return 0;
}

void run_cases_free(struct run_cases *cases)
{
	ARRAY_FOREACH(tallies, &cases->repeats)
		case_tallies_free(tallies);
	array_free(&cases->repeats);
	case_tallies_free(&cases->extra);
}
