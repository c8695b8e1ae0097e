/* cases.c: chooses how a test is measured under --cases: with its cases together in one process, with each
 * apart, or whole. It also decides which cases the plan wants. Shards deal out the cases of a harness, but
 * any other test as a whole, since nothing tells its cases before it has run. */
#include <sys/param.h>

#include "cases/splitting.h"
#include "model/conditions.h"
#include "model/series.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/shell.h"
#include "util/text.h"

#define OWN_REGIONS "named regions"

enum {
	STARTER_WORDS_MAX = 16, /* how far into a command a harness's program is looked for */

	/* An execution for the cases hangs if it takes so many times as long as the whole test, and this much
	 * more. */
	PATIENCE_FACTOR = 10,
	LEAST_PATIENCE_S = 30,
};

static void splitting_free(struct splitting *splitting)
{
	selection_close(&splitting->selection);
	harness_call_close(&splitting->call);
	array_free(&splitting->variables);
}

static bool is_in_shard(struct splitting *splitting, const char *name)
{
	bool is_ours = selection_has_in_shard(&splitting->selection, name);
	splitting->report->has_left_out |= !is_ours;
	return is_ours;
}

/* With a NULL own_name, this is about the test's own run. */
static bool is_wanted(void *context, const char *own_name)
{
	struct splitting *splitting = context;
	const struct plan *plan = splitting->request->plan;
	AUTO_ARENA struct arena arena = { 0 };
	bool deals_cases = splitting->harness && own_name && !splitting->has_whole;

	bool is_ours =
		selection_names_case(&splitting->selection, plan->name, own_name, plan->way) &&
		is_in_shard(splitting, deals_cases ? case_name(plan->name, own_name, &arena) : plan->name);
	splitting->report->has_chosen |= is_ours && deals_cases;
	return is_ours;
}

/* Other cases are no part of a benchmark's count. */
static unsigned find_slack(const struct harness *harness, const char *conditions, struct arena *arena)
{
	const char *steady = conditions_get(conditions, CONDITION_STEADY, arena);
	bool is_held = steady && !text_matches_any(WORDS("*random*", "*clock*", "*threads*"), steady);

	return (is_held ? 0 : harness->noise) +
	       (conditions_have(conditions, TAG_ITERATIONS) ? 0 : harness->slack);
}

int splitting_take(void *context, const struct run *run, struct diag *diag)
{
	struct splitting *splitting = context;
	const struct run_sink *sink = &splitting->request->sink;
	const struct harness *harness = splitting->harness;
	AUTO_ARENA struct arena arena = { 0 };
	struct run tagged = *run;
	const char **text = &tagged.machine.conditions;

	if (!case_of_test(run->test, splitting->request->plan->name)) {
		if (!run->failed && !is_wanted(splitting, NULL))
			return 0;
	} else if (run->failed && splitting->request->plan->expect_exit != 0 && splitting->end->passed) {
		return 0; /* it is what makes the test fail as it is meant to */
	} else {
		*text = conditions_with(*text, TAG_CASE, harness ? harness->name : OWN_REGIONS, &arena);
		unsigned slack = harness ? find_slack(harness, *text, &arena) : 0;
		if (slack > 0)
			*text = conditions_with(*text, TAG_SLACK, arena_printf(&arena, "%u", slack), &arena);
	}
	return sink->take ? sink->take(sink->context, &tagged, diag) : 0;
}

/* One execution, in which the command may report cases. command may be NULL. */
static int measure_together(struct splitting *splitting, const struct harness_command *command,
			    struct diag *diag)
{
	struct run_request request = *splitting->request;
	struct plan plan = *request.plan;

	if (plan.profiled_test && case_of_test(plan.profiled_test, plan.name))
		plan.profiled_test = plan.name;
	request.plan = &plan;
	request.sink = (struct run_sink){ splitting_take, splitting };
	request.cases = (struct case_filter){ is_wanted, splitting };
	request.words = command ? command->words.items : request.words;
	request.changes = command ? command->changes.items : NULL;
	return run_measure(&request, splitting->end, diag);
}

static int leave_out(struct splitting *splitting)
{
	splitting->report->is_left_out = splitting->report->may_leave_out && !splitting->has_whole;
	return 0;
}

/* Returns whether there is any reason to run the test. One without cases may yet fail. */
static int list_cases(struct splitting *splitting, struct diag *diag)
{
	struct harness_call *call = &splitting->call;
	bool is_any_wanted = false;

	call->cases.count = 0;
	TRY(splitting->harness->list(call, diag));
	ARRAY_FOREACH(item, &call->cases)
		is_any_wanted |= item->is_wanted = is_wanted(splitting, item->name);
	return is_any_wanted || call->cases.count == 0;
}

/* A harness that cannot be prepared must not keep its test from running, nor from being measured. */
static int measure_whole_instead(struct splitting *splitting, struct diag *diag)
{
	struct diag *warning = &splitting->report->warning;

	*warning = *diag;
	diag_prefix(warning, "'%s' is measured as a whole, since its %s cases cannot be told apart",
		    splitting->request->plan->name, splitting->harness->name);
	splitting->harness = NULL;
	return splitting->has_whole ? 0 : measure_together(splitting, NULL, diag);
}

/* Only the wanted cases are counted all the same. A retry or a rematch needs exactly the company that it
 * names. */
static bool runs_all_cases(const struct plan *plan)
{
	return plan->runs_all_cases || (plan->expect_exit != 0 && plan->only.count == 0);
}

