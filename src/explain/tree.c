/* tree.c: the counter makes a frame for each call instruction, while people think in functions. So a function
 * that is inlined, or reached by a tail call, gets a node of its own here, and an entry of a PLT is passed
 * over. What an interpreter does for a function of a script counts as that function's own cost. */
#include "explain/tree.h"

#include <string.h>
#include <sys/param.h>

#include "explain/sources.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

/* One function of an instruction's chain of inlined functions, with the line of it that leads on. */
struct level {
	uint32_t function;
	struct source_spot spot;
};

/* Neighbouring instructions of a block that have the same line. The host function is the first level. */
struct segment {
	const struct level *levels;
	uint32_t n_levels;
	uint32_t object;
	uint32_t n_instructions;
};

struct segments {
	struct segment *items;
	uint32_t count;
};

/* Where the functions that run in a frame hang in the tree. */
struct anchor {
	uint32_t caller; /* a node, or NO_NODE */
	struct source_spot site;
	uint32_t entry;  /* the function that was called; NO_NODE if that only jumps on to another */
	uint32_t script; /* the node of the innermost function of a script, or NO_NODE */
};

struct growing {
	struct costs *costs;
	const struct named_attribution *from;
	const char **object_names;
	bool *is_interpreter;    /* for each object */
	struct segments *blocks; /* each is filled when it is first needed */
	struct anchor *anchors;  /* likewise, for each frame */
	quantity *calls;         /* for each frame, without the recursive ones */
	struct keyset nodes;     /* by the indexes of the costs' nodes */
	struct keyset
		entered; /* the pairs of a frame and a node to which that frame's calls have been added */
	bool *is_needed; /* for each frame, whether it leads to a cost */
	struct sources sources;
	struct keyset outside; /* the files that are not the checkout's */
	struct keyset paths;
	string_list files; /* by the index of the path */
	struct arena arena;
};

static void growing_free(struct growing *growing)
{
	free(growing->calls);
	keyset_free(&growing->nodes);
	keyset_free(&growing->entered);
	sources_free(&growing->sources);
	keyset_free(&growing->outside);
	keyset_free(&growing->paths);
	array_free(&growing->files);
	arena_free(&growing->arena);
}

struct code_block attributed_part(const struct code_block *block, enum attributed index)
{
	bool is_of_heap = index == ATTRIBUTED_ALLOCATIONS || index == ATTRIBUTED_ALLOCATED_BYTES;

	if (index == ATTRIBUTED_INSTRUCTIONS || block->count == 0)
		return *block;
	return (struct code_block){ block->instructions + (is_of_heap ? 0 : block->count - 1), 1 };
}

/* The path as struct function_cost has it. Equal files give the same pointer. */
static const char *find_file(struct growing *growing, const char *path)
{
	size_t index;

	if (!path)
		return NULL;
	if (keyset_add(&growing->paths, path, &index)) {
		AUTO_FREE char *real = *path == '/' ? realpath(path, NULL) : NULL;
		const char *file = real ?: text_after_prefix(path, "./") ?: path;
		const char *inside = growing->from->root ? sources_find(&growing->sources, file) : file;
		if (inside)
			file = inside;
		else
			keyset_add(&growing->outside, file, NULL);
		keyset_share(&growing->costs->files, &file);
		string_list_add(&growing->files, file);
	}
	return growing->files.items[index];
}

static bool is_foreign(const struct growing *growing, const char *file)
{
	return path_is_of_others(file) || (file && keyset_find(&growing->outside, file, NULL));
}

static uint32_t find_function(struct growing *growing, uint32_t object, const char *name,
			      struct source_spot spot, uint64_t copy)
{
	struct costs *costs = growing->costs;
	size_t n_known = costs->functions.count;
	if (!*growing->object_names[object])
		return costs_find(costs, "", "", NOT_ATTRIBUTED);

	uint32_t index =
		costs_find_copy(costs, growing->object_names[object], spot.file ?: "", name ?: "", copy);
	struct function_cost *function = &costs->functions.items[index];
	const char *path = growing->from->attribution->objects.items[object].path,
		   *root = growing->from->root;

