/* details.c: splits the change of a function by its callers and by its lines. */
#include <math.h>

#include "explain/changes.h"
#include "util/cleanup.h"
#include "util/hash.h"

/* A sum over both sides, for one caller or one line of a function. */
struct tally {
	size_t match;
	quantity change;
	struct caller_change caller;
	struct line_change line;
};

struct tallies {
	struct keyset keys;
	ARRAY(struct tally) items;
};

static void tallies_free(struct tallies *tallies)
{
	keyset_free(&tallies->keys);
	array_free(&tallies->items);
}

static struct tally *find_tally(struct tallies *tallies, size_t match, uint64_t first, uint64_t second)
{
	const uint64_t key[] = { match, first, second };
	size_t index;

	if (keyset_add_bytes(&tallies->keys, key, sizeof(key), &index))
		ARRAY_PUSH(&tallies->items, (struct tally){ match });
	return &tallies->items.items[index];
}

static quantity signed_for(int side, quantity cost)
{
	return side == AFTER ? cost : -cost;
}

/* The line is in the text of the node's function, and counts for the function of that match. */
static void add_line(const struct explanation *explanation, int side, struct line_cost cost, size_t match,
		     struct tallies *tallies)
{
	size_t own = explanation_match(explanation, side, cost.node);
	if (!cost.spot.file || cost.spot.line <= 0)
		return;

	struct line_change line = explanation_follow_line(explanation, side, own, cost.spot);
	struct tally *tally = find_tally(tallies, match, hash_text(HASH_START, line.spot.file),
					 (uint64_t)own << 32 | (uint32_t)line.spot.line);
	line.inlined = own != match ? explanation->functions.items[own].name : NULL;
	line.is_touched |= tally->line.is_touched;
	tally->line = line;
	tally->change += signed_for(side, cost.cost);
}

static struct tally *find_caller(const struct explanation *explanation, int side, uint32_t node,
				 struct tallies *tallies)
{
	const struct matched_function *functions = explanation->functions.items;
	const struct call_node *nodes = explanation->sides[side].nodes.items;
	uint32_t outer = nodes[node].parent;
	size_t caller = explanation_match(explanation, side, outer);

	while (outer != NO_NODE && functions[explanation_match(explanation, side, outer)].is_foreign)
		outer = nodes[outer].parent;

	size_t origin = outer != NO_NODE ? explanation_match(explanation, side, outer) : caller;
	struct tally *tally = find_tally(tallies, explanation_match(explanation, side, node), caller, origin);
	tally->caller.function = functions[caller].name;
	tally->caller.reached_from = origin != caller ? functions[origin].name : NULL;
	return tally;
}

static void tally_side(const struct explanation *explanation, int side, struct function_change *const *listed,
		       struct tallies *callers, struct tallies *lines)
{
	const struct costs *costs = &explanation->sides[side];
	AUTO_FREE quantity *own = memory_alloc(costs->nodes.count + 1, sizeof(*own));

	ARRAY_FOREACH(line, &costs->lines) {
		uint32_t host = costs_host(costs, line->node);
		size_t match = explanation_match(explanation, side, host);
		own[host] += line->cost;
		if (listed[match])
			add_line(explanation, side, *line, match, lines);
	}
	for (uint32_t i = 0; i < costs->nodes.count; i++) {
		const struct call_node *node = &costs->nodes.items[i];
		if (node->is_inlined || node->parent == NO_NODE ||
		    !listed[explanation_match(explanation, side, i)])
			continue;
		struct tally *tally = find_caller(explanation, side, i, callers);
		tally->change += signed_for(side, own[i]);
		tally->caller.calls[side] += node->calls;
	}
}

static int compare_tallies(const void *a, const void *b)
{
	quantity excess = fabsl(((const struct tally *)b)->change) - fabsl(((const struct tally *)a)->change);
	return (excess > 0) - (excess < 0);
}

void explanation_find_details(struct explanation *explanation)
{
	AUTO_FREE struct function_change **listed =
		memory_alloc(explanation->functions.count + 1, sizeof(void *));
	AUTO(tallies_free) struct tallies callers = { 0 };
	AUTO(tallies_free) struct tallies lines = { 0 };

	ARRAY_FOREACH(change, &explanation->changes)
		listed[change->match] = change;
	for (int side = 0; side < N_SIDES; side++)
		tally_side(explanation, side, listed, &callers, &lines);

	ARRAY_SORT(&callers.items, compare_tallies);
	ARRAY_FOREACH(tally, &callers.items) {
		struct function_change *change = listed[tally->match];
		tally->caller.change = tally->change;
		if (is_a_change(tally->change) && change->n_callers < DETAILS_MAX)
			change->callers[change->n_callers++] = tally->caller;
	}
	ARRAY_SORT(&lines.items, compare_tallies);
	ARRAY_FOREACH(tally, &lines.items) {
		struct function_change *change = listed[tally->match];
		tally->line.change = tally->change;
		if (is_a_change(tally->change) && change->n_lines < DETAILS_MAX)
			change->lines[change->n_lines++] = tally->line;
	}
}

static void tally_with_calls(const struct explanation *explanation, int side, size_t match,
			     struct tallies *lines)
{
	const struct costs *costs = &explanation->sides[side];
	AUTO_FREE quantity *inclusive = costs_inclusive(costs);

	ARRAY_FOREACH(line, &costs->lines)
		if (explanation_match(explanation, side, line->node) == match)
			add_line(explanation, side, *line, match, lines);
	for (uint32_t i = 0; i < costs->nodes.count; i++) {
		const struct call_node *node = &costs->nodes.items[i];
		if (node->parent != NO_NODE && explanation_match(explanation, side, node->parent) == match)
			add_line(explanation, side,
				 (struct line_cost){ node->parent, node->site, inclusive[i] }, match, lines);
	}
}

struct source_spot explanation_find_line(const struct explanation *explanation, size_t match,
					 quantity direction)
{
	const struct matched_function *function = &explanation->functions.items[match];
	AUTO(tallies_free) struct tallies lines = { 0 };

	for (int side = 0; side < N_SIDES; side++)
		tally_with_calls(explanation, side, match, &lines);
	ARRAY_SORT(&lines.items, compare_tallies);
	ARRAY_FOREACH(tally, &lines.items)
		if (tally->change * direction > 0 && (tally->line.is_touched || !function->edit.file))
			return tally->line.spot;
	return function->edit.file ? function->edit : function->source;
}
