/* notices.c: says what the reader of a judgement should know besides its verdicts. Each thing is said once,
 * with the number of series that it holds for and the first of them as an example. */
#include <math.h>
#include <string.h>

#include "counter/counter.h"
#include "judge/judging.h"
#include "store/revisions.h"
#include "util/text.h"

/* How many series something holds for, and the first of them. */
struct series_count {
	size_t count;
	const struct comparison *first;
};

typedef bool series_test(const struct comparison *comparison, const struct result *result);

static struct series_count count_series(const struct judging *judging, series_test *holds)
{
	struct series_count found = { 0 };
	ARRAY_FOREACH(series, &judging->series)
		if (holds(series->comparison, series->result) && found.count++ == 0)
			found.first = series->comparison;
	return found;
}

/* Defines a series_test. */
#define SERIES_TEST(name, condition)                                                       \
	static bool name(const struct comparison *comparison, const struct result *result) \
	{                                                                                  \
		(void)comparison, (void)result;                                            \
		return (condition);                                                        \
	}

SERIES_TEST(is_measured, !isnan(result->actual))
SERIES_TEST(is_gated, result->gated && !isnan(result->actual))
SERIES_TEST(is_new, result->verdict == VERDICT_NEW && !comparison->baseline.is_regrouped)
SERIES_TEST(has_other_count, result->verdict == VERDICT_NEW && comparison->baseline.other.at)
SERIES_TEST(is_uncounted, comparison_is_uncounted(comparison))
SERIES_TEST(has_failed, comparison->actual.state == ACTUAL_FAILED)
SERIES_TEST(is_flaky, result->flaky)
SERIES_TEST(has_unlike_repeats,
	    metric_counts_instructions(result->series.metric) && comparison->actual.first_repeat_stands_out)
SERIES_TEST(lacks_history, result->learned && result->learned->fixed)
SERIES_TEST(changed_rights, comparison->baseline.passed_user_only)
SERIES_TEST(changed_unit, comparison->baseline.passed_unit)
SERIES_TEST(is_multiplexed,
	    !isnan(result->actual) && (comparison->actual.from.scaled || comparison->baseline.from.scaled))

/* Returns 1 if the commit has runs on files that were modified in another way, or not at all; else 0. */
static int has_other_changes(struct judging *judging, struct diag *diag)
{
	struct stored_revisions revisions = { 0 };
	TRY(store_revisions_of_commit(judging->values.store, judging->revision.commit,
				      &judging->ancestry.arena, &revisions, diag));
	ARRAY_FOREACH(other, &revisions)
		if (!text_equal(other->revision.changes, judging->revision.changes))
			return 1;
	return 0;
}

static int notice_nothing_measured(struct judging *judging, struct diag *diag)
{
	static const char kind[] = "nothing-measured";
	struct judgement *judgement = judging->judgement;
	const struct check_selection *selection = &judging->selection;

	if (judgement->results.count > 0) {
		judgement_warn(judgement, kind, "make the tests run and pass, then check again",
			       "nothing was measured: none of the %zu series has a value on this revision",
			       judgement->results.count);
		return 0;
	}

	ARRAY_FOREACH(comparison, &judging->comparisons.list) {
		if (comparison->actual.state == ACTUAL_MISSING)
			continue;
		char hint[256];
		snprintf(hint, sizeof(hint),
			 "this revision has runs in env '%s' and way '%s': see --env and --way",
			 comparison->series.env, comparison->series.way);
		judgement_warn(judgement, kind, hint, "nothing was measured: no run in env '%s' and way '%s'",
			       selection->env ?: "*", selection->way ?: "*");
		return 0;
	}

	int other_changes = has_other_changes(judging, diag);
	TRY(other_changes);
	const char *hint =
		other_changes ? "it was measured with other edits to its files: measure it again as it is now"
			      : "measure it with 'perfward run -- COMMAND' or 'perfward gate'";
	judgement_warn(judgement, kind, hint, "nothing was measured: no run on %.*s%s in %s",
		       GIT_SHOWN(judgement->commit), judgement->modified ? " with these modified files" : "",
		       judging->project->store_path);
	return 0;
}