	if (index == n_known)
		function->is_foreign = is_foreign(growing, spot.file) ||
				       text_ends_with(function->name, "@plt") ||
				       (path ? object_is_of_others(path, root) : !name);
	return index;
}

static void note_line(struct growing *growing, uint32_t index, struct source_spot spot)
{
	struct function_cost *function = &growing->costs->functions.items[index];

	if (spot.line <= 0 || !text_equal(spot.file, function->file))
		return;
	function->first_line = function->first_line > 0 ? MIN(function->first_line, spot.line) : spot.line;
	function->last_line = MAX(function->last_line, spot.line);
}

static struct source_spot spot_of(struct growing *growing, const struct source_line *line)
{
	return (struct source_spot){ find_file(growing, line->file), line->line };
}

/* C++ gives an inlined lambda, or a method that only one file can see, a name without its scope. The chain of
 * calls through which it was inlined then keeps it apart from its namesakes. */
static uint64_t find_copy(const struct growing *growing, const char *name, const struct level *levels,
			  size_t depth)
{
	const char *file = levels[depth].spot.file;
	uint64_t hash = HASH_START;

	if (!name || !file || strstr(name, "::") ||
	    !(text_after_prefix(name, "operator") ||
	      text_matches_any(WORDS("*.cc", "*.cpp", "*.cxx"), file)) ||
	    is_foreign(growing, file))
		return 0;
	for (size_t i = 0; i < depth; i++) {
		hash = hash_bytes(hash, &levels[i].function, sizeof(levels[i].function));
		hash = hash_bytes(hash, &levels[i].spot.line, sizeof(levels[i].spot.line));
	}
	return hash ?: 1;
}

static struct segment describe(struct growing *growing, struct code_place place)
{
	const struct symbol *symbol = growing->from->find(growing->from->context, place);
	struct level *levels = arena_alloc(&growing->arena, MAX(symbol->n_lines, 1), sizeof(*levels));
	struct source_spot definition = spot_of(growing, &symbol->function);

	levels[0].function = find_function(growing, place.object, symbol->function.function, definition, 0);
	note_line(growing, levels[0].function, definition);
	growing->costs->functions.items[levels[0].function].is_script |=
		!growing->from->attribution->objects.items[place.object].path;
	for (size_t i = 0; i < symbol->n_lines; i++) {
		const struct source_line *line = &symbol->lines[symbol->n_lines - 1 - i];
		levels[i].spot = spot_of(growing, line);
		if (i > 0)
			levels[i].function =
				find_function(growing, place.object, line->function, levels[i].spot,
					      find_copy(growing, line->function, levels, i));
		note_line(growing, levels[i].function, levels[i].spot);
	}
	return (struct segment){ levels, MAX(symbol->n_lines, 1), place.object, 1 };
}

static bool lines_are_equal(const struct source_line *a, const struct source_line *b)
{
	return a->line == b->line && text_equal(a->function, b->function) && text_equal(a->file, b->file);
}

static bool symbols_are_equal(const struct symbol *a, const struct symbol *b)
{
	bool are_equal = a->n_lines == b->n_lines && lines_are_equal(&a->function, &b->function);

	for (size_t i = 0; are_equal && i < a->n_lines; i++)
		are_equal = lines_are_equal(&a->lines[i], &b->lines[i]);
	return are_equal;
}

static const struct segments *find_segments(struct growing *growing, uint32_t index)
{
	const struct named_attribution *from = growing->from;
	struct segments *segments = &growing->blocks[index];
	struct code_block part = attributed_part(&from->attribution->blocks.items[index], from->index);
	const struct symbol *previous = NULL;

	if (segments->items)
		return segments;
	segments->items = arena_alloc(&growing->arena, part.count + 1, sizeof(*segments->items));
	for (uint32_t i = 0; i < part.count; i++) {
		const struct symbol *symbol = from->find(from->context, part.instructions[i]);
		if (previous && symbols_are_equal(previous, symbol))
			segments->items[segments->count - 1].n_instructions++;
		else
			segments->items[segments->count++] = describe(growing, part.instructions[i]);
		previous = symbol;
	}
	return segments;
}

