/* gate_paired.c: gate --paired, which times each test in the base's build and in yours. Yours is a fresh
 * copy, so that both sides lie on one file system, under paths of one length, with nothing left over in
 * either. */
#include "gate_paired.h"
#include "judge/policy.h"

static void list_renames(const struct judgement *judgement, rename_list *ret)
{
	ARRAY_FOREACH(result, &judgement->results)
		if (result->former_name)
			ARRAY_PUSH(ret, ((struct rename){ result->former_name, result->series.test }));
}

int gate_time_sides(struct gate *gate, const struct judgement *judgement, struct plan *plan,
		    struct timing_request request, struct diag *diag)
{
	AUTO_ARRAY rename_list renames = { 0 };

	TRY(gate_open_copy(gate, diag));
	plan->own_tests_only = !gate->needs_comparison;
	plan_inherit(plan, gate->plan, PLAN_ANY);
	list_renames(judgement, &renames);
	request.plan = plan;
	request.against = gate->of_base.revision.commit;
	const struct timed_checkouts checkouts = {
		{ &gate->of_base, &gate->copy }, gate->context, renames, &gate->untimed
	};
	return timing_suite(&request, &checkouts, diag);
}

int gate_time(struct gate *gate, const struct judgement *judgement, double budget_s, struct diag *diag)
{
	const char *base = gate->base.commit ?: judgement->base;
	AUTO_POLICY struct policy policy = { 0 };
	AUTO_PLAN struct plan plan = { 0 };
	if (!base)
		return 0;

	TRY(policy_load(&policy, gate->check, gate->project->root, diag));
	TRY(gate_open_base(gate, base, diag));
	fprintf(stderr, "Timing the tests against %.*s\n", GIT_SHOWN(base));
	const struct timing_request request = { .budget_s = budget_s,
						.windows = &policy.windows,
						.sink = { recording_take, &gate->recording } };
	TRY(gate_time_sides(gate, judgement, &plan, request, diag));
	return recording_flush(&gate->recording, diag);
}
