/* notices.c: what the reader of a judgement should know besides its verdicts. Each thing is said once. */
#include <math.h>
#include <string.h>

#include "judge/judging.h"
#include "util/text.h"

#define SHOWN(commit) git_shown_length(commit), (commit)

/* How many series something holds for, and the first of them. */
struct tally {
	size_t count;
	const struct pair *pair;
	const struct result *result;
};

typedef bool series_test(const struct pair *pair, const struct result *result);

static struct tally tally(const struct judging *judging, series_test *holds)
{
	struct tally found = { 0 };
	for (size_t i = 0; i < judging->subjects.count; i++) {
		const struct pair *pair = judging->subjects.items[i].pair;
		const struct result *result = &judging->judgement->results.items[i];
		if (holds(pair, result) && found.count++ == 0) {
			found.pair = pair;
			found.result = result;
		}
	}
	return found;
}

/* Defines a series_test. */
#define SERIES_TEST(name, condition)                                           \
	static bool name(const struct pair *pair, const struct result *result) \
	{                                                                      \
		(void)pair, (void)result;                                      \
		return (condition);                                            \
	}

static bool differs(const char *a, const char *b)
{
	return a && b && !text_equal(a, b);
}

SERIES_TEST(is_measured, !isnan(result->actual))
SERIES_TEST(is_compared, !isnan(result->actual) && result->baseline_commit)
SERIES_TEST(is_gated, result->gated && !isnan(result->actual))
SERIES_TEST(is_new, result->verdict == VERDICT_NEW)
SERIES_TEST(is_missing, result->verdict == VERDICT_MISSING)
SERIES_TEST(is_withheld, pair_is_withheld(pair))
SERIES_TEST(has_failed, pair->actual.state == ACTUAL_FAILED)
SERIES_TEST(is_flaky, result->flaky)
SERIES_TEST(lacks_history, result->learned && result->learned->fixed)
SERIES_TEST(changed_rights, pair->baseline.passed_user_only)
SERIES_TEST(changed_unit, pair->baseline.passed_unit)
SERIES_TEST(changed_cpu, is_compared(pair, result) && differs(pair->actual.from.cpu, pair->baseline.from.cpu))
SERIES_TEST(changed_counter, is_compared(pair, result) && !counter_is_ghc(pair->baseline.from.counter) &&
				     differs(pair->actual.from.counter, pair->baseline.from.counter))
SERIES_TEST(is_multiplexed,
	    !isnan(result->actual) && (pair->actual.from.scaled || pair->baseline.from.scaled))

void judging_say_nothing_measured(struct judging *judging)
{
	static const char kind[] = "nothing-measured";
	struct judgement *judgement = judging->judgement;
	const struct check_selection *selection = &judging->selection;
	const struct comparison *comparison = &judging->comparison;
	const char *commit = judging->revision.commit;

	if (judgement->results.count > 0) {
		judgement_warn(judgement, kind, "make the tests run and pass, then check again",
			       "nothing was measured: none of the %zu series has a value on this code",
			       judgement->results.count);
		return;
	}

	ARRAY_FOREACH(pair, &comparison->pairs) {
		if (pair->actual.state == ACTUAL_MISSING)
			continue;
		char hint[256];
		snprintf(hint, sizeof(hint),
			 "this code has runs in env '%s' and way '%s': see --env and --way", pair->series.env,
			 pair->series.way);
		judgement_warn(judgement, kind, hint, "nothing was measured: no run in env '%s' and way '%s'",
			       selection->env ?: "*", selection->way ?: "*");
		return;
	}

	const char *hint =
		comparison->other_changes
			? "it was measured with other edits to its files: measure it again as it is now"
			: "measure it with 'perfward run -- COMMAND' or 'perfward gate'";
	judgement_warn(judgement, kind, hint, "nothing was measured: no run on %.*s%s in %s", SHOWN(commit),
		       judging->revision.changes ? " with these modified files" : "",
		       judging->project->store_path);
}

static const char *guess_why_new(const struct judging *judging, bool all_are_new)
{
	const struct baseline_search *search = &judging->comparison.search;

	if (search->n_measured > 0 && !all_are_new)
		return "a test, way or metric that is new or was renamed gets its baseline from this run";
	if (search->n_measured > 0)
		return "there are earlier runs, but of other series: is the env the same, and the counter and its events?";
	if (!judging->project->git)
		return "outside git, 'perfward accept' pins these values as the baseline, and --baseline takes a label";
	if (search->shallow)
		return "the clone is shallow: add --pull, or 'git fetch --deepen=100', then 'perfward pull'";
	if (search->hit_limit)
		return "fetch measurements with 'perfward pull', or look further back with --baseline REV";
	return "measure an earlier commit ('perfward gate --against REV' does), or fetch runs with 'perfward pull'";
}

