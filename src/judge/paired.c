/* paired.c: judges paired results. Such a result needs no baseline from the store, since it is a ratio to a
 * base that was timed with it. Here it gets the form of any other comparison: the base's time is its
 * baseline, and that time multiplied by the ratio is its actual value. This also sets each test's time beside
 * its instructions. */
#include "model/paired.h"

#include <math.h>

#include "counter/counter.h"
#include "judge/judging.h"
#include "model/unit.h"
#include "plan/selection.h"
#include "util/clock.h"
#include "util/text.h"

enum {
	MOST_NOTICES = 5 /* of each kind */
};

/* No processor runs this many instructions in a nanosecond. */
#define IMPOSSIBLE_SPEED 50

/* In a shorter test, the start of a process hides what the instructions cost. */
#define TELLING_FROM_NS (10.0 * NS_PER_MS)

/* The two disagree if one has moved by less than this share of what the other has. */
#define AGREEING_SHARE 0.4

/* What commits that only moved code were seen to do to CPU time; see docs/timing.md. */
#define LAYOUT_MOVES_UP_TO 0.1

/* Gives the commit that a run was timed against, if it is the base. On a trunk, any ancestor is. */
static const struct measured_commit *find_base(struct judging *judging, const char *against)
{
	const struct candidates *candidates = &judging->candidates;
	struct measured_commit found = { against, "", .depth = candidates->first_depth };
	bool has_ancestors = judging->project->git && !judging->judgement->expected_label;

	if (!against)
		return NULL;
	if (!has_ancestors &&
	    !(candidates->measured.count > 0 && text_equal(against, candidates->measured.items->commit)))
		return NULL;
	if (has_ancestors && !(ancestry_find(&judging->ancestry, against, &found.depth) &&
			       found.depth >= candidates->first_depth && judging_is_at_base(judging, &found)))
		return NULL;
	return arena_copy(&judging->comparisons.arena, &found, 1, sizeof(found));
}

static void place_pairs(struct judging *judging, struct comparison *comparison)
{
	struct arena *arena = &judging->comparisons.arena;
	struct actual *actual = &comparison->actual;
	struct paired_tags tags = paired_tags_of(actual->from.conditions, arena);
	double base_ns = paired_base_ns(&tags, comparison->series.metric);

	comparison->form.unit = UNIT_NS;
	comparison->baseline.at = find_base(judging, tags.against);
	if (actual->state != ACTUAL_MEASURED)
		return;
	if (comparison->baseline.at && !isnan(base_ns) && !isnan(actual->ratio.centre)) {
		comparison->baseline.value = base_ns;
		actual->value *= base_ns;
		return;
	}
	*actual = (struct actual){ NAN, ACTUAL_UNMEASURED, .from = actual->from };
	actual->why = tags.against && !comparison->baseline.at
			      ? arena_printf(arena, "it was timed against %.*s, which is not the base",
					     GIT_SHOWN(tags.against))
			      : "its run does not say what it was timed against";
}

static bool is_untimed_by_choice(const struct judging *judging, const struct series *series)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct keyset *untimed = judging->selection.untimed;
	return untimed && keyset_find(untimed, selection_key(series->test, series->way, &arena), NULL);
}

/* A test that has a baseline, and that was counted but never timed, must not pass for having no result. */
static void add_untimed(struct judging *judging)
{
	comparison_list *all = &judging->comparisons.list;
	struct arena *arena = &judging->comparisons.arena;
	AUTO_ARRAY comparison_list absent = { 0 };
	ARRAY_FOREACH(counted, all) {
		if (!counter_named(counted->actual.from.counter) || isnan(counted->actual.value) ||
		    !counted->baseline.at || judging_has_cases(judging, &counted->series) ||
		    is_untimed_by_choice(judging, &counted->series))
			continue;
		for (const char *const *name = WORDS(PAIRED_CPU_TIME, PAIRED_WALL_TIME); *name; name++) {
			struct comparison timed = {
				counted->series,
				{ UNIT_NS },
				{ NAN, ACTUAL_UNMEASURED,
				  .why = "it did not run on both sides when the tests were timed" },
				{ NAN },
			};
			timed.series.metric = metric_in_phase_of(counted->series.metric, *name, arena);
			if (!ARRAY_FIND(all, &timed, series_compare))
				ARRAY_PUSH(&absent, timed);
		}
	}
	comparisons_merge(all, &absent);
}

