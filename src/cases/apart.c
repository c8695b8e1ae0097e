/* apart.c: measures each case in a process of its own, as harness/harness.h describes. No other case can then
 * have paid for anything that this one uses first. A harness whose hook would disturb the test has all its
 * cases in one such process. */
#include <math.h>
#include <signal.h>

#include "cases/splitting.h"
#include "model/conditions.h"
#include "model/series.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	OUTPUT_MAX_BYTES = 256 << 20,
	ITERATIONS_STEP = 10,
	ITERATIONS_MAX = 1000 * 1000,
	PROFILED_ITERATIONS = 100,
};

/* The instructions, or nanoseconds, that a benchmark's iterations must add up to, so that they outweigh what
 * two starts of its program differ by. */
#define ENOUGH_WORK 1e7
#define WORK_FOR_NOISE 200.0 /* times the noise of a harness, if that is more */

struct apart {
	struct splitting *splitting;
	struct keyset blank_commands;
	ARRAY(struct run) blanks; /* by the index of the command */
	size_t n_unfit;
	bool is_interrupted;
	struct arena arena;
};

static void apart_free(struct apart *apart)
{
	keyset_free(&apart->blank_commands);
	array_free(&apart->blanks);
	arena_free(&apart->arena);
}

/* What one execution gave. */
struct trial {
	const char *name; /* of the case, in full */
	struct run run;
	bool has_run;
	bool is_reported; /* by the command itself, so that nothing need be taken off */
	enum harness_outcome outcome;
	struct arena *arena;
};

static int keep_run(void *context, const struct run *run, struct diag *diag)
{
	struct trial *trial = context;

	(void)diag;
	trial->run = run_copy(run, trial->arena);
	trial->has_run = true;
	trial->is_reported = !text_equal(run->test, trial->name);
	trial->run.test = trial->name;
	return 0;
}

struct plan plan_for_part(const struct plan *whole)
{
	struct plan plan = *whole;

	plan.expect_exit = 0;
	plan.stat_values.count = plan.stat_sizes.count = plan.stat_commands.count = plan.preparations.count =
		0;
	plan.region = plan.stats = plan.rts = plan.summary = plan.append = false;
	plan.keep_csv = plan.output = NULL;
	return plan;
}

static struct plan plan_for_case(const struct plan *whole, const char *name, const char *output)
{
	struct plan plan = plan_for_part(whole);

	plan.name = name;
	plan.stdin_path = plan.stdin_path ?: "/dev/null";
	plan.stdout_path = plan.stderr_path = output;
	return plan;
}

/* The request has the sink and the filter. The name is that of the plan, and so of what is profiled. */
static int execute_unseen(struct apart *apart, struct run_request request,
			  const struct harness_command *command, const char *name, struct run_end *end,
			  struct diag *diag)
{
	struct splitting *splitting = apart->splitting;
	AUTO_FREE char *output = text_printf("%s/output", splitting->call.scratch);
	struct plan plan = plan_for_case(request.plan, name, output);

	if (plan.profiled_test && case_of_test(plan.profiled_test, name))
		plan.profiled_test = name;
	if (splitting->timeout_s > 0)
		plan.timeout_s = splitting->timeout_s;
	request.plan = &plan;
	request.words = command->words.items;
	request.changes = command->changes.items;
	sigprocmask(SIG_SETMASK, &splitting->mask, NULL);
	TRY(run_measure(&request, end, diag));
	if (end->signal == SIGINT || end->signal == SIGTERM || end->signal == SIGHUP ||
	    end->signal == SIGQUIT) {
		*splitting->end = *end;
		apart->is_interrupted = true;
	}
	return 0;
}

static int execute(struct apart *apart, const struct harness_command *command, struct trial *trial,
		   struct diag *diag)
{
	struct run_request request = *apart->splitting->request;

	request.sink = (struct run_sink){ keep_run, trial };
	return execute_unseen(apart, request, command, trial->name, &(struct run_end){ 0 }, diag);
}

static int isolate(struct apart *apart, const struct harness_case *item, unsigned times,
		   struct harness_command *ret, struct diag *diag)
{
	struct splitting *splitting = apart->splitting;

	string_list_extend(&ret->words, splitting->call.command);
	return splitting->harness->isolate(&splitting->call, item, times, ret, diag);
}

