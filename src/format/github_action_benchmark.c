/* github_action_benchmark.c: imports the custom JSON that github-action-benchmark takes, a list of names,
 * units and values, and the history of such lists that it keeps in data.js. Each name is a test. */
#include "format/benchmarks.h"
#include "input/json.h"
#include "util/text.h"

#define SCRIPT_PREFIX "window.BENCHMARK_DATA = "
#define METRIC_NAME "value"

static bool recognise(const char *head)
{
	if (json_opens_with(head, "[{"))
		return json_mentions_key(head, "name") && json_mentions_key(head, "value");
	return text_after_prefix(head, SCRIPT_PREFIX) ||
	       (json_opens_with(head, "{") && json_mentions_key(head, "benches"));
}

static int add_bench(struct benchmarks *benchmarks, const json_t *bench, struct diag *diag)
{
	const char *name;
	quantity value;
	TRY(json_need_text(bench, "name", &name, diag));
	TRY(json_need_number(bench, "value", &value, diag));
	TRY(benchmarks_begin(benchmarks, name, false, diag));
	return benchmarks_add(benchmarks, METRIC_NAME, json_text_at(bench, "unit"), value, diag);
}

/* A list has one value for each benchmark, so no two of them are repeats. */
static int give_benches(const struct source *source, const json_t *benches, const struct run *piece,
			struct diag *diag)
{
	AUTO_BENCHMARKS struct benchmarks benchmarks = { .source = source };
	for (size_t i = 0; i < json_array_size(benches); i++) {
		int result = add_bench(&benchmarks, json_array_get(benches, i), diag);
		if (result < 0) {
			diag_prefix(diag, "benchmark %zu", i + 1);
			return result;
		}
	}
	return benchmarks_give_as(&benchmarks, *piece, diag);
}

static int give_entry(const struct source *source, const json_t *entry, const char *way, struct diag *diag)
{
	struct run piece = source_piece(source, NULL);
	piece.way = way ?: piece.way;
	piece.revision = (struct revision){ 0 };
	piece.time_ms = json_integer_value(json_object_get(entry, "date"));
	TRY(json_need_text(json_object_get(entry, "commit"), "id", &piece.revision.commit, diag));
	return give_benches(source, json_object_get(entry, "benches"), &piece, diag);
}

/* Suites often run the same benchmarks on several systems, so where there are several each is a way. */
static int give_history(const struct source *source, json_t *suites, struct diag *diag)
{
	const char *suite;
	json_t *entries;
	json_object_foreach(suites, suite, entries) {
		const char *way = json_object_size(suites) > 1 ? suite : NULL;
		for (size_t i = 0; i < json_array_size(entries); i++)
			TRY(json_at_item(source->name, suite, i,
					 give_entry(source, json_array_get(entries, i), way, diag), diag));
	}
	return 0;
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	TRY(json_read_document(source->in, source->name, SCRIPT_PREFIX, &document, diag));

	json_t *suites = json_object_get(document, "entries");
	if (json_object_size(suites) > 0)
		return give_history(source, suites, diag);
	if (json_array_size(document) == 0)
		return diag_fail(diag, -ENODATA, NULL, "%s: the file has no benchmarks", source->name);

	struct run piece = source_piece(source, NULL);
	int result = give_benches(source, document, &piece, diag);
	if (result < 0)
		diag_prefix(diag, "%s", source->name);
	return result;
}

const struct importer importer_github_action_benchmark = { recognise, read_source };
