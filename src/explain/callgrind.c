/* callgrind.c: the profiler that takes exact costs from stock callgrind.
 *
 * A child inherits its parent's counts, and exec drops them. So callgrind is told to dump and zero them
 * before either, as PID.1, PID.2… After an exec it numbers from 1 again, so a helper moves each dump out of
 * the way, as dumps.h describes. */
#include <string.h>

#include "explain/dumps.h"
#include "util/cleanup.h"
#include "util/text.h"

static const char *const fixed_options[] = {
	"--tool=callgrind",      "--log-file=/dev/null",
	"--separate-recs=1",     "--show-below-main=yes",
	"--compress-strings=no", "--dump-before=fork",
	"--dump-before=vfork",   "--dump-before=clone",
	"--dump-before=execve",  NULL,
};

#define STACKS_OPTION "--separate-callers=32"

static int callgrind_prepare(struct profiling *profiling, const char *program, bool wants_stacks,
			     struct diag *diag)
{
	const char *file = arena_printf(&profiling->arena, "--callgrind-out-file=%s/%%p", profiling->folder);

	TRY(profiling_use_valgrind(profiling, program, diag));
	string_list_extend(&profiling->prefix, fixed_options);
	if (wants_stacks)
		string_list_add(&profiling->prefix, STACKS_OPTION);
	TRY(dumps_start_helper(profiling, program, diag));
	string_list_extend(&profiling->prefix, WORDS(file, "--"));
	return 0;
}

/* The function whose lines are being read. */
struct dump_reader {
	struct costs *costs;
	const char *object;
	const char *file;
	char *context; /* NAME'CALLER'CALLER…; NULL between functions */
	quantity cost;
	string_list frames;
};

/* Cuts the first name off the context. An apostrophe also starts a lifetime of Rust's. */
static char *next_frame(char **context)
{
	char *name = *context;
	char *end = name;
	while ((end = strchr(end, '\'')) && end > name && strchr("<& ", end[-1]))
		end++;
	if (end)
		*end++ = '\0';
	*context = end;
	return name;
}

static void add_stack(struct dump_reader *reader, const char *leaf, char *callers)
{
	AUTO_FREE char *path = text_copy(reader->object);
	AUTO_FREE char *unnamed = text_printf("[%s]", symbols_tidy_object(path));
	string_list *frames = &reader->frames;

	frames->count = 0;
	string_list_add(frames, *leaf ? leaf : unnamed);
	while (callers) {
		const char *caller = symbols_tidy_name(next_frame(&callers));
		if (!*caller)
			continue;
		string_list_add(frames, caller);
		memmove(frames->items + 1, frames->items, (frames->count - 1) * sizeof(*frames->items));
		frames->items[0] = caller;
	}
	stacks_add(&reader->costs->stacks, frames->items, frames->count, reader->cost);
}

static void end_function(struct dump_reader *reader)
{
	char *callers = TAKE(reader->context);
	if (!callers || reader->cost == 0)
		return;
	char *name = next_frame(&callers);
	costs_add(reader->costs, reader->object, reader->file, name, reader->cost);
	if (reader->costs->wants_stacks)
		add_stack(reader, name, callers);
}

static void read_position(struct dump_reader *reader, char *line)
{
	char *value = line + strlen("fn=");
	bool is_unknown = text_equal(value, "???");

	end_function(reader);
	reader->cost = 0;
	if (text_after_prefix(line, "ob="))
		reader->object = is_unknown ? "unknown" : value;
	else if (text_after_prefix(line, "fl="))
		reader->file = is_unknown ? "" : value;
	else
		reader->context = value;
}

/* Returns whether the dump is whole. */
static bool read_dump(struct dump_reader *reader, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		if (text_after_prefix(line, "ob=") || text_after_prefix(line, "fl=") ||
		    text_after_prefix(line, "fn=")) {
			read_position(reader, line);
		} else if (text_after_prefix(line, "calls=")) {
			strsep(&text, "\n"); /* what the call cost is the callee's */
		} else if (text_after_prefix(line, "totals:")) {
			end_function(reader);
			return true;
		} else if (*line && strchr("0123456789+-*", *line)) {
			reader->cost += strtoull(line + strcspn(line, " "), NULL, 10);
		}
	}
	return false;
}

static int callgrind_read(struct profiling *profiling, struct costs *costs, struct diag *diag)
{
	profiling_end_helper(profiling);
	costs->is_of_case_alone = dumps_are_sorted(profiling);
	AUTO_CLOSEDIR DIR *folder = opendir(profiling->folder);
	if (!folder)
		return diag_errno(diag, NULL, "cannot read callgrind's files in '%s'", profiling->folder);

	for (const struct dirent *entry; (entry = readdir(folder));) {
		AUTO_FREE char *text = NULL;
		if (*entry->d_name == '.' ||
		    (costs->is_of_case_alone && text_after_prefix(entry->d_name, DUMP_OUTSIDE)))
			continue;
		TRY(costs_read_text(profiling->folder, entry->d_name, &text, diag));
		struct dump_reader reader = { .costs = costs, .object = "unknown", .file = "" };
		costs->n_lost += !read_dump(&reader, text);
		array_free(&reader.frames);
	}
	if (costs->total > 0)
		return 0;
	return diag_fail(diag, -ENODATA, "check the test's name, or try --profiler perf",
			 "callgrind left no profile");
}

const struct profiler profiler_callgrind = {
	.name = "valgrind",
	.prepare = callgrind_prepare,
	.read = callgrind_read,
};