static const char *guess_why_new(const struct judging *judging, bool all_are_new)
{
	const struct candidates *candidates = &judging->candidates;

	if (candidates->measured.count > 0 && !all_are_new)
		return "what is new gets its baseline from this run; a [rename] in " CONFIG_FILE_NAME
		       " keeps that of a renamed test";
	if (candidates->measured.count > 0)
		return "there are earlier runs, but of other series: is the env the same, and the counter and its events?";
	if (!judging->project->git)
		return "outside git, 'perfward accept' pins these values as the baseline, and --baseline takes a label";
	if (judging->ancestry.shallow)
		return "the clone is shallow: add --pull, or 'git fetch --deepen=100', then 'perfward pull'";
	if (candidates->hit_limit)
		return "fetch measurements with 'perfward pull', or look further back with --baseline REV";
	return "measure an earlier commit ('perfward gate --against REV' does), or fetch runs with 'perfward pull'";
}

static void notice_new(struct judging *judging)
{
	const struct candidates *candidates = &judging->candidates;
	struct series_count fresh = count_series(judging, is_new);
	if (fresh.count == 0 || judging->judgement->expected_label)
		return;

	char tried[256];
	if (!candidates->first)
		snprintf(tried, sizeof(tried),
			 judging->project->git ? "there is no earlier commit" : "none is pinned");
	else if (candidates->n_tried <= 1)
		snprintf(tried, sizeof(tried), "tried %.*s", GIT_SHOWN(candidates->first));
	else
		snprintf(tried, sizeof(tried), "tried %zu commits, from %.*s back to %.*s",
			 candidates->n_tried, GIT_SHOWN(candidates->first), GIT_SHOWN(candidates->last));

	size_t measured = count_series(judging, is_measured).count;
	bool all = fresh.count == measured;
	judgement_notice(judging->judgement, all, "no-baseline", guess_why_new(judging, all),
			 "%zu of %zu series had no baseline in env '%s': %s%s", fresh.count, measured,
			 fresh.first->series.env, tried,
			 judging->ancestry.shallow ? " in this shallow clone" : "");
}

/* As with --baseline origin/main on that branch itself. */
static void notice_own_baseline(struct judging *judging)
{
	const struct measured_commit *baseline = judging_nearest_baseline(judging);
	if (!baseline || baseline->runs.id != judging->runs_id || judging->judgement->expected_label)
		return;
	judgement_warn(judging->judgement, "own-baseline",
		       judging->base.commit ? "name an earlier baseline, or leave it out"
					    : "this commit has no runs, and the same files as that one",
		       "the runs of %.*s are compared with themselves", GIT_SHOWN(baseline->runs.commit));
}

static void notice_earlier_runs(struct judging *judging)
{
	const struct series *first = NULL;
	size_t count = 0;
	ARRAY_FOREACH(series, &judging->comparisons.left_out)
		if (judging_selects(judging, series) && count++ == 0)
			first = series;
	if (first)
		judgement_remark(
			judging->judgement, "earlier-runs", "'perfward check' judges them",
			"earlier runs of this revision were left out, and with them %zu series, such as %s of '%s'",
			count, first->metric, first->test);
}

static void notice_ungated(struct judging *judging)
{
	if (count_series(judging, is_gated).count > 0 || count_series(judging, is_measured).count == 0)
		return;
	judgement_warn(
		judging->judgement, "nothing-gated",
		"count instructions (--counter exact needs no hardware), or set a window: --window 'page-faults=5%'",
		"no measured series is under a window that can fail, so no change can fail this check");
}

static void notice_failed(struct judging *judging)
{
	struct series_count failed = count_series(judging, has_failed);
	if (failed.count == 0)
		return;
	const char *hint = "if it is meant to fail, measure it with --expect-exit N";
	if (counter_slows(failed.first->actual.from.counter))
		hint = "if it passes without perfward, Valgrind changed it (see docs/exact.md; --counter native does not); "
		       "if it is meant to fail, measure it with --expect-exit N";
	if (conditions_include(failed.first->actual.from.conditions, CONDITION_STEADY))
		hint = "if it passes without --steady, give it its variables with --keep-env, or leave a part alone with "
		       "--steady-except (see docs/steady.md); if it is meant to fail, measure it with --expect-exit N";
	judgement_warn(
		judging->judgement, "command-failed", hint,
		"%zu series went unmeasured because a command failed, as that of '%s' did with status %d",
		failed.count, failed.first->series.test, failed.first->actual.status);
}

static void notice_uncounted(struct judging *judging)
{
	struct series_count found = count_series(judging, is_uncounted);
	if (found.count == 0)
		return;
	judgement_warn(judging->judgement, "not-counted",
		       "measure the tests once more, with --counter native; --strict fails what is missing",
		       "%zu series under a window could not be judged, such as %s of '%s': %s", found.count,
		       found.first->series.metric, found.first->series.test, found.first->actual.why);
}

