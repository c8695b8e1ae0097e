/* wording.c: short phrases that hold no text of the user's go into fixed buffers. Those that hold names,
 * which can be long, go into the arena of a struct wording. */
#include "report/wording.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "model/run.h"
#include "util/text.h"

#define PERCENT(fraction) human_percent((char[HUMAN_TEXT_MAX]){ 0 }, fraction)
#define SHORT(commit) human_commit_length(commit), (commit)
#define ADD(wording, ...) string_list_add(&(wording)->lines, arena_printf(&(wording)->arena, __VA_ARGS__))

static const struct verdict_words {
	const char *totals;
	const char *change;
} verdict_words[VERDICT_COUNT] = {
	[VERDICT_UNCHANGED] = { "unchanged", "is unchanged" },
	[VERDICT_INCREASE] = { "increased", "increased" },
	[VERDICT_DECREASE] = { "decreased", "decreased" },
	[VERDICT_NEW] = { "new", "is new: it has no baseline" },
	[VERDICT_MISSING] = { "missing", "is missing: only the baseline has it" },
	[VERDICT_UNMEASURED] = { "unmeasured", "is unmeasured" },
	[VERDICT_DRIFT] = { "drifted", "drifted" },
	[VERDICT_INCONCLUSIVE] = { "inconclusive", "is inconclusive" },
};

void wording_free(struct wording *wording)
{
	array_free(&wording->lines);
	arena_free(&wording->arena);
}

const char *wording_test(struct wording *wording, const struct result *result)
{
	const struct series *series = &result->series;
	bool usual_way = text_equal(series->way, DEFAULT_WAY);

	if (!text_equal(series->env, DEFAULT_ENV))
		return arena_printf(&wording->arena, "%s (%s%son %s)", series->test,
				    usual_way ? "" : series->way, usual_way ? "" : ", ", series->env);
	return usual_way ? series->test : arena_printf(&wording->arena, "%s (%s)", series->test, series->way);
}

const char *wording_metric(const struct result *result)
{
	return text_after_prefix(result->series.metric, PHASE_RUN "/") ?: result->series.metric;
}

const char *wording_name(struct wording *wording, const struct result *result)
{
	return arena_printf(&wording->arena, "%s: %s", wording_test(wording, result), result->series.metric);
}

/* Two pairs can give an upper end with dozens of digits, which says nothing. */
#define WIDEST_INTERVAL 1e4

char *wording_interval(char buffer[HUMAN_TEXT_MAX], const struct result *result)
{
	const struct paired_finding *paired = &result->paired;
	if (paired->pairs > 1 && paired->high > WIDEST_INTERVAL)
		snprintf(buffer, HUMAN_TEXT_MAX, "%+.1f%% or more, %zu pairs", 100 * paired->low,
			 paired->pairs);
	else if (paired->pairs > 1)
		snprintf(buffer, HUMAN_TEXT_MAX, "%+.1f%% to %+.1f%%, %zu pairs", 100 * paired->low,
			 100 * paired->high, paired->pairs);
	else
		*buffer = '\0';
	return buffer;
}

static char *describe_pairs(char buffer[HUMAN_TEXT_MAX], const struct result *result)
{
	const struct paired_finding *paired = &result->paired;
	double percent = 100 * result_deviation(result), low = 100 * paired->low, high = 100 * paired->high;

	if (result->verdict == VERDICT_INCREASE && low > 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "is %.1f%% slower (%.1f%% to %.1f%%, %zu pairs)", percent,
			 low, high, paired->pairs);
	else if (result->verdict == VERDICT_DECREASE && high < 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "is %.1f%% faster (%.1f%% to %.1f%%, %zu pairs)", -percent,
			 -high, -low, paired->pairs);
	else
		snprintf(buffer, HUMAN_TEXT_MAX, "%s at %+.1f%% (%.80s)",
			 result_is_outside_window(result) ? "is outside its window"
							  : verdict_words[result->verdict].change,
			 percent, wording_interval((char[HUMAN_TEXT_MAX]){ 0 }, result));
	return buffer;
}

