/* attribution.c: reads the files of records that the tool's processes have left, as vgtool/handoff/records.h
 * describes them, and merges them. The command could have scribbled on its file, so every record is checked,
 * and a process with a bad one counts as lost from there on. */
#include "counter/attribution.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "counter/exact_attribution.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	NONE = UINT32_MAX,
	TOTALS_BYTES_MAX = sizeof(struct totals_header) + COSTS_CASES * sizeof(struct case_total),
	FIRST_TABLE_SIZE = 1 << 12,
};

typedef ARRAY(uint32_t) index_list;

struct cost_place {
	uint32_t frame, block;
	uint32_t cost; /* its index; NONE if the place is free */
};

/* One call of attribution_read(). What is equal in several processes is added only once. */
struct reader {
	struct attribution *attribution;
	unsigned case_number;
	quantity weight;
	const struct case_total *totals;
	size_t n_totals;
	int64_t sums[N_ATTRIBUTED];

	/* The keys are in the order of the attribution's items, from the first that this call has added. */
	struct keyset objects, blocks, frames;
	size_t first_object, first_block, first_frame, first_cost;

	/* The functions of scripts, as frames without a parent, by their entries. */
	struct keyset script_entries;
	ARRAY(struct call_frame) scripts;

	/* The costs of each frame and block; a hash table that is at most half full. */
	struct cost_place *costs;
	size_t costs_size;
};

struct mapping {
	uint64_t start, end, offset;
	const char *path;
	uint32_t object; /* NONE until something has run in it */
};

/* The file of one process. */
struct process {
	struct reader *reader;
	const char *bytes;
	size_t size;
	int pid;
	ARRAY(struct mapping) mappings; /* a later one hides an earlier one */
	index_list blocks;              /* the attribution's, by their numbers here */
	index_list frames;              /* the same, by their offsets in units of the alignment */
};

static void set_index(index_list *list, size_t position, uint32_t index)
{
	ARRAY_RESERVE(list, position + 1);
	while (list->count <= position)
		list->items[list->count++] = NONE;
	list->items[position] = index;
}

static uint32_t index_at(const index_list *list, size_t position)
{
	return position < list->count ? list->items[position] : NONE;
}

static uint32_t add_object(struct reader *reader, const char *path, int pid)
{
	struct attribution *attribution = reader->attribution;
	char name[16];
	size_t index;

	snprintf(name, sizeof(name), "%d", pid);
	if (keyset_add(&reader->objects, path ?: name, &index))
		ARRAY_PUSH(
			&attribution->objects,
			((struct code_object){ path ? arena_strdup(&attribution->arena, path) : NULL, pid }));
	return reader->first_object + index;
}

static uint32_t add_block(struct reader *reader, const struct code_place *instructions, uint32_t count)
{
	struct attribution *attribution = reader->attribution;
	uint64_t key[1 + RECORD_INSTRUCTIONS];
	size_t index;

	key[0] = instructions->object;
	for (uint32_t i = 0; i < count; i++)
		key[1 + i] = instructions[i].offset;
	if (keyset_add_bytes(&reader->blocks, key, (1 + count) * sizeof(*key), &index)) {
		instructions = arena_copy(&attribution->arena, instructions, count, sizeof(*instructions));
		ARRAY_PUSH(&attribution->blocks, ((struct code_block){ instructions, count }));
	}
	return reader->first_block + index;
}

static uint32_t add_frame(struct reader *reader, struct call_frame frame)
{
	uint64_t key[] = { frame.parent, (uint64_t)frame.site.object << 32 | frame.entry.object,
			   frame.site.offset, frame.entry.offset };
	size_t index;

	if (keyset_add_bytes(&reader->frames, key, sizeof(key), &index))
		ARRAY_PUSH(&reader->attribution->frames, frame);
	return reader->first_frame + index;
}

/* Where the table has the cost, or else where that belongs. */
static struct cost_place *place_of_cost(const struct reader *reader, uint32_t frame, uint32_t block)
{
	/* Blocks that follow each other in a frame mostly have such indexes too, and so share a line of the
	 * cache. */
	size_t home = (((uint64_t)frame << 32 | block / 4) * 0x9e3779b97f4a7c15ULL >> 32) + block % 4;

	for (size_t i = home;; i++) {
		struct cost_place *place = &reader->costs[i & (reader->costs_size - 1)];
		if (place->cost == NONE || (place->frame == frame && place->block == block))
			return place;
	}
}

