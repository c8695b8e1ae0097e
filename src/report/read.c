/* read.c: the inverse of json.c. A first pass over the text finds where the report ends and holds it to the
 * limits, before jansson builds a tree that can be forty times as large. */
#include "report/read.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "input/json.h"
#include "input/lines.h"
#include "util/text.h"

enum {
	SAFE_DIGITS = 18, /* an integer of no more fits jansson's */
	MOST_COUNTED = 1000000000,
};

typedef ARRAY(char) byte_list;

static void add_bytes(byte_list *list, const char *bytes, size_t size)
{
	ARRAY_RESERVE(list, list->count + size);
	memcpy(list->items + list->count, bytes, size);
	list->count += size;
}

/* The length of the string, the number or the single character at text. */
static size_t token_length(const char *text, size_t size)
{
	size_t length = 1;
	if (*text == '"') {
		while (length < size && text[length] != '"')
			length += text[length] == '\\' ? 2 : 1;
		return MIN(length + 1, size);
	}
	if (isdigit((unsigned char)*text) || *text == '-')
		while (length < size && text[length] && strchr("0123456789.eE+-", text[length]))
			length++;
	return length;
}

static void skip(struct report_source *source, size_t length)
{
	for (; length > 0; length--, source->size--)
		source->lines_read += *source->bytes++ == '\n';
}

/* Copies the text up to the end of its first array or object. A long number is put in quotes, since a count
 * can be too large for jansson. The copy starts with the line ends that came before it, so that an error in
 * it names the right line. */
static int cut_out(struct report_source *source, byte_list *ret, struct diag *diag)
{
	size_t parts = 0;
	int depth = 0;

	for (size_t i = 0; i < source->lines_read; i++)
		ARRAY_PUSH(ret, '\n');
	while (source->size > 0 && (depth > 0 || parts == 0)) {
		char first = *source->bytes;
		size_t length = token_length(source->bytes, source->size);
		bool opens = first == '{' || first == '[', is_long = first != '"' && length > SAFE_DIGITS;

		if (first == '\0')
			return refuse_binary(diag);
		depth += opens - (first == '}' || first == ']');
		parts += opens || first == ',';
		if (depth > REPORT_MAX_DEPTH)
			return diag_fail(diag, -EINVAL, NULL,
					 "the JSON is nested over the limit of %d levels", REPORT_MAX_DEPTH);
		if (parts > REPORT_MAX_PARTS)
			return diag_fail(diag, -EINVAL, NULL, "the JSON is over the limit of %d parts",
					 REPORT_MAX_PARTS);
		if (is_long)
			ARRAY_PUSH(ret, '"');
		add_bytes(ret, source->bytes, length);
		if (is_long)
			ARRAY_PUSH(ret, '"');
		skip(source, length);
	}
	while (source->size > 0 && isspace((unsigned char)*source->bytes))
		skip(source, 1);
	return 0;
}

static const char *text_at(const json_t *object, const char *key, struct arena *arena)
{
	const char *text = json_text_at(object, key);
	arena_keep(arena, &text);
	return text;
}

static bool flag_at(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static quantity number_or(const json_t *json, quantity absent)
{
	quantity number = json_to_quantity(json);
	if (json_is_string(json) && number_parse(json_string_value(json), &number) < 0)
		return absent;
	return isfinite((double)number) ? number : absent;
}

static quantity number_at(const json_t *object, const char *key)
{
	return number_or(json_object_get(object, key), NAN);
}

static int count_at(const json_t *object, const char *key)
{
	return (int)fminl(fmaxl(number_at(object, key), 0), MOST_COUNTED);
}

static const struct learned_basis *read_learned(const json_t *json, struct arena *arena)
{
	if (!json_is_object(json))
		return NULL;
	struct learned_basis learned = { .width = (double)number_at(json, "width"),
					 .common = (double)number_at(json, "common"),
					 .points = count_at(json, "points"),
					 .siblings = count_at(json, "siblings"),
					 .fixed = flag_at(json, "fixed") };
	return arena_copy(arena, &learned, 1, sizeof(learned));
}

static const struct drift_finding *read_drift(const json_t *json, struct arena *arena)
{
	if (!json_is_object(json))
		return NULL;
	const json_t *list = json_object_get(json, "contributors");
	struct drift_contributor *steps = arena_alloc(arena, json_array_size(list), sizeof(*steps));
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		steps[i] = (struct drift_contributor){ text_at(item, "commit", arena) ?: "",
						       text_at(item, "subject", arena),
						       (double)number_at(item, "fraction") };
	}
	struct drift_finding drift = { .fraction =
					       (double)number_or(json_object_get(json, "fraction"), INFINITY),
				       .budget = (double)number_at(json, "budget"),
				       .from = number_at(json, "from"),
				       .since_commit = text_at(json, "since_commit", arena),
				       .points = count_at(json, "points"),
				       .contributors = steps,
				       .n_contributors = json_array_size(list) };
	return arena_copy(arena, &drift, 1, sizeof(drift));
}