static void notice_other_instructions(struct judging *judging)
{
	struct series_count found = count_series(judging, has_other_count);
	if (found.count == 0)
		return;
	const char *hint =
		"'perfward gate' measures the base with today's counter, if it can build it; or choose "
		"the baseline's with --counter; or start afresh with 'perfward accept'";
	judgement_warn(
		judging->judgement, "other-counter",
		judging->judgement->expected_label ? "measure both sides with the same --counter and events"
						   : hint,
		"'%s' has %s here but %s at its baseline, and the two are not compared; that holds for %zu series",
		found.first->series.test, found.first->series.metric, found.first->baseline.other.metric,
		found.count);
}

static void notice_unlike(struct judging *judging)
{
	struct judgement *judgement = judging->judgement;
	struct series_count found = count_series(judging, changed_rights);
	if (found.count)
		judgement_warn(
			judgement, "user-only",
			"name the event with :u on both sides, or give both the same perf_event_paranoid",
			"earlier values of %zu series were passed over, as only one side counted user space alone",
			found.count);
	if ((found = count_series(judging, changed_unit)).count)
		judgement_warn(
			judgement, "other-unit", NULL,
			"earlier values of %zu series were passed over, as '%s' cannot be converted to '%s'",
			found.count, found.first->baseline.passed_unit, found.first->form.unit ?: "no unit");
	if ((found = count_series(judging, is_multiplexed)).count)
		judgement_warn(
			judgement, "multiplexed", "count fewer events at once",
			"%zu series rest on multiplexed counts, which are estimates, such as the %s of '%s'",
			found.count, found.first->baseline.from.scaled ? "baseline" : "actual value",
			found.first->series.test);
}

static void notice_unavailable(struct judging *judging)
{
	const struct comparisons *comparisons = &judging->comparisons;
	if (comparisons->unavailable.keys.count == 0 || judging->series.count == 0)
		return;

	char events[256] = "";
	ARRAY_FOREACH(event, &comparisons->unavailable.keys) {
		size_t used = strlen(events);
		snprintf(events + used, sizeof(events) - used, "%s%s", used ? ", " : "", event->bytes);
	}
	judgement_remark(judging->judgement, "event-unavailable",
			 comparisons->why_unavailable ?: "'perfward doctor' gives the remedy",
			 "left out, as the machine could not count it: %s", events);
}

static void notice_repeats(struct judging *judging)
{
	struct series_count found = count_series(judging, is_flaky);
	if (found.count)
		judgement_warn(
			judging->judgement, "flaky",
			"if a later attempt found its work already done, empty that cache before each run",
			"%zu series %s flaky, passing in one attempt and failing in another, such as %s of '%s'",
			found.count, found.count == 1 ? "is" : "are", found.first->series.metric,
			found.first->series.test);
	if ((found = count_series(judging, has_unlike_repeats)).count)
		judgement_warn(
			judging->judgement, "unlike-repeats",
			"a cache, as of make, may have spared the later repeats their work: make each repeat start afresh, or measure with one",
			"the median of %zu series hides a first repeat that did over twice the work of the others, such as %s of '%s'",
			found.count, found.first->series.metric, found.first->series.test);
	if ((found = count_series(judging, lacks_history)).count)
		judgement_remark(
			judging->judgement, "little-history", NULL,
			"%zu series had too little history to learn from (under %d commits): a fixed window of %d%% applies",
			found.count, LEARNED_MIN_POINTS, LEARNED_FIXED_PERCENT);
}

int judging_add_notices(struct judging *judging, struct diag *diag)
{
	/* check_conclude() looks for this one at the front. */
	if (judging->judgement->nothing_measured)
		TRY(notice_nothing_measured(judging, diag));
	notice_failed(judging);
	notice_uncounted(judging);
	notice_earlier_runs(judging);
	notice_ungated(judging);
	notice_unavailable(judging);
	judging_notice_costs(judging);
	notice_new(judging);
	notice_own_baseline(judging);
	notice_other_instructions(judging);
	TRY(judging_notice_shallow_allowances(judging, diag));
	judging_notice_conditions(judging);
	judging_notice_company(judging);
	judging_notice_cases(judging);
	notice_unlike(judging);
	judging_notice_noise(judging);
	notice_repeats(judging);
	judging_notice_time(judging);
	judging_notice_windows(judging);
	judging_notice_imported(judging);
	judging_notice_allowances(judging);
	return 0;
}
