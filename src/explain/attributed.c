/* attributed.c: reads the terms of a run, and looks up the code that has any part in one metric, with one
 * request for each file. */
#include "explain/attributed.h"

#include <math.h>

#include "explain/tree.h"
#include "model/conditions.h"
#include "model/costs.h"
#include "model/series.h"
#include "run/terms.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

#define EXACT_SUFFIX ":exact"

static const struct explained_metric metrics[N_ATTRIBUTED] = {
	{ "instructions" EXACT_SUFFIX, "instructions", ATTRIBUTED_INSTRUCTIONS },
	{ COST_SYSCALLS_NAME, "system calls", ATTRIBUTED_SYSCALLS },
	{ COST_COPIED_BYTES_NAME, "copied bytes", ATTRIBUTED_COPIED_BYTES },
	{ COST_ALLOCATIONS_NAME, "allocations", ATTRIBUTED_ALLOCATIONS },
	{ COST_ALLOCATED_BYTES_NAME, "allocated bytes", ATTRIBUTED_ALLOCATED_BYTES },
};

const struct explained_metric *explained_metric_for(const char *metric)
{
	const char *name = strchr(metric, '/') ? metric_name(metric) : metric;
	AUTO_FREE char *full = text_printf(PHASE_RUN "/%s%s", name, strchr(name, ':') ? "" : EXACT_SUFFIX);

	if (metric_counts_instructions(full))
		return &metrics[ATTRIBUTED_INSTRUCTIONS];
	if (metric_is_named(full, COST_PEAK_HEAP_NAME))
		return &metrics[ATTRIBUTED_ALLOCATED_BYTES];
	for (size_t i = 0; i < LENGTH(metrics); i++)
		if (metric_is_named(full, metrics[i].name))
			return &metrics[i];
	return NULL;
}

void symbol_cache_free(struct symbol_cache *cache)
{
	keyset_free(&cache->places);
	array_free(&cache->symbols);
	arena_free(&cache->arena);
}

struct object_naming {
	const char *path;       /* where it can be read now; NULL for code of no file */
	uint64_t hash;          /* of that, or of its process */
	ARRAY(uint64_t) wanted; /* the offsets that the cache lacked */
};

struct naming {
	struct attribution attribution;
	struct symbol_cache *cache;
	ARRAY(struct object_naming) objects;
	string_list folders; /* for each object */
	struct arena arena;
};

static void naming_free(struct naming *naming)
{
	ARRAY_FOREACH(object, &naming->objects)
		array_free(&object->wanted);
	array_free(&naming->objects);
	array_free(&naming->folders);
	attribution_free(&naming->attribution);
	arena_free(&naming->arena);
}

/* Gives the place's entry in the cache. One that is new is empty, and is noted as wanted. */
static struct symbol *enter(struct naming *naming, struct code_place place)
{
	struct object_naming *object = &naming->objects.items[place.object];
	const uint64_t key[] = { object->hash, place.offset };
	size_t index;

	if (keyset_add_bytes(&naming->cache->places, key, sizeof(key), &index)) {
		ARRAY_PUSH(&naming->cache->symbols, (struct symbol){ 0 });
		ARRAY_PUSH(&object->wanted, place.offset);
	}
	return &naming->cache->symbols.items[index];
}

static const struct symbol *find_symbol(void *context, struct code_place place)
{
	return enter(context, place);
}

static void list_wanted(struct naming *naming, enum attributed index)
{
	const struct attribution *attribution = &naming->attribution;
	bool *has_block = arena_alloc(&naming->arena, attribution->blocks.count + 1, sizeof(bool));
	bool *has_frame = arena_alloc(&naming->arena, attribution->frames.count + 1, sizeof(bool));

	ARRAY_FOREACH(cost, &attribution->costs) {
		if (cost->of[index] == 0)
			continue;
		struct code_block part = attributed_part(&attribution->blocks.items[cost->block], index);
		for (uint32_t i = 0; !has_block[cost->block] && i < part.count; i++)
			enter(naming, part.instructions[i]);
		has_block[cost->block] = true;

		for (uint32_t at = cost->frame; at != NO_FRAME && !has_frame[at];) {
			const struct call_frame *frame = &attribution->frames.items[at];
			if (!frame->script_function) {
				enter(naming, frame->site);
				enter(naming, frame->entry);
			}
			has_frame[at] = true;
			at = frame->parent;
		}
	}
	ARRAY_FOREACH(recursion, &attribution->recursions)
		if (!attribution->frames.items[recursion->to].script_function)
			enter(naming, recursion->site);
}