static int try_case(struct apart *apart, const struct harness_case *item, unsigned times, struct trial *trial,
		    struct diag *diag)
{
	const struct harness *harness = apart->splitting->harness;
	struct harness_call *call = &apart->splitting->call;
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_FREE char *path = text_printf("%s/output", call->scratch);
	AUTO_FREE char *output = NULL;

	trial->has_run = false;
	TRY(isolate(apart, item, times, &command, diag));
	TRY(execute(apart, &command, trial, diag));
	if (harness->outcome)
		TRY(file_read(path, OUTPUT_MAX_BYTES, &output, NULL, diag));
	trial->outcome = !trial->has_run ? HARNESS_SKIPPED
			 : output        ? harness->outcome(call, item, output)
					 : HARNESS_RAN;
	return 0;
}

static bool is_good(const struct trial *trial)
{
	return trial->outcome == HARNESS_RAN && !trial->run.failed;
}

static int subtract_blank(struct apart *apart, const struct harness_case *item, struct trial *trial,
			  struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	TRY(isolate(apart, item, 0, &command, diag));

	AUTO_FREE char *words = text_shell_join(command.words.items);
	AUTO_FREE char *changes = text_shell_join(command.changes.items ?: WORDS(""));
	size_t index;
	if (keyset_add(&apart->blank_commands, arena_printf(trial->arena, "%s %s", changes, words), &index)) {
		struct trial blank = { trial->name, .arena = &apart->arena };
		int result = execute(apart, &command, &blank, diag);
		ARRAY_PUSH(&apart->blanks, blank.run);
		TRY(result);
	}
	run_subtract(&trial->run, &apart->blanks.items[index], 1, trial->arena);
	return 0;
}

/* The run's instructions, or failing those its time. */
static quantity work_of(const struct run *run)
{
	quantity work = 0;

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++)
		if (reading->n_samples > 0 && reading->samples[0] > 0 &&
		    (metric_counts_instructions(reading->metric) ||
		     (work == 0 && metric_is_named(reading->metric, "wall-time"))))
			work = reading->samples[0];
	return work;
}

/* The steps are coarse, so that two commits mostly end at the same number. One that cannot be the last is
 * passed over. */
static int try_benchmark(struct apart *apart, const struct harness_case *item, struct trial *trial,
			 struct diag *diag)
{
	quantity enough = fmax(ENOUGH_WORK, WORK_FOR_NOISE * apart->splitting->harness->noise);
	unsigned times = 1, most = apart->splitting->harness->most_iterations ?: ITERATIONS_MAX;

	for (;; times *= ITERATIONS_STEP) {
		struct trial fewer = { trial->name, .arena = trial->arena };
		TRY(try_case(apart, item, times, &fewer, diag));
		*trial = fewer;
		if (is_good(&fewer) && !fewer.is_reported)
			TRY(try_case(apart, item, 2 * times, trial, diag));
		if (!is_good(trial) || apart->is_interrupted)
			return 0;
		run_subtract(&trial->run, trial->is_reported ? NULL : &fewer.run, times, trial->arena);

		quantity work = work_of(&trial->run) * times;
		if (work >= enough || times >= most)
			break;
		if (work * ITERATIONS_STEP * ITERATIONS_STEP < enough && times * ITERATIONS_STEP < most)
			times *= ITERATIONS_STEP;
	}

	/* A rehearsal's script goes by the run's id, and this run is no longer that of one command. */
	trial->run.id = run_new_id();

	/* A hook may have divided the count already. */
	const char **text = &trial->run.machine.conditions;
	quantity iterations = times * fmaxl(1, conditions_scale(*text).iterations);
	char number[NUMBER_TEXT_MAX];
	*text = conditions_with(conditions_without(*text, TAG_ITERATIONS, trial->arena), TAG_ITERATIONS,
				number_format(number, iterations), trial->arena);
	return 0;
}

/* A case that passes only among the others must not fail a suite that passes. */
static void excuse(struct apart *apart, struct trial *trial)
{
	const char *told = trial->run.failed ? NULL : apart->splitting->call.why_missed;
	const char *why = told                                    ? told
			  : apart->splitting->harness->runs_again ? "the case fails when it runs again"
			  : trial->run.failed                     ? "the case fails when it runs alone"
								  : "the case cannot be run alone";
	struct reading *readings = (struct reading *)trial->run.readings;

	for (size_t i = 0; i < trial->run.n_readings; i++)
		readings[i] = (struct reading){ readings[i].metric, readings[i].unit, READING_UNAVAILABLE,
						.why = why };
	trial->run.failed = false;
	if (apart->n_unfit++ == 0)
		diag_set(&apart->splitting->report->warning,
			 told ? NULL
			      : "make it independent of the other cases, or set 'cases = no' for its test",
			 "'%s' is not measured, because %s", trial->name, why);
}

