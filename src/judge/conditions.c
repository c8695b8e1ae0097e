/* conditions.c: finds out whether each series is compared with the right thing: with the base, under the same
 * conditions, command and name. gate acts on the doubts that this raises by measuring the base. What is left
 * of them becomes a notice, so that no verdict compares unlike things without saying so. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"
#include "model/command.h"
#include "util/text.h"

enum {
	MOST_NOTICES = 5 /* of each kind */
};

struct series_in_form comparison_wanted(const struct comparison *comparison)
{
	return (struct series_in_form){ comparison->series, comparison->form,
					comparison->actual.from.conditions };
}

static bool has_both_values(const struct comparison *comparison)
{
	return comparison->baseline.at && comparison->actual.state == ACTUAL_MEASURED;
}

enum fit comparison_fit(const struct comparison *comparison)
{
	const struct conditions *before = comparison->baseline.from.conditions,
				*after = comparison->actual.from.conditions;
	if (!has_both_values(comparison) || !before || !after)
		return FIT_ALIKE;
	return fit_of(before, after, metric_sensitivity(comparison->series.metric, &comparison->form));
}

static void compare_commands(const struct comparison *comparison, struct result *result, struct arena *kept)
{
	const struct provenance *before = &comparison->baseline.from, *after = &comparison->actual.from;
	AUTO_ARENA struct arena arena = { 0 };
	if (!before->command || !after->command || before->command == after->command)
		return;

	const char *was = command_portable(before->command, before->conditions, &arena);
	const char *is = command_portable(after->command, after->conditions, &arena);
	bool knows_roots = conditions_entries(conditions_text(before->conditions)) &&
			   conditions_entries(conditions_text(after->conditions));
	if (knows_roots ? text_equal(was, is)
			: text_equal(command_bare(was, &arena), command_bare(is, &arena)))
		return;
	result->baseline_command = arena_strdup(kept, was);
	result->command = arena_strdup(kept, is);
}

bool judging_is_at_base(const struct judging *judging, const struct measured_commit *candidate)
{
	const struct ancestor *ancestors = judging->ancestry.ancestors.items;
	if (!candidate || !judging->base.commit || !judging->project->git)
		return candidate != NULL;
	return text_equal(candidate->commit, judging->base.commit) ||
	       text_equal(ancestors[candidate->depth].commit.tree,
			  ancestors[judging->candidates.first_depth].commit.tree);
}

static bool is_disputed(const struct judged_series *series)
{
	const struct baseline *baseline = &series->comparison->baseline;
	if (isnan(baseline->rival))
		return false;
	struct window_basis ours = { baseline->value, series->counts, series->learned };
	struct window_basis theirs = { baseline->rival, series->counts, series->learned };
	return !window_judge(series->window, &ours, baseline->rival).pass ||
	       !window_judge(series->window, &theirs, baseline->value).pass;
}

static enum doubt doubt_of(const struct judging *judging, const struct judged_series *series, enum fit fit)
{
	const struct comparison *comparison = series->comparison;
	const struct baseline *baseline = &comparison->baseline;
	if (comparison->actual.state != ACTUAL_MEASURED)
		return DOUBT_NONE;
	if (series->result->counter_changed)
		return DOUBT_UNMEASURED;
	if (!judging_is_at_base(judging, baseline->at))
		return judging_is_at_base(judging, baseline->absent_at) ? DOUBT_NONE : DOUBT_UNMEASURED;

	if (fit == FIT_UNLIKE)
		return DOUBT_UNLIKE;
	if (fit == FIT_UNKNOWN)
		return conditions_include(baseline->from.conditions, TAG_STALE) ? DOUBT_STALE : DOUBT_UNKNOWN;
	return series->result->gated && is_disputed(series) ? DOUBT_DISPUTED : DOUBT_NONE;
}

static bool has_same_contents(const struct comparison *comparison)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *ours =
		conditions_get(conditions_text(comparison->actual.from.conditions), TAG_CONTENTS, &arena);
	return ours && text_equal(ours, conditions_get(conditions_text(comparison->baseline.from.conditions),
						       TAG_CONTENTS, &arena));
}

/* Only a run with costs lists its system calls. */
static bool keeps_to_itself(const struct comparison *comparison)
{
	AUTO_ARENA struct arena arena = { 0 };
	const char *calls =
		conditions_get(conditions_text(comparison->actual.from.conditions), TAG_SYSCALLS, &arena);
	return calls &&
	       !text_matches_any(WORDS("*socket *", "*mq_open *", "*msgget *", "*semget *", "*shmget *"),
				 calls);
}

