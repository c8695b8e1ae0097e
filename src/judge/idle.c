/* idle.c: notices of what the user asked for and what judged less than it seems to: a window, or the drift
 * budget. Without them, such a check is as green as one that held. */
#include "judge/judging.h"
#include "util/text.h"

#define UNMATCHED "unmatched-window"

static bool is_whole(const struct judging *judging)
{
	return !judging_is_partial(judging) && !judging->selection.phase;
}

static bool matches_a_pair(const struct judging *judging, const struct window_rule *rule)
{
	ARRAY_FOREACH(pair, &judging->comparison.pairs)
		if (series_matches(&rule->pattern, &pair->series))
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
	if (!matches_a_pair(judging, rule)) {
		notice_unmatched(judging, rule);
		return;
	}
	if (!rule->pattern.metric || rule->window.kind->never_fails)
		return;

	bool missing = false, overridden = false;
	ARRAY_FOREACH(subject, &judging->subjects) {
		if (!series_matches(&rule->pattern, &subject->pair->series))
			continue;
		if (pair_is_withheld(subject->pair)) /* which has a notice of its own */
			return;
		if (subject->pair->actual.state == ACTUAL_MISSING)
			missing = true;
		else if (subject->window == &rule->window)
			return;
		else
			overridden = true;
	}
	if (overridden && is_flag) {
		judgement_warn(judging->judgement, UNMATCHED,
			       "the last match wins: put the general window first",
			       "the window '%s' judged nothing, as a later one overrides it", rule->text);
		return;
	}
	if (missing && !overridden) {
		judgement_warn(judging->judgement, UNMATCHED,
			       "measure that metric too; --strict fails a missing series",
			       "the window '%s' judged nothing, as its metric was not measured on this code",
			       rule->text);
		return;
	}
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
	ARRAY_FOREACH(subject, &judging->subjects) {
		const struct series *series = &subject->pair->series;
		keyset_add(&ret->envs, series->env, NULL);
		keyset_add(&ret->ways, series->way, NULL);
		keyset_add(&ret->tests, series->test, NULL);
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
	if (policy->config.windows.count == 0 || !is_whole(judging))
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

int judging_notice_idle_windows(struct judging *judging, struct diag *diag)
{
	(void)diag;
	const struct window_rules *rules = &judging->policy.windows;
	if (judging->subjects.count == 0)
		return 0;

	size_t first_flag = rules->list.count - judging->options->windows.count;
	for (size_t i = 0; i < rules->list.count; i++)
		if (rules->list.items[i].text)
			notice_typed(judging, &rules->list.items[i], i >= first_flag);
	notice_configured(judging);
	return 0;
}

int judging_notice_short_drift(struct judging *judging, struct diag *diag)
{
	(void)diag;
	static const char kind[] = "short-drift";
	const struct timeline *span = &judging->drift_span;
	size_t wanted = judging->policy.drift_span;

	bool was_opened = span->store != NULL;
	if (!was_opened)
		return 0;
	if (judging->comparison.search.past_edge && span->search.n_tried < wanted) {
		judgement_warn(judging->judgement, kind, "add --pull, which fetches the rest",
			       "drift was judged over %zu of %zu commits, as the clone is shallow",
			       span->search.n_tried, wanted);
		return 0;
	}
	if (span->commits.count == 0) {
		judgement_warn(judging->judgement, kind, "look further back with --drift-span N",
			       "drift was not judged, as none of the last %zu commits was measured", wanted);
		return 0;
	}
	return 0;
}