static int measure_case(struct apart *apart, const struct harness_case *item, struct diag *diag)
{
	struct splitting *splitting = apart->splitting;
	const struct plan *plan = splitting->request->plan;
	AUTO_ARENA struct arena arena = { 0 };
	struct trial trial = { case_name(plan->name, item->name, &arena), .arena = &arena };

	if (item->is_benchmark && !plan->profiled_test)
		TRY(try_benchmark(apart, item, &trial, diag));
	else
		TRY(try_case(apart, item, item->is_benchmark ? PROFILED_ITERATIONS : 1, &trial, diag));
	if (is_good(&trial) && !item->is_benchmark && !trial.is_reported && !plan_is_uncounted(plan))
		TRY(subtract_blank(apart, item, &trial, diag));
	if (apart->is_interrupted || trial.outcome == HARNESS_SKIPPED)
		return 0;
	if (trial.outcome == HARNESS_MISSED || (trial.run.failed && splitting->end->status == 0))
		excuse(apart, &trial);
	return splitting_take(splitting, &trial.run, diag);
}

static int run_plainly(struct splitting *splitting, struct diag *diag)
{
	struct run_request request = *splitting->request;
	struct plan plan = *request.plan;

	plan.cases = plan.region = plan.costs = plan.steady = plan.clean_env = false;
	plan.events.count = 0;
	plan.repeats = 1;
	request.plan = &plan;
	request.sink = (struct run_sink){ splitting_take, splitting };
	request.is_plain = true;
	return run_measure(&request, splitting->end, diag);
}

/* Runs the test plainly. Returns whether it has come to its end, so that its cases are worth measuring. */
static int begin(struct apart *apart, struct diag *diag)
{
	struct splitting *splitting = apart->splitting;

	TRY(harness_scratch(&splitting->call, diag));
	if (!splitting->has_whole)
		TRY(run_plainly(splitting, diag));
	return !splitting->end->signal && splitting->end->status != RUN_TIMED_OUT;
}

static void count_unfit(const struct apart *apart)
{
	if (apart->n_unfit > 1)
		diag_prefix(&apart->splitting->report->warning, "one of %zu such cases", apart->n_unfit);
}

/* A run that is no case's would be the count of a command that is not the test's. */
static int take_again(void *context, const struct run *run, struct diag *diag)
{
	struct apart *apart = context;
	struct splitting *splitting = apart->splitting;
	AUTO_ARENA struct arena arena = { 0 };
	struct trial trial = { run->test, run_copy(run, &arena) };

	if (!case_of_test(run->test, splitting->request->plan->name))
		return 0;
	if (run->failed && splitting->end->status == 0)
		excuse(apart, &trial);
	return splitting_take(splitting, &trial.run, diag);
}

int splitting_measure_again(struct splitting *splitting, const struct harness_command *command,
			    struct case_filter cases, struct diag *diag)
{
	AUTO(apart_free) struct apart apart = { splitting };
	struct run_request request = *splitting->request;
	struct run_end end = { 0 };
	int has_ended = begin(&apart, diag);

	if (has_ended <= 0)
		return has_ended;
	request.sink = (struct run_sink){ take_again, &apart };
	request.cases = cases;
	TRY(execute_unseen(&apart, request, command, request.plan->name, &end, diag));
	count_unfit(&apart);
	if (end.status != 0 && splitting->end->status == 0 && apart.n_unfit == 0)
		diag_set(
			&splitting->report->warning, "set 'cases = no' for it, if that lasts",
			"cases of '%s' may be missing, since it ended with status %d when it ran again for them",
			request.plan->name, end.status);
	return 0;
}

int splitting_measure_apart(struct splitting *splitting, struct diag *diag)
{
	AUTO(apart_free) struct apart apart = { splitting };
	int has_ended = begin(&apart, diag);

	if (has_ended <= 0)
		return has_ended;
	ARRAY_FOREACH(item, &splitting->call.cases)
		if (item->is_wanted && !apart.is_interrupted)
			TRY(measure_case(&apart, item, diag));
	count_unfit(&apart);
	return 0;
}