static void grow_costs_table(struct reader *reader)
{
	AUTO_FREE struct cost_place *old = reader->costs;
	size_t old_size = reader->costs_size;

	reader->costs_size = old_size ? 2 * old_size : FIRST_TABLE_SIZE;
	reader->costs = memory_resize(NULL, reader->costs_size, sizeof(*reader->costs));
	memset(reader->costs, 0xff, reader->costs_size * sizeof(*reader->costs));
	for (size_t i = 0; i < old_size; i++)
		if (old[i].cost != NONE)
			*place_of_cost(reader, old[i].frame, old[i].block) = old[i];
}

static void add_cost(struct reader *reader, uint32_t frame, uint32_t block, enum attributed kind,
		     int64_t amount)
{
	struct attribution *attribution = reader->attribution;

	if (2 * (attribution->costs.count - reader->first_cost) >= reader->costs_size)
		grow_costs_table(reader);

	struct cost_place *place = place_of_cost(reader, frame, block);
	if (place->cost == NONE) {
		*place = (struct cost_place){ frame, block, attribution->costs.count };
		ARRAY_PUSH(&attribution->costs, ((struct attributed_cost){ frame, block }));
	}
	attribution->costs.items[place->cost].of[kind] += amount * reader->weight;
	reader->sums[kind] = (int64_t)((uint64_t)reader->sums[kind] + amount);
}

static struct code_place place_of(struct process *process, uint64_t address)
{
	for (size_t i = process->mappings.count; i-- > 0;) {
		struct mapping *mapping = &process->mappings.items[i];
		if (address < mapping->start || address >= mapping->end)
			continue;
		if (mapping->object == NONE)
			mapping->object = add_object(process->reader, mapping->path, 0);
		return (struct code_place){ mapping->object, address - mapping->start + mapping->offset };
	}
	return (struct code_place){ add_object(process->reader, NULL, process->pid), address };
}

/* Compilers that run in the process map their code from a file in memory, or from one that they have removed.
 */
static bool names_file(const char *path)
{
	return *path == '/' && !text_ends_with(path, " (deleted)") && !text_equal(path, "/dev/zero");
}

static bool read_mapping(struct process *process, const struct record_mapping *record, size_t size)
{
	size_t kept = 0;

	if (size <= sizeof(*record) || !memchr(record->path, '\0', size - sizeof(*record)))
		return false;
	ARRAY_FOREACH(mapping, &process->mappings)
		if (mapping->start < record->start || mapping->end > record->end)
			process->mappings.items[kept++] = *mapping;
	process->mappings.count = kept;
	if (names_file(record->path))
		ARRAY_PUSH(&process->mappings, ((struct mapping){ record->start, record->end, record->offset,
								  record->path, NONE }));
	return true;
}

static bool read_block(struct process *process, struct record_block record)
{
	struct code_place instructions[RECORD_INSTRUCTIONS];

	if (record.number >= RECORD_BLOCKS || record.count == 0 || record.count > RECORD_INSTRUCTIONS)
		return false;
	instructions[0] = place_of(process, record.address);
	for (uint32_t i = 1; i < record.count; i++) {
		instructions[i] = instructions[i - 1];
		instructions[i].offset += record_instruction_length(&record, i - 1);
	}
	set_index(&process->blocks, record.number, add_block(process->reader, instructions, record.count));
	return true;
}

static bool is_taken(const struct reader *reader, uint32_t case_number)
{
	return case_number < reader->n_totals && reader->totals[case_number].is_attributed &&
	       (reader->case_number == ATTRIBUTION_WHOLE || reader->case_number == case_number);
}

static bool read_script(struct process *process, const struct record_script *record, size_t size)
{
	struct reader *reader = process->reader;
	struct arena *arena = &reader->attribution->arena;
	const char *end = (const char *)record + size;
	const char *name_end =
		size > sizeof(*record) ? memchr(record->texts, '\0', end - record->texts) : NULL;

	if (!name_end || !memchr(name_end + 1, '\0', end - name_end - 1))
		return false;
	if (!keyset_add_bytes(&reader->script_entries, &record->entry, sizeof(record->entry), NULL))
		return true;

	const char *file = name_end + 1;
	AUTO_FREE char *real = *file == '/' ? realpath(file, NULL) : NULL;
	struct code_place interpreter = place_of(process, record->interpreter);
	ARRAY_PUSH(&reader->scripts,
		   ((struct call_frame){ .site = { interpreter.object, record->entry },
					 .entry = interpreter,
					 .script_function = arena_strdup(arena, record->texts),
					 .script_file = arena_strdup(arena, real ?: file),
					 .script_line = (int)record->line }));
	return true;
}

