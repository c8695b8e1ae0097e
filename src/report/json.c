/* json.c: writes the report for programs, as schema/check.schema.json describes it.
 *
 * It is streamed, one result a line, and not built with jansson as our other JSON is. jansson's integers end
 * at 2^63, short of a 64-bit count, and building its values would take longer than all the rest of a large
 * check. jansson still spells the strings that need escapes. */
#include "util/json.h"

#include <math.h>
#include <string.h>

#include "report/digest.h"
#include "report/report.h"
#include "report/wording.h"

struct json_report {
	FILE *out;
	char pending[BUFSIZ]; /* a call of stdio for each of the many small pieces would double the time */
	size_t n_pending;
	bool needs_comma;
};

static void flush(struct json_report *writer)
{
	fwrite(writer->pending, 1, writer->n_pending, writer->out);
	writer->n_pending = 0;
}

static inline void put(struct json_report *writer, const char *text)
{
	size_t length = strlen(text);
	if (writer->n_pending + length > sizeof(writer->pending)) {
		flush(writer);
		fputs(text, writer->out);
		return;
	}
	memcpy(writer->pending + writer->n_pending, text, length);
	writer->n_pending += length;
}

/* Starts a member or, with a NULL key, an item on a line of its own. */
static void start(struct json_report *writer, const char *key)
{
	if (!key) {
		put(writer, writer->needs_comma ? ",\n  " : "\n  ");
	} else {
		if (writer->needs_comma)
			put(writer, ", ");
		put(writer, "\"");
		put(writer, key);
		put(writer, "\": ");
	}
	writer->needs_comma = true;
}

static void open_nest(struct json_report *writer, const char *key, const char *bracket)
{
	start(writer, key);
	put(writer, bracket);
	writer->needs_comma = false;
}

static void close_nest(struct json_report *writer, const char *bracket)
{
	put(writer, bracket);
	writer->needs_comma = true;
}

static void put_literal(struct json_report *writer, const char *key, const char *literal)
{
	start(writer, key);
	put(writer, literal);
}

static void put_bool(struct json_report *writer, const char *key, bool value)
{
	put_literal(writer, key, value ? "true" : "false");
}

static void put_number(struct json_report *writer, const char *key, quantity value)
{
	char text[NUMBER_TEXT_MAX];
	put_literal(writer, key, isfinite((double)value) ? number_format(text, value) : "null");
}

static void put_fraction(struct json_report *writer, const char *key, double fraction)
{
	char text[NUMBER_TEXT_MAX];
	snprintf(text, sizeof(text), "%.10g", fraction);
	put_literal(writer, key, isfinite(fraction) ? text : "null");
}

static bool needs_no_escapes(const char *text)
{
	for (; *text; text++)
		if (*text < ' ' || *text > '~' || *text == '"' || *text == '\\')
			return false;
	return true;
}

static void put_text(struct json_report *writer, const char *key, const char *text)
{
	start(writer, key);
	if (!text) {
		put(writer, "null");
	} else if (needs_no_escapes(text)) {
		put(writer, "\"");
		put(writer, text);
		put(writer, "\"");
	} else {
		flush(writer);
		/* As ASCII, since UTF-8 has control characters too, and this may reach a terminal. */
		json_write(writer->out, json_of_text(text), JSON_ENSURE_ASCII);
	}
}

static void put_learned(struct json_report *writer, const struct learned_basis *learned)
{
	if (!learned) {
		put_literal(writer, "learned", "null");
		return;
	}
	open_nest(writer, "learned", "{");
	put_fraction(writer, "width", learned->width);
	put_fraction(writer, "common", learned->common);
	put_number(writer, "points", learned->points);
	put_number(writer, "siblings", learned->siblings);
	put_bool(writer, "fixed", learned->fixed);
	close_nest(writer, "}");
}

