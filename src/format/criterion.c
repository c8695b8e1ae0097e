/* criterion.c: imports Criterion's JSON: the estimates.json or sample.json of one benchmark, and the messages
 * of cargo-criterion. Each gives the typical time, which is also the middle one that Criterion prints: the
 * slope of time over iterations or, where there is none, the mean. What it prints is read by cargo_bench.c.
 */
#include <libgen.h>
#include <math.h>
#include <string.h>

#include "format/benchmarks.h"
#include "input/json.h"
#include "input/lines.h"
#include "model/unit.h"
#include "util/clock.h"
#include "util/text.h"

static bool recognise(const char *head)
{
	if (!json_opens_with(head, "{") || json_mentions_key(head, "metric") ||
	    json_mentions_key(head, "real_time"))
		return false;
	return strstr(head, "\"benchmark-complete\"") || json_mentions_key(head, "point_estimate") ||
	       (json_mentions_key(head, "iters") && json_mentions_key(head, "times"));
}

/* kind is what Criterion calls the amount of one iteration: "Bytes", "BytesDecimal", "elements"… */
static int add_throughput(struct benchmarks *benchmarks, const char *kind, const json_t *amount, quantity ns,
			  struct diag *diag)
{
	static const char *const kinds[] = { "bytes", "elements", "bits" };
	if (!amount)
		return 0;
	for (size_t i = 0; kind && json_is_number(amount) && i < LENGTH(kinds); i++) {
		if (strncasecmp(kind, kinds[i], strlen(kinds[i])) != 0)
			continue;
		AUTO_FREE char *unit = text_printf("%s/s", kinds[i]);
		return benchmarks_add(benchmarks, BENCHMARK_THROUGHPUT, unit,
				      json_to_quantity(amount) * NS_PER_SECOND / ns, diag);
	}
	diag_warn(NULL, "%s: skipped a throughput that is not a number of bytes, elements or bits",
		  benchmarks->source->name);
	return 0;
}

static int take_message(struct benchmarks *benchmarks, const json_t *message, struct diag *diag)
{
	const json_t *typical = json_object_get(message, "typical");
	const json_t *throughput = json_array_get(json_object_get(message, "throughput"), 0);
	const char *name, *unit;
	quantity time;

	if (!text_equal(json_text_at(message, "reason"), "benchmark-complete"))
		return 0;
	TRY(json_need_text(message, "id", &name, diag));
	TRY(json_need_number(typical, "estimate", &time, diag));
	TRY(json_need_text(typical, "unit", &unit, diag));
	TRY(benchmarks_begin(benchmarks, name, false, diag));
	TRY(benchmarks_add(benchmarks, BENCHMARK_TIME, unit, time, diag));
	if (!unit_convert(&time, unit, UNIT_NS))
		return 0;
	return add_throughput(benchmarks, json_text_at(throughput, "unit"),
			      json_object_get(throughput, "per_iteration"), time, diag);
}

static int typical_of_estimates(const json_t *estimates, quantity *ret, struct diag *diag)
{
	const json_t *slope = json_object_get(estimates, "slope");
	if (!json_object_get(estimates, "std_dev"))
		return diag_fail(
			diag, -EINVAL, "import the folder target/criterion, or the files in new/",
			"\"std_dev\" is missing, as it is where the estimates are those of a change");
	return json_need_number(json_is_object(slope) ? slope : json_object_get(estimates, "mean"),
				"point_estimate", ret, diag);
}

static int typical_of_sample(const json_t *sample, quantity *ret, struct diag *diag)
{
	const json_t *counts = json_object_get(sample, "iters"), *times = json_object_get(sample, "times");
	bool is_flat = text_equal(json_text_at(sample, "sampling_mode"), "Flat");
	quantity sum = 0, weights = 0;
	for (size_t i = 0; i < json_array_size(counts); i++) {
		quantity count = json_to_quantity(json_array_get(counts, i));
		quantity weight = is_flat ? 1 : count * count;
		sum += weight * json_to_quantity(json_array_get(times, i)) / count;
		weights += weight;
	}
	*ret = sum / weights;
	if (!isfinite(*ret) || json_array_size(counts) != json_array_size(times))
		return diag_fail(diag, -EINVAL, NULL,
				 "\"iters\" and \"times\" are not two lists of as many numbers");
	return 0;
}

/* The name and the throughput are in a file beside the results. */
static int read_description(struct benchmarks *benchmarks, json_t **ret, struct diag *diag)
{
	const struct source *source = benchmarks->source;
	if (!source->path)
		return 0;
	AUTO_FREE char *copy = text_copy(source->path);
	const char *folder = dirname(copy);
	AUTO_FREE char *path = text_printf("%s/benchmark.json", folder);
	AUTO_FCLOSE FILE *in = fopen(path, "re");
	if (!in)
		return errno == ENOENT ? 0 : diag_errno(diag, NULL, "cannot read '%s'", path);
	benchmarks_start_pass(benchmarks, folder);
	return json_read_document(in, path, NULL, ret, diag);
}

struct criterion_reader {
	struct benchmarks benchmarks;
	struct source source; /* a copy, whose -n may become a whole name */
	const char *given_name;
};

static int take_saved(struct criterion_reader *reader, const json_t *saved, struct diag *diag)
{
	struct benchmarks *benchmarks = &reader->benchmarks;
	AUTO_JSON json_t *description = NULL;
	const char *name = reader->given_name;
	quantity time;

	TRY(json_object_get(saved, "iters") ? typical_of_sample(saved, &time, diag)
					    : typical_of_estimates(saved, &time, diag));
	TRY(read_description(benchmarks, &description, diag));
	if (description)
		TRY(json_need_text(description, json_object_get(description, "title") ? "title" : "full_id",
				   &name, diag));
	else
		reader->source.options.test = NULL;
	if (!name)
		return diag_fail(diag, -EINVAL, "name it with -n NAME, or import the folder target/criterion",
				 "no benchmark.json beside the file names its benchmark");

	TRY(benchmarks_begin(benchmarks, name, false, diag));
	TRY(benchmarks_add(benchmarks, BENCHMARK_TIME, UNIT_NS, time, diag));
	void *throughput = json_object_iter(json_object_get(description, "throughput"));
	return add_throughput(benchmarks, json_object_iter_key(throughput),
			      json_object_iter_value(throughput), time, diag);
}

static int take_item(void *context, const json_t *item, struct diag *diag)
{
	struct criterion_reader *reader = context;
	return json_object_get(item, "reason") ? take_message(&reader->benchmarks, item, diag)
					       : take_saved(reader, item, diag);
}

static int read_source(const struct source *source, struct diag *diag)
{
	if (!json_stream_opens_with(source->in, "{"))
		return importer_cargo_bench.read(source, diag);

	struct criterion_reader reader = { { .source = &reader.source }, *source, source->options.test };
	struct json_item_sink sink = { .take = take_item, .context = &reader };
	int result = json_read_items(source->in, source->name, &sink, diag)
			     ?: benchmarks_give(&reader.benchmarks, diag);
	benchmarks_free(&reader.benchmarks);
	return result;
}

const struct importer importer_criterion = { recognise, read_source, .in_folder = "*/new/estimates.json" };