static const struct unsteady_finding *read_unsteady(const json_t *json, struct arena *arena)
{
	if (!json_is_object(json))
		return NULL;
	struct unsteady_finding found = {
		.spread = { number_at(json, "low"), number_at(json, "high"), count_at(json, "samples") },
		.is_of_baseline = text_equal(json_text_at(json, "side"), "baseline"),
		.crosses_bound = flag_at(json, "crosses_bound"),
		.is_outweighed = flag_at(json, "outweighed"),
		.diagnosis = { .cause = text_at(json, "cause", arena) ?: "",
			       .cure = text_at(json, "cure", arena) ?: "" },
	};
	for (size_t i = 0; i < NOISE_MOST_CAUSES; i++) {
		found.diagnosis.causes[i] =
			json_string_value(json_array_get(json_object_get(json, "causes"), i));
		arena_keep(arena, &found.diagnosis.causes[i]);
	}
	return arena_copy(arena, &found, 1, sizeof(found));
}

static struct grown_calls read_calls(const json_t *list, struct arena *arena)
{
	struct grown_call *calls = arena_alloc(arena, json_array_size(list), sizeof(*calls));
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		calls[i] = (struct grown_call){ text_at(item, "name", arena) ?: "",
						number_at(item, "baseline"), number_at(item, "actual") };
	}
	return (struct grown_calls){ calls, json_array_size(list) };
}

static struct differences read_differences(const json_t *list, struct arena *arena)
{
	struct difference *items = arena_alloc(arena, json_array_size(list), sizeof(*items));
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		items[i] = (struct difference){ text_at(item, "name", arena) ?: "",
						text_at(item, "baseline", arena) ?: "",
						text_at(item, "actual", arena) ?: "" };
	}
	return (struct differences){ items, json_array_size(list) };
}

static struct paired_finding read_pairs(const json_t *json)
{
	const json_t *interval = json_object_get(json, "interval");
	struct paired_finding paired = {
		.pairs = count_at(json, "pairs"),
		.low = (double)number_or(json_array_get(interval, 0), NAN),
		.high = (double)number_or(json_array_get(interval, 1), NAN),
		.instructions = (double)number_at(json, "instructions_deviation"),
	};
	for (enum pairing pairing = 0; pairing <= PAIRING_IN_SUITE; pairing++)
		if (text_equal(json_text_at(json, "pairing"), pairing_name(pairing)))
			paired.pairing = pairing;
	return paired.pairs > 0 ? paired : (struct paired_finding){ 0 };
}

static int need_flag(const json_t *object, const char *key, bool *ret, struct diag *diag)
{
	*ret = flag_at(object, key);
	if (!json_is_boolean(json_object_get(object, key)))
		return diag_fail(diag, -EINVAL, NULL, "\"%s\" is missing, or is not true or false", key);
	return 0;
}

/* Reads what a result cannot do without. */
static int read_verdict(const json_t *json, struct result *result, struct arena *arena, struct diag *diag)
{
	const char *verdict;
	TRY(json_need_text(json, "env", &result->series.env, diag));
	TRY(json_need_text(json, "test", &result->series.test, diag));
	TRY(json_need_text(json, "way", &result->series.way, diag));
	TRY(json_need_text(json, "metric", &result->series.metric, diag));
	TRY(json_need_text(json, "verdict", &verdict, diag));
	TRY(need_flag(json, "pass", &result->pass, diag));
	series_keep(&result->series, arena);

	for (result->verdict = 0; result->verdict < VERDICT_COUNT; result->verdict++)
		if (text_equal(verdict, verdict_name(result->verdict)))
			return 0;
	return diag_fail(diag, -EINVAL, NULL, "there is no verdict '%.40s'", verdict);
}