/* A function that calls itself stays in its node, and so does code without symbols. */
static uint32_t find_child(struct growing *growing, struct call_node child)
{
	struct costs *costs = growing->costs;
	const uint64_t key[] = { (uint64_t)child.parent << 32 | child.function, (uintptr_t)child.site.file,
				 (uint64_t)child.site.line << 1 | child.is_inlined };
	size_t index;

	if (child.parent != NO_NODE && costs->nodes.items[child.parent].function == child.function &&
	    (child.is_inlined || !costs->nodes.items[child.parent].is_inlined))
		return child.parent;
	if (keyset_add_bytes(&growing->nodes, key, sizeof(key), &index))
		ARRAY_PUSH(&costs->nodes, child);
	return index;
}

/* The node of a function that a frame's call has entered. */
static uint32_t find_callee(struct growing *growing, uint32_t frame, uint32_t function)
{
	const struct anchor *anchor = &growing->anchors[frame];
	uint32_t node = find_child(growing, (struct call_node){ anchor->caller, function, anchor->site });
	const uint32_t key[] = { frame, node };

	if (node != anchor->caller && keyset_add_bytes(&growing->entered, key, sizeof(key), NULL))
		growing->costs->nodes.items[node].calls += growing->calls[frame];
	return node;
}

/* The node and the line that some instructions belong to in a frame, whose anchor is known. */
static struct line_cost place_segment(struct growing *growing, uint32_t frame, const struct segment *segment)
{
	const struct anchor *anchor = &growing->anchors[frame];
	const struct level *levels = segment->levels;

	if (anchor->script != NO_NODE && growing->is_interpreter[segment->object])
		return (struct line_cost){ anchor->script };

	uint32_t host = levels[0].function;
	uint32_t node = find_callee(growing, frame, anchor->entry != NO_NODE ? anchor->entry : host);
	node = find_child(growing, (struct call_node){ node, host });
	for (uint32_t i = 1; i < segment->n_levels; i++)
		node = find_child(growing, (struct call_node){ node, levels[i].function, levels[i - 1].spot,
							       .is_inlined = true });
	return (struct line_cost){ node, levels[segment->n_levels - 1].spot };
}

static void anchor_script(struct growing *growing, uint32_t index)
{
	const struct call_frame *frame = &growing->from->attribution->frames.items[index];
	struct anchor *anchor = &growing->anchors[index];
	struct source_spot definition = { find_file(growing, frame->script_file), frame->script_line };

	anchor->caller = frame->parent != NO_FRAME ? growing->anchors[frame->parent].script : NO_NODE;
	anchor->entry = find_function(growing, frame->entry.object, frame->script_function, definition, 0);
	anchor->script = find_callee(growing, index, anchor->entry);
	note_line(growing, anchor->entry, definition);
	growing->costs->functions.items[anchor->entry].is_foreign = is_foreign(growing, definition.file);
	growing->costs->functions.items[anchor->entry].is_script = true;
}

static void anchor_call(struct growing *growing, uint32_t index)
{
	const struct call_frame *frame = &growing->from->attribution->frames.items[index];
	struct anchor *anchor = &growing->anchors[index];

	anchor->caller = anchor->entry = anchor->script = NO_NODE;
	if (frame->parent == NO_FRAME)
		return;

	struct segment site = describe(growing, frame->site), entry = describe(growing, frame->entry);
	struct line_cost call = place_segment(growing, frame->parent, &site);
	const char *name = growing->costs->functions.items[entry.levels[0].function].name;
	anchor->caller = call.node;
	anchor->site = call.spot;
	anchor->script = growing->anchors[frame->parent].script;
	if (*name && !text_ends_with(name, "@plt") &&
	    !(anchor->script != NO_NODE && growing->is_interpreter[entry.object]))
		anchor->entry = entry.levels[0].function;
}

