/* page_series.c: one series of the HTML page as JSON: its names, its verdict, and what happened along its
 * history. A page may have many thousands of them, so what is absent is left out, and what repeats is shared.
 */
#include <math.h>

#include "history/page.h"
#include "report/blame.h"
#include "report/wording.h"
#include "util/text.h"

/* Takes over the value, and gives its index among the shared ones. */
static json_t *share(struct keyset *shared, json_t *value)
{
	AUTO_JSON json_t *owned = MEMORY_CHECK(value);
	AUTO_FREE char *text = json_to_text(owned, JSON_COMPACT);
	size_t index;
	keyset_add(shared, text, &index);
	return json_integer((json_int_t)index);
}

/* As a string, which is shorter than jansson's numbers and can be infinite. */
static json_t *fraction_json(double fraction)
{
	if (isinf(fraction))
		return json_string(fraction > 0 ? "Infinity" : "-Infinity");
	return isnan(fraction) ? json_string("NaN") : json_sprintf("%.8g", fraction);
}

/* These two give NULL for what is absent, which json_pack() leaves out under "o*". */
static json_t *optional_text(const char *text)
{
	return text ? json_of_text(text) : NULL;
}

static json_t *optional_quantity(quantity value)
{
	return isfinite(value) ? json_of_quantity(value) : NULL;
}

static json_t *differences_json(struct differences differences)
{
	AUTO_ARENA struct arena arena = { 0 };
	json_t *lines = json_array();
	for (size_t i = 0; i < differences.count; i++)
		json_appended(lines, json_of_text(differences_describe(
					     (struct differences){ &differences.items[i], 1 }, &arena)));
	return lines;
}

static json_t *found_causes_json(const struct causes *causes, const char *baseline)
{
	return json_with(causes_to_json(causes), "baseline", json_of_text(baseline));
}

/* Each event says at which measured commit it happened. Several may have the same. */
static void add_event(json_t *events, size_t at, json_t *event)
{
	json_appended(events, json_with(MEMORY_CHECK(event), "at", json_integer((json_int_t)at)));
}

static json_t *step_json(const struct history_step *step)
{
	return json_pack("{s{so sI so* so* so*}}", "step", "change", fraction_json(step_fraction(step)),
			 "span", (json_int_t)step->span, "own",
			 isnan(step->own_change) ? NULL : fraction_json(step->own_change), "allowedBy",
			 optional_text(step->allowed_by), "otherCompany",
			 step->other_company ? json_true() : NULL);
}

/* A noisy series under a narrow window has one of these at most commits, so it is a bare list. */
static json_t *replayed_json(const struct replayed_verdict *verdict, struct keyset *shared)
{
	json_t *common =
		json_pack("{ss ss sb sI so*}", "words", verdict->words, "name",
			  verdict_name(verdict->verdict), "pass", verdict->pass, "span",
			  (json_int_t)verdict->span, "allowedBy", optional_text(verdict->allowed_by));
	return json_pack("{s[oo]}", "verdict", share(shared, common), fraction_json(verdict->change));
}

static json_t *events_json(const struct history_series *series, struct keyset *shared)
{
	json_t *events = json_array();
	for (size_t i = 0; i < series->n_steps; i++)
		add_event(events, series->steps[i].at, step_json(&series->steps[i]));
	for (size_t i = 0; i < series->n_allowances; i++) {
		const struct history_allowance *allowance = &series->allowances[i];
		add_event(events, allowance->at,
			  json_pack("{s{so sI}}", "allowance", "source", json_of_text(allowance->source),
				    "place", (json_int_t)allowance->place));
	}
	for (size_t i = 0; i < series->n_differences; i++) {
		const struct history_differences *found = &series->differences[i];
		add_event(events, found->at,
			  json_pack("{so}", "differences",
				    share(shared, differences_json(found->differences))));
	}
	for (size_t i = 0; i < series->n_causes; i++) {
		const struct history_causes *found = &series->causes[i];
		add_event(events, found->at,
			  json_pack("{so}", "causes",
				    share(shared, found_causes_json(found->causes, found->baseline))));
	}
	return events;
}

static json_t *history_json(const struct history_series *series, const struct history *history,
			    struct keyset *shared)
{
	json_t *events = events_json(series, shared);
	for (size_t at = 0; at < history->commits.count; at++)
		if (series->replayed[at].verdict)
			add_event(events, at, replayed_json(series->replayed[at].verdict, shared));
	return json_merged(page_rows_json(series),
			   json_pack("{so so}", "noise", fraction_json(series->noise), "events", events));
}

