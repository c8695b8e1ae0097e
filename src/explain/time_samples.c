/* time_samples.c: perf has sampled all that we started, so a sample finds its lap through the forks that led
 * to its process. Those of a lap's keeper, and of laps that are in no pair, are dropped. */
#include "explain/time_samples.h"

#include <math.h>
#include <string.h>

#include "explain/tree.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

/* Stands for the object of a sample without user code, as while a process exits. */
#define KERNEL_OBJECT "[kernel]"

struct process {
	struct sample sample; /* what its samples share */
	bool is_of_lap, is_keeper;
};

struct frame {
	uint64_t offset;
	const char *name; /* "" if it has none */
	const char *path; /* "" for code that was made at run time */
};

struct reader {
	struct samples *samples;
	struct pairs *pairs;
	struct costs *sides;
	char *rest; /* of the text */

	struct keyset ids;
	ARRAY(struct process) processes; /* by the indexes of ids */
	ARRAY(struct frame) frames;      /* of the sample in hand */
};

static void reader_free(struct reader *reader)
{
	keyset_free(&reader->ids);
	array_free(&reader->processes);
	array_free(&reader->frames);
}

static struct process *find_process(struct reader *reader, long id)
{
	size_t index;
	if (keyset_add_bytes(&reader->ids, &id, sizeof(id), &index))
		ARRAY_PUSH(&reader->processes, (struct process){ 0 });
	return &reader->processes.items[index];
}

static struct process find_lap(const struct pairs *pairs, long child, int64_t forked_ns)
{
	for (uint32_t pair = 0; pair < pairs->list.count; pair++) {
		for (enum side side = 0; side < N_TIMED_SIDES; side++) {
			const struct lap *lap = &pairs->list.items[pair].laps[side];
			if (forked_ns >= lap->from_ns && forked_ns <= lap->until_ns &&
			    (!lap->keeper || lap->keeper == child))
				return (struct process){ { pair, side }, true, lap->keeper };
		}
	}
	return (struct process){ 0 };
}

/* ids is "PID:TID):(PARENT:TID)". A new thread has the id of its process twice. */
static void read_fork(struct reader *reader, const char *ids, int64_t time_ns)
{
	const char *second = strchr(ids, '(');
	long child = strtol(ids, NULL, 10), parent = second ? strtol(second + 1, NULL, 10) : child;
	if (child == parent)
		return;

	struct process process = *find_process(reader, parent);
	process.is_keeper = false;
	*find_process(reader, child) = parent == getpid() ? find_lap(reader->pairs, child, time_ns) : process;
}

static void read_frames(struct reader *reader)
{
	reader->frames.count = 0;
	while (reader->rest && *reader->rest == '\t') {
		char *name, *line = text_trim(strsep(&reader->rest, "\n"));
		uint64_t offset = strtoull(line, &name, 16);
		char *path = strstr(name, " (/") ?: strstr(name, " ([");
		if (!path || !text_ends_with(path, ")"))
			continue;
		path[strlen(path) - 1] = '\0';
		*path = '\0';
		path += strlen(" (");
		bool is_made = text_matches_any(WORDS("/tmp/perf-*.map", "//anon", "[[]JIT*"), path);
		ARRAY_PUSH(&reader->frames, ((struct frame){ offset, symbols_tidy_name(text_trim(name)),
							     is_made ? "" : path }));
	}
	if (reader->frames.count == 0)
		ARRAY_PUSH(&reader->frames, ((struct frame){ 0, "", KERNEL_OBJECT }));
}

static uint32_t find_place(struct samples *samples, const struct frame *frame)
{
	struct attribution *code = &samples->code;
	size_t object, index;

	if (keyset_add(&samples->paths, frame->path, &object))
		ARRAY_PUSH(&code->objects,
			   (struct code_object){ *frame->path ? samples->paths.keys.items[object].bytes
							      : NULL });

	/* Code that is made at run time has other addresses in each process, so its name tells more. */
	uint64_t offset = frame->offset;
	if (!*frame->path) {
		keyset_add(&samples->names, frame->name, &index);
		offset = index;
	}
	const uint64_t key[] = { object, offset };
	if (keyset_add_bytes(&samples->places, key, sizeof(key), &index)) {
		const struct code_place place = { object, offset };
		ARRAY_PUSH(&code->blocks,
			   ((struct code_block){ arena_copy(&code->arena, &place, 1, sizeof(place)), 1 }));
		ARRAY_PUSH(
			&samples->symbols,
			(struct symbol){ { *frame->name ? arena_strdup(&code->arena, frame->name) : NULL } });
	}
	return index;
}