void judging_place_pairs(struct judging *judging)
{
	comparison_list *all = &judging->comparisons.list;
	size_t kept = 0;
	ARRAY_FOREACH(comparison, all) {
		bool is_paired = metric_is_paired(comparison->series.metric);
		if (is_paired)
			place_pairs(judging, comparison);

		/* compare can set any two sides beside each other, and few of them were timed together. */
		if (!is_paired || comparison->baseline.at || !judging->judgement->expected_label)
			all->items[kept++] = *comparison;
	}
	all->count = kept;
	if (judging->selection.expects_pairs)
		add_untimed(judging);
}

struct window_outcome judging_weigh_pairs(const struct judged_series *series, struct paired_finding *ret)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct actual *actual = &series->comparison->actual;
	struct paired_tags tags = paired_tags_of(actual->from.conditions, &arena);
	struct ratio_range interval = { NAN, NAN };
	struct window_outcome outcome = window_judge(series->window, &(struct window_basis){ NAN }, NAN);

	if (actual->state == ACTUAL_MEASURED) {
		interval = ratio_interval(&actual->ratio);
		outcome = window_judge_paired(series->window, series->comparison->baseline.value,
					      &actual->ratio, tags.n_series);
	} else if (actual->state == ACTUAL_UNMEASURED) {
		outcome.verdict = VERDICT_INCONCLUSIVE;
	}
	*ret = (struct paired_finding){ actual->ratio.pairs, interval.low - 1, interval.high - 1, NAN,
					tags.pairing,        tags.spared };
	return outcome;
}

/* The results of one test in one phase. Any of them may be NULL. */
struct timed_results {
	struct judged_series *instructions;
	struct result *cpu, *wall;
};

/* Gathers the results that belong with a series. Those of one test are neighbours. */
static struct timed_results gather(const struct judging *judging, struct judged_series *one)
{
	const struct series *name = &one->result->series;
	struct judged_series *series = one, *end = judging->series.items + judging->series.count;
	struct timed_results found = { 0 };

	while (series > judging->series.items && text_equal(series[-1].result->series.test, name->test))
		series--;
	for (; series < end && text_equal(series->result->series.test, name->test); series++) {
		struct result *result = series->result;
		const char *metric = result->series.metric;
		if (!series_are_of_one_run(name, &result->series))
			continue;
		if (metric_is_paired(metric))
			*(metric_is_paired_cpu_time(metric) ? &found.cpu : &found.wall) = result;
		else if (metric_counts_instructions(metric) && !text_ends_with(metric, REGION_SUFFIX) &&
			 !isnan(result_deviation(result)))
			found.instructions = series;
	}
	return found;
}

static bool is_shown_not_slower(const struct result *time)
{
	return time && time->gated && !time->paired.spared &&
	       (time->verdict == VERDICT_UNCHANGED || time->verdict == VERDICT_DECREASE);
}

/* By default instructions are gated as a stand-in for time, so time itself has the last word. A window or a
 * drift budget of the user's own is about the instructions, and stands. */
static bool overrules(const struct judging *judging, struct timed_results found)
{
	const struct result *count = found.instructions->result;
	return count->verdict == VERDICT_INCREASE && !count->pass && judging->policy.drift == 0 &&
	       !window_rules_match(&judging->policy.windows, &count->series) &&
	       is_shown_not_slower(found.cpu) && is_shown_not_slower(found.wall) &&
	       found.cpu->expected >= TELLING_FROM_NS &&
	       found.cpu->paired.high < AGREEING_SHARE * result_deviation(count);
}

/* Says why the timed runs were not the work that the test stands for, if that is so. */
static const char *find_doubt(struct timed_results found)
{
	if (found.cpu->paired.spared && metric_is_of_compilation(found.cpu->series.metric))
		return "the timed runs found the compilation done already; have the test's set-up undo it";
	if (found.instructions && found.cpu->paired.pairing != PAIRING_IN_SUITE &&
	    conditions_include(found.instructions->comparison->actual.from.conditions, TAG_INSTALLED))
		return "it runs code that is built to a path outside the checkout, which both sides share";
	return NULL;
}

static void cast_doubt(const struct judging *judging, struct result *time, const char *why)
{
	if (!why || !time->pass || !time->gated)
		return;
	time->verdict = VERDICT_INCONCLUSIVE;
	time->why = why;
	time->improved = time->ignored = false;
	time->pass = !judging->policy.strict;
}

void judging_set_time_beside_counts(struct judging *judging)
{
	ARRAY_FOREACH(series, &judging->series) {
		if (series->result->paired.pairs == 0 ||
		    !metric_is_paired_cpu_time(series->result->series.metric))
			continue;
		struct timed_results found = gather(judging, series);
		struct result *count = found.instructions ? found.instructions->result : NULL;
		if (!found.wall)
			continue;

		if (count) {
			found.cpu->paired.instructions = found.wall->paired.instructions =
				result_deviation(count);
			found.cpu->paired.spared |= count->actual > IMPOSSIBLE_SPEED * found.cpu->actual;
		}
		cast_doubt(judging, found.cpu, find_doubt(found));
		cast_doubt(judging, found.wall, find_doubt(found));
		if (count && overrules(judging, found))
			count->pass = count->overruled = true;
	}
}

