/* changes.c: finds each function again on the other side. Paths and addresses differ between two builds, so
 * functions are matched by object and name, and by their source file only where several share a name. */
#include "explain/changes.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "display/human.h"
#include "explain/tree.h"
#include "model/series.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A change that is measured again may differ by this share of itself, and still be the same change. */
#define NOTABLE_SHARE 0.02

/* A function's cost on one of the two sides. */
struct sided_cost {
	struct function_cost *function;
	int side;

	/* These are as they are after the change, which may have renamed the file. */
	const char *file;
	int low_line, high_line;
};

typedef ARRAY(struct sided_cost) sided_cost_list;

/* Among the objects that only the later side has, finds the one that shares most function names with old.
 * Gives NULL if none shares any. */
static const char *find_new_name(const struct explanation *explanation, const struct keyset objects[N_SIDES],
				 const char *old)
{
	AUTO_KEYSET struct keyset names = { 0 };
	AUTO_FREE size_t *votes = memory_alloc(objects[AFTER].keys.count + 1, sizeof(*votes));
	const char *best = NULL;
	size_t most = 0;

	ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
		if (text_equal(function->object, old))
			keyset_add(&names, function->name, NULL);
	ARRAY_FOREACH(function, &explanation->sides[AFTER].functions) {
		size_t index;
		if (!keyset_find(&objects[BEFORE], function->object, NULL) &&
		    keyset_find(&names, function->name, NULL) &&
		    keyset_find(&objects[AFTER], function->object, &index) && ++votes[index] > most) {
			most = votes[index];
			best = function->object;
		}
	}
	return best;
}

/* Renames each object that only the earlier side has after its counterpart, as ./old for ./new. */
static void match_objects(struct explanation *explanation)
{
	struct keyset objects[N_SIDES] = { 0 };
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOREACH(function, &explanation->sides[side].functions)
			keyset_add(&objects[side], function->object, NULL);

	ARRAY_FOREACH(old, &objects[BEFORE].keys) {
		if (keyset_find(&objects[AFTER], old->bytes, NULL))
			continue;
		const char *new_name = find_new_name(explanation, objects, old->bytes);
		ARRAY_FOREACH(function, &explanation->sides[BEFORE].functions)
			if (new_name && text_equal(function->object, old->bytes))
				function->object = new_name;
	}
	keyset_free(&objects[BEFORE]);
	keyset_free(&objects[AFTER]);
}

static int compare_namesakes(const void *a, const void *b)
{
	const struct function_cost *left = ((const struct sided_cost *)a)->function;
	const struct function_cost *right = ((const struct sided_cost *)b)->function;
	return strcmp(left->object, right->object) ?: strcmp(left->name, right->name);
}

/* The last depth components of path. */
static const char *path_tail(const char *path, size_t depth)
{
	const char *tail = path + strlen(path);
	while (depth > 0 && tail > path)
		if (*--tail == '/' && --depth == 0)
			return tail + 1;
	return tail;
}

/* How much of their paths it takes to tell apart the functions of one name on each side. */
static size_t distinguishing_depth(const struct sided_cost *group, size_t count)
{
	size_t depth = 0;
	for (const struct sided_cost *a = group; a < group + count; a++)
		for (const struct sided_cost *b = group; b < a; b++)
			while (a->side == b->side && !text_equal(a->file, b->file) &&
			       text_equal(path_tail(a->file, depth), path_tail(b->file, depth)))
				depth++;
	return depth;
}

static bool are_one_function(const struct matched_function *a, const struct matched_function *b,
			     bool by_lines)
{
	return text_equal(a->file, b->file) &&
	       (!by_lines || (a->low_line <= b->high_line && b->low_line <= a->high_line));
}

static void add_namesakes(struct explanation *explanation, const struct sided_cost *group, size_t count)
{
	const char *name = costs_name(group->function, &explanation->arena);
	size_t depth = distinguishing_depth(group, count);
	size_t first = explanation->functions.count;

	for (const struct sided_cost *entry = group; entry < group + count; entry++) {
		struct function_cost *cost = entry->function;
		const char *tail = path_tail(entry->file, depth);
		const struct matched_function function = { cost->object,
							   name,
							   *tail ? tail : NULL,
							   .low_line = entry->low_line,
							   .high_line = entry->high_line,
							   .is_foreign = cost->is_foreign,
							   .is_script = cost->is_script };
		size_t index = first;
		while (index < explanation->functions.count &&
		       !are_one_function(&explanation->functions.items[index], &function,
					 cost->copy && explanation->edits))
			index++;
		if (index == explanation->functions.count)
			ARRAY_PUSH(&explanation->functions, function);

		struct matched_function *match = &explanation->functions.items[index];
		match->costs[entry->side] += cost->cost;
		match->first_lines[entry->side] = cost->first_line;
		match->low_line = MIN(match->low_line, entry->low_line);
		match->high_line = MAX(match->high_line, entry->high_line);
		cost->match = index;
	}
}

static int compare_changes(const void *a, const void *b)
{
	const struct matched_function *left = *(const struct matched_function *const *)a;
	const struct matched_function *right = *(const struct matched_function *const *)b;
	quantity excess = fabsl(change_size(right)) - fabsl(change_size(left));
	if (excess == 0)
		excess = change_size(right) - change_size(left);
	if (excess != 0)
		return excess > 0 ? 1 : -1;
	return strcmp(left->name, right->name) ?: strcmp(left->object, right->object) ?: strcmp(left->file ?: "", right->file ?: "");
}

