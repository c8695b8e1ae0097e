/* blame.c: finds the functions that are to blame for a change, which are often not the ones that spend it. A
 * function that is called twice as often has done nothing wrong, and nor has a memcpy that gets more bytes.
 *
 * The call trees of both sides are laid over each other. As far as a function's cost has followed the number
 * of its calls, that is its caller's doing, and the rest is its own. Each such share then moves outwards: to
 * the nearest function that the change has edited, or failing that to the nearest one of the project. The
 * shares add up to the whole change. */
#include <math.h>

#include "explain/changes.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	MOST_EDITED_NAMED = 3
};

/* A smaller share of the largest cause is not worth a reader's time. */
#define LEAST_SHARE 0.01

struct joint_node {
	uint32_t parent;
	size_t match;
	quantity own[N_SIDES], inclusive[N_SIDES], calls[N_SIDES];
	bool lacks_calls;
	uint32_t edited_within; /* an edited function that it calls and that calls it back, or 0 */

	quantity growth;  /* the factor by which its calls explain a change of its cost */
	uint32_t culprit; /* the node that takes the blame for this one's shares */
	uint32_t through; /* the culprit's child that leads here, or NO_NODE if this is the culprit */
};

/* What one function is blamed for. */
struct blame {
	size_t match;
	quantity change;
};

/* The part of that which is spent in one other function, or for which one other function has called it. */
struct part {
	size_t match, other;
	quantity change;
};

struct parts {
	struct keyset keys;
	ARRAY(struct part) items;
};

struct blaming {
	struct explanation *explanation;
	ARRAY(struct joint_node) nodes;
	ARRAY(struct blame) blames; /* by match, until they are sorted */
	struct parts callees, callers;
};

static void blaming_free(struct blaming *blaming)
{
	array_free(&blaming->nodes);
	array_free(&blaming->blames);
	keyset_free(&blaming->callees.keys);
	array_free(&blaming->callees.items);
	keyset_free(&blaming->callers.keys);
	array_free(&blaming->callers.items);
}

/* In a recursion, the functions on the way back are callers too. An edited one is never a root, so never 0.
 */
static void join_call_back(struct blaming *blaming, uint32_t from, uint32_t to)
{
	struct joint_node *nodes = blaming->nodes.items;

	for (; from != NO_NODE && from > to && !nodes[to].edited_within; from = nodes[from].parent)
		if (blaming->explanation->functions.items[nodes[from].match].edit.file)
			nodes[to].edited_within = from;
}

/* The lines of the calls play no part, and nor does whether a function was inlined, as a change moves both.
 */
static void join_side(struct blaming *blaming, int side, struct keyset *keys)
{
	const struct costs *costs = &blaming->explanation->sides[side];
	AUTO_FREE uint32_t *joints = memory_alloc(costs->nodes.count + 1, sizeof(*joints));
	AUTO_FREE quantity *inclusive = costs_inclusive(costs);

	ARRAY_RESERVE(&blaming->nodes, costs->nodes.count + 1);
	for (uint32_t i = 0; i < costs->nodes.count; i++) {
		const struct call_node *node = &costs->nodes.items[i];
		const uint32_t key[] = { node->parent != NO_NODE ? joints[node->parent] : NO_NODE,
					 explanation_match(blaming->explanation, side, i) };
		size_t index;
		if (keyset_add_bytes(keys, key, sizeof(key), &index))
			ARRAY_PUSH(&blaming->nodes, ((struct joint_node){ key[0], key[1] }));

		struct joint_node *joint = &blaming->nodes.items[joints[i] = index];
		joint->inclusive[side] += inclusive[i];
		joint->calls[side] += node->calls;
		joint->lacks_calls |= node->calls == 0 && inclusive[i] != 0;
	}
	ARRAY_FOREACH(line, &costs->lines)
		blaming->nodes.items[joints[line->node]].own[side] += line->cost;
	ARRAY_FOREACH(call, &costs->calls_back)
		join_call_back(blaming, joints[call->from], joints[call->to]);
}

static void add_part(struct parts *parts, size_t match, size_t other, quantity change)
{
	const size_t key[] = { match, other };
	size_t index;

	if (keyset_add_bytes(&parts->keys, key, sizeof(key), &index))
		ARRAY_PUSH(&parts->items, ((struct part){ match, other }));
	parts->items.items[index].change += change;
}

/* The share arises in the node. callee is the child whose calls it is for, or NO_NODE. */
static void add_share(struct blaming *blaming, const struct joint_node *node, uint32_t callee,
		      quantity change)
{
	const struct joint_node *nodes = blaming->nodes.items, *culprit = &nodes[node->culprit];
	uint32_t through = node->through != NO_NODE ? node->through : callee;

	if (change == 0)
		return;
	blaming->blames.items[culprit->match].change += change;
	add_part(&blaming->callees, culprit->match,
		 through != NO_NODE ? nodes[through].match : culprit->match, change);
	if (culprit->parent != NO_NODE)
		add_part(&blaming->callers, culprit->match, nodes[culprit->parent].match, change);
}

/* A call that is new is wholly its caller's doing, unless only the function that it calls was edited. */
static void choose_culprit(struct blaming *blaming, uint32_t index)
{
	const struct matched_function *functions = blaming->explanation->functions.items;
	struct joint_node *node = &blaming->nodes.items[index];
	const struct matched_function *function = &functions[node->match];

	node->culprit = index;
	node->through = NO_NODE;
	if (node->edited_within && !function->edit.file && node->inclusive[BEFORE] != 0) {
		node->culprit = node->edited_within;
		node->through = index;
		return;
	}
	if (node->parent == NO_NODE)
		return;

	const struct joint_node *parent = &blaming->nodes.items[node->parent];
	const struct matched_function *outer = &functions[blaming->nodes.items[parent->culprit].match];
	bool is_new_here = node->inclusive[BEFORE] == 0;
	bool passes_blame = function->edit.file ? is_new_here && outer->edit.file
						: outer->edit.file || (!outer->is_foreign &&
								       (function->is_foreign || is_new_here));
	if (passes_blame && parent->culprit != index) {
		node->culprit = parent->culprit;
		node->through = parent->through != NO_NODE ? parent->through : index;
	}
}