static void put_drift(struct json_report *writer, const struct drift_finding *drift)
{
	if (!drift) {
		put_literal(writer, "drift", "null");
		return;
	}
	open_nest(writer, "drift", "{");
	put_fraction(writer, "fraction", drift->fraction);
	put_fraction(writer, "budget", drift->budget);
	put_number(writer, "from", drift->from);
	put_text(writer, "since_commit", drift->since_commit);
	put_number(writer, "points", drift->points);
	open_nest(writer, "contributors", "[");
	for (size_t i = 0; i < drift->n_contributors; i++) {
		open_nest(writer, NULL, "  {");
		put_text(writer, "commit", drift->contributors[i].commit);
		put_text(writer, "subject", drift->contributors[i].subject);
		put_fraction(writer, "fraction", drift->contributors[i].fraction);
		close_nest(writer, "}");
	}
	close_nest(writer, "]}");
}

static void put_unsteady(struct json_report *writer, const struct unsteady_finding *found)
{
	if (!found) {
		put_literal(writer, "unsteady", "null");
		return;
	}
	open_nest(writer, "unsteady", "{");
	put_text(writer, "side", found->is_of_baseline ? "baseline" : "actual");
	put_number(writer, "samples", found->spread.count);
	put_number(writer, "low", found->spread.low);
	put_number(writer, "high", found->spread.high);
	put_bool(writer, "outweighed", found->is_outweighed);
	put_bool(writer, "crosses_bound", found->crosses_bound);
	put_text(writer, "cause", found->diagnosis.cause);
	put_text(writer, "cure", found->diagnosis.cure);
	open_nest(writer, "causes", "[");
	for (const char *const *cause = found->diagnosis.causes; *cause; cause++)
		put_text(writer, NULL, *cause);
	close_nest(writer, "]}");
}

static void put_calls(struct json_report *writer, struct grown_calls calls)
{
	open_nest(writer, "calls", "[");
	for (const struct grown_call *call = calls.items; call && call < calls.items + calls.count; call++) {
		AUTO_WORDING struct wording wording = { 0 };
		open_nest(writer, NULL, "  {");
		put_text(writer, "name", call->name);
		put_number(writer, "baseline", call->before);
		put_number(writer, "actual", call->after);
		put_text(writer, "text", wording_call(&wording, call));
		close_nest(writer, "}");
	}
	close_nest(writer, "]");
}

static void put_causes(struct json_report *writer, const struct causes *causes)
{
	if (!causes) {
		put_literal(writer, "causes", "null");
		return;
	}
	start(writer, "causes");
	flush(writer);
	json_write(writer->out, causes_to_json(causes), JSON_ENSURE_ASCII);
}

static void put_differences(struct json_report *writer, struct differences differences)
{
	open_nest(writer, "conditions", "[");
	for (size_t i = 0; i < differences.count; i++) {
		open_nest(writer, NULL, "  {");
		put_text(writer, "name", differences.items[i].name);
		put_text(writer, "baseline", differences.items[i].before);
		put_text(writer, "actual", differences.items[i].after);
		close_nest(writer, "}");
	}
	close_nest(writer, "]");
}

static void put_pairs(struct json_report *writer, const struct result *result)
{
	const struct paired_finding *paired = &result->paired;
	char interval[2 * NUMBER_TEXT_MAX] = "null";
	if (paired->pairs > 1 && isfinite(paired->high))
		snprintf(interval, sizeof(interval), "[%.10g, %.10g]", paired->low, paired->high);
	put_literal(writer, "interval", interval);
	put_number(writer, "pairs", metric_is_paired(result->series.metric) ? (quantity)paired->pairs : NAN);
	put_fraction(writer, "instructions_deviation", paired->pairs > 0 ? paired->instructions : NAN);
	put_text(writer, "pairing", paired->pairs > 0 ? pairing_name(paired->pairing) : NULL);
}