/* Costs by object are still of use, so having no names is no error. */
static void resolve(struct naming *naming, uint32_t index)
{
	struct object_naming *object = &naming->objects.items[index];
	struct symbol_cache *cache = naming->cache;
	AUTO_FREE struct symbol *found = memory_alloc(object->wanted.count + 1, sizeof(*found));
	struct diag diag;

	ARRAY_SORT(&object->wanted, symbols_compare_offsets);
	const struct symbols_request request = { .path = object->path,
						 .pid = naming->attribution.objects.items[index].pid,
						 .folder = naming->folders.items[index],
						 .offsets = object->wanted.items,
						 .count = object->wanted.count };
	if (request.count > 0 && (request.path || request.pid) &&
	    symbols_resolve(&request, found, &cache->arena, &diag) < 0) {
		cache->trouble = diag;
		return;
	}
	for (size_t i = 0; i < request.count; i++)
		*enter(naming, (struct code_place){ index, request.offsets[i] }) = found[i];
}

static int find_value(const struct run *run, const struct explained_metric *metric, quantity *ret,
		      struct diag *diag)
{
	const char *why = "the exact counter has not counted them";

	for (const struct reading *reading = run->readings; reading < run->readings + run->n_readings;
	     reading++) {
		if (!metric_is_named(reading->metric, metric->name))
			continue;
		why = reading->why ?: why;
		if (reading->n_samples == 0)
			break;
		*ret = reading->samples[0];
		return 0;
	}
	return diag_fail(diag, -ENODATA,
			 metric->index == ATTRIBUTED_INSTRUCTIONS ? "try --profiler perf" : NULL,
			 "its %s cannot be explained: %s", metric->unit, why);
}

/* The run has a count of 0 where its start-up has cost more than all of it. Fractions differ by their
 * rounding. */
static void add_remainder(struct costs *costs, quantity value)
{
	quantity remainder = value - costs->total;

	costs->total = value;
	if (fabsl(remainder) < 1e-3)
		return;

	uint32_t function = costs_find(costs, "", "", NOT_ATTRIBUTED);
	costs->functions.items[function].cost = remainder;
	ARRAY_PUSH(&costs->lines, ((struct line_cost){ .node = costs->nodes.count, .cost = remainder }));
	ARRAY_PUSH(&costs->nodes, ((struct call_node){ .parent = NO_NODE, .function = function }));
}

int costs_read_attributed(struct costs *costs, struct attributed_run from,
			  const struct explained_metric *metric, struct symbol_cache *cache,
			  struct diag *diag)
{
	AUTO(naming_free) struct naming naming = { .cache = cache };
	const char *terms = conditions_get(from.run->machine.conditions, TAG_ATTRIBUTION, &naming.arena);
	quantity value;

	TRY(find_value(from.run, metric, &value, diag));
	if (!terms)
		return diag_fail(diag, -ENODATA, "try --profiler perf",
				 "the exact counter has not attributed its %s", metric->unit);
	TRY(terms_read(terms, from.folder, &naming.attribution, &naming.folders, diag));
	ARRAY_FOREACH(object, &naming.attribution.objects) {
		const char *folder = naming.folders.items[naming.objects.count];
		const char *path = object->path ? terms_find_code(folder, object->path, &naming.arena) : NULL;
		uint64_t hash =
			hash_bytes(hash_text(HASH_START, path ?: folder), &object->pid, sizeof(object->pid));
		ARRAY_PUSH(&naming.objects, ((struct object_naming){ path, hash }));
	}
	list_wanted(&naming, metric->index);
	for (uint32_t i = 0; i < naming.objects.count; i++)
		resolve(&naming, i);

	costs_grow_tree(costs, &(struct named_attribution){ &naming.attribution, metric->index, from.root,
							    find_symbol, &naming });
	if (from.root)
		costs_find_extents(costs, from.root);
	costs->has_cut_chains = naming.attribution.has_cut_chains;
	costs->n_lost = naming.attribution.n_lost;
	add_remainder(costs, value);
	return 0;
}