static int read_result(const json_t *json, struct result *ret, struct arena *arena, struct diag *diag)
{
	double across_counters = (double)number_at(json, "across_counters");
	*ret = (struct result){
		.unit = text_at(json, "unit", arena),
		.counter = text_at(json, "counter", arena),
		.window = text_at(json, "window", arena),
		.baseline_commit = text_at(json, "baseline_commit", arena),
		.allowed_by = text_at(json, "allowed_by", arena),
		.why = text_at(json, "why", arena),
		.former_name = text_at(json, "former_name", arena),
		.owner = text_at(json, "owner", arena),
		.differences = read_differences(json_object_get(json, "conditions"), arena),
		.learned = read_learned(json_object_get(json, "learned"), arena),
		.drift = read_drift(json_object_get(json, "drift"), arena),
		.unsteady = read_unsteady(json_object_get(json, "unsteady"), arena),
		.calls = read_calls(json_object_get(json, "calls"), arena),
		.paired = read_pairs(json),
		.causes = causes_from_json(json_object_get(json, "causes"), arena),
		.actual = number_at(json, "actual"),
		.expected = number_at(json, "expected"),
		.counter_changed = !isnan(across_counters),
		.change_across_counters = isnan(across_counters) ? 0 : across_counters,
		.allowed = flag_at(json, "allowed"),
		.ignored = flag_at(json, "ignored"),
		.overruled = flag_at(json, "overruled"),
		.is_due_to_cases = flag_at(json, "due_to_cases"),
		.improved = flag_at(json, "improved"),
		.higher_is_better = flag_at(json, "higher_is_better"),
		.gated = flag_at(json, "gated"),
		.flaky = flag_at(json, "flaky"),
		.attempts = count_at(json, "attempts"),
	};
	if (json_text_at(json, "command") && json_text_at(json, "baseline_command")) {
		ret->command = text_at(json, "command", arena);
		ret->baseline_command = text_at(json, "baseline_command", arena);
	}
	TRY(read_verdict(json, ret, arena, diag));

	/* null stands both for an open side and for a series that was not held to its window. */
	ret->lower = number_at(json, "lower");
	ret->upper = number_at(json, "upper");
	bool has_bounds = !isnan(ret->lower) || !isnan(ret->upper) || ret->verdict == VERDICT_UNCHANGED;
	if (has_bounds && isnan(ret->lower))
		ret->lower = -INFINITY;
	if (has_bounds && isnan(ret->upper))
		ret->upper = INFINITY;
	return 0;
}

static void read_notices(const json_t *list, struct judgement *judgement)
{
	for (size_t i = 0; i < json_array_size(list); i++) {
		const json_t *item = json_array_get(list, i);
		if (json_text_at(item, "text"))
			judgement_notice(judgement, flag_at(item, "warning"),
					 text_at(item, "kind", &judgement->arena) ?: "",
					 json_text_at(item, "hint"), "%s", json_text_at(item, "text"));
	}
}

static int read_judgement(const json_t *json, const char *name, struct judgement *ret, struct diag *diag)
{
	struct arena *arena = &ret->arena;
	const json_t *results = json_object_get(json, "results");
	if (!json_is_array(results) || need_flag(json, "pass", &ret->pass, diag) < 0)
		return diag_fail(diag, -EINVAL, "gate and check write one with --output json=FILE",
				 "%s: it is not a report, which has \"pass\" and a list of \"results\"",
				 name);

	ret->commit = text_at(json, "commit", arena);
	ret->modified = flag_at(json, "modified");
	ret->nothing_measured = flag_at(json, "nothing_measured");
	ret->shard = text_at(json, "shard", arena);
	ret->trouble = text_at(json, "trouble", arena);
	ret->base = text_at(json, "base", arena);
	ret->base_why = text_at(json, "base_why", arena);
	ret->expected_label = text_at(json, "expected_label", arena);
	ret->actual_label = text_at(json, "actual_label", arena);
	ret->allowance = text_at(json, "allowance", arena);
	ret->explain_command = text_at(json, "explain_command", arena);
	read_notices(json_object_get(json, "notices"), ret);

	ret->pass &= !ret->nothing_measured;
	for (size_t i = 0; i < json_array_size(results); i++) {
		struct result result;
		TRY(json_at_item(name, "results", i,
				 read_result(json_array_get(results, i), &result, arena, diag), diag));
		ret->pass &= result.pass;
		ARRAY_PUSH(&ret->results, result);
	}
	ARRAY_SORT(&ret->results, series_compare);
	return 0;
}

int report_read(struct report_source *source, struct judgement *ret, struct diag *diag)
{
	AUTO_ARRAY byte_list text = { 0 };
	AUTO_JSON json_t *json = NULL;

	if (source->size == 0)
		return diag_fail(diag, -ENODATA, "see why the gate ended before it wrote its report",
				 "%s: it is empty", source->name);
	int result = cut_out(source, &text, diag);
	TRY(at_line(source->name, source->lines_read + 1, result, diag));

	AUTO_FCLOSE FILE *in = open_bytes(text.items, text.count);
	TRY(json_read_document(in, source->name, NULL, &json, diag));
	TRY(read_judgement(json, source->name, ret, diag));
	return source->size > 0;
}