static int notice_new(struct judging *judging, struct diag *diag)
{
	(void)diag;
	const struct baseline_search *search = &judging->comparison.search;
	struct tally fresh = tally(judging, is_new);
	if (fresh.count == 0 || judging->judgement->expected_label)
		return 0;

	char tried[256];
	if (!search->first)
		snprintf(tried, sizeof(tried),
			 judging->project->git ? "there is no earlier commit" : "none is pinned");
	else if (search->n_tried <= 1)
		snprintf(tried, sizeof(tried), "tried %.*s", SHOWN(search->first));
	else
		snprintf(tried, sizeof(tried), "tried %zu commits, from %.*s back to %.*s", search->n_tried,
			 SHOWN(search->first), SHOWN(search->last));

	size_t measured = tally(judging, is_measured).count;
	bool all = fresh.count == measured;
	(all ? judgement_warn : judgement_remark)(
		judging->judgement, "no-baseline", guess_why_new(judging, all),
		"%zu of %zu series had no baseline in env '%s': %s%s", fresh.count, measured,
		fresh.pair->series.env, tried, search->shallow ? " in this shallow clone" : "");
	return 0;
}

/* As with --baseline origin/main on that branch itself. */
static int notice_own_baseline(struct judging *judging, struct diag *diag)
{
	(void)diag;
	const struct comparison *comparison = &judging->comparison;
	const struct baseline *baseline = judging_newest_baseline(judging);
	if (!baseline || !comparison->measured_at || judging->revision.changes || comparison->search.pinned ||
	    !text_equal(baseline->measured_at, comparison->measured_at))
		return 0;
	judgement_warn(judging->judgement, "own-baseline",
		       judging->options->baseline ? "name an earlier baseline, or leave it out"
						  : "this commit has no runs, and the same files as that one",
		       "the runs of %.*s are compared with themselves", SHOWN(comparison->measured_at));
	return 0;
}

static int notice_ungated(struct judging *judging, struct diag *diag)
{
	(void)diag;
	if (tally(judging, is_gated).count > 0 || tally(judging, is_measured).count == 0)
		return 0;
	judgement_warn(
		judging->judgement, "nothing-gated",
		"count instructions (--counter exact needs no hardware), or set a window: --window 'page-faults=5%'",
		"no measured series is under a window that can fail, so no change can fail this check");
	return 0;
}

static int notice_failed(struct judging *judging, struct diag *diag)
{
	(void)diag;
	struct tally failed = tally(judging, has_failed);
	if (failed.count == 0)
		return 0;
	const char *hint = "if it is meant to fail, measure it with --expect-exit N";
	if (pair_is_from_valgrind(failed.pair))
		hint = "if it passes without perfward, Valgrind changed it (see docs/exact.md; --counter native does not); "
		       "if it is meant to fail, measure it with --expect-exit N";
	judgement_warn(
		judging->judgement, "command-failed", hint,
		"%zu series went unmeasured because a command failed, as that of '%s' did with status %d",
		failed.count, failed.pair->series.test, failed.pair->actual.status);
	return 0;
}

static int notice_withheld(struct judging *judging, struct diag *diag)
{
	(void)diag;
	struct tally found = tally(judging, is_withheld);
	if (found.count == 0)
		return 0;
	judgement_warn(judging->judgement, "not-counted",
		       "measure the tests once more, with --counter native; --strict fails what is missing",
		       "%zu series under a window could not be judged, such as %s of '%s': %s", found.count,
		       found.pair->series.metric, found.pair->series.test, found.pair->actual.why);
	return 0;
}

/* The same test's instructions are new under one name and missing under another. */
static int notice_other_instructions(struct judging *judging, struct diag *diag)
{
	(void)diag;
	const struct result *fresh = NULL, *gone = NULL;
	ARRAY_FOREACH(result, &judging->judgement->results) {
		if (!metric_counts_instructions(result->series.metric))
			continue;
		fresh = is_new(NULL, result) ? result : fresh;
		gone = is_missing(NULL, result) ? result : gone;
		if (fresh && gone && text_equal(fresh->series.test, gone->series.test) &&
		    text_equal(fresh->series.way, gone->series.way) &&
		    text_equal(fresh->series.env, gone->series.env)) {
			judgement_warn(
				judging->judgement, "other-counter",
				"measure both sides with the same --counter and events",
				"'%s' has %s here but %s at its baseline, and the two are not compared",
				fresh->series.test, fresh->series.metric, gone->series.metric);
			return 0;
		}
	}
	return 0;
}