static void put_result(struct json_report *writer, const struct result *result)
{
	open_nest(writer, NULL, "{");
	put_text(writer, "env", result->series.env);
	put_text(writer, "test", result->series.test);
	put_text(writer, "way", result->series.way);
	put_text(writer, "metric", result->series.metric);
	put_text(writer, "verdict", verdict_name(result->verdict));
	put_bool(writer, "allowed", result->allowed);
	put_bool(writer, "pass", result->pass);
	put_number(writer, "actual", result->actual);
	put_number(writer, "expected", result->expected);
	put_number(writer, "lower", result->lower);
	put_number(writer, "upper", result->upper);
	put_text(writer, "baseline_commit", result->baseline_commit);
	put_fraction(writer, "deviation", result_deviation(result));
	put_fraction(writer, "across_counters",
		     result->counter_changed ? result->change_across_counters : NAN);
	put_pairs(writer, result);
	put_text(writer, "unit", result->unit);
	put_text(writer, "counter", result->counter);
	put_text(writer, "window", result->window);
	put_bool(writer, "gated", result->gated);
	put_bool(writer, "ignored", result->ignored);
	put_bool(writer, "improved", result->improved);
	put_bool(writer, "higher_is_better", result->higher_is_better);
	put_bool(writer, "overruled", result->overruled);
	put_bool(writer, "due_to_cases", result->is_due_to_cases);
	put_bool(writer, "flaky", result->flaky);
	put_number(writer, "attempts", result->attempts ?: !isnan(result->actual));
	put_text(writer, "allowed_by", result->allowed_by);
	put_text(writer, "why", result->why);
	put_text(writer, "former_name", result->former_name);
	put_text(writer, "command", result->command);
	put_text(writer, "baseline_command", result->baseline_command);
	put_differences(writer, result->differences);
	put_learned(writer, result->learned);
	put_drift(writer, result->drift);
	put_unsteady(writer, result->unsteady);
	put_calls(writer, result->calls);
	put_causes(writer, result->causes);
	put_text(writer, "owner", result->owner);
	close_nest(writer, "}");
}

static void put_totals(struct json_report *writer, const struct digest *digest)
{
	open_nest(writer, "counts", "{");
	put_number(writer, "series", digest->worst_first.count);
	put_number(writer, "failed", digest->by_rank[RANK_FAILED]);
	for (enum verdict verdict = 0; verdict < VERDICT_COUNT; verdict++)
		put_number(writer, verdict_name(verdict), digest->by_verdict[verdict]);
	close_nest(writer, "}");

	open_nest(writer, "metrics", "[");
	ARRAY_FOREACH(summary, &digest->metrics) {
		open_nest(writer, NULL, "{");
		put_text(writer, "metric", summary->metric);
		put_number(writer, "compared", summary->compared);
		put_fraction(writer, "geometric_mean", summary->geometric_mean);
		put_fraction(writer, "minimum", summary->minimum);
		put_fraction(writer, "maximum", summary->maximum);
		close_nest(writer, "}");
	}
	close_nest(writer, "]");
}

static void put_notices(struct json_report *writer, const struct judgement *judgement)
{
	open_nest(writer, "notices", "[");
	ARRAY_FOREACH(notice, &judgement->notices) {
		open_nest(writer, NULL, "{");
		put_text(writer, "kind", notice->kind);
		put_bool(writer, "warning", notice->warning);
		put_text(writer, "text", notice->text);
		put_text(writer, "hint", notice->hint);
		close_nest(writer, "}");
	}
	close_nest(writer, "]");
}

static int write_report(FILE *out, const struct digest *digest, const struct report_options *options,
			struct diag *diag)
{
	(void)options, (void)diag;
	const struct judgement *judgement = digest->judgement;
	struct json_report writer = { .out = out };

	put(&writer, "{");
	put_text(&writer, "commit", judgement->commit);
	put_bool(&writer, "pass", judgement->pass);
	put_bool(&writer, "modified", judgement->modified);
	put_bool(&writer, "nothing_measured", judgement->nothing_measured);
	put_text(&writer, "shard", judgement->shard);
	put_text(&writer, "trouble", judgement->trouble);
	put_text(&writer, "base", judgement->base);
	put_text(&writer, "base_why", judgement->base_why);
	put_text(&writer, "expected_label", judgement->expected_label);
	put_text(&writer, "actual_label", judgement->actual_label);
	open_nest(&writer, "results", "[");
	ARRAY_FOREACH(result, &judgement->results)
		put_result(&writer, result);
	close_nest(&writer, "\n]");
	put_totals(&writer, digest);
	put_notices(&writer, judgement);
	put_text(&writer, "allowance", judgement->allowance);
	put_text(&writer, "explain_command", judgement->explain_command);
	put(&writer, "}\n");
	flush(&writer);
	return 0;
}

const struct report_format report_json = { "json", write_report };
