/* stacks.c: most of this file reads perf script, which prints a line for each sample, and below it an
 * indented line for each frame of the call graph, innermost first. */
#include "flame/stacks.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

enum {
	PERIOD_COLUMNS = 11 /* perf pads the period to ten, after a space */
};

void stacks_add(struct stacks *stacks, const char *const *frames, size_t n_frames, quantity cost)
{
	size_t size = 1;
	for (size_t i = 0; i < n_frames; i++)
		size += strlen(frames[i]) * TEXT_ESCAPE_GROWTH + sizeof(";?");
	AUTO_FREE char *path = memory_alloc(1, size);

	char *end = path;
	for (size_t i = 0; i < n_frames; i++) {
		if (i > 0)
			*end++ = ';';
		for (text_escape(end, size - (end - path), *frames[i] ? frames[i] : "?"); *end; end++)
			if (*end == ';')
				*end = ':';
	}

	size_t index;
	if (keyset_add(&stacks->paths, path, &index))
		ARRAY_PUSH(&stacks->costs, 0);
	stacks->costs.items[index] += cost;
}

/* The sample being read. */
struct stack_sample {
	const char *command; /* NULL between samples, and in one that is left out */
	quantity period;
	string_list frames; /* innermost first, as perf prints them */
	struct arena arena;
};

static void sample_free(struct stack_sample *sample)
{
	array_free(&sample->frames);
	arena_free(&sample->arena);
}

static void end_sample(struct stacks *stacks, struct stack_sample *sample)
{
	if (!sample->command)
		return;
	string_list_add(&sample->frames, TAKE(sample->command));

	const char **frames = sample->frames.items;
	size_t count = sample->frames.count;
	for (size_t i = 0; i < count / 2; i++) {
		const char *inner = frames[i];
		frames[i] = frames[count - 1 - i];
		frames[count - 1 - i] = inner;
	}
	stacks_add(stacks, frames, count, sample->period);
	stacks->n_samples++;
	sample->frames.count = 0;
	arena_free(&sample->arena);
}

/* Where " (OBJECT)" starts. Symbols hold brackets too, and so does "/lib/x.so (deleted)". */
static char *find_object(char *frame)
{
	char *last = NULL;
	char *last_path = NULL;
	for (char *at = frame; (at = strstr(at, " (")); at++) {
		last = at;
		if (at[2] == '/')
			last_path = at;
	}
	return text_ends_with(frame, ")") ? last_path ?: last : NULL;
}

/* text is "ADDRESS SYMBOL (OBJECT)". */
static void add_frame(struct stack_sample *sample, char *text)
{
	char *symbol = text_trim(text);
	symbol += strspn(symbol, "0123456789abcdef");
	symbol += *symbol == ' ';

	char *object = find_object(symbol);
	if (object) {
		object[strlen(object) - 1] = '\0';
		*object = '\0';
		object = basename(object + strlen(" ("));
	}
	const char *name;
	if (object && text_equal(symbol, "[unknown]"))
		name = arena_printf(&sample->arena, *object == '[' ? "%s" : "[%s]", object);
	else
		name = arena_strdup(&sample->arena, symbol);
	string_list_add(&sample->frames, name);
}

/* A hybrid CPU samples one event under a name for each kind of core. */
static const char *without_core_kind(const char *event)
{
	return text_after_prefix(event, "cpu_core/") ?: text_after_prefix(event, "cpu_atom/") ?: event;
}

/* The period in "COMMAND PERIOD EVENT:". A command's name can hold numbers, but is too short to pad one. */
static char *find_period(char *line)
{
	for (char *gap = line; (gap = strchr(gap, ' '));) {
		char *word = gap + strspn(gap, " ");
		char *end = word + strspn(word, "0123456789");
		if (end > word && *end == ' ' && end - gap >= PERIOD_COLUMNS) {
			const char *event = end + strspn(end, " ");
			size_t length = strcspn(event, " \n");
			if (length > 0 && event[length - 1] == ':')
				return word;
		}
		gap = word;
	}
	return NULL;
}

static void begin_sample(struct stacks *stacks, struct stack_sample *sample, char *line, char *period)
{
	char *event;
	period[-1] = '\0';
	sample->period = strtold(period, &event);
	event += strspn(event, " ");
	char *rest = event + strcspn(event, " \n");
	rest[-1] = '\0';

	if (!stacks->event)
		stacks->event = text_copy(event);
	if (!text_equal(without_core_kind(event), without_core_kind(stacks->event))) {
		stacks->n_other_samples++;
		return;
	}
	sample->command = arena_strdup(&sample->arena, text_trim(line));
	/* Without a call graph, the one frame follows on the same line. */
	if (*text_trim(rest))
		add_frame(sample, rest);
}

int stacks_read_perf_script(struct stacks *stacks, FILE *in, struct diag *diag)
{
	AUTO(sample_free) struct stack_sample sample = { 0 };
	AUTO_FREE char *line = NULL;

	/* Lines of neither kind are blank, or the rest of a name that holds a newline. */
	for (size_t capacity = 0; getline(&line, &capacity, in) >= 0;) {
		char *period = *line == '\t' ? NULL : find_period(line);
		if (period) {
			end_sample(stacks, &sample);
			begin_sample(stacks, &sample, line, period);
		} else if (*line == '\t' && sample.command) {
			stacks->has_call_graphs = true;
			add_frame(&sample, line);
		}
	}
	if (!feof(in))
		return diag_errno(diag, NULL, "cannot read the output of perf script");
	end_sample(stacks, &sample);
	return 0;
}

struct folded_line {
	const char *path;
	quantity cost;
};

static int compare_lines(const void *a, const void *b)
{
	return strcmp(((const struct folded_line *)a)->path, ((const struct folded_line *)b)->path);
}

void stacks_write_folded(const struct stacks *stacks, FILE *out)
{
	AUTO_ARRAY ARRAY(struct folded_line) lines = { 0 };
	for (size_t i = 0; i < stacks->costs.count; i++) {
		struct folded_line line = { stacks->paths.keys.items[i].bytes, stacks->costs.items[i] };
		ARRAY_PUSH(&lines, line);
	}
	ARRAY_SORT(&lines, compare_lines);

	char number[NUMBER_TEXT_MAX];
	ARRAY_FOREACH(line, &lines)
		fprintf(out, "%s %s\n", line->path, number_format(number, line->cost));
}

void stacks_free(struct stacks *stacks)
{
	keyset_free(&stacks->paths);
	array_free(&stacks->costs);
	free(stacks->event);
	*stacks = (struct stacks){ 0 };
}