void judging_compare_conditions(struct judging *judging)
{
	struct arena *arena = &judging->judgement->arena;
	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		struct result *result = series->result;
		enum fit fit = comparison_fit(comparison);
		result->doubt = doubt_of(judging, series, fit);
		if (!has_both_values(comparison))
			continue;
		result->has_same_contents = has_same_contents(comparison);
		result->keeps_to_itself = result->has_same_contents && keeps_to_itself(comparison);
		result->former_name = comparison->baseline.former_name;
		result->needs_fresh_build =
			conditions_include(comparison->baseline.from.conditions, TAG_UNLIKE);
		compare_commands(comparison, result, arena);
		if (fit == FIT_UNLIKE)
			result->differences = conditions_compare(
				comparison->baseline.from.conditions, comparison->actual.from.conditions,
				metric_sensitivity(comparison->series.metric, &comparison->form), arena);
	}
}

static void name_base(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	const struct base *base = &judging->base;
	const struct measured_commit *nearest = judging_nearest_baseline(judging);
	const char *commit = base->commit ?: nearest ? nearest->commit : judging->candidates.first;
	if (!base->why || !judging->project->git)
		return;

	judgement->base = commit ? arena_strdup(&judgement->arena, commit) : NULL;
	if (base->commit)
		judgement->base_why = arena_strdup(&judgement->arena, base->why);
	else if (commit)
		judgement->base_why = arena_printf(&judgement->arena, "the nearest %sancestor, as %s",
						   nearest ? "measured " : "", base->why);
	else
		judgement->base_why = "this is the first commit";
	if (base->trouble)
		judgement_warn(judgement, "unknown-base", base->hint,
			       "%s, so the verdict may rest on the wrong commit", base->trouble);
}

/* The series that one condition sets apart from their baselines. */
struct unlike_series {
	struct difference first;
	size_t count;
	bool is_gated;
};

static void tell_difference(struct judging *judging, struct unlike_series unlike)
{
	struct judgement *judgement = judging->judgement;
	const struct difference *first = &unlike.first;

	if (text_equal(first->name, CONDITION_CPU))
		judgement_warn(judgement, "other-cpu", "give each kind of machine an --env of its own",
			       "the baseline of %zu series came from another CPU model: '%s', not '%s'",
			       unlike.count, first->before, first->after);
	else if (text_equal(first->name, CONDITION_COUNTER))
		judgement_warn(judgement, "other-counter", "measure both sides with the same --counter",
			       "the baseline of %zu series came from another counter: %s, not %s",
			       unlike.count, first->before, first->after);
	else
		judgement_notice(
			judgement, unlike.is_gated, "other-conditions",
			unlike.is_gated && !judgement->expected_label
				? "'perfward gate' measures the base under today's conditions, if it can build it"
				: NULL,
			"the baseline of %zu series was measured under other conditions: %s", unlike.count,
			differences_describe((struct differences){ first, 1 }, &judgement->arena));
}

static void notice_differences(struct judging *judging)
{
	AUTO_KEYSET struct keyset names = { 0 };
	AUTO_ARRAY ARRAY(struct unlike_series) by_name = { 0 };

	ARRAY_RESERVE(&by_name, MOST_NOTICES);
	ARRAY_FOREACH(result, &judging->judgement->results) {
		for (size_t i = 0, index; i < result->differences.count; i++) {
			if (keyset_add(&names, result->differences.items[i].name, &index))
				ARRAY_PUSH(&by_name, (struct unlike_series){ result->differences.items[i] });
			by_name.items[index].count++;
			by_name.items[index].is_gated |= result->gated;
		}
	}
	for (size_t i = 0; i < by_name.count && i < MOST_NOTICES; i++)
		tell_difference(judging, by_name.items[i]);
	if (by_name.count > MOST_NOTICES)
		judgement_warn(judging->judgement, "other-conditions",
			       "--format json lists them for each series", "%zu more conditions differ",
			       by_name.count - MOST_NOTICES);
}

/* Counts the gated series that have a baseline with this doubt, and gives the first. */
static size_t count_doubted(const struct judging *judging, enum doubt doubt, const struct judged_series **ret)
{
	size_t count = 0;
	ARRAY_FOREACH(series, &judging->series)
		if (series->result->doubt == doubt && series->result->gated &&
		    series->result->baseline_commit && count++ == 0)
			*ret = series;
	return count;
}

