/* callgrind.c: writes one side's costs in callgrind's format, for KCachegrind and callgrind_annotate. As
 * there, the lines of an inlined function count for the function that it is inlined into. The format has only
 * whole numbers, so the costs of one iteration of a benchmark are rounded. */
#include <math.h>
#include <string.h>

#include "explain/changes.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	NO_CALLEE = UINT32_MAX
};

/* What one line of a function costs, either by itself or in its calls of one other function. */
struct record {
	struct record_key {
		const char *file;
		uint64_t line;
		uint32_t function, callee;
	} key;
	quantity cost, calls;
};

struct records {
	struct keyset keys;
	ARRAY(struct record) items;
};

static void records_free(struct records *records)
{
	keyset_free(&records->keys);
	array_free(&records->items);
}

static struct record *find_record(struct records *records, const struct costs *costs, uint32_t node,
				  struct source_spot spot, uint32_t callee)
{
	const struct record_key key = { spot.file, spot.line,
					costs->nodes.items[costs_host(costs, node)].function, callee };
	size_t index;

	if (keyset_add_bytes(&records->keys, &key, sizeof(key), &index))
		ARRAY_PUSH(&records->items, (struct record){ key });
	return &records->items.items[index];
}

static int compare_records(const void *a, const void *b)
{
	const struct record_key *left = a, *right = b;
	if (left->function != right->function)
		return left->function < right->function ? -1 : 1;
	return strcmp(left->file ?: "", right->file ?: "")
		       ?: (left->line > right->line) - (left->line < right->line);
}

/* A name that starts with a number in parentheses would be taken for an abbreviation, but none does. */
static void write_name(FILE *out, const char *key, const char *name)
{
	fprintf(out, "%s=", key);
	text_write_safe(out, name && *name ? name : "???");
	fputc('\n', out);
}

static void write_function(FILE *out, const struct function_cost *function, const char *const keys[3])
{
	AUTO_ARENA struct arena arena = { 0 };

	write_name(out, keys[0], function->object);
	write_name(out, keys[1], function->file);
	write_name(out, keys[2], costs_name(function, &arena));
}

static void write_records(FILE *out, const struct costs *costs, const struct records *records)
{
	const struct record *previous = NULL;
	const char *file = NULL;

	ARRAY_FOREACH(record, &records->items) {
		const struct function_cost *function = &costs->functions.items[record->key.function];
		if (roundl(record->cost) <= 0)
			continue;
		if (!previous || previous->key.function != record->key.function) {
			fputc('\n', out);
			write_function(out, function, WORDS("ob", "fl", "fn"));
			file = function->file;
		}
		if (!text_equal(file, record->key.file ?: function->file))
			write_name(out, "fi", file = record->key.file ?: function->file);
		if (record->key.callee != NO_CALLEE) {
			const struct function_cost *callee = &costs->functions.items[record->key.callee];
			write_function(out, callee, WORDS("cob", "cfi", "cfn"));
			fprintf(out, "calls=%.0Lf %d\n", fmaxl(record->calls, 1), callee->first_line);
		}
		fprintf(out, "%d %.0Lf\n", (int)record->key.line, record->cost);
		previous = record;
	}
}

void explanation_write_callgrind(const struct explanation *explanation, int side, FILE *out)
{
	const struct costs *costs = &explanation->sides[side];
	AUTO_FREE quantity *inclusive = costs_inclusive(costs);
	AUTO(records_free) struct records records = { 0 };

	ARRAY_FOREACH(line, &costs->lines)
		find_record(&records, costs, line->node, line->spot, NO_CALLEE)->cost += line->cost;
	for (uint32_t i = 0; i < costs->nodes.count; i++) {
		const struct call_node *node = &costs->nodes.items[i];
		if (node->is_inlined || node->parent == NO_NODE)
			continue;
		struct record *record =
			find_record(&records, costs, node->parent, node->site, node->function);
		record->cost += inclusive[i];
		record->calls += node->calls;
	}
	ARRAY_SORT(&records.items, compare_records);

	/* An event's name has only letters and digits. */
	AUTO_FREE char *event = text_copy_n(explanation->metric, strcspn(explanation->metric, "-:"));
	fputs("# callgrind format\nversion: 1\ncreator: perfward " PERFWARD_VERSION "\ncmd: ", out);
	text_write_safe(out, explanation->labels[side]);
	fprintf(out, "\npositions: line\nevent: %s : %s\nevents: %s\nsummary: %.0Lf\n", event,
		explanation->unit, event, costs->total);
	write_records(out, costs, &records);
	fprintf(out, "\ntotals: %.0Lf\n", costs->total);
}