static void keep_top(struct explanation *explanation, size_t top)
{
	AUTO_ARRAY ARRAY(const struct matched_function *) changed = { 0 };

	ARRAY_FOREACH(function, &explanation->functions)
		if (is_a_change(change_size(function)))
			ARRAY_PUSH(&changed, function);
	ARRAY_SORT(&changed, compare_changes);
	ARRAY_FOREACH(function, &changed) {
		if (explanation->changes.count < top) {
			ARRAY_PUSH(&explanation->changes,
				   ((struct function_change){ **function,
							      *function - explanation->functions.items }));
			continue;
		}
		explanation->n_others++;
		for (int side = 0; side < N_SIDES; side++)
			explanation->others.costs[side] += (*function)->costs[side];
	}
}

static struct sided_cost place_cost(const struct git_edits *edits, struct function_cost *function, int side)
{
	const struct git_edited_file *file =
		edits && side == BEFORE ? git_find_edited(edits, side, function->file) : NULL;

	return (struct sided_cost){ function, side, (file ? file->paths[AFTER] : NULL) ?: function->file,
				    git_follow_line(file, function->first_line),
				    git_follow_line(file, function->last_line) };
}

void explanation_compare(struct explanation *explanation, size_t top)
{
	match_objects(explanation);

	AUTO_ARRAY sided_cost_list entries = { 0 };
	for (int side = 0; side < N_SIDES; side++)
		ARRAY_FOREACH(function, &explanation->sides[side].functions)
			ARRAY_PUSH(&entries, place_cost(explanation->edits, function, side));
	ARRAY_SORT(&entries, compare_namesakes);

	for (size_t first = 0, end = 0; first < entries.count; first = end) {
		while (end < entries.count &&
		       compare_namesakes(&entries.items[first], &entries.items[end]) == 0)
			end++;
		add_namesakes(explanation, &entries.items[first], end - first);
	}
	explanation_find_touches(explanation);
	keep_top(explanation, top);
	explanation_find_details(explanation);
	explanation_blame(explanation);

	if (explanation->sides[BEFORE].has_cut_chains || explanation->sides[AFTER].has_cut_chains)
		explanation_remark(
			explanation,
			"There were too many chains of calls to keep them all, so a cause may lie further out.");

	size_t n_lost = explanation->sides[BEFORE].n_lost + explanation->sides[AFTER].n_lost;
	if (n_lost > 0)
		explanation_remark(
			explanation,
			"The functions leave out %zu of the processes, which were killed or still ran.",
			n_lost);
}

void explanation_remark(struct explanation *explanation, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	const char *text = arena_vprintf(&explanation->arena, format, arguments);
	va_end(arguments);
	explanation->remark = explanation->remark
				      ? arena_printf(&explanation->arena, "%s %s", explanation->remark, text)
				      : text;
}

/* Such code has a name only if its runtime has written a map for us. */
static bool has_named_made_code(const struct costs *costs)
{
	ARRAY_FOREACH(function, &costs->functions)
		if (*function->name && text_equal(function->object, MADE_CODE))
			return true;
	return false;
}

void explanation_hold_against(struct explanation *explanation, const char *metric, quantity expected,
			      quantity actual)
{
	quantity judged = actual - expected;

	if (!metric_is_named(metric, explanation->metric))
		explanation_remark(explanation, "The verdict is on %s, for which %s stands in here.",
				   metric_name(metric), explanation->metric);
	else if (has_named_made_code(&explanation->sides[AFTER]) && explanation->sides[AFTER].total != actual)
		explanation_remark(
			explanation,
			"Both sides include the runtime's work of naming its compiled code, which the verdict does not.");
	else if (fabsl(explanation_change(explanation) - judged) > NOTABLE_SHARE * fabsl(judged))
		explanation_remark(
			explanation,
			"The verdict was on a change of %s, and this one is %s: the test does not do the same each time.",
			HUMAN_COUNT(judged), HUMAN_COUNT(explanation_change(explanation)));
}

struct causes *explanation_causes(const struct explanation *explanation, struct arena *arena)
{
	struct causes *causes = arena_alloc(arena, 1, sizeof(*causes));
	struct cause *items = arena_alloc(arena, CAUSES_MAX, sizeof(*items));

	*causes = (struct causes){ explanation->unit, explanation_is_sampled(explanation),
				   explanation_change(explanation), explanation->remark, items };
	ARRAY_FOREACH(cause, &explanation->causes)
		items[causes->count++] = *cause;
	ARRAY_FOREACH(change, &explanation->changes) {
		const struct matched_function *function = &change->function;
		if (explanation->profiler && causes->count < CAUSES_MAX &&
		    change_size(function) * causes->change > 0)
			items[causes->count++] = (struct cause){ function->name,
								 function->object,
								 change_size(function),
								 .file = function->source.file,
								 .line = function->source.line,
								 .touched = function->edit.file };
	}

	arena_keep(arena, &causes->unit);
	arena_keep(arena, &causes->remark);
	for (struct cause *cause = items; cause < items + causes->count; cause++)
		for (const char ***text =
			     (const char **[]){ &cause->function, &cause->object, &cause->through,
						&cause->caller, &cause->file, NULL };
		     *text; text++)
			arena_keep(arena, *text);
	return causes;
}

void explanation_free(struct explanation *explanation)
{
	for (int side = 0; side < N_SIDES; side++)
		costs_free(&explanation->sides[side]);
	array_free(&explanation->functions);
	array_free(&explanation->changes);
	array_free(&explanation->causes);
	arena_free(&explanation->arena);
}
