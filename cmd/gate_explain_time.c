/* gate_explain_time.c: the part of gate --explain for a paired failure that instructions do not account for.
 * The test is timed once more in the checkouts that paired timing has built, with perf sampling it. */
#include <math.h>

#include "explain/time.h"
#include "gate_paired.h"
#include "plan/selection.h"
#include "util/text.h"

/* The tests that fail share this budget, within these limits for each. */
#define SHARED_BUDGET_S 30.0
#define LEAST_BUDGET_S 1.0
#define MOST_BUDGET_S 5.0

struct retiming {
	struct gate *gate;
	const struct judgement *judgement;
	const struct result *result;
};

static double choose_budget_s(const struct judgement *judgement)
{
	AUTO_KEYSET struct keyset tests = { 0 };
	ARRAY_FOREACH(result, &judgement->results)
		if (!result->pass && result->paired.pairs > 0)
			keyset_add(&tests,
				   selection_key(result->series.test, result->series.way, &tests.arena),
				   NULL);
	return fmin(fmax(SHARED_BUDGET_S / (double)tests.keys.count, LEAST_BUDGET_S), MOST_BUDGET_S);
}

static int time_again(void *context, struct breakdown *breakdown, struct diag *diag)
{
	const struct retiming *retiming = context;
	const struct series *series = &retiming->result->series;
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_PLAN struct plan plan = { .in_turns = retiming->result->paired.pairing != PAIRING_TOGETHER };

	string_list_add(&plan.only, selection_key(series->test, series->way, &arena));
	const struct timing_request request = { .budget_s = choose_budget_s(retiming->judgement),
						.breakdown = breakdown };
	return gate_time_sides(retiming->gate, retiming->judgement, &plan, request, diag);
}

int gate_explain_time(struct gate *gate, const struct judgement *judgement, const struct result *result,
		      struct arena *arena, const struct causes *ret[N_CLOCKS], struct diag *diag)
{
	struct retiming retiming = { gate, judgement, result };
	AUTO(git_edits_free) struct git_edits edits = { 0 };
	AUTO(explanation_free)
	struct explanation explanation = { .test = result->series.test, .edits = &edits };
	const struct time_request request = { metric_is_of_compilation(result->series.metric) ? PHASE_COMPILE
											      : PHASE_RUN,
					      SIZE_MAX, time_again, &retiming };

	TRY(gate_open_base(gate, result->baseline_commit, diag));
	TRY(git_list_edits(gate->project->git, gate->of_base.revision.commit, &gate->project->revision,
			   &edits, diag));
	TRY(explanation_time(&explanation, &request, diag));
	for (enum clock clock = 0; clock < N_CLOCKS; clock++)
		ret[clock] = explanation_time_causes(&explanation, clock, arena);
	return 0;
}