static void notice_doubts(struct judging *judging)
{
	static const char hint[] = "'perfward gate' measures the base, if it can build it";
	struct judgement *judgement = judging->judgement;
	const struct judged_series *first = NULL;
	char newest[NUMBER_TEXT_MAX], rival[NUMBER_TEXT_MAX];

	size_t count = count_doubted(judging, DOUBT_UNMEASURED, &first);
	if (count > 0)
		judgement_warn(
			judgement, "base-not-measured", hint,
			"the base has no value for %zu series, so they are compared with an older commit, such as %.*s: what happened up to %.*s counts as well",
			count, GIT_SHOWN(first->result->baseline_commit), GIT_SHOWN(judging->base.commit));
	if ((count = count_doubted(judging, DOUBT_UNKNOWN, &first)) > 0)
		judgement_remark(
			judgement, "unknown-conditions", hint,
			"the baseline of %zu series does not show that it was measured under the same conditions",
			count);
	if ((count = count_doubted(judging, DOUBT_STALE, &first)) > 0)
		judgement_warn(judgement, "stale-baseline", hint,
			       "the baseline of %zu series, such as %s of '%s', may come from a stale build",
			       count, first->result->series.metric, first->result->series.test);
	if ((count = count_doubted(judging, DOUBT_DISPUTED, &first)) > 0)
		judgement_warn(
			judgement, "disputed-baseline", hint,
			"the runs of the baseline disagree for %zu series, such as %s of '%s': the newest, which counts, gave %s, and an earlier one %s",
			count, first->result->series.metric, first->result->series.test,
			number_format_grouped(newest, first->comparison->baseline.value),
			number_format_grouped(rival, first->comparison->baseline.rival));
}

/* A test's results are neighbours, so each test is named once for each of its commands. */
static void notice_tests(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	const struct result *renamed = NULL, *changed = NULL;
	size_t n_renamed = 0, n_changed = 0;

	ARRAY_FOREACH(result, &judgement->results) {
		const char *test = result->series.test;
		if (result->former_name && !(renamed && text_equal(renamed->series.test, test))) {
			renamed = result;
			if (n_renamed++ < MOST_NOTICES)
				judgement_remark(judgement, "renamed-test", NULL,
						 "'%s' is compared with '%s', the name that it had before",
						 test, result->former_name);
		}
		if (result->command && !(changed && text_equal(changed->command, result->command))) {
			changed = result;
			if (n_changed++ < MOST_NOTICES)
				judgement_notice(
					judgement, !judgement->expected_label, "other-command", NULL,
					"the command of '%.200s' was `%.350s` at its baseline, and is `%.350s` here",
					test, result->baseline_command, result->command);
		}
	}
	if (n_renamed > MOST_NOTICES)
		judgement_remark(judgement, "renamed-test", NULL, "%zu more tests were renamed",
				 n_renamed - MOST_NOTICES);
	if (n_changed > MOST_NOTICES)
		judgement_warn(judgement, "other-command", "--format json gives both for each series",
			       "%zu more commands have changed", n_changed - MOST_NOTICES);
}

/* Only the exact counter sees which files a test uses. */
static void notice_leftovers(struct judging *judging)
{
	AUTO_ARENA struct arena arena = { 0 };
	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		if (!series->result->gated || !has_both_values(comparison) ||
		    series->result->doubt != DOUBT_NONE)
			continue;
		const char *before = conditions_get(conditions_text(comparison->baseline.from.conditions),
						    TAG_LEFTOVERS, &arena);
		const char *after = conditions_get(conditions_text(comparison->actual.from.conditions),
						   TAG_LEFTOVERS, &arena);
		if (!before || !after || text_equal(before, after))
			continue;
		judgement_remark(
			judging->judgement, "untracked-files",
			"--measure-base always measures both sides in fresh checkouts",
			"this counter cannot tell whether a test used an untracked file or a cache: this checkout had %s, and the baseline's %s",
			after, before);
		return;
	}
}

/* gate gives this warning itself, with the sign that it saw, and marks its runs only afterwards. */
static void notice_stale_build(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		if (comparison->actual.state != ACTUAL_MEASURED ||
		    !conditions_include(comparison->actual.from.conditions, TAG_STALE))
			continue;
		judgement_warn(judging->judgement, "stale-build",
			       "build from scratch, and run the gate again",
			       "some values, such as those of '%s', may come from a stale build",
			       comparison->series.test);
		return;
	}
}

/* A test that lacks a variable may skip its work on both sides, and no value would show that. */
static void notice_dropped_variables(struct judging *judging)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_KEYSET struct keyset told = { 0 };

	ARRAY_FOREACH(series, &judging->series) {
		const struct comparison *comparison = series->comparison;
		const char *names = conditions_get(conditions_text(comparison->actual.from.conditions),
						   TAG_DROPPED, &arena);
		if (names && told.keys.count < MOST_NOTICES && keyset_add(&told, names, NULL))
			judgement_remark(
				judging->judgement, "dropped-variable",
				"if that changes what the test does, name the variable with --keep-env",
				"'%.200s' ran without %.200s, which its files name and --full drops",
				comparison->series.test, names);
	}
}

void judging_notice_conditions(struct judging *judging)
{
	name_base(judging);
	notice_differences(judging);
	notice_tests(judging);
	if (judging->judgement->expected_label)
		return;
	notice_doubts(judging);
	notice_stale_build(judging);
	notice_leftovers(judging);
	notice_dropped_variables(judging);
}