static int notice_unlike(struct judging *judging, struct diag *diag)
{
	(void)diag;
	struct judgement *judgement = judging->judgement;
	struct tally found = tally(judging, changed_cpu);
	if (found.count)
		judgement_warn(judgement, "other-cpu", "give each kind of machine an --env of its own",
			       "the baseline of %zu series came from another CPU model: '%s', not '%s'",
			       found.count, found.pair->baseline.from.cpu, found.pair->actual.from.cpu);
	if ((found = tally(judging, changed_counter)).count)
		judgement_warn(judgement, "other-counter", "measure both sides with the same --counter",
			       "the baseline of %zu series came from another counter: %s, not %s",
			       found.count, found.pair->baseline.from.counter,
			       found.pair->actual.from.counter);
	if ((found = tally(judging, changed_rights)).count)
		judgement_warn(
			judgement, "user-only",
			"name the event with :u on both sides, or give both the same perf_event_paranoid",
			"earlier values of %zu series were passed over, as only one side counted user space alone",
			found.count);
	if ((found = tally(judging, changed_unit)).count)
		judgement_warn(
			judgement, "other-unit", NULL,
			"earlier values of %zu series were passed over, as '%s' cannot be converted to '%s'",
			found.count, found.pair->baseline.passed_unit, found.pair->unit ?: "no unit");
	if ((found = tally(judging, is_multiplexed)).count)
		judgement_warn(
			judgement, "multiplexed", "count fewer events at once",
			"%zu series rest on multiplexed counts, which are estimates, such as the %s of '%s'",
			found.count, found.pair->baseline.from.scaled ? "baseline" : "actual value",
			found.pair->series.test);
	return 0;
}

static int notice_unavailable(struct judging *judging, struct diag *diag)
{
	(void)diag;
	const struct comparison *comparison = &judging->comparison;
	if (comparison->unavailable.count == 0 || judging->subjects.count == 0)
		return 0;

	AUTO_KEYSET struct keyset seen = { 0 };
	char events[256] = "";
	ARRAY_FOREACH(event, &comparison->unavailable) {
		bool is_first = keyset_add(&seen, metric_name(event->metric), NULL);
		size_t used = strlen(events);
		if (is_first)
			snprintf(events + used, sizeof(events) - used, "%s%s", used ? ", " : "",
				 metric_name(event->metric));
	}
	judgement_remark(judging->judgement, "event-unavailable",
			 comparison->unavailable.items[0].why ?: "'perfward doctor' gives the remedy",
			 "left out, as the machine could not count it: %s", events);
	return 0;
}

static int notice_noise(struct judging *judging, struct diag *diag)
{
	(void)diag;
	struct tally found = tally(judging, is_flaky);
	if (found.count)
		judgement_warn(
			judging->judgement, "flaky", "widen its window, or let it be learned",
			"%zu series %s flaky, passing in one attempt and failing in another, such as %s of '%s'",
			found.count, found.count == 1 ? "is" : "are", found.pair->series.metric,
			found.pair->series.test);
	if ((found = tally(judging, lacks_history)).count)
		judgement_remark(
			judging->judgement, "little-history", NULL,
			"%zu series had too little history to learn from (under %d commits): a fixed window of %d%% applies",
			found.count, LEARNED_MIN_POINTS, LEARNED_FIXED_PERCENT);
	return 0;
}

int judging_add_notices(struct judging *judging, struct diag *diag)
{
	static int (*const notices[])(struct judging *, struct diag *) = {
		notice_failed,
		notice_withheld,
		judging_notice_left_out,
		notice_ungated,
		notice_unavailable,
		notice_new,
		notice_own_baseline,
		notice_other_instructions,
		judging_notice_cut_span,
		notice_unlike,
		notice_noise,
		judging_notice_idle_windows,
		judging_notice_short_drift,
	};
	for (size_t i = 0; i < LENGTH(notices); i++)
		TRY(notices[i](judging, diag));
	return 0;
}
