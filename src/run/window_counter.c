/* window_counter.c: choosing the counter for `run --check` by its windows, so that a window on a time or on
 * memory has something to judge on a machine where the default counter gives instructions only. A window on a
 * cost likewise gets that counted. */
#include <string.h>

#include "model/series.h"
#include "run/run.h"
#include "util/cleanup.h"
#include "window/rules.h"

static bool judges(const struct plan *plan, const struct window_rule *rule, const char *name)
{
	char metric[64];

	snprintf(metric, sizeof(metric), "%s/%s%s", plan_phase(plan), name,
		 plan->region ? REGION_SUFFIX : "");
	return !rule->window.kind->never_fails &&
	       series_matches(&rule->pattern, &(struct series){ .metric = metric });
}

static bool judges_any(const struct plan *plan, const struct window_rule *rule,
		       const struct counter_metric *metrics)
{
	for (; metrics && metrics->name; metrics++)
		if (!metrics->on_request && judges(plan, rule, metrics->name))
			return true;
	return false;
}

/* A pattern that merely happens to match a cost, such as "*" or "*bytes*", does not ask for it. */
static bool names_a_cost(const struct plan *plan, const struct window_rule *rule)
{
	for (const struct counter_metric *cost = counter_costs; cost->name; cost++)
		if (memmem(rule->text, strlen(rule->text), cost->name, strcspn(cost->name, ":")) &&
		    judges(plan, rule, cost->name))
			return true;
	return false;
}

static bool judges_a_slowing_counter(const struct plan *plan, const struct window_rule *rule)
{
	for (const struct counter_kind *const *kind = counter_kinds; *kind; kind++)
		if ((*kind)->slows && judges_any(plan, rule, (*kind)->metrics))
			return true;
	return false;
}

int run_serve_windows(struct plan *plan, const string_list *windows, struct diag *diag)
{
	AUTO(window_rules_free) struct window_rules rules = { 0 };
	bool wants_instructions = plan->events.count > 0;
	const char *unserved = NULL;
	const struct counter_kind *counter;

	ARRAY_FOREACH(window, windows)
		TRY(window_rules_parse(&rules, *window, diag));
	ARRAY_FOREACH(rule, &rules.list) {
		plan->costs |= names_a_cost(plan, rule);
		if (judges_a_slowing_counter(plan, rule))
			wants_instructions = true;
		else if (judges_any(plan, rule, counter_native_metrics))
			unserved = rule->text;
	}
	if (!unserved)
		return 0;

	TRY(run_choose_counter(plan, &counter, diag));
	if (!counter->slows)
		return 0;
	if (wants_instructions || !counter_is_auto(plan->counter))
		diag_warn("judge it in a run of its own, with --counter native",
			  "the window '%s' judges nothing: under Valgrind, only instructions are counted",
			  unserved);
	else
		plan->counter = counter_native.name;
	return 0;
}
