/* google_benchmark.c: imports what Google Benchmark writes with --benchmark_format=json. Each benchmark is a
 * test, and each of its times, rates and counters is a metric. */
#include <string.h>

#include "format/benchmarks.h"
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

/* A counter that is named like one of the entry's own fields comes after it, and is marked as a second one.
 * It keeps that mark only where the first is a result too. */
static int add_member(struct benchmarks *benchmarks, const json_t *entry, const char *key,
		      const json_t *value, struct diag *diag)
{
	bool is_second = text_ends_with(key, JSON_SECOND_KEY);
	AUTO_FREE char *plain = text_copy_n(key, strlen(key) - (is_second ? strlen(JSON_SECOND_KEY) : 0));
	const char *metric = is_second && is_result(plain, json_object_get(entry, plain)) ? key : plain;

	if (is_result(key, value) || json_is_null(value))
		return benchmarks_add(benchmarks, metric, unit_of(key, entry), json_to_quantity(value), diag);
	if (is_second || unit_of(key, entry))
		return diag_fail(diag, -EINVAL, NULL, "\"%.100s\" is %s", plain,
				 is_second ? "given twice" : "not a number");
	return 0;
}

static int add_entry(struct benchmarks *benchmarks, const json_t *entry, struct diag *diag)
{
	quantity time;
	const char *time_unit;
	if (!json_object_get(entry, "cpu_time"))
		TRY(json_need_number(entry, "real_time", &time, diag));
	if (json_object_get(entry, "time_unit"))
		TRY(json_need_text(entry, "time_unit", &time_unit, diag));

	const char *key;
	json_t *value;
	json_object_foreach((json_t *)entry, key, value)
		TRY(add_member(benchmarks, entry, key, value, diag));
	return 0;
}

/* Whether an iteration repeats an earlier one that has its name and its family. Old releases give no
 * families, and older ones do not count repetitions either. */
static bool is_repetition(const struct source *source, const json_t *entry, const char *name)
{
	const json_t *index = json_object_get(entry, "repetition_index");
	if (index)
		return json_object_get(entry, "family_index") || json_to_quantity(index) > 0;
	if (source_tells_first(source, TOLD_UNSURE_REPEATS))
		diag_warn("if they are different benchmarks, rename one",
			  "%s: results of one name, such as '%.100s', are taken for repetitions",
			  source->name, name);
	return true;
}

/* Adds the entry if no better kind has served its benchmark. served holds their identities, by kind. */
static int consider_entry(struct benchmarks *benchmarks, const json_t *entry, enum entry_kind kind,
			  struct keyset *served, struct diag *diag)
{
	const char *name;
	TRY(json_need_text(entry, json_text_at(entry, "run_name") ? "run_name" : "name", &name, diag));
	AUTO_FREE char *identity =
		text_printf("%Lg %Lg %s", json_to_quantity(json_object_get(entry, "family_index")),
			    json_to_quantity(json_object_get(entry, "per_family_instance_index")), name);
	for (enum entry_kind better = ITERATION; better < kind; better++)
		if (keyset_find(&served[better], identity, NULL))
			return 0;
	if (warn_if_not_run(benchmarks->source, entry, name))
		return 0;

	bool repeats = !keyset_add(&served[kind], identity, NULL) && kind == ITERATION &&
		       is_repetition(benchmarks->source, entry, name);
	TRY(benchmarks_begin(benchmarks, name, repeats, diag));
	return add_entry(benchmarks, entry, diag);
}

static int add_entries(struct benchmarks *benchmarks, const json_t *entries, struct keyset *served,
		       struct diag *diag)
{
	for (enum entry_kind kind = ITERATION; kind < OTHER_AGGREGATE; kind++) {
		for (size_t i = 0; i < json_array_size(entries); i++) {
			const json_t *entry = json_array_get(entries, i);
			int result = kind_of(entry) == kind
					     ? consider_entry(benchmarks, entry, kind, served, diag)
					     : 0;
			TRY(json_at_item(benchmarks->source->name, "benchmarks", i, result, diag));
		}
	}
	return 0;
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	AUTO_BENCHMARKS struct benchmarks benchmarks = { .source = source };
	const json_t *entries;
	TRY(json_read_document_with_second_keys(source->in, source->name, &document, diag));
	TRY(json_need_items(document, "benchmarks", source->name, &entries, diag));
	benchmarks_start_pass(&benchmarks, json_text_at(json_object_get(document, "context"), "executable"));

	struct keyset served[OTHER_AGGREGATE] = { 0 };
	int result = add_entries(&benchmarks, entries, served, diag);
	for (size_t i = 0; i < LENGTH(served); i++)
		keyset_free(&served[i]);
	return result < 0 ? result : benchmarks_give(&benchmarks, diag);
}

const struct importer importer_google_benchmark = { recognise, read_source };
