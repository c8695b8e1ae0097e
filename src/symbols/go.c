/* go.c: names Go's functions, files, lines and inlined calls from the table that its runtime uses for
 * tracebacks, which stays in a stripped program. It knows the forms of Go 1.18 and later, on 64-bit CPUs. */
#include <string.h>

#include "symbols/binary.h"
#include "util/text.h"

#define MAGIC_1_18 0xfffffff0
#define MAGIC_1_20 0xfffffff1

enum {
	WORD = 8,
	FIELD = 4,
	INLINING_MAX = 200 /* calls within calls */
};

/* The words of the table's header. All from NAMES on are offsets of its parts. */
enum {
	HEADER_FUNCTION_COUNT = 1,
	HEADER_TEXT = 3,
	HEADER_NAMES,
	HEADER_UNITS,
	HEADER_FILES,
	HEADER_VALUES,
	HEADER_FUNCTIONS,
	HEADER_WORDS
};

/* The fields of a function's record. Go 1.20 has added the first line. Two fields of flags and counts end
 * the record, and the offsets of further tables of values and then of further data follow it. */
enum {
	FUNCTION_NAME = 1,
	FUNCTION_FILES = 5,
	FUNCTION_LINES,
	FUNCTION_TABLE_COUNT,
	FUNCTION_UNIT,
	FUNCTION_FIRST_LINE,

	TABLE_OF_INLINING = 2,
	DATA_OF_INLINING = 3,
};

/* The words of the runtime's description of the program, which starts with the table's address. */
enum {
	MODULE_TEXT = 22,
	MODULE_DATA_1_18 = 38,
	MODULE_DATA_1_20 = 40,
};

struct table {
	const struct binary *binary;
	struct lookup *lookup;
	const uint8_t *bytes;
	uint64_t size;
	bool is_old; /* of Go 1.18 or 1.19 */
	uint64_t header[HEADER_WORDS];
	uint64_t data; /* the address from which the functions' further data count, or 0 */
};

struct function {
	uint64_t start, end;
	uint64_t record;   /* its offset in the table */
	uint32_t inlining; /* the table of values that gives the inlined call at each address, or 0 */
	uint64_t calls;    /* the address of the list of those calls */
	uint32_t scope;
	struct keyset
		call_scopes; /* numbers the calls in the order in which they got the scopes after that */
};

/* What lies outside the table reads as zero. */
static uint64_t number_at(const struct table *table, uint64_t offset, size_t size)
{
	return offset < table->size && size <= table->size - offset ? read_number(table->bytes + offset, size)
								    : 0;
}

static uint32_t field(const struct table *table, uint64_t offset, uint64_t index)
{
	return (uint32_t)number_at(table, offset + index * FIELD, FIELD);
}

static const char *text_at(const struct table *table, uint64_t offset)
{
	bool is_whole = offset < table->size && memchr(table->bytes + offset, '\0', table->size - offset);
	return is_whole ? (const char *)table->bytes + offset : NULL;
}

static uint32_t read_varint(const struct table *table, uint64_t *offset)
{
	uint32_t number = 0;
	for (unsigned shift = 0; shift < 32; shift += 7) {
		uint32_t byte = (uint32_t)number_at(table, (*offset)++, 1);
		number |= (byte & 0x7f) << shift;
		if (!(byte & 0x80))
			break;
	}
	return number;
}

/* A place in a table of values, which is a series of steps: a change of the value, and the length of code for
 * which it then holds. */
struct cursor {
	uint64_t offset; /* 0 after the end */
	uint64_t end;    /* of the code that has the value */
	uint32_t value;
	bool has_begun;
};

static struct cursor open_values(const struct table *table, const struct function *function, uint32_t values)
{
	return (struct cursor){ .offset = values ? table->header[HEADER_VALUES] + values : 0,
				.end = function->start,
				.value = UNKNOWN };
}

