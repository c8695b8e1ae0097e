/* select.c: chooses which of the comparisons are judged, and finds the window of each. A shard may name
 * thousands of tests, so plain names are looked up, and only globs are tried on every series. */
#include <string.h>

#include "judge/judging.h"
#include "model/unit.h"
#include "util/text.h"

static bool is_glob(const struct check_selection *selection, const char *test)
{
	return !selection->literal && strpbrk(test, "*?[\\");
}

static bool is_in_scope(const struct check_selection *selection, const struct series *series)
{
	return (!selection->env || text_equal(selection->env, series->env)) &&
	       (!selection->way || text_equal(selection->way, series->way)) &&
	       (!selection->phase ||
		metric_is_of_compilation(series->metric) == text_equal(selection->phase, PHASE_COMPILE));
}

bool check_selects_siblings(const struct check_selection *selection, const struct series *series)
{
	return is_in_scope(selection, series) &&
	       (!selection->metric || metric_matches(selection->metric, series->metric));
}

void judging_index_tests(struct judging *judging)
{
	for (const char *const *test = judging->selection.tests; test && *test; test++) {
		keyset_add(&judging->test_names, *test, NULL);
		if (is_glob(&judging->selection, *test))
			string_list_add(&judging->test_globs, *test);
	}
}

bool judging_selects(const struct judging *judging, const struct series *series)
{
	if (!check_selects_siblings(&judging->selection, series))
		return false;
	if (judging->test_names.keys.count == 0)
		return true;
	for (size_t length = 0; (length = test_next_name(series->test, length)) > 0;)
		if (keyset_find_bytes(&judging->test_names, series->test, length, NULL))
			return true;
	ARRAY_FOREACH(glob, &judging->test_globs)
		if (test_matches(*glob, series->test))
			return true;
	return false;
}

bool check_is_partial(const struct check_selection *selection)
{
	return (selection->tests && *selection->tests) || selection->way || selection->measured_only;
}

static void add_series(struct judging *judging, const struct comparison *comparison)
{
	const struct series *name = &comparison->series;
	bool whole = comparison->baseline.from.whole &&
		     (comparison->actual.from.whole || comparison->actual.state != ACTUAL_MEASURED);
	bool higher_is_better = unit_higher_is_better(name->metric, comparison->form.unit);
	struct judged_series series = {
		.comparison = comparison,
		.window = window_facing(judging_window_of(judging, comparison), higher_is_better,
					&judging->judgement->arena),
		.higher_is_better = higher_is_better,
		.counts =
			comparison_scale(comparison).iterations <= 1 &&
			window_counts(name->metric, comparison->form.unit, comparison->baseline.value, whole),
	};
	ARRAY_PUSH(&judging->series, series);
}

static void list_measured_envs(const struct judging *judging, struct keyset *ret)
{
	const char *previous = NULL;
	ARRAY_FOREACH(comparison, &judging->comparisons.list)
		if (comparison->series.env != previous && comparison->actual.state != ACTUAL_MISSING &&
		    is_in_scope(&judging->selection, &comparison->series))
			keyset_add(ret, previous = comparison->series.env, NULL);
}

void judging_select(struct judging *judging)
{
	/* A series of some other machine is not missing here. */
	AUTO_KEYSET struct keyset envs = { 0 };
	list_measured_envs(judging, &envs);

	judging->series.count = 0;
	ARRAY_FOREACH(comparison, &judging->comparisons.list) {
		if (comparison->actual.state == ACTUAL_MISSING && !comparison->actual.why &&
		    (judging->selection.measured_only || !keyset_find(&envs, comparison->series.env, NULL)))
			continue;
		if (judging_selects(judging, &comparison->series) &&
		    !judging_lacks_cost_by_choice(judging, comparison))
			add_series(judging, comparison);
	}
}

static int refuse_test(const struct judging *judging, const char *test, struct diag *diag)
{
	struct nearest_word nearest = { .typed = test };
	ARRAY_FOREACH(comparison, &judging->comparisons.list)
		text_offer_word(&nearest, comparison->series.test);
	diag_set(diag, NULL, "no test that matches '%s' was measured on this revision", test);
	if (text_equal(nearest.best, test))
		diag_hint(diag, "it was measured in another env or way: see --env and --way");
	else
		diag_hint(diag, "the nearest is '%s'", nearest.best);
	return -ENOENT;
}

int judging_refuse_unknown_tests(const struct judging *judging, struct diag *diag)
{
	/* With nothing measured at all, a notice says that instead. */
	AUTO_KEYSET struct keyset envs = { 0 };
	if (judging->test_names.keys.count > 0)
		list_measured_envs(judging, &envs);
	if (envs.keys.count == 0)
		return 0;

	AUTO_KEYSET struct keyset judged = { 0 };
	ARRAY_FOREACH(series, &judging->series)
		test_add_names(&judged, series->comparison->series.test);
	for (const char *const *test = judging->selection.tests; *test; test++) {
		bool found = keyset_find(&judged, *test, NULL);
		for (size_t i = 0; !found && is_glob(&judging->selection, *test) && i < judged.keys.count;
		     i++)
			found = text_matches(*test, judged.keys.items[i].bytes);
		if (!found)
			return refuse_test(judging, *test, diag);
	}
	return 0;
}
