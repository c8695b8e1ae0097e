/* pytest_benchmark.c: imports what pytest-benchmark writes with --benchmark-json or --benchmark-save. Each
 * benchmark is a test, and the median of its rounds is its one sample: a file may hold a million rounds or
 * none. */
#include <string.h>

#include "format/benchmarks.h"
#include "input/json.h"
#include "model/unit.h"
#include "util/clock.h"
#include "util/text.h"

static bool recognise(const char *head)
{
	return json_opens_with(head, "{") &&
	       (json_mentions_key(head, "machine_info") ||
		(json_mentions_key(head, "benchmarks") && json_mentions_key(head, "fullname")));
}

static int add_benchmark(struct benchmarks *benchmarks, const json_t *benchmark, struct diag *diag)
{
	const char *name;
	quantity seconds;
	TRY(json_need_text(benchmark, json_object_get(benchmark, "fullname") ? "fullname" : "name", &name,
			   diag));
	TRY(json_need_number(json_object_get(benchmark, "stats"), "median", &seconds, diag));
	TRY(benchmarks_begin(benchmarks, name, false, diag));
	return benchmarks_add(benchmarks, BENCHMARK_TIME, UNIT_NS, seconds * NS_PER_SECOND, diag);
}

/* The folder .benchmarks holds the files of many commits and interpreters, which are no repeats of each
 * other. */
static void start_pass(struct benchmarks *benchmarks, const json_t *document)
{
	const struct source *source = benchmarks->source;
	const json_t *machine = json_object_get(document, "machine_info"),
		     *about = json_object_get(document, "commit_info");
	const char *commit = json_text_at(about, "id") ?: "unversioned";
	AUTO_FREE char *origin = text_printf("%.100s at %.64s, under %.40s %.40s",
					     json_text_at(about, "project") ?: "a project", commit,
					     json_text_at(machine, "python_implementation") ?: "Python",
					     json_text_at(machine, "python_version") ?: "");
	benchmarks_start_pass(benchmarks, origin);

	if (source->revision.tree && !source->revision_is_given &&
	    strlen(commit) == strlen(source->revision.commit) && !text_equal(commit, source->revision.commit))
		diag_warn("name the right one with --commit",
			  "%s: it was measured at %.10s, and is stored for %.10s", source->name, commit,
			  source->revision.commit);
}

static int read_source(const struct source *source, struct diag *diag)
{
	AUTO_JSON json_t *document = NULL;
	AUTO_BENCHMARKS struct benchmarks benchmarks = { .source = source };
	const json_t *list;

	TRY(json_read_document(source->in, source->name, NULL, &document, diag));
	TRY(json_need_items(document, "benchmarks", source->name, &list, diag));
	start_pass(&benchmarks, document);
	for (size_t i = 0; i < json_array_size(list); i++)
		TRY(json_at_item(source->name, "benchmarks", i,
				 add_benchmark(&benchmarks, json_array_get(list, i), diag), diag));
	return benchmarks_give(&benchmarks, diag);
}

const struct importer importer_pytest_benchmark = { recognise, read_source };