/* The value at an address that is not below the one asked for before, or UNKNOWN. */
static uint32_t value_at(const struct table *table, struct cursor *cursor, uint64_t address)
{
	uint64_t quantum = number_at(table, 6, 1);
	while (cursor->offset && cursor->end <= address) {
		uint32_t change = read_varint(table, &cursor->offset);
		if (change == 0 && cursor->has_begun) {
			cursor->offset = 0;
			break;
		}
		cursor->has_begun = true;
		cursor->value += change & 1 ? ~(change >> 1) : change >> 1;
		cursor->end += read_varint(table, &cursor->offset) * quantum;
	}
	return cursor->offset ? cursor->value : UNKNOWN;
}

struct position {
	struct cursor files, lines, calls;
};

static struct position open_position(const struct table *table, const struct function *function)
{
	return (struct position){
		open_values(table, function, field(table, function->record, FUNCTION_FILES)),
		open_values(table, function, field(table, function->record, FUNCTION_LINES)),
		open_values(table, function, function->inlining)
	};
}

static int line_at(const struct table *table, struct position *position, uint64_t address)
{
	uint32_t line = value_at(table, &position->lines, address);
	return line == UNKNOWN ? 0 : (int)line;
}

static const char *file_named(const struct table *table, const struct function *function, uint32_t number)
{
	if (number == UNKNOWN)
		return NULL;
	uint64_t index = (uint64_t)field(table, function->record, FUNCTION_UNIT) + number;
	uint32_t offset = field(table, table->header[HEADER_UNITS], index);
	return lookup_path(table->lookup, NULL, text_at(table, table->header[HEADER_FILES] + offset));
}

/* The name that starts at an offset, or NULL if none does. */
static const char *name_at(const struct table *table, uint32_t offset)
{
	uint64_t at = table->header[HEADER_NAMES] + offset;
	return at < table->header[HEADER_UNITS] && (offset == 0 || number_at(table, at - 1, 1) == 0)
		       ? text_at(table, at)
		       : NULL;
}

/* The scope of the function's inlined call of that number, which is made along with its callers' when it is
 * first asked for. An entry of the list has the callee's name, and an address that has the call's position.
 */
static uint32_t scope_of_call(const struct table *table, struct function *function, uint32_t call, int depth)
{
	size_t size = table->is_old ? 5 * FIELD : 4 * FIELD, index;
	if (call == UNKNOWN || depth > INLINING_MAX)
		return function->scope;
	if (keyset_find_bytes(&function->call_scopes, &call, sizeof(call), &index))
		return function->scope + 1 + (uint32_t)index;

	const uint8_t *entry = binary_bytes(table->binary, function->calls + call * size, size);
	if (!entry)
		return function->scope;
	entry += table->is_old ? 3 * FIELD : FIELD;
	const char *name = name_at(table, (uint32_t)read_number(entry, FIELD));
	uint64_t site = function->start + read_number(entry + FIELD, FIELD);
	if (!name || site >= function->end)
		return function->scope;

	struct position position = open_position(table, function);
	uint32_t outer = value_at(table, &position.calls, site);
	struct scope scope = { .caller = scope_of_call(table, function, outer < call ? outer : UNKNOWN,
						       depth + 1),
			       .name = lookup_name(table->lookup, name),
			       .file = file_named(table, function, value_at(table, &position.files, site)),
			       .line = line_at(table, &position, site) };
	keyset_add_bytes(&function->call_scopes, &call, sizeof(call), NULL);
	return lookup_add_scope(table->lookup, scope);
}

static void find_inlining(const struct table *table, struct function *function)
{
	uint64_t tables =
		function->record + (uint64_t)FIELD * (FUNCTION_FIRST_LINE + (table->is_old ? 1 : 2));
	uint32_t n_tables = field(table, function->record, FUNCTION_TABLE_COUNT);
	uint64_t n_data = number_at(table, tables - 1, 1);
	uint32_t calls = field(table, tables, (uint64_t)n_tables + DATA_OF_INLINING);

	if (table->data && n_tables > TABLE_OF_INLINING && n_data > DATA_OF_INLINING && calls != UNKNOWN) {
		function->inlining = field(table, tables, TABLE_OF_INLINING);
		function->calls = table->data + calls;
	}
}

