/* hyperfine.c: imports what `hyperfine --export-json` writes. Each command is a test, and each of its timed
 * executions is a repeat. */
#include <limits.h>
#include <math.h>

#include "format/importer.h"
#include "input/json.h"
#include "model/unit.h"
#include "util/clock.h"
#include "util/keyset.h"
#include "util/text.h"

/* Under the names and in the units that `perfward run` uses. */
static const struct measure {
	const char *key;
	const char *metric;
	const char *unit;
	quantity factor;
} measures[] = {
	{ "times", "wall-time", UNIT_NS, NS_PER_SECOND },
	{ "user", "user-time", UNIT_NS, NS_PER_SECOND },
	{ "system", "system-time", UNIT_NS, NS_PER_SECOND },
	{ "memory_usage_byte", "max-rss", UNIT_BYTES, 1 },
};

static bool recognise(const char *head)
{
	return json_opens_with(head, "{") && json_mentions_key(head, "results") &&
	       json_mentions_key(head, "command");
}

/* A command that a signal ended has a code of null. */
static void read_status(const json_t *result, struct run *piece)
{
	const json_t *codes = json_object_get(result, "exit_codes");
	for (size_t i = 0; i < json_array_size(codes) && !piece->failed; i++) {
		quantity code = json_to_quantity(json_array_get(codes, i));
		piece->status = fabsl(code) <= INT_MAX ? (int)code : 128;
		piece->failed = piece->status != 0;
	}
}

static int give_measure(const struct source *source, const struct run *piece, const struct measure *measure,
			const json_t *values, struct diag *diag)
{
	size_t count = json_is_array(values) ? json_array_size(values) : 1;
	for (size_t i = 0; i < count; i++) {
		quantity value = json_to_quantity(json_is_array(values) ? json_array_get(values, i) : values);
		if (isnan(value))
			return diag_fail(diag, -EINVAL, NULL, "\"%s\" holds something that is not a number",
					 measure->key);
		TRY(source_give_value(source, *piece, source_phase(source), measure->metric, measure->unit,
				      roundl(value * measure->factor), diag));
	}
	return 0;
}

/* hyperfine asks the system for the most memory of any child so far, so only its first command's is its own.
 */
static bool is_own(const struct source *source, const struct measure *measure, bool is_first)
{
	if (is_first || !text_equal(measure->unit, UNIT_BYTES))
		return true;
	if (source_tells_first(source, TOLD_SHARED_MEMORY))
		diag_warn(
			"to gate the memory of the others, run hyperfine once for each",
			"%s: only the first command gets a %s, as hyperfine's includes that of the commands before",
			source->name, measure->metric);
	return false;
}

static int give_result(struct source *source, const json_t *result, bool alone, struct keyset *seen,
		       struct diag *diag)
{
	const char *command;
	TRY(json_need_text(result, "command", &command, diag));
	AUTO_FREE char *prefixed = source_prefix_test(source, command);
	source->origin = alone && source->options.test ? command : NULL;
	if (!keyset_add(seen, prefixed, NULL))
		return diag_fail(diag, -EINVAL, "tell them apart with hyperfine's --command-name",
				 "an earlier result is called '%.100s' too", command);

	struct run piece =
		source_piece(source, alone && source->options.test ? source->options.test : prefixed);
	piece.command = command;
	read_status(result, &piece);
	if (piece.failed)
		diag_warn(NULL, "%s: '%.100s' failed, so its times are kept but never judged", source->name,
			  command);

	/* People drop the long list of times before they keep a file. */
	const json_t *times = json_object_get(result, "times");
	if (json_array_size(times) == 0)
		times = json_object_get(result, "median") ?: json_object_get(result, "mean");
	TRY(give_measure(source, &piece, &measures[0], times, diag));
	for (size_t i = 1; i < LENGTH(measures); i++) {
		const json_t *values = json_object_get(result, measures[i].key);
		if (values && !json_is_null(values) && is_own(source, &measures[i], seen->keys.count == 1))
			TRY(give_measure(source, &piece, &measures[i], values, diag));
	}
	return 0;
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	AUTO_KEYSET struct keyset seen = { 0 };
	struct source of_command = *source;
	const json_t *results;

	TRY(json_read_document(source->in, source->name, NULL, &document, diag));
	TRY(json_need_items(document, "results", source->name, &results, diag));
	for (size_t i = 0; i < json_array_size(results); i++) {
		int result = give_result(&of_command, json_array_get(results, i),
					 json_array_size(results) == 1, &seen, diag);
		TRY(json_at_item(source->name, "results", i, result, diag));
	}
	return 0;
}

const struct importer importer_hyperfine = { recognise, read_source };