char *wording_change(char buffer[HUMAN_TEXT_MAX], const struct result *result)
{
	const char *change = verdict_words[result->verdict].change;
	double deviation = result_deviation(result);
	bool outside = result_is_outside_window(result);
	bool moved_that_way = result->verdict == VERDICT_INCREASE ? deviation > 0 : deviation < 0;

	if (result->paired.pairs > 1)
		return describe_pairs(buffer, result);
	if (result->drift)
		snprintf(buffer, HUMAN_TEXT_MAX, "%s by %s", change, PERCENT(result->drift->fraction));
	else if (result->verdict == VERDICT_MISSING && !result->baseline_commit)
		snprintf(buffer, HUMAN_TEXT_MAX, "is missing");
	else if (!outside)
		snprintf(buffer, HUMAN_TEXT_MAX, "%s", change);
	else if (!moved_that_way) /* a budget, or a learned window, need not hold the baseline */
		snprintf(buffer, HUMAN_TEXT_MAX, "is %s bound",
			 result->verdict == VERDICT_INCREASE ? "over its upper" : "under its lower");
	else if (isinf(deviation))
		snprintf(buffer, HUMAN_TEXT_MAX, "%s from zero", change);
	else
		snprintf(buffer, HUMAN_TEXT_MAX, "%s by %s", change, PERCENT(deviation) + strlen("+"));
	return buffer;
}

char *wording_move(char buffer[HUMAN_TEXT_MAX], const struct result *result)
{
	if (result_is_outside_window(result) && !isnan(result_deviation(result)))
		return human_percent(buffer, result_deviation(result));
	snprintf(buffer, HUMAN_TEXT_MAX, "%s",
		 result->verdict == VERDICT_UNCHANGED ? "unsteady" : verdict_words[result->verdict].totals);
	return buffer;
}

char *wording_verdict(char buffer[HUMAN_TEXT_MAX], const struct result *result)
{
	const char *name = verdict_name(result->verdict);
	const char *suffix = "";

	if (result->verdict == VERDICT_UNCHANGED && !result->gated)
		name = "not gated";
	else if (result->allowed)
		suffix = ", allowed";
	else if (result->ignored)
		suffix = ", ignored";
	else if (result->overruled && metric_is_named(result->series.metric, COST_SYSCALLS_NAME))
		suffix = ", by chance";
	else if (result->overruled)
		suffix = result->is_due_to_cases                 ? ", by its cases"
			 : metric_is_cost(result->series.metric) ? ", offset"
								 : ", not slower";
	else if (result->improved)
		name = "improved";
	snprintf(buffer, HUMAN_TEXT_MAX, "%s%s%s%s", result->pass ? "" : "FAIL ", name, suffix,
		 result->unsteady ? ", unsteady"
		 : result->flaky  ? ", flaky"
				  : "");
	return buffer;
}

enum tone wording_tone(const struct result *result)
{
	if (!result->pass)
		return TONE_BAD;
	if (result->flaky || result->unsteady)
		return TONE_WARNING;
	if (result->verdict == VERDICT_UNCHANGED)
		return result->gated ? TONE_PLAIN : TONE_FAINT;
	if (result->verdict == VERDICT_NEW)
		return TONE_PLAIN;
	return result_is_better(result) ? TONE_GOOD : TONE_WARNING;
}

