/* gate_paired.c: gate --paired, which times each test in the base's build and in yours. Yours is a fresh
 * copy, so that both sides lie on one file system, under paths of one length, with nothing left over in
 * either. */
#include "gate.h"
#include "judge/policy.h"
#include "timing/timing.h"

static void list_renames(const struct judgement *judgement, rename_list *ret)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (result->former_name)
			ARRAY_PUSH(ret, ((struct rename){ result->former_name, result->series.test }));
}

int gate_time(struct gate *gate, const struct judgement *judgement, double budget_s, struct diag *diag)
{
	const char *base = gate->base.commit ?: judgement->base;
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_PLAN struct plan plan = { .own_tests_only = !gate->needs_comparison };
	AUTO_ARRAY rename_list renames = { 0 };
	if (!base)
		return 0;

	TRY(policy_load(&policy, gate->check, gate->project->root, diag));
	TRY(gate_open_base(gate, base, diag));
	TRY(gate_open_copy(gate, diag));
	plan_inherit(&plan, gate->plan, PLAN_ANY);
	list_renames(judgement, &renames);

	fprintf(stderr, "Timing the tests against %.*s\n", GIT_SHOWN(base));
	const struct timing_request request = { &plan,
						budget_s,
						&policy.windows,
						gate->of_base.revision.commit,
						{ recording_take, &gate->recording } };
	const struct timed_checkouts checkouts = { { &gate->of_base, &gate->copy }, gate->context, renames };
	TRY(timing_suite(&request, &checkouts, diag));
	return recording_flush(&gate->recording, diag);
}