static void mark_function(const struct table *table, struct function *function)
{
	struct lookup *lookup = table->lookup;
	uint32_t name = lookup_name(lookup, name_at(table, field(table, function->record, FUNCTION_NAME)));
	find_inlining(table, function);

	struct position position = open_position(table, function);
	uint32_t file_number = value_at(table, &position.files, function->start);
	const char *file = file_named(table, function, file_number);
	int line = table->is_old ? line_at(table, &position, function->start)
				 : (int)field(table, function->record, FUNCTION_FIRST_LINE);
	function->scope = lookup_add_scope(lookup, (struct scope){ UNKNOWN, name, file, line });

	SPOTS_BETWEEN(spot, lookup, function->start, function->end) {
		uint32_t number = value_at(table, &position.files, spot->address);
		if (number != file_number)
			file = file_named(table, function, number);
		file_number = number;
		spot->name = name;
		spot->file = file;
		spot->line = line_at(table, &position, spot->address);
		spot->scope =
			scope_of_call(table, function, value_at(table, &position.calls, spot->address), 0);
	}
	keyset_free(&function->call_scopes);
}

/* The runtime's description of the program, or NULL. Only its symbol would say where it is. */
static const uint8_t *find_module(const struct table *table, uint64_t address)
{
	const uint64_t start[] = { address, address + table->header[HEADER_NAMES] };
	const size_t size = (size_t)(MODULE_DATA_1_20 + 1) * WORD;

	ARRAY_FOREACH(section, &table->binary->sections) {
		if (!section->bytes || !(section->header.sh_flags & SHF_WRITE) ||
		    section->header.sh_size < size)
			continue;
		const uint8_t *found = memmem(section->bytes, section->header.sh_size - size + sizeof(start),
					      start, sizeof(start));
		if (found)
			return found;
	}
	return NULL;
}

/* Returns whether the table starts at that offset of the section. */
static bool open_table(struct table *table, const struct section *section, uint64_t offset)
{
	table->bytes = section->bytes + offset;
	table->size = section->header.sh_size - offset;
	uint32_t magic = field(table, 0, 0);
	if ((magic != MAGIC_1_18 && magic != MAGIC_1_20) || number_at(table, 7, 1) != WORD)
		return false;
	table->is_old = magic == MAGIC_1_18;
	for (size_t i = 0; i < HEADER_WORDS; i++)
		table->header[i] = number_at(table, i * WORD, WORD);

	const uint8_t *module = find_module(table, section->header.sh_addr + offset);
	if (module) {
		size_t data = table->is_old ? MODULE_DATA_1_18 : MODULE_DATA_1_20;
		table->header[HEADER_TEXT] = read_number(module + (size_t)MODULE_TEXT * WORD, WORD);
		table->data = read_number(module + data * WORD, WORD);
	}
	return binary_has_code_at(table->binary, table->header[HEADER_TEXT]) &&
	       table->header[HEADER_FUNCTION_COUNT] < table->size / WORD;
}

static bool find_table(struct table *table)
{
	ARRAY_FOREACH(section, &table->binary->sections)
		if (section->bytes && text_ends_with(section->name, ".gopclntab"))
			return open_table(table, section, 0);

	/* Where the system's linker has made a PIE, it has merged the table's section with others. */
	const struct section *merged = binary_section(table->binary, ".data.rel.ro");
	if (merged && binary_section(table->binary, ".go.buildinfo"))
		for (uint64_t offset = 0; offset < merged->header.sh_size; offset += WORD)
			if (open_table(table, merged, offset))
				return true;
	return false;
}

void go_mark(const struct binary *binary, struct lookup *lookup)
{
	struct table table = { .binary = binary, .lookup = lookup };
	if (!find_table(&table))
		return;

	/* Each function has a pair of offsets: of its code, and of its record. One more says where the code
	 * ends. */
	uint64_t pairs = table.header[HEADER_FUNCTIONS], text = table.header[HEADER_TEXT];
	for (uint64_t i = 0; i < table.header[HEADER_FUNCTION_COUNT]; i++) {
		struct function function = { .start = text + field(&table, pairs, 2 * i),
					     .end = text + field(&table, pairs, 2 * i + 2),
					     .record = pairs + field(&table, pairs, 2 * i + 1) };
		if (lookup_has_any(lookup, function.start, function.end))
			mark_function(&table, &function);
	}
}