static int measure_harness(struct splitting *splitting, struct diag *diag)
{
	const struct harness *harness = splitting->harness;
	struct harness_call *call = &splitting->call;
	AUTO(harness_command_free) struct harness_command command = { 0 };
	bool is_listed =
		harness->list && !selection_is_whole(call->plan, true) && !runs_all_cases(call->plan);

	TRY(run_variables(call->plan, &call->arena, &splitting->variables, diag));
	call->variables = splitting->variables.items;
	string_list_extend(&command.words, splitting->request->words ?: call->command);
	string_list_extend(&command.changes, splitting->request->changes ?: WORDS(NULL));

	int is_needed = is_listed ? list_cases(splitting, diag) : 1;
	int is_hooked = is_needed > 0 && harness->hook ? harness->hook(call, &command, diag) : 0;
	if (is_hooked > 0 && (harness->runs_again || splitting->has_whole))
		return splitting_measure_again(splitting, &command,
					       (struct case_filter){ is_wanted, splitting }, diag);
	if (is_hooked > 0)
		return measure_together(splitting, &command, diag);
	if (is_hooked == 0 && !is_listed)
		is_needed = list_cases(splitting, diag);
	if (is_hooked < 0 || is_needed < 0)
		return measure_whole_instead(splitting, diag);
	return is_needed ? splitting_measure_apart(splitting, diag) : leave_out(splitting);
}

/* A harness that a shell or another program starts cannot be given a hook or flags, and its user should know.
 */
static void warn_of_hidden_harness(struct splitting *splitting)
{
	const struct plan *plan = splitting->request->plan;
	const char *const *command = splitting->request->command;
	AUTO_ARRAY string_list words = { 0 };

	if (!text_equal(command[1], "-c") || !command[2])
		string_list_extend(&words, command + 1);
	else if (shell_split(command[2], &splitting->call.arena, &words, &(struct diag){ 0 }) < 0)
		return;
	for (size_t i = 0; i < MIN(words.count, STARTER_WORDS_MAX); i++) {
		AUTO(harness_call_close) struct harness_call call;
		harness_call_open(&call, plan, words.items + i);
		const struct harness *harness = harness_recognise(&call);
		if (!harness)
			continue;
		diag_set(
			&splitting->report->warning,
			"start it directly: quote any wildcard, and set its folder and variables in perfward.ini",
			"'%s' is measured as a whole, since '%s' stands before its %s program", plan->name,
			command[0], harness->name);
		return;
	}
}

static int measure_whole(struct splitting *splitting, struct diag *diag)
{
	struct run_request request = *splitting->request;
	const struct harness *harness = request.target ? NULL : harness_of_benchmarks(&splitting->call);
	AUTO_PLAN struct plan plan = { 0 };

	plan_inherit(&plan, request.plan, PLAN_ANY);
	conditions_add(&plan.conditions, &splitting->call.arena, TAG_BENCHMARKS,
		       harness ? harness->name : NULL);
	request.plan = &plan;
	return run_measure(&request, splitting->end, diag);
}

/* No case has the test's start-up and its shared fixtures, so --full first measures it as a plain gate does.
 * That run gives the status and the output, and whatever then goes wrong with the cases cannot fail the test.
 */
static int measure_whole_and_cases(struct splitting *splitting, struct diag *diag)
{
	struct run_request request = *splitting->request;
	struct plan plan = *request.plan;
	int64_t started_ns = clock_monotonic_ns();

	plan.cases = false;
	if (!string_list_contains(&plan.attributed_tests, plan.name))
		plan.attribution = NULL;
	request.plan = &plan;
	request.changes = NULL;
	TRY(run_measure(&request, splitting->end, diag));
	if (!splitting->end->passed && plan_implies(splitting->request->plan, "cases"))
		return 0;
	splitting->has_whole = true;
	splitting->timeout_s = LEAST_PATIENCE_S +
			       PATIENCE_FACTOR * (double)(clock_monotonic_ns() - started_ns) / NS_PER_SECOND;
	sigprocmask(SIG_SETMASK, &splitting->mask, NULL);
	return measure_harness(splitting, diag);
}

/* The count of a program that times benchmarks means nothing. A whole is judged beside all of its cases, so
 * it cannot be had if --cases is given by name and deals those out to shards. */
static bool wants_whole_too(struct splitting *splitting)
{
	const struct plan *plan = splitting->request->plan;
	return plan->full && (splitting->selection.n_shards <= 1 || plan_implies(plan, "cases")) &&
	       selection_names_case(&splitting->selection, plan->name, NULL, plan->way) &&
	       !harness_of_benchmarks(&splitting->call);
}

int cases_measure(const struct run_request *request, struct run_end *end, struct cases_report *report,
		  struct diag *diag)
{
	const struct plan *plan = request->plan;
	AUTO(splitting_free) struct splitting splitting = { request, end, report };

	harness_call_open(&splitting.call, plan, request->command);
	TRY(selection_open(&splitting.selection, plan, diag));
	if (!plan->cases || request->target)
		return is_wanted(&splitting, NULL) ? measure_whole(&splitting, diag) : leave_out(&splitting);
	if (plan->compile)
		return measure_together(&splitting, NULL, diag);

	splitting.harness = harness_recognise(&splitting.call);
	sigprocmask(SIG_SETMASK, NULL, &splitting.mask);
	if (splitting.harness && wants_whole_too(&splitting))
		return is_in_shard(&splitting, plan->name) ? measure_whole_and_cases(&splitting, diag)
							   : leave_out(&splitting);
	if (splitting.harness)
		return measure_harness(&splitting, diag);
	warn_of_hidden_harness(&splitting);
	return is_in_shard(&splitting, plan->name) ? measure_together(&splitting, NULL, diag)
						   : leave_out(&splitting);
}