/* A frame's parent comes before it, so one pass in each direction anchors all that lead to a cost. */
static void anchor_frames(struct growing *growing)
{
	const struct attribution *attribution = growing->from->attribution;

	ARRAY_FOREACH(cost, &attribution->costs) {
		const struct call_frame *frame = &attribution->frames.items[cost->frame];
		growing->is_needed[cost->frame] |= cost->of[growing->from->index] != 0;
		if (frame->script_function)
			growing->is_interpreter[frame->entry.object] = true;
	}
	for (size_t i = attribution->frames.count; i-- > 0;)
		if (growing->is_needed[i] && attribution->frames.items[i].parent != NO_FRAME)
			growing->is_needed[attribution->frames.items[i].parent] = true;
	for (uint32_t i = 0; i < attribution->frames.count; i++) {
		if (growing->is_needed[i] && attribution->frames.items[i].script_function)
			anchor_script(growing, i);
		else if (growing->is_needed[i])
			anchor_call(growing, i);
	}
}

static void add_call_back(struct growing *growing, const struct recursion *recursion)
{
	const struct anchor *from = &growing->anchors[recursion->from],
			    *to = &growing->anchors[recursion->to];
	struct call_back call = { from->script, to->script };

	if (!growing->is_needed[recursion->from] || !growing->is_needed[recursion->to] ||
	    to->entry == NO_NODE)
		return;
	if (!growing->from->attribution->frames.items[recursion->to].script_function) {
		struct segment site = describe(growing, recursion->site);
		call.from = place_segment(growing, recursion->from, &site).node;
		call.to = find_callee(growing, recursion->to, to->entry);
	}
	if (call.from != NO_NODE)
		ARRAY_PUSH(&growing->costs->calls_back, call);
}

static void add_line(struct costs *costs, struct line_cost line)
{
	struct line_cost *last = costs->lines.count > 0 ? &costs->lines.items[costs->lines.count - 1] : NULL;

	costs->functions.items[costs->nodes.items[costs_host(costs, line.node)].function].cost += line.cost;
	costs->total += line.cost;
	if (last && last->node == line.node && last->spot.file == line.spot.file &&
	    last->spot.line == line.spot.line)
		last->cost += line.cost;
	else
		ARRAY_PUSH(&costs->lines, line);
}

void costs_grow_tree(struct costs *costs, const struct named_attribution *from)
{
	const struct attribution *attribution = from->attribution;
	AUTO(growing_free) struct growing growing = { costs, from };
	struct arena *arena = &growing.arena;

	growing.object_names =
		arena_alloc(arena, attribution->objects.count + 1, sizeof(*growing.object_names));
	growing.is_interpreter = arena_alloc(arena, attribution->objects.count + 1, sizeof(bool));
	growing.blocks = arena_alloc(arena, attribution->blocks.count + 1, sizeof(*growing.blocks));
	growing.anchors = arena_alloc(arena, attribution->frames.count + 1, sizeof(*growing.anchors));
	for (size_t i = 0; i < attribution->objects.count; i++) {
		const struct code_object *object = &attribution->objects.items[i];
		growing.object_names[i] = object->path
						  ? symbols_tidy_object(arena_strdup(arena, object->path))
					  : object->pid ? MADE_CODE
							: "";
	}

	growing.is_needed = arena_alloc(arena, attribution->frames.count + 1, sizeof(bool));
	growing.sources = (struct sources){ from, growing.is_needed };
	growing.calls = attributed_outer_calls(attribution);
	anchor_frames(&growing);
	ARRAY_FOREACH(recursion, &attribution->recursions)
		add_call_back(&growing, recursion);
	ARRAY_FOREACH(cost, &attribution->costs) {
		if (cost->of[from->index] == 0)
			continue;
		const struct segments *segments = find_segments(&growing, cost->block);
		uint32_t length = attributed_part(&attribution->blocks.items[cost->block], from->index).count;
		for (uint32_t i = 0; i < segments->count; i++) {
			struct line_cost line = place_segment(&growing, cost->frame, &segments->items[i]);
			line.cost = cost->of[from->index] / length * segments->items[i].n_instructions;
			add_line(costs, line);
		}
	}
}