static void add_stack(const struct reader *reader, struct stacks *stacks)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list names = { 0 };

	for (size_t i = reader->frames.count; i-- > 0;) {
		const struct frame *frame = &reader->frames.items[i];
		const struct function_cost function = {
			.object = *frame->path ? symbols_tidy_object(arena_strdup(&arena, frame->path))
					       : MADE_CODE,
			.name = frame->name
		};
		string_list_add(&names, costs_name(&function, &arena));
	}
	stacks_add(stacks, names.items, names.count,
		   round(reader->samples->period_ns / (double)reader->pairs->list.count));
}

static void read_sample(struct reader *reader, long id, bool is_in_kernel)
{
	struct samples *samples = reader->samples;
	const struct process *process = find_process(reader, id);
	struct sample sample = process->sample;

	read_frames(reader);
	samples->has_kernel |= is_in_kernel;
	if (!process->is_of_lap || process->is_keeper)
		return;
	sample.place = find_place(samples, reader->frames.items);
	ARRAY_PUSH(&samples->list, sample);
	if (!is_in_kernel)
		reader->pairs->list.items[sample.pair].sampled_user_ns[sample.side] += samples->period_ns;
	if (reader->sides[sample.side].wants_stacks)
		add_stack(reader, &reader->sides[sample.side].stacks);
}

static void read_line(struct reader *reader, char *line)
{
	char *mode, *rest;
	long id = strtol(line, &mode, 10);
	char *time = mode + strcspn(mode, "0123456789");
	int64_t time_ns = (int64_t)(strtold(time, &rest) * NS_PER_SECOND);
	if (*rest++ != ':')
		return;

	const char *ids = text_after_prefix(rest = text_trim(rest), "PERF_RECORD_FORK(");
	double period_ns = (double)strtoull(rest, NULL, 10);
	reader->samples->has_gaps |= text_after_prefix(rest, "PERF_RECORD_LOST") != NULL;
	if (ids) {
		read_fork(reader, ids, time_ns);
	} else if (period_ns > 0) {
		reader->samples->period_ns = period_ns;
		read_sample(reader, id, memchr(mode, 'K', time - mode));
	}
}

/* Adds the source lines. Where they cannot be had, perf's own names serve. */
static void resolve(struct samples *samples, uint32_t object)
{
	AUTO_ARRAY ARRAY(uint64_t) offsets = { 0 };
	const char *path = samples->code.objects.items[object].path;

	ARRAY_FOREACH(block, &samples->code.blocks)
		if (block->instructions->object == object)
			ARRAY_PUSH(&offsets, block->instructions->offset);
	ARRAY_SORT(&offsets, symbols_compare_offsets);

	AUTO_FREE struct symbol *found = memory_alloc(offsets.count + 1, sizeof(*found));
	const struct symbols_request request = { path, .offsets = offsets.items, .count = offsets.count };
	if (!path || *path != '/' ||
	    symbols_resolve(&request, found, &samples->code.arena, &(struct diag){ 0 }) < 0)
		return;
	for (size_t i = 0; i < offsets.count; i++)
		if (found[i].function.function)
			*samples_symbol_at(samples, (struct code_place){ object, offsets.items[i] }) =
				found[i];
}

struct symbol *samples_symbol_at(const struct samples *samples, struct code_place place)
{
	const uint64_t key[] = { place.object, place.offset };
	size_t index = 0;
	keyset_find_bytes(&samples->places, key, sizeof(key), &index);
	return &samples->symbols.items[index];
}

void samples_read(struct samples *samples, char *text, struct pairs *pairs, struct costs sides[N_SIDES])
{
	AUTO(reader_free) struct reader reader = { samples, pairs, sides };

	for (reader.rest = text; reader.rest;)
		read_line(&reader, strsep(&reader.rest, "\n"));
	for (uint32_t object = 0; object < samples->code.objects.count; object++)
		resolve(samples, object);
}

void samples_free(struct samples *samples)
{
	array_free(&samples->list);
	attribution_free(&samples->code);
	keyset_free(&samples->places);
	array_free(&samples->symbols);
	keyset_free(&samples->paths);
	keyset_free(&samples->names);
}
