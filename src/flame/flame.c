/* flame.c: the stacks are merged into a tree of frames. Each frame is as wide as its cost and that of all it
 * calls, and stands on the frame of its caller. */
#include "flame/flame.h"

#include <math.h>
#include <string.h>

#include "display/escape.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

#define CHAR_WIDTH 7.25 /* of a 12 px monospaced font */
#define THINNEST 0.2
#define SUBSTANTIAL 6.0

enum {
	WIDTH = 1200,
	MARGIN = 10,
	TOP = 58,
	ROW = 17,
	PADDING = 3,
	LABEL_LEAST_CHARS = 4,
	THIN_ROWS = 8, /* over the deepest substantial frame: one stray deep stack must not set the height */
};

enum flame_side {
	BEFORE,
	AFTER
};

struct frame {
	const char *name;
	size_t parent; /* an index, which is lower than the frame's own; the root is 0 */
	size_t depth;
	quantity own[2], total[2]; /* by side */
	quantity start, width;     /* in units of cost */
};

struct frame_tree {
	ARRAY(struct frame) frames;
	struct keyset keys; /* "PARENT;NAME", numbered as frames is */
	size_t depth;       /* of the deepest frame that shows */
	quantity largest_change;
};

static void tree_free(struct frame_tree *tree)
{
	array_free(&tree->frames);
	keyset_free(&tree->keys);
}

/* Moves *index from a frame to its child of that name, which is added if need be. */
static void descend(struct frame_tree *tree, size_t *index, const char *name, size_t length)
{
	struct frame child = { .parent = *index, .depth = tree->frames.items[*index].depth + 1 };
	AUTO_FREE char *key = text_printf("%zu;%.*s", child.parent, (int)length, name);

	if (!keyset_add(&tree->keys, key, index))
		return;
	child.name = strchr(tree->keys.keys.items[*index].bytes, ';') + 1;
	ARRAY_PUSH(&tree->frames, child);
}

static void add_stacks(struct frame_tree *tree, const struct stacks *stacks, enum flame_side side)
{
	for (size_t i = 0; stacks && i < stacks->costs.count; i++) {
		size_t index = 0;
		for (const char *name = stacks->paths.keys.items[i].bytes; *name; name += *name == ';') {
			size_t length = strcspn(name, ";");
			descend(tree, &index, name, length);
			name += length;
		}
		tree->frames.items[index].own[side] += stacks->costs.items[i];
	}
}

static void add_up(struct frame_tree *tree)
{
	for (size_t i = tree->frames.count; i-- > 0;) {
		struct frame *frame = &tree->frames.items[i];
		struct frame *parent = &tree->frames.items[frame->parent];
		frame->width += fmaxl(frame->own[BEFORE], frame->own[AFTER]);
		for (int side = BEFORE; side <= AFTER; side++) {
			frame->total[side] += frame->own[side];
			parent->total[side] += i ? frame->total[side] : 0;
		}
		parent->width += i ? frame->width : 0;
		tree->largest_change =
			fmaxl(tree->largest_change, fabsl(frame->total[AFTER] - frame->total[BEFORE]));
	}
}

static int compare_frames(const void *a, const void *b)
{
	const struct frame *x = *(const struct frame *const *)a;
	const struct frame *y = *(const struct frame *const *)b;
	return x->parent != y->parent ? (x->parent < y->parent ? -1 : 1) : strcmp(x->name, y->name);
}

static double pixels(const struct frame_tree *tree, quantity cost)
{
	quantity whole = tree->frames.items[0].width;
	return whole > 0 ? (double)(cost / whole) * (WIDTH - 2 * MARGIN) : 0;
}

/* A caller's frames stand in the order of their names, so that two graphs of one program look alike. */
static void place_frames(struct frame_tree *tree)
{
	AUTO_ARRAY ARRAY(struct frame *) order = { 0 };
	for (size_t i = 1; i < tree->frames.count; i++)
		ARRAY_PUSH(&order, &tree->frames.items[i]);
	ARRAY_SORT(&order, compare_frames);

	const struct frame *previous = NULL;
	size_t substantial_depth = 0;
	ARRAY_FOREACH(item, &order) {
		struct frame *frame = *item;
		if (previous && previous->parent == frame->parent)
			frame->start = previous->start + previous->width;
		else
			frame->start = tree->frames.items[frame->parent].start;
		if (pixels(tree, frame->width) >= THINNEST && frame->depth > tree->depth)
			tree->depth = frame->depth;
		if (pixels(tree, frame->width) >= SUBSTANTIAL && frame->depth > substantial_depth)
			substantial_depth = frame->depth;
		previous = frame;
	}
	if (tree->depth > substantial_depth + THIN_ROWS)
		tree->depth = substantial_depth + THIN_ROWS;
}