/* Further calls may be cheaper than the old ones, so they explain no more than the cost has changed by. */
static quantity find_growth(const struct joint_node *node, quantity inherited)
{
	quantity of_cost = node->inclusive[AFTER] / node->inclusive[BEFORE];
	quantity of_calls = node->calls[AFTER] / node->calls[BEFORE];

	if (node->inclusive[AFTER] == 0)
		return 0;
	if (node->lacks_calls || !isfinite(of_calls) || !isfinite(of_cost))
		return inherited;
	return fminl(fmaxl(of_calls, fminl(inherited, of_cost)), fmaxl(inherited, of_cost));
}

static void share_out(struct blaming *blaming, uint32_t index)
{
	struct joint_node *node = &blaming->nodes.items[index];
	const struct joint_node *parent =
		node->parent != NO_NODE ? &blaming->nodes.items[node->parent] : NULL;

	choose_culprit(blaming, index);
	node->growth = parent ? find_growth(node, parent->growth) : 1;
	if (parent)
		add_share(blaming, parent, index, (node->growth - parent->growth) * node->inclusive[BEFORE]);
	add_share(blaming, node, NO_NODE, node->own[AFTER] - node->growth * node->own[BEFORE]);
}

/* The function with the largest part of a blame, or NULL if that is the blamed one itself. */
static const char *find_largest(const struct blaming *blaming, const struct parts *parts,
				const struct blame *blame)
{
	const struct part *largest = NULL;

	ARRAY_FOREACH(part, &parts->items)
		if (part->match == blame->match &&
		    (!largest || (part->change - largest->change) * blame->change > 0))
			largest = part;
	return largest && largest->other != blame->match
		       ? blaming->explanation->functions.items[largest->other].name
		       : NULL;
}

static int compare_blames(const void *a, const void *b)
{
	const struct blame *left = a, *right = b;
	quantity excess = fabsl(right->change) - fabsl(left->change);
	return excess != 0 ? (excess > 0) - (excess < 0)
			   : (left->match > right->match) - (left->match < right->match);
}

/* An edit can slow other code down through its results, as a worse hash function does. */
static void remark_on_edits(struct explanation *explanation)
{
	const char *names = NULL;
	size_t count = 0;

	if (!explanation->edits || explanation->causes.count == 0 || explanation->causes.items[0].touched)
		return;
	ARRAY_FOREACH(function, &explanation->functions)
		if (function->edit.file && count++ < MOST_EDITED_NAMED)
			names = names ? arena_printf(&explanation->arena, "%s, %s", names, function->name)
				      : function->name;
	if (count > 0)
		explanation_remark(
			explanation,
			"The change has not edited the first of these. Of what ran, it has edited %s%s.",
			names, count > MOST_EDITED_NAMED ? " and others" : "");
}

/* An optimiser may have put the whole project into one function of a library's name, as Rust's does. */
static void remark_on_debug_information(struct explanation *explanation, const struct matched_function *first)
{
	if (explanation->edits && !first->is_foreign && !first->is_script && !first->source.file)
		explanation_remark(
			explanation,
			"Without debug information, lines are not known, and an inlined function counts as its caller.");
}

void explanation_blame(struct explanation *explanation)
{
	AUTO(blaming_free) struct blaming blaming = { explanation };
	AUTO_KEYSET struct keyset keys = { 0 };
	quantity direction = explanation_change(explanation);

	for (int side = 0; side < N_SIDES; side++)
		join_side(&blaming, side, &keys);
	for (size_t i = 0; i < explanation->functions.count; i++)
		ARRAY_PUSH(&blaming.blames, (struct blame){ i });
	for (uint32_t i = 0; i < blaming.nodes.count; i++)
		share_out(&blaming, i);

	ARRAY_SORT(&blaming.blames, compare_blames);
	ARRAY_FOREACH(blame, &blaming.blames) {
		const struct matched_function *function = &explanation->functions.items[blame->match];
		quantity change = number_is_whole(direction) ? roundl(blame->change) : blame->change;
		if (explanation->causes.count == CAUSES_MAX ||
		    (explanation->causes.count > 0 &&
		     fabsl(change / explanation->causes.items[0].change) < LEAST_SHARE))
			break;
		if (!is_a_change(direction) || !is_a_change(change) || change * direction < 0)
			continue;

		if (explanation->causes.count == 0)
			remark_on_debug_information(explanation, function);

		struct source_spot spot = explanation_find_line(explanation, blame->match, direction);
		/* A distribution's libraries have relative paths, which would pass for the repository's. */
		if (function->is_foreign && !function->edit.file && spot.file && *spot.file != '/')
			spot = (struct source_spot){ 0 };
		ARRAY_PUSH(&explanation->causes,
			   ((struct cause){ .function = function->name,
					    .object = *function->object ? function->object : NULL,
					    .change = change,
					    .through = find_largest(&blaming, &blaming.callees, blame),
					    .caller = find_largest(&blaming, &blaming.callers, blame),
					    .file = spot.file,
					    .line = spot.line,
					    .touched = function->edit.file }));
	}
	remark_on_edits(explanation);
}
