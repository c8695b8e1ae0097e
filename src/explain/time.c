/* time.c: runs a breakdown with a recorder beside it, and says in remarks what the figures cannot show. */
#include "explain/time.h"

#include <math.h>

#include "explain/time_recorder.h"
#include "explain/time_samples.h"
#include "process/interrupt.h"
#include "util/cleanup.h"

struct timer {
	struct explanation *explanation;
	const struct time_request *request;
	struct breakdown breakdown;
	struct recorder recorder;
	struct samples samples;
	struct diag trouble; /* why there are no samples */
};

static void timer_free(struct timer *timer)
{
	array_free(&timer->breakdown.pairs.list);
	recorder_free(&timer->recorder);
	samples_free(&timer->samples);
}

static int start_sampling(void *context, double cpu_ns, struct diag *diag)
{
	struct timer *timer = context;
	if (timer->breakdown.is_benchmark)
		diag_set(&timer->trouble, NULL, "the runs of a benchmark differ in their iterations");
	else
		recorder_start(&timer->recorder, cpu_ns, &timer->trouble);
	return interrupt_check(diag);
}

static int finish_sampling(void *context, struct diag *diag)
{
	struct timer *timer = context;
	struct explanation *explanation = timer->explanation;
	struct pairs *pairs = &timer->breakdown.pairs;
	AUTO_FREE char *text = NULL;

	if (!timer->recorder.perf || recorder_finish(&timer->recorder, explanation->sides[AFTER].wants_stacks,
						     &text, &timer->trouble) < 0)
		return interrupt_check(diag);
	pairs_sort(pairs, CLOCK_CPU);
	samples_read(&timer->samples, text, pairs, explanation->sides);
	if (timer->samples.list.count == 0) {
		diag_set(&timer->trouble, NULL, "perf record took no sample");
		return 0;
	}
	pairs->period_ns = timer->samples.has_gaps ? 0 : timer->samples.period_ns;
	explanation_compare_samples(explanation, &timer->samples, pairs->list.count, timer->breakdown.roots,
				    timer->request->top);
	return interrupt_check(diag);
}

/* Without functions, all the CPU time counts among the others. */
static void take_totals_from_clocks(struct explanation *explanation, const struct parts *cpu)
{
	explanation->others.costs[BEFORE] = explanation->sides[BEFORE].total = round(cpu->before_ns);
	explanation->others.costs[AFTER] = explanation->sides[AFTER].total =
		round(cpu->before_ns + cpu->changes[PART_WHOLE].ns);
	explanation->n_others = 1;
}

/* Whether the test has threads that would run at once, and has mostly had to wait for the cores. */
static bool was_crowded(const struct pairs *pairs)
{
	double balance_ns = 0;
	ARRAY_FOREACH(pair, &pairs->list)
		for (const struct lap *lap = pair->laps; lap < pair->laps + N_TIMED_SIDES; lap++)
			balance_ns += lap->parallelism > PARALLEL_FROM ? lap->held_up_ns - lap->wall_ns : 0;
	return balance_ns > 0;
}

static void add_remarks(const struct timer *timer, const struct time_account *account)
{
	struct explanation *explanation = timer->explanation;

	if (was_crowded(&timer->breakdown.pairs))
		explanation_remark(
			explanation,
			"Other work held the cores most of the time, which hides what threads cost each other.");
	if (!account->has_samples) {
		explanation_remark(explanation, "No functions are named, as %s.", timer->trouble.cause);
		return;
	}
	if (!timer->samples.has_kernel && time_part_matters(&account->clocks[CLOCK_CPU], PART_KERNEL))
		explanation_remark(explanation,
				   "The kernel's time is left out of the functions, since sampling it "
				   "takes root or a kernel.perf_event_paranoid of 1.");
	if (timer->samples.has_gaps)
		explanation_remark(explanation, "perf has lost some samples.");
	if (account->pairing == PAIRING_IN_SUITE && explanation->changes.count > 0)
		explanation_remark(explanation, "Only its suite can start the test, so the functions include "
						"those of the driver and of any set-up.");
}

