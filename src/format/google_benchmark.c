/* google_benchmark.c: imports what Google Benchmark writes with --benchmark_format=json. Each benchmark is a
 * test, and each of its times, rates and counters is a metric. */
#include <string.h>

#include "format/importer.h"
#include "input/json.h"
#include "util/keyset.h"
#include "util/text.h"

/* From the best source of samples to none. A benchmark's samples all come from the best kind that it has. */
enum entry_kind {
	ITERATION,
	MEDIAN,
	MEAN,
	OTHER_AGGREGATE
};

/* Every other number of an entry is a result: the two times, rates, memory, and the user's counters. */
static const char *const bookkeeping[] = {
	"family_index", "per_family_instance_index", "repetitions", "repetition_index", "threads",
	"iterations",
};

static const struct {
	const char *key;
	const char *unit;
} units[] = {
	{ "bytes_per_second", "bytes/s" }, { "items_per_second", "items/s" },
	{ "max_bytes_used", "bytes" },     { "total_allocated_bytes", "bytes" },
	{ "net_heap_growth", "bytes" },
};

static bool recognise(const char *head)
{
	return json_opens_with(head, "{") && json_mentions_key(head, "benchmarks");
}

static enum entry_kind kind_of(const json_t *entry)
{
	const char *aggregate = json_text_at(entry, "aggregate_name");
	if (!aggregate && !text_equal(json_text_at(entry, "run_type"), "aggregate"))
		return ITERATION;
	if (text_equal(aggregate, "median"))
		return MEDIAN;
	return text_equal(aggregate, "mean") ? MEAN : OTHER_AGGREGATE;
}

static bool is_result(const char *key, const json_t *value)
{
	for (size_t i = 0; i < LENGTH(bookkeeping); i++)
		if (strcmp(key, bookkeeping[i]) == 0)
			return false;
	return json_is_number(value);
}

static const char *unit_of(const char *key, const json_t *entry)
{
	if (strcmp(key, "real_time") == 0 || strcmp(key, "cpu_time") == 0)
		return json_text_at(entry, "time_unit") ?: "ns";
	for (size_t i = 0; i < LENGTH(units); i++)
		if (strcmp(key, units[i].key) == 0)
			return units[i].unit;
	return NULL;
}

static bool warn_if_not_run(const struct source *source, const json_t *entry, const char *name)
{
	bool failed = json_is_true(json_object_get(entry, "error_occurred"));
	if (!failed && !json_is_true(json_object_get(entry, "skipped")))
		return false;
	diag_warn(NULL, "%s: skipped '%.100s', which %s: %.200s", source->name, name,
		  failed ? "failed" : "did not run",
		  json_text_at(entry, failed ? "error_message" : "skip_message") ?: "no reason is given");
	return true;
}

static int give_entry(const struct source *source, const json_t *entry, const char *name, struct diag *diag)
{
	quantity time;
	const char *time_unit;
	if (!json_object_get(entry, "cpu_time"))
		TRY(json_need_number(entry, "real_time", &time, diag));
	if (json_object_get(entry, "time_unit"))
		TRY(json_need_text(entry, "time_unit", &time_unit, diag));
	AUTO_FREE char *test = source_prefix_test(source, name);

	const char *key;
	json_t *value;
	json_object_foreach((json_t *)entry, key, value) {
		if (is_result(key, value))
			TRY(source_give_value(source, source_piece(source, test), source_phase(source), key,
					      unit_of(key, entry), json_to_quantity(value), diag));
		else if (json_is_null(value))
			diag_warn(NULL, "%s: skipped the %.100s of '%.100s', which is not finite",
				  source->name, key, name);
		else if (unit_of(key, entry))
			return diag_fail(diag, -EINVAL, NULL, "\"%s\" is not a number", key);
	}
	return 0;
}

/* Gives the entry if no better kind has served its benchmark. served holds their names, by kind. */
static int consider_entry(const struct source *source, const json_t *entry, enum entry_kind kind,
			  struct keyset *served, struct diag *diag)
{
	const char *name;
	TRY(json_need_text(entry, json_text_at(entry, "run_name") ? "run_name" : "name", &name, diag));
	for (enum entry_kind better = ITERATION; better < kind; better++)
		if (keyset_find(&served[better], name, NULL))
			return 0;
	if (warn_if_not_run(source, entry, name))
		return 0;
	keyset_add(&served[kind], name, NULL);
	return give_entry(source, entry, name, diag);
}

static int give_entries(const struct source *source, const json_t *entries, struct keyset *served,
			struct diag *diag)
{
	size_t n_served = 0;
	for (enum entry_kind kind = ITERATION; kind < OTHER_AGGREGATE; kind++) {
		for (size_t i = 0; i < json_array_size(entries); i++) {
			const json_t *entry = json_array_get(entries, i);
			int result = kind_of(entry) == kind
					     ? consider_entry(source, entry, kind, served, diag)
					     : 0;
			TRY(json_at_item(source->name, "benchmarks", i, result, diag));
		}
		n_served += served[kind].keys.count;
	}
	return n_served ? 0 : diag_fail(diag, -ENODATA, NULL, "%s: no benchmark has a result", source->name);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	const json_t *entries;
	TRY(json_read_document(source->in, source->name, NULL, &document, diag));
	TRY(json_need_items(document, "benchmarks", source->name, &entries, diag));

	struct keyset served[OTHER_AGGREGATE] = { 0 };
	int result = give_entries(source, entries, served, diag);
	for (size_t i = 0; i < LENGTH(served); i++)
		keyset_free(&served[i]);
	return result;
}

const struct importer importer_google_benchmark = { recognise, read_source };
