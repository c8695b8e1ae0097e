/* benchmarks.c: a benchmark is told by its name, its origin, and its place among the namesakes of its pass.
 * The samples wait in memory, since only the end of the file shows whether a name needs a number. */
#include "format/benchmarks.h"

#include <math.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

struct benchmark_name {
	size_t n_namesakes;
	size_t pass, n_in_pass; /* the last pass that had the name */
	size_t latest;          /* the benchmark that it last stood for */
};

struct benchmark {
	size_t name;
	size_t number; /* among its namesakes, from 1 */
	const char *origin;
};

struct benchmark_sample {
	quantity value;
	size_t benchmark;
	const char *metric, *unit;
};

void benchmarks_start_pass(struct benchmarks *benchmarks, const char *origin)
{
	benchmarks->pass++;
	benchmarks->origin = origin;
	keyset_share(&benchmarks->texts, &benchmarks->origin);
}

int benchmarks_begin(struct benchmarks *benchmarks, const char *name, bool repeats, struct diag *diag)
{
	AUTO_FREE char *test = source_prefix_test(benchmarks->source, name);
	size_t index;
	TRY(name_check("benchmark's name", name[strspn(name, " \t\r\n")] ? test : "", diag));
	if (keyset_add(&benchmarks->names, test, &index))
		ARRAY_PUSH(&benchmarks->by_name, (struct benchmark_name){ 0 });

	struct benchmark_name *known = &benchmarks->by_name.items[index];
	if (known->pass != benchmarks->pass)
		known->n_in_pass = 0;
	known->pass = benchmarks->pass;
	if (!repeats || known->n_in_pass == 0) {
		const char *origin = benchmarks->origin;
		uintptr_t identity[] = { index, known->n_in_pass++, (uintptr_t)origin,
					 origin ? 0 : benchmarks->pass };
		if (keyset_add_bytes(&benchmarks->identities, identity, sizeof(identity), &known->latest))
			ARRAY_PUSH(&benchmarks->by_identity,
				   ((struct benchmark){ index, ++known->n_namesakes, origin }));
	}
	benchmarks->current = known->latest;
	return 0;
}

int benchmarks_add(struct benchmarks *benchmarks, const char *metric, const char *unit, quantity value,
		   struct diag *diag)
{
	AUTO_FREE char *padded_metric = text_copy(metric);
	AUTO_FREE char *padded_unit = text_copy(unit ?: "");
	metric = text_trim(padded_metric);
	unit = text_trim(padded_unit);
	TRY(name_check("metric", metric, diag));
	if (!isfinite((double)value)) {
		size_t name = benchmarks->by_identity.items[benchmarks->current].name;
		diag_warn(NULL, "%s: skipped the %.100s of '%.100s', which is not finite",
			  benchmarks->source->name, metric, benchmarks->names.keys.items[name].bytes);
		return 0;
	}
	struct benchmark_sample sample = { number_is_whole(value) ? value : (double)value,
					   benchmarks->current, metric, *unit ? unit : NULL };
	keyset_share(&benchmarks->texts, &sample.metric);
	keyset_share(&benchmarks->texts, &sample.unit);
	ARRAY_PUSH(&benchmarks->samples, sample);
	return 0;
}

int benchmarks_give_as(const struct benchmarks *benchmarks, struct run piece, struct diag *diag)
{
	struct source source = *benchmarks->source;
	ARRAY_FOREACH(sample, &benchmarks->samples) {
		const struct benchmark *benchmark = &benchmarks->by_identity.items[sample->benchmark];
		const char *name = benchmarks->names.keys.items[benchmark->name].bytes;
		size_t count = benchmarks->by_name.items[benchmark->name].n_namesakes;
		AUTO_FREE char *numbered =
			count > 1 ? text_printf("%s (%zu of %zu)", name, benchmark->number, count) : NULL;
		if (numbered && source_tells_first(&source, TOLD_NAMESAKES))
			diag_warn(
				"give each its own name, or import the output of each program with its own -n PREFIX",
				"%s: results that share a name are numbered in their order, as in '%.200s'",
				source.name, numbered);
		piece.test = numbered ?: name;
		source.origin = benchmark->origin;
		TRY(source_give_value(&source, piece, source_phase(&source), sample->metric, sample->unit,
				      sample->value, diag));
	}
	return 0;
}

int benchmarks_give(const struct benchmarks *benchmarks, struct diag *diag)
{
	int result = benchmarks->samples.count > 0
			     ? benchmarks_give_as(benchmarks, source_piece(benchmarks->source, NULL), diag)
			     : diag_fail(diag, -ENODATA, NULL, "no benchmark has a result");
	if (result < 0)
		diag_prefix(diag, "%s", benchmarks->source->name);
	return result;
}

void benchmarks_free(struct benchmarks *benchmarks)
{
	keyset_free(&benchmarks->texts);
	keyset_free(&benchmarks->names);
	keyset_free(&benchmarks->identities);
	array_free(&benchmarks->by_name);
	array_free(&benchmarks->by_identity);
	array_free(&benchmarks->samples);
}
