/* window_notices.c: points out a window that judged nothing, and a drift budget that saw too little history.
 * Without these notices, such a check would look as green as one that held. */
#include "judge/judging.h"
#include "util/text.h"

#define UNMATCHED "unmatched-window"

static bool matches_a_series(const struct judging *judging, const struct window_rule *rule)
{
	ARRAY_FOREACH(comparison, &judging->comparisons.list)
		if (series_matches(&rule->pattern, &comparison->series))
			return true;
	return false;
}

static void notice_unmatched(struct judging *judging, const struct window_rule *rule)
{
	struct nearest_word nearest = { .typed = rule->pattern.metric };
	ARRAY_FOREACH(result, &judging->judgement->results)
		text_offer_word(&nearest, metric_name(result->series.metric));
	char hint[256];
	snprintf(hint, sizeof(hint), "the glob is matched against metrics; the nearest is '%s'",
		 nearest.best);
	judgement_warn(judging->judgement, UNMATCHED, hint, "the window '%s' matched no metric", rule->text);
}

/* A flag is meant to override the variable, so only a flag that is overridden is worth a word. */
static void notice_typed(struct judging *judging, const struct window_rule *rule, bool is_flag)
{
	if (!matches_a_series(judging, rule)) {
		notice_unmatched(judging, rule);
		return;
	}
	if (!rule->pattern.metric || rule->window.kind->never_fails)
		return;

	bool missing = false, overridden = false;
	ARRAY_FOREACH(judged, &judging->series) {
		if (!series_matches(&rule->pattern, &judged->comparison->series))
			continue;
		if (comparison_is_uncounted(judged->comparison) ||
		    comparison_is_of_unseen_heap(judged->comparison))
			return; /* each has a notice of its own */
		if (judged->comparison->actual.state == ACTUAL_MISSING)
			missing = true;
		else if (judged->window->spec == rule->window.spec)
			return;
		else
			overridden = true;
	}
	if (overridden && is_flag)
		judgement_warn(judging->judgement, UNMATCHED,
			       "the last match wins: put the general window first",
			       "the window '%s' judged nothing, as a later one overrides it", rule->text);
	else if (missing && !overridden)
		judgement_warn(
			judging->judgement, UNMATCHED,
			"measure that metric too; --strict fails a missing series",
			"the window '%s' judged nothing, as its metric was not measured on this revision",
			rule->text);
}

/* The distinct names of the series, so that a rule for each of them is not tried on them all. */
struct known_names {
	struct keyset envs, ways, tests, metrics;
};

static void known_names_free(struct known_names *names)
{
	keyset_free(&names->envs);
	keyset_free(&names->ways);
	keyset_free(&names->tests);
	keyset_free(&names->metrics);
}

static void list_names(const struct judging *judging, struct known_names *ret)
{
	ARRAY_FOREACH(judged, &judging->series) {
		const struct series *series = &judged->comparison->series;
		keyset_add(&ret->envs, series->env, NULL);
		keyset_add(&ret->ways, series->way, NULL);
		test_add_names(&ret->tests, series->test);
		keyset_add(&ret->metrics, series->metric, NULL);
		keyset_add(&ret->metrics, metric_name(series->metric), NULL);
	}
}

static bool matches_a_name(const char *glob, const struct keyset *names)
{
	if (!glob || keyset_find(names, glob, NULL))
		return true;
	ARRAY_FOREACH(name, &names->keys)
		if (text_matches(glob, name->bytes))
			return true;
	return false;
}

/* The file serves every machine and every part of the suite, so this is a remark, on a whole check only. It
 * names the first such rule. Those of the file come first among the windows, in its order. */
static void notice_configured(struct judging *judging)
{
	const struct policy *policy = &judging->policy;
	if (policy->config.windows.count == 0 || check_is_partial(&judging->selection) ||
	    judging->selection.phase)
		return;

	AUTO(known_names_free) struct known_names names = { 0 };
	list_names(judging, &names);
	for (size_t i = 0; i < policy->config.windows.count; i++) {
		const struct window_rule *rule = &policy->windows.list.items[i];
		const struct series *pattern = &rule->pattern;
		if (rule->window.kind->never_fails || !matches_a_name(pattern->env, &names.envs) ||
		    !matches_a_name(pattern->way, &names.ways))
			continue;
		bool has_test = matches_a_name(pattern->test, &names.tests);
		if (has_test && matches_a_name(pattern->metric, &names.metrics))
			continue;
		judgement_remark(judging->judgement, UNMATCHED,
				 "mend the name, or give the rule the env that it is for",
				 "the window at %s:%d judged nothing, as no %s matches '%s'",
				 policy->config.path, policy->config.windows.items[i].line,
				 has_test ? "metric" : "test", has_test ? pattern->metric : pattern->test);
		return;
	}
}

static void notice_short_drift(struct judging *judging)
{
	static const char kind[] = "short-drift";
	const struct candidates *span = &judging->drift_span;
	size_t wanted = judging->policy.drift_span;

	if (judging->candidates.past_edge && span->n_tried < wanted)
		judgement_warn(judging->judgement, kind, "add --pull, which fetches the rest",
			       "drift was judged over %zu of %zu commits, as the clone is shallow",
			       span->n_tried, wanted);
	else if (span->measured.count == 0)
		judgement_warn(judging->judgement, kind, "look further back with --drift-span N",
			       "drift was not judged, as none of the last %zu commits was measured", wanted);
}

void judging_notice_windows(struct judging *judging)
{
	const struct window_rules *rules = &judging->policy.windows;
	if (judging->series.count == 0)
		return;

	size_t first_flag = rules->list.count - judging->options->windows.count;
	for (size_t i = 0; i < rules->list.count; i++)
		if (rules->list.items[i].text)
			notice_typed(judging, &rules->list.items[i], i >= first_flag);
	notice_configured(judging);
	if (judging->judges_drift)
		notice_short_drift(judging);
}
