/* select.c: which series are judged, and under which windows. */
#include <string.h>

#include "judge/judging.h"
#include "util/text.h"

/* The tests that were asked for. A shard may name thousands, so names are looked up and only globs are tried.
 */
struct wanted_tests {
	struct keyset names;
	ARRAY(size_t) globs; /* indexes into names */
	bool *found;         /* beside names */
};

static void wanted_tests_free(struct wanted_tests *wanted)
{
	keyset_free(&wanted->names);
	array_free(&wanted->globs);
	free(wanted->found);
}

static void list_wanted(const struct check_selection *selection, struct wanted_tests *ret)
{
	for (const char *const *test = selection->tests; test && *test; test++) {
		size_t index;
		keyset_add(&ret->names, *test, &index);
		if (!selection->literal && strpbrk(*test, "*?[\\"))
			ARRAY_PUSH(&ret->globs, index);
	}
	ret->found = memory_alloc(ret->names.keys.count + 1, sizeof(bool));
}

static bool is_wanted(struct wanted_tests *wanted, const char *test)
{
	size_t index;
	bool matches = keyset_find(&wanted->names, test, &index);
	if (matches)
		wanted->found[index] = true;
	ARRAY_FOREACH(glob, &wanted->globs)
		if (text_matches(wanted->names.keys.items[*glob].bytes, test))
			matches = wanted->found[*glob] = true;
	return matches || wanted->names.keys.count == 0;
}

static int refuse_unknown_tests(const struct judging *judging, const struct wanted_tests *wanted,
				struct diag *diag)
{
	for (size_t i = 0; i < wanted->names.keys.count; i++) {
		if (wanted->found[i])
			continue;
		struct nearest_word nearest = { .typed = wanted->names.keys.items[i].bytes };
		ARRAY_FOREACH(pair, &judging->comparison.pairs)
			text_offer_word(&nearest, pair->series.test);
		diag_set(diag, NULL, "no test that matches '%s' was measured on this code", nearest.typed);
		if (text_equal(nearest.best, nearest.typed))
			diag_hint(diag, "it was measured in another env or way: see --env and --way");
		else
			diag_hint(diag, "the nearest is '%s'", nearest.best);
		return -ENOENT;
	}
	return 0;
}

static bool is_in_scope(const struct check_selection *selection, const struct series *series)
{
	bool compiles = text_after_prefix(series->metric, PHASE_COMPILE "/");
	return (!selection->env || text_equal(selection->env, series->env)) &&
	       (!selection->way || text_equal(selection->way, series->way)) &&
	       (!selection->phase || compiles == text_equal(selection->phase, PHASE_COMPILE));
}

bool judging_is_partial(const struct judging *judging)
{
	const struct check_selection *selection = &judging->selection;
	return (selection->tests && *selection->tests) || selection->way || selection->measured_only;
}

struct subject judging_subject(struct judging *judging, const struct pair *pair)
{
	bool whole = pair->baseline.from.whole &&
		     (pair->actual.from.whole || pair->actual.state != ACTUAL_MEASURED);
	return (struct subject){
		.pair = pair,
		.window = window_rules_find(&judging->policy.windows, &pair->series),
		.counts = window_counts(pair->series.metric, pair->unit, pair->baseline.value, whole),
	};
}

int judging_select(struct judging *judging, struct diag *diag)
{
	const struct check_selection *selection = &judging->selection;
	AUTO(wanted_tests_free) struct wanted_tests wanted = { 0 };
	list_wanted(selection, &wanted);

	/* A series of some other machine is not missing here. */
	AUTO_KEYSET struct keyset envs = { 0 };
	ARRAY_FOREACH(pair, &judging->comparison.pairs)
		if (pair->actual.state != ACTUAL_MISSING && is_in_scope(selection, &pair->series))
			keyset_add(&envs, pair->series.env, NULL);
	if (envs.keys.count == 0)
		return 0;

	ARRAY_FOREACH(pair, &judging->comparison.pairs) {
		if (pair->actual.state == ACTUAL_MISSING && !pair_is_withheld(pair) &&
		    (selection->measured_only || !keyset_find(&envs, pair->series.env, NULL)))
			continue;
		if (!is_in_scope(selection, &pair->series) || !is_wanted(&wanted, pair->series.test))
			continue;
		ARRAY_PUSH(&judging->subjects, judging_subject(judging, pair));
	}
	return refuse_unknown_tests(judging, &wanted, diag);
}

int judging_notice_left_out(struct judging *judging, struct diag *diag)
{
	(void)diag;
	AUTO(wanted_tests_free) struct wanted_tests wanted = { 0 };
	list_wanted(&judging->selection, &wanted);

	const struct series *first = NULL;
	size_t count = 0;
	ARRAY_FOREACH(series, &judging->comparison.left_out)
		if (is_in_scope(&judging->selection, series) && is_wanted(&wanted, series->test) &&
		    count++ == 0)
			first = series;
	if (first)
		judgement_remark(
			judging->judgement, "earlier-runs", "'perfward check' judges them",
			"earlier runs of this revision were left out, and with them %zu series, such as %s of '%s'",
			count, first->metric, first->test);
	return 0;
}