/* Returns whether there was something to say. */
static bool tell_disagreement(struct judgement *judgement, struct timed_results found)
{
	static const char kind[] = "time-disagrees";
	if (!found.instructions || !found.wall)
		return false;
	const struct result *count = found.instructions->result;
	const struct result *time =
		result_is_outside_window(found.cpu) || !result_is_outside_window(found.wall) ? found.cpu
											     : found.wall;
	double counted = result_deviation(count), timed = result_deviation(time);
	double furthest = counted > 0 ? time->paired.high : time->paired.low;
	const char *hint;

	if (result_is_outside_window(time) && counted / timed < AGREEING_SHARE)
		hint = time != found.cpu ? "waiting, or another use of the cores, can do that"
		       : fabs(timed) < LAYOUT_MOVES_UP_TO
			       ? "moving code can do that by itself; to rule that out, compile both sides with -falign-functions=64"
			       : "caches, branches or the kernel can do that";
	else if (result_is_outside_window(count) && time->verdict != VERDICT_INCONCLUSIVE &&
		 time->expected >= TELLING_FROM_NS && furthest / counted < AGREEING_SHARE)
		hint = count->overruled
			       ? "the test is not slower, so it passes; a window of your own on instructions would hold"
			       : NULL;
	else
		return false;
	judgement_remark(
		judgement, kind, hint,
		"time and instructions disagree for '%s': %s moved by %+.2f%%, but instructions by %+.2f%%",
		time->series.test, time->series.metric, 100 * timed, 100 * counted);
	return true;
}

static void notice_inconclusive(struct judgement *judgement)
{
	const struct result *first = NULL;
	size_t count = 0;
	ARRAY_FOREACH(result, &judgement->results)
		if (result->verdict == VERDICT_INCONCLUSIVE && !result->allowed && count++ == 0)
			first = result;
	if (first)
		judgement_warn(
			judgement, "inconclusive",
			first->why
				? "--strict fails what is inconclusive"
				: "give it a larger --budget or a wider window; --strict fails what is inconclusive",
			"it is not known whether %zu series got slower, such as %s of '%s': %s", count,
			first->series.metric, first->series.test,
			first->why ?: "the timing ended before the answer was clear");
}

/* Imported numbers may be anything, so this is only about what perfward itself has measured. */
static void notice_untimed(struct judging *judging, bool has_pairs)
{
	static const char kind[] = "time-not-compared";
	const struct result *first = NULL;
	bool gates_time = false;

	ARRAY_FOREACH(series, &judging->series) {
		const struct result *result = series->result;
		if (!counter_named(result->counter) || isnan(result->actual) ||
		    is_untimed_by_choice(judging, &result->series))
			continue;
		gates_time |= result->gated && result->unit &&
			      unit_convert(&(quantity){ 1 }, result->unit, UNIT_NS);
		if (!first &&
		    (!has_pairs || (result->verdict != VERDICT_NEW && !gather(judging, series).cpu &&
				    !judging_has_cases(judging, &result->series))))
			first = result;
	}
	if (first && (has_pairs || judging->selection.expects_pairs))
		judgement_warn(judging->judgement, kind, NULL,
			       "time was not compared for some tests, such as '%s'", first->series.test);
	else if (first && !gates_time && !judging->judgement->expected_label)
		judgement_remark(judging->judgement, kind, NULL,
				 "time was not compared; 'perfward gate --paired' compares it");
}

void judging_notice_time(struct judging *judging)
{
	size_t n_disagreeing = 0, n_spared = 0;
	bool has_pairs = false;

	ARRAY_FOREACH(series, &judging->series) {
		const struct result *result = series->result;
		if (!metric_is_paired_cpu_time(result->series.metric))
			continue;
		has_pairs = true;
		if (result->paired.spared && !result->why && n_spared++ < MOST_NOTICES)
			judgement_warn(
				judging->judgement, "unlike-repeats",
				"a cache, as of make, may spare them their work: remove it in the test's set-up",
				"the timed runs of '%s' did far less work than its first run, and only they are compared",
				result->series.test);
		if (n_disagreeing < MOST_NOTICES)
			n_disagreeing += tell_disagreement(judging->judgement, gather(judging, series));
	}
	notice_inconclusive(judging->judgement);
	notice_untimed(judging, has_pairs);
}