/* Of text that human.h made: one column a character. */
static int width_of(const char *text)
{
	int width = 0;
	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

void wording_add_figures(struct wording *wording, const struct result *result)
{
	struct figure {
		const char *label;
		quantity value;
		char text[HUMAN_TEXT_MAX];
	} figures[] = {
		{ "Expected", result->expected },
		{ "Lower bound", result->lower },
		{ "Upper bound", result->upper },
		{ "Actual", result->actual },
		{ "Deviation", NAN },
	};
	struct figure *deviation = &figures[LENGTH(figures) - 1];

	int width = width_of(human_percent(deviation->text, result_deviation(result)));
	for (struct figure *figure = figures; figure < deviation; figure++) {
		human_quantity(figure->text, figure->value, result->unit);
		width = MAX(width, width_of(figure->text));
	}

	for (struct figure *figure = figures; figure <= deviation; figure++) {
		/* Rounded, a value just outside its bound would look equal to it. */
		char exact[HUMAN_TEXT_MAX] = "";
		bool rounded = result->unit && isfinite(figure->value) &&
			       !text_equal(human_exact(exact, figure->value, result->unit), figure->text);
		ADD(wording, "%-12s %*s%s%s%s%s", figure->label, width - width_of(figure->text), "",
		    figure->text, rounded ? "  (" : "", rounded ? exact : "", rounded ? ")" : "");
	}
}

void wording_add_basis(struct wording *wording, const struct result *result)
{
	const char *baseline = result->baseline_commit ?: "none";
	ADD(wording, "window %s, baseline %.*s%s%s", result->window ?: "none", SHORT(baseline),
	    result->counter ? ", counter " : "", result->counter ?: "");
}

static void add_learned(struct wording *wording, const struct learned_basis *learned)
{
	if (learned->fixed) {
		ADD(wording, "too little history to learn from (%zu point%s), so the width is ±%.2f%%",
		    learned->points, text_plural(learned->points), learned->width * 100);
		return;
	}

	ADD(wording, "a width of ±%.2f%%, learned from %zu points of history", learned->width * 100,
	    learned->points);
	if (learned->siblings == 0)
		return;
	ADD(wording, "the window follows a move of %s that %zu sibling series predict",
	    PERCENT(learned->common), learned->siblings);
}

static void add_drift(struct wording *wording, const struct drift_finding *drift)
{
	const char *since = drift->since_commit ?: "the start";

	ADD(wording, "%s over %zu measured commits since %.*s, against a budget of %g%%",
	    PERCENT(drift->fraction), drift->points, SHORT(since), drift->budget * 100);
	for (size_t i = 0; i < drift->n_contributors; i++) {
		const struct drift_contributor *step = &drift->contributors[i];
		ADD(wording, "%s at %.*s%s%s", PERCENT(step->fraction), SHORT(step->commit),
		    step->subject ? " " : "", step->subject ?: "");
	}
}

static void add_pairs(struct wording *wording, const struct paired_finding *paired)
{
	static const char *const pairings[] = {
		[PAIRING_TOGETHER] = "timed together, on one core",
		[PAIRING_IN_TURNS] = "timed in turns",
		[PAIRING_IN_SUITE] = "timed in turns, each time through its suite",
	};
	if (isnan(paired->instructions))
		ADD(wording, "%s", pairings[paired->pairing]);
	else
		ADD(wording, "%s; its instructions moved by %s", pairings[paired->pairing],
		    PERCENT(paired->instructions));
}

static void add_unsteady(struct wording *wording, const struct result *result)
{
	const struct unsteady_finding *found = result->unsteady;
	char low[HUMAN_TEXT_MAX], high[HUMAN_TEXT_MAX];

	ADD(wording, "the test is unsteady: %zu runs of %s gave %s to %s, %s", found->spread.count,
	    found->is_of_baseline ? "the baseline's code" : "this same code",
	    human_quantity(low, found->spread.low, result->unit),
	    human_quantity(high, found->spread.high, result->unit),
	    found->crosses_bound ? "on both sides of a bound" : "which is wider than the change");
	ADD(wording, "likely cause: %s", found->diagnosis.cause);
	ADD(wording, "cure: %s", found->diagnosis.cure);
	if (found->is_outweighed)
		ADD(wording, "the change is far larger than that noise");
}

const char *wording_call(struct wording *wording, const struct grown_call *call)
{
	return arena_printf(&wording->arena, "%.64s: %s to %s", call->name, HUMAN_COUNT(call->before),
			    HUMAN_COUNT(call->after));
}

static void add_calls(struct wording *wording, struct grown_calls calls)
{
	enum {
		MOST_CALLS = 5
	};
	for (size_t i = 0; i < MIN(calls.count, MOST_CALLS); i++)
		string_list_add(&wording->lines, wording_call(wording, &calls.items[i]));
	if (calls.count > MOST_CALLS)
		ADD(wording, "and %zu more, which --format json lists", calls.count - MOST_CALLS);
}

static void add_overruling(struct wording *wording, const struct result *result)
{
	if (result->is_due_to_cases)
		ADD(wording, "it passes, because its cases account for that, and have verdicts of their own");
	else if (result->overruled && metric_is_named(result->series.metric, COST_SYSCALLS_NAME))
		ADD(wording, "it passes, because the reads of a pipeline can rise that much by chance");
	else if (result->overruled && metric_is_cost(result->series.metric))
		ADD(wording, "it passes, because the test's instructions fell by enough to pay for it: "
			     "work has moved from loops into bulk copies");
	else if (result->overruled)
		ADD(wording, "it passes, because paired timing shows that the test is not slower");
}

void wording_add_reasons(struct wording *wording, const struct result *result)
{
	add_calls(wording, result->calls);
	if (result->higher_is_better && !result->pass && result_can_be_allowed(result))
		ADD(wording, "it is a rate, so higher is better");
	if (result->why)
		string_list_add(&wording->lines, result->why);
	if (result->allowed_by)
		ADD(wording, "allowed by %s", result->allowed_by);
	if (result->unsteady)
		add_unsteady(wording, result);
	add_overruling(wording, result);
	if (result->drift)
		add_drift(wording, result->drift);
}

void wording_add_remarks(struct wording *wording, const struct result *result)
{
	wording_add_reasons(wording, result);
	if (result->former_name && !result->pass)
		ADD(wording, "its baseline has the test's former name, '%s'", result->former_name);
	if (result->command && !result->pass) {
		ADD(wording, "the command was: %s", result->baseline_command);
		ADD(wording, "the command is:  %s", result->command);
	}
	if (result->differences.count > 0 && !result->pass)
		ADD(wording, "the conditions changed: %s",
		    differences_describe(result->differences, &wording->arena));
	if (!result->unsteady && result->flaky)
		ADD(wording, "flaky: %d measurements fell on both sides of a bound", result->attempts);
	else if (!result->unsteady && result->attempts > 1)
		ADD(wording, "measured %d times", result->attempts);
	if (result->paired.pairs > 0 && result->verdict != VERDICT_UNCHANGED)
		add_pairs(wording, &result->paired);
	if (result->learned)
		add_learned(wording, result->learned);
}

void wording_add_details(struct wording *wording, const struct result *result)
{
	wording_add_figures(wording, result);
	if (result->paired.pairs > 1)
		ADD(wording, "%-12s %s", "95% interval",
		    wording_interval((char[HUMAN_TEXT_MAX]){ 0 }, result));
	wording_add_basis(wording, result);
}

char *wording_outcome(char buffer[HUMAN_TEXT_MAX], const struct digest *digest)
{
	size_t all = digest->worst_first.count;
	size_t failed = digest->by_rank[RANK_FAILED];
	const char *caveat = "";

	if (digest->compared == 0)
		caveat = ", with nothing to compare";
	else if (digest->compared == digest->ungated)
		caveat = ", but none was held to a window";

	if (digest->judgement->nothing_measured)
		snprintf(buffer, HUMAN_TEXT_MAX, "nothing was measured, so there is no verdict");
	else if (failed > 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "%s of %s series failed", HUMAN_COUNT(failed),
			 HUMAN_COUNT(all));
	else if (!digest->judgement->pass)
		snprintf(buffer, HUMAN_TEXT_MAX, "no series failed, but the report is incomplete");
	else if (digest->by_verdict[VERDICT_UNMEASURED] > 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "no series failed, but %s of %s could not be measured",
			 HUMAN_COUNT(digest->by_verdict[VERDICT_UNMEASURED]), HUMAN_COUNT(all));
	else if (digest->by_verdict[VERDICT_INCONCLUSIVE] > 0)
		snprintf(buffer, HUMAN_TEXT_MAX, "no series failed, but %s of %s gave no clear answer",
			 HUMAN_COUNT(digest->by_verdict[VERDICT_INCONCLUSIVE]), HUMAN_COUNT(all));
	else
		snprintf(buffer, HUMAN_TEXT_MAX, "%s series passed%s", HUMAN_COUNT(all), caveat);
	return buffer;
}

char *wording_totals(char buffer[WORDING_TOTALS_MAX], const struct digest *digest)
{
	static const enum verdict order[] = { VERDICT_INCREASE,   VERDICT_DECREASE,     VERDICT_DRIFT,
					      VERDICT_UNMEASURED, VERDICT_INCONCLUSIVE, VERDICT_UNCHANGED,
					      VERDICT_NEW,        VERDICT_MISSING };
	size_t counts[VERDICT_COUNT];
	int used = 0;

	/* "Unchanged" would claim too much for a series that is free to move. */
	memcpy(counts, digest->by_verdict, sizeof(counts));
	counts[VERDICT_UNCHANGED] -= digest->ungated;

	*buffer = '\0';
	for (size_t i = 0; i < LENGTH(order); i++)
		if (counts[order[i]] > 0)
			used += snprintf(buffer + used, WORDING_TOTALS_MAX - used, "%s%s %s",
					 used ? ", " : "", HUMAN_COUNT(counts[order[i]]),
					 verdict_words[order[i]].totals);
	if (digest->ungated > 0)
		used += snprintf(buffer + used, WORDING_TOTALS_MAX - used, "%s%s not gated", used ? ", " : "",
				 HUMAN_COUNT(digest->ungated));
	if (digest->allowed > 0)
		snprintf(buffer + used, WORDING_TOTALS_MAX - used, "; %s allowed",
			 HUMAN_COUNT(digest->allowed));
	return buffer;
}

static const char *name_sides(struct arena *arena, const struct digest *digest)
{
	const struct judgement *judgement = digest->judgement;
	const char *commit = judgement->commit ?: DEFAULT_LABEL;
	const char *modified = judgement->modified ? " with modified files" : "";

	if (judgement->expected_label)
		return arena_printf(arena, "Compared %.*s (actual) with %.*s (expected)",
				    SHORT(judgement->actual_label ?: commit),
				    SHORT(judgement->expected_label));
	if (digest->baselines.count == 1)
		return arena_printf(arena, "Checked %.*s%s against %.*s", SHORT(commit), modified,
				    SHORT(digest->baselines.items[0]));
	if (digest->baselines.count > 1)
		return arena_printf(arena, "Checked %.*s%s against %zu baselines", SHORT(commit), modified,
				    digest->baselines.count);
	return arena_printf(arena, "Checked %.*s%s", SHORT(commit), modified);
}

const char *wording_sides(struct wording *wording, const struct digest *digest)
{
	enum {
		COUNTERS_NAMED = 8
	};
	struct arena *arena = &wording->arena;
	const char *text = name_sides(arena, digest);
	bool one_env = !digest->several_envs && digest->judgement->results.count > 0;

	if (one_env)
		text = arena_printf(arena, "%s, env %s", text,
				    digest->judgement->results.items[0].series.env);
	for (size_t i = 0; i < MIN(digest->counters.count, COUNTERS_NAMED); i++)
		text = arena_printf(arena, "%s%s %s", text, i == 0 ? ", counter" : " and",
				    digest->counters.items[i]);
	return arena_printf(arena, "%s.", text);
}

const char *wording_base(struct wording *wording, const struct digest *digest)
{
	const struct judgement *judgement = digest->judgement;
	if (!judgement->base_why)
		return NULL;
	if (!judgement->base)
		return arena_printf(&wording->arena, "There is no base: %s.", judgement->base_why);
	return arena_printf(&wording->arena, "The base is %.*s, %s.", SHORT(judgement->base),
			    judgement->base_why);
}

const char *wording_explain_command(const struct digest *digest)
{
	return digest->is_explained ? NULL : digest->judgement->explain_command;
}