/* The record of a script's function may have been lost with an earlier process. */
static struct call_frame describe_frame(struct process *process, const struct record_frame *record)
{
	const struct reader *reader = process->reader;
	size_t index;

	if (record->entry & SCRIPT_ENTRY &&
	    keyset_find_bytes(&reader->script_entries, &record->entry, sizeof(record->entry), &index))
		return reader->scripts.items[index];
	return (struct call_frame){ .site = place_of(process, record->site),
				    .entry = place_of(process, record->entry) };
}

static bool read_frame(struct process *process, struct record_frame record, size_t offset)
{
	struct reader *reader = process->reader;

	if (record.label == LABEL_OFF || !is_taken(reader, record.label - 1))
		return true;

	/* One that only leads to an earlier frame has no costs. */
	if (record.node.frame != offset) {
		const struct recursion recursion = {
			index_at(&process->frames, record.parent / RECORD_ALIGNMENT),
			index_at(&process->frames, record.node.frame / RECORD_ALIGNMENT),
			describe_frame(process, &record).site
		};
		if (recursion.from != NONE && recursion.to != NONE)
			ARRAY_PUSH(&reader->attribution->recursions, recursion);
		return true;
	}

	struct call_frame frame = describe_frame(process, &record);
	frame.parent =
		record.parent ? index_at(&process->frames, record.parent / RECORD_ALIGNMENT) : NO_FRAME;
	if (record.parent && frame.parent == NONE)
		return false;

	uint32_t index = add_frame(reader, frame);
	reader->attribution->frames.items[index].calls += record.node.amount * reader->weight;
	set_index(&process->frames, offset / RECORD_ALIGNMENT, index);
	return true;
}

static bool read_node(struct process *process, struct record_node node)
{
	static const enum attributed counted_by[N_NODE_KINDS] = {
		[NODE_RUNS] = ATTRIBUTED_INSTRUCTIONS,
		[NODE_FIRST_RUNS] = ATTRIBUTED_INSTRUCTIONS,
		[NODE_SYSCALLS] = ATTRIBUTED_SYSCALLS,
		[NODE_COPIED_BYTES] = ATTRIBUTED_COPIED_BYTES,
		[NODE_ALLOCATIONS] = ATTRIBUTED_ALLOCATIONS,
		[NODE_ALLOCATED_BYTES] = ATTRIBUTED_ALLOCATED_BYTES,
	};
	struct reader *reader = process->reader;
	uint32_t frame = index_at(&process->frames, node.frame / RECORD_ALIGNMENT);
	uint32_t block = index_at(&process->blocks, node.tag), kind = node.frame % RECORD_ALIGNMENT;

	if (block == NONE || kind >= N_NODE_KINDS)
		return false;
	if (frame == NONE || node.amount == 0)
		return true;
	if (kind == NODE_FIRST_RUNS)
		reader->attribution->frames.items[frame].calls += node.amount * reader->weight;
	if (counted_by[kind] == ATTRIBUTED_INSTRUCTIONS &&
	    __builtin_mul_overflow(node.amount, reader->attribution->blocks.items[block].count, &node.amount))
		return false;
	add_cost(reader, frame, block, counted_by[kind], node.amount);
	return true;
}

/* Returns the size of the record, or 0 if it is bad. There is room for one of the smallest size. */
static size_t read_record(struct process *process, size_t offset)
{
	const void *record = process->bytes + offset;
	uint32_t tag = *(const uint32_t *)record;
	size_t size = tag == RECORD_MAPPING  ? ((const struct record_mapping *)record)->size
		      : tag == RECORD_SCRIPT ? ((const struct record_script *)record)->size
		      : tag == RECORD_BLOCK  ? sizeof(struct record_block)
		      : tag == RECORD_FRAME  ? sizeof(struct record_frame)
					     : sizeof(struct record_node);

	if (size % RECORD_ALIGNMENT || size > process->size - offset)
		return 0;
	switch (tag) {
	case RECORD_MAPPING:
		return read_mapping(process, record, size) ? size : 0;
	case RECORD_BLOCK:
		return read_block(process, *(const struct record_block *)record) ? size : 0;
	case RECORD_SCRIPT:
		return read_script(process, record, size) ? size : 0;
	case RECORD_FRAME:
		return read_frame(process, *(const struct record_frame *)record, offset) ? size : 0;
	default:
		return read_node(process, *(const struct record_node *)record) ? size : 0;
	}
}