static void write_fill(FILE *out, const struct frame_tree *tree, const struct frame *frame, bool differential)
{
	if (!differential) {
		uint64_t hash = hash_text(HASH_START, frame->name) >> 24;
		fprintf(out, "rgb(%d,%d,%d)", 235 + (int)(hash % 21), 130 + (int)((hash >> 8) % 95),
			60 + (int)((hash >> 16) % 45));
		return;
	}
	quantity change = frame->total[AFTER] - frame->total[BEFORE];
	int pale = change == 0 ? 228 : 228 - (int)(135 * sqrtl(fabsl(change) / tree->largest_change));
	fprintf(out, "rgb(%d,%d,%d)", change > 0 ? 255 : pale, pale, change < 0 ? 255 : pale);
}

static void write_tooltip(FILE *out, const struct frame_tree *tree, const struct frame *frame,
			  const struct flame *flame)
{
	char number[NUMBER_TEXT_MAX];
	quantity change = frame->total[AFTER] - frame->total[BEFORE];

	xml_write_text(out, frame->name);
	fputs(": ", out);
	if (flame->before)
		fprintf(out, "%s → ", number_format_grouped(number, frame->total[BEFORE]));
	fprintf(out, "%s ", number_format_grouped(number, frame->total[AFTER]));
	xml_write_text(out, flame->unit ?: "");
	if (flame->before)
		fprintf(out, " (%s%s)", change > 0 ? "+" : "", number_format_grouped(number, change));
	else
		fprintf(out, " (%.2Lf%%)", 100 * frame->width / tree->frames.items[0].width);
}

/* As much of name as fits into that many characters. */
static void write_label(FILE *out, const char *name, size_t room)
{
	char label[WIDTH];
	size_t length = 0;
	size_t last = 0;

	for (; name[length] && room > 0; room--) {
		last = length;
		length += text_char_length(name + length) ?: 1;
	}
	snprintf(label, sizeof(label), "%.*s%s", (int)(name[length] ? last : length), name,
		 name[length] ? "…" : "");
	xml_write_text(out, label);
}

static void write_frame(FILE *out, const struct frame_tree *tree, const struct frame *frame,
			const struct flame *flame)
{
	double x = MARGIN + pixels(tree, frame->start);
	double width = pixels(tree, frame->width);
	if (width < THINNEST || frame->depth > tree->depth)
		return;
	size_t y = TOP + (tree->depth - frame->depth) * ROW;

	fputs("<g><title>", out);
	write_tooltip(out, tree, frame, flame);
	fprintf(out, "</title><rect x=\"%.2f\" y=\"%zu\" width=\"%.2f\" height=\"%d\" fill=\"", x, y, width,
		ROW - 1);
	write_fill(out, tree, frame, flame->before);
	fputs("\"/>", out);

	double room = (width - 2 * PADDING) / CHAR_WIDTH;
	if (room >= LABEL_LEAST_CHARS) {
		fprintf(out, "<text x=\"%.2f\" y=\"%zu\">", x + PADDING, y + ROW - 5);
		write_label(out, frame->name, (size_t)room);
		fputs("</text>", out);
	}
	fputs("</g>\n", out);
}

static void write_heading(FILE *out, const struct frame_tree *tree, const struct flame *flame)
{
	size_t height = TOP + (tree->depth + 1) * ROW + MARGIN;

	fprintf(out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
		"<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%d\" height=\"%zu\" viewBox=\"0 0 %d %zu\""
		" font-family=\"monospace\" font-size=\"12\">\n"
		"<style>g rect{stroke:#fff;stroke-width:.3}g:hover rect{stroke:#000;stroke-width:1}</style>\n"
		"<rect width=\"100%%\" height=\"100%%\" fill=\"#fff\"/>\n"
		"<text x=\"%d\" y=\"24\" font-size=\"16\" font-weight=\"bold\">",
		WIDTH, height, WIDTH, height, MARGIN);
	write_label(out, flame->title, WIDTH / 10 - 2);
	fprintf(out, "</text>\n<text x=\"%d\" y=\"43\" fill=\"#555\">", MARGIN);
	if (tree->frames.items[0].width > 0)
		write_tooltip(out, tree, &tree->frames.items[0], flame);
	else
		fputs("No samples", out);
	fprintf(out, ". Callers stand below; width is cost%s. Point at a frame for its figures.</text>\n",
		flame->before ? "; red grew, blue shrank" : "");
}

void flame_write(FILE *out, const struct flame *flame)
{
	AUTO(tree_free) struct frame_tree tree = { 0 };
	keyset_add(&tree.keys, "", NULL);
	ARRAY_PUSH(&tree.frames, (struct frame){ .name = "all" });
	add_stacks(&tree, flame->before, BEFORE);
	add_stacks(&tree, flame->stacks, AFTER);
	add_up(&tree);
	place_frames(&tree);

	write_heading(out, &tree, flame);
	ARRAY_FOREACH(frame, &tree.frames)
		write_frame(out, &tree, frame, flame);
	fputs("</svg>\n", out);
}