int explanation_time(struct explanation *explanation, const struct time_request *request, struct diag *diag)
{
	AUTO(timer_free) struct timer timer = { explanation, request };
	const struct pairs *pairs = &timer.breakdown.pairs;

	timer.breakdown = (struct breakdown){ explanation->test, request->phase, start_sampling,
					      finish_sampling, &timer };
	explanation->profiler = &profiler_perf;
	explanation->unit = "ns of CPU time";
	TRY(request->time(request->context, &timer.breakdown, diag));

	struct time_account *account = arena_alloc(&explanation->arena, 1, sizeof(*account));
	*account = (struct time_account){ { parts_of(pairs, CLOCK_CPU), parts_of(pairs, CLOCK_WALL) },
					  pairs->list.count,
					  pairs->pairing,
					  timer.samples.list.count > 0 };
	explanation->time = account;
	if (!account->has_samples)
		take_totals_from_clocks(explanation, &account->clocks[CLOCK_CPU]);
	add_remarks(&timer, account);
	return 0;
}

struct chosen_timing {
	const struct chosen_test *chosen;
	const struct revision *const *revisions;
};

static int time_test(void *context, struct breakdown *breakdown, struct diag *diag)
{
	const struct chosen_timing *timing = context;
	struct paired_rerun paired = { timing->revisions[BEFORE], .breakdown = breakdown };
	return timing->chosen->rerun(timing->chosen->context,
				     &(struct rerun){ timing->revisions[AFTER], .paired = &paired }, diag);
}

int explanation_time_test(struct explanation *explanation, const struct chosen_test *chosen,
			  const struct revision *const revisions[N_SIDES], size_t top, struct diag *diag)
{
	struct chosen_timing timing = { chosen, revisions };
	return explanation_time(explanation,
				&(struct time_request){ chosen_test_phase(chosen), top, time_test, &timing },
				diag);
}

struct command_timing {
	const struct explanation *explanation;
	const struct plan *plan;
};

static int time_commands(void *context, struct breakdown *breakdown, struct diag *diag)
{
	const struct command_timing *timing = context;
	AUTO_PLAN struct plan plan = { .name = breakdown->test };

	plan_inherit(&plan, timing->plan, PLAN_TIME);
	const struct timing_request request = { &plan, plan.budget_s, .breakdown = breakdown };
	int result = timing_commands(&request, timing->explanation->labels, &(struct revision){ 0 },
				     STDERR_FILENO, diag);
	if (result == -ENOEXEC)
		diag_hint(diag, "if that is as it should be, end the command with '|| true'");
	return result;
}

int explanation_time_commands(struct explanation *explanation, const struct plan *plan, size_t top,
			      struct diag *diag)
{
	struct command_timing timing = { explanation, plan };
	return explanation_time(explanation, &(struct time_request){ PHASE_RUN, top, time_commands, &timing },
				diag);
}

/* Functions spend only CPU time, so they are no cause of a change that is all waiting or cores. On several
 * cores, the wall time bears only a share of what they spend. */
struct causes *explanation_time_causes(const struct explanation *explanation, enum clock clock,
				       struct arena *arena)
{
	const struct parts *parts = &explanation->time->clocks[clock];
	double change_ns = parts->changes[PART_WHOLE].ns;
	struct cause *items = arena_alloc(arena, CAUSES_MAX, sizeof(*items));
	struct causes *causes = arena_alloc(arena, 1, sizeof(*causes));
	const char *story = time_describe(explanation->time, clock, arena);

	*causes = (struct causes){
		"ns", true, round(change_ns),
		explanation->remark ? arena_printf(arena, "%s %s", story, explanation->remark) : story, items
	};
	ARRAY_FOREACH(change, &explanation->changes) {
		const struct matched_function *function = &change->function;
		quantity size = roundl(change_size(function) * parts->cpu_weight);
		if (causes->count == CAUSES_MAX || !time_part_matters(parts, PART_USER_OR_KERNEL) ||
		    size / change_ns < LEAST_SHARE_OF_TIME)
			continue;

		struct source_spot spot = function->is_foreign
						  ? (struct source_spot){ 0 }
						  : explanation_find_line(explanation, change->match, size);
		struct cause *cause = &items[causes->count++];
		*cause = (struct cause){
			function->name,    function->object,  size,
			.file = spot.file, .line = spot.line, .touched = function->edit.file
		};
		arena_keep(arena, &cause->function);
		arena_keep(arena, &cause->object);
		arena_keep(arena, &cause->file);
	}
	return causes;
}