/* Returns whether the records are all that the process has counted. */
static bool read_records(struct process *process)
{
	const struct record_header *header = (const void *)process->bytes;

	if (header->nowhere.node.tag != RECORD_HEADER)
		return false;
	process->pid = header->pid;
	process->reader->attribution->has_cut_chains |= header->has_cut_chains != 0;
	for (size_t offset = sizeof(*header), size; process->size - offset >= RECORD_ALIGNMENT;
	     offset += size) {
		if (*(const uint32_t *)(process->bytes + offset) == 0)
			return !header->is_incomplete;
		if (!(size = read_record(process, offset)))
			break;
	}
	return false;
}

static bool read_process(struct reader *reader, const char *folder, uint32_t number)
{
	AUTO_FREE char *path = text_printf("%s/%u", folder, number);
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	struct stat status;

	if (fd < 0 || fstat(fd, &status) < 0 || (size_t)status.st_size < sizeof(struct record_header))
		return false;

	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_SHARED, fd, 0);
	if (bytes == MAP_FAILED)
		return false;

	struct process process = { reader, bytes, status.st_size };
	bool is_whole = read_records(&process);

	munmap(bytes, status.st_size);
	array_free(&process.mappings);
	array_free(&process.blocks);
	array_free(&process.frames);
	return is_whole;
}

/* Adds what the counter has reported beyond the records, or takes off what it has reported less. */
static void add_unplaced(struct reader *reader)
{
	for (enum attributed kind = 0; kind < N_ATTRIBUTED; kind++) {
		uint64_t total = 0;

		for (uint32_t i = 0; i < reader->n_totals; i++)
			total += is_taken(reader, i) ? reader->totals[i].of[kind] : 0;
		if (total == (uint64_t)reader->sums[kind])
			continue;

		struct code_place nowhere = { add_object(reader, NULL, 0), 0 };
		uint32_t frame = add_frame(reader, (struct call_frame){ NO_FRAME, nowhere, nowhere });
		add_cost(reader, frame, add_block(reader, &nowhere, 1), kind,
			 (int64_t)(total - (uint64_t)reader->sums[kind]));
	}
}

int attribution_read(struct attribution *attribution, const char *folder, unsigned case_number,
		     quantity weight, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/" TOTALS_FILE, folder);
	AUTO_FREE char *totals = NULL;
	struct totals_header header;
	size_t size;

	TRY(file_read(path, TOTALS_BYTES_MAX, &totals, &size, diag));
	if (size < sizeof(header) || (size - sizeof(header)) % sizeof(struct case_total))
		return diag_fail(diag, -EBADMSG, NULL, "'%s' is cut short", path);
	memcpy(&header, totals, sizeof(header));

	struct reader reader = {
		attribution,
		case_number,
		weight,
		.totals = (const void *)(totals + sizeof(header)),
		.n_totals = (size - sizeof(header)) / sizeof(struct case_total),
		.first_object = attribution->objects.count,
		.first_block = attribution->blocks.count,
		.first_frame = attribution->frames.count,
		.first_cost = attribution->costs.count,
	};
	attribution->n_lost += header.n_gaps;
	for (uint32_t number = 0; number < header.n_files; number++)
		attribution->n_lost += !read_process(&reader, folder, number);
	add_unplaced(&reader);

	keyset_free(&reader.objects);
	keyset_free(&reader.blocks);
	keyset_free(&reader.frames);
	keyset_free(&reader.script_entries);
	array_free(&reader.scripts);
	free(reader.costs);
	return 0;
}

void attribution_free(struct attribution *attribution)
{
	array_free(&attribution->objects);
	array_free(&attribution->blocks);
	array_free(&attribution->frames);
	array_free(&attribution->recursions);
	array_free(&attribution->costs);
	arena_free(&attribution->arena);
	*attribution = (struct attribution){ 0 };
}