/* The lines of the other reports, less those about what the page shows in its own way. */
static json_t *remarks_json(const struct result *result)
{
	AUTO_WORDING struct wording wording = { 0 };
	struct result rest = *result;
	rest.allowed_by = NULL;
	rest.drift = NULL;
	rest.differences = (struct differences){ 0 };
	if (result->paired.pairs > 1)
		words_add(&wording.lines, &wording.arena, "it %s",
			  wording_change((char[HUMAN_TEXT_MAX]){ 0 }, result));
	wording_add_remarks(&wording, &rest);

	json_t *remarks = json_array();
	ARRAY_FOREACH(line, &wording.lines)
		json_appended(remarks, json_of_text(*line));
	return remarks;
}

/* A floor or a budget can let a large change pass, and "unchanged" would be absurd beside it. */
static json_t *words_json(const struct result *result)
{
	AUTO_ARENA struct arena arena = { 0 };
	char words[HUMAN_TEXT_MAX];
	wording_verdict(words, result);
	bool has_moved = fabs(result_deviation(result)) > 0;
	return json_string(
		has_moved ? arena_replace(&arena, words, verdict_name(VERDICT_UNCHANGED), "within window")
			  : words);
}

static json_t *drift_json(const struct drift_finding *drift)
{
	json_t *contributors = json_array();
	for (size_t i = 0; i < drift->n_contributors; i++) {
		const struct drift_contributor *step = &drift->contributors[i];
		json_appended(contributors, json_pack("{so so so}", "commit", json_of_text(step->commit),
						      "subject", json_of_text(step->subject), "change",
						      json_of_quantity(step->fraction)));
	}
	return json_pack("{so so so so sI so}", "change", json_of_quantity(drift->fraction), "budget",
			 json_of_quantity(drift->budget), "from", json_of_quantity(drift->from), "since",
			 json_of_text(drift->since_commit), "points", (json_int_t)drift->points,
			 "contributors", contributors);
}

static json_t *timing_json(const struct result *result)
{
	const struct paired_finding *paired = &result->paired;
	return json_pack("{so so* so* sI}", "change", json_of_quantity(result_deviation(result)), "low",
			 optional_quantity(paired->low), "high", optional_quantity(paired->high), "pairs",
			 (json_int_t)paired->pairs);
}

static json_t *verdict_json(const struct ranked *ranked, struct keyset *shared)
{
	const struct result *result = ranked->result;
	const struct cause *cause = blame_main(result);
	const char *standing = ranked->rank == RANK_FAILED  ? "failed"
			       : ranked->rank == RANK_NOTED ? "noted"
							    : "quiet";
	json_t *common = json_pack(
		"{so ss sb sb ss sb so* so* so* so* so* so so*}", "words", words_json(result), "name",
		verdict_name(result->verdict), "pass", result->pass, "gated", result->gated, "standing",
		standing, "good", wording_tone(result) == TONE_GOOD, "window", optional_text(result->window),
		"baseline", optional_text(result->baseline_commit), "counter", optional_text(result->counter),
		"allowedBy", optional_text(result->allowed_by), "cause",
		cause ? json_of_text(cause->function) : NULL, "remarks", remarks_json(result), "differences",
		result->differences.count > 0 ? differences_json(result->differences) : NULL);
	return json_pack("{so so so* so* so* so* so* so* so*}", "common", share(shared, common), "change",
			 fraction_json(result_deviation(result)), "actual", optional_quantity(result->actual),
			 "expected", optional_quantity(result->expected), "lower",
			 optional_quantity(result->lower), "upper", optional_quantity(result->upper), "drift",
			 result->drift ? drift_json(result->drift) : NULL, "timing",
			 result->paired.pairs > 0 ? timing_json(result) : NULL, "causes",
			 result->causes
				 ? share(shared, found_causes_json(result->causes, result->baseline_commit))
				 : NULL);
}

json_t *page_series_json(const struct ranked *ranked, const struct history_series *series,
			 const struct history *history, struct keyset *shared)
{
	const struct series *name = ranked ? &ranked->result->series : &series->name;
	json_t *common = history_json_series(name, ranked ? ranked->result->unit : series->unit);
	json_object_del(common, "test");
	return json_pack("{so so so* so*}", "test", json_of_text(name->test), "common", share(shared, common),
			 "verdict", ranked ? verdict_json(ranked, shared) : NULL, "history",
			 series ? history_json(series, history, shared) : NULL);
}
