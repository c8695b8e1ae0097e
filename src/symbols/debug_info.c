/* debug_info.c: finds lines and inlined calls in DWARF. A unit that holds none of the wanted addresses is
 * not read at all, and any other is walked once, so the time does not grow with the number of addresses. */
#include <dwarf.h>

#include "symbols/binary.h"
#include "util/cleanup.h"

enum {
	DEPTH_MAX = 1000 /* of entries within entries; those below are left out */
};

struct unit {
	const struct binary *binary;
	struct lookup *lookup;
	Dwarf_Addr bias;
	const char *folder;   /* in which it was compiled */
	uint32_t first_scope; /* those before it are of other units */
	bool is_haskell;
	bool is_thorough; /* see walk() */
};

/* Steps through the ranges of an entry's code, from a zeroed cursor. */
struct ranges {
	ptrdiff_t next;
	Dwarf_Addr base, start, end;
};

/* Goes to the next range that holds a wanted address, and returns whether there is one. */
static bool next_range(const struct unit *unit, Dwarf_Die *entry, struct ranges *at)
{
	while ((at->next = elfutils.dwarf_ranges(entry, at->next, &at->base, &at->start, &at->end)) > 0) {
		at->start += unit->bias;
		at->end += unit->bias;
		if (lookup_has_any(unit->lookup, at->start, at->end) &&
		    binary_has_code_at(unit->binary, at->start))
			return true;
	}
	return false;
}

static const char *text_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	return elfutils.dwarf_formstring(elfutils.dwarf_attr_integrate(entry, name, &attribute));
}

static int number_of(Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	return elfutils.dwarf_formudata(elfutils.dwarf_attr_integrate(entry, name, &attribute), &number) == 0
		       ? (int)number
		       : 0;
}

/* The file's number counts in the unit that has the attribute, which is another one after LTO. */
static const char *file_of(const struct unit *unit, Dwarf_Die *entry, unsigned name)
{
	Dwarf_Attribute attribute;
	Dwarf_Word number;
	Dwarf_Die owner;
	Dwarf_Files *files;
	if (elfutils.dwarf_formudata(elfutils.dwarf_attr_integrate(entry, name, &attribute), &number) != 0)
		return NULL;
	Dwarf_Half version;
	if (!elfutils.dwarf_cu_die(attribute.cu, &owner, &version, NULL, NULL, NULL, NULL, NULL) ||
	    (number == 0 && version < 5) || elfutils.dwarf_getsrcfiles(&owner, &files, NULL) != 0)
		return NULL;
	return lookup_path(unit->lookup, text_of(&owner, DW_AT_comp_dir) ?: unit->folder,
			   elfutils.dwarf_filesrc(files, number, NULL, NULL));
}

static uint32_t add_scope(const struct unit *unit, Dwarf_Die *entry, uint32_t caller)
{
	bool is_call = caller != UNKNOWN;
	const char *name = text_of(entry, DW_AT_linkage_name) ?: text_of(entry, DW_AT_MIPS_linkage_name);

	/* The linkage name of a function in C is an alias within its library, if it has one at all. */
	if (!name || name[0] != '_' || (name[1] != 'Z' && name[1] != 'R'))
		name = text_of(entry, DW_AT_name) ?: name;
	return lookup_add_scope(
		unit->lookup,
		(struct scope){ .caller = caller,
				.name = lookup_symbol(unit->lookup, name),
				.file = file_of(unit, entry, is_call ? DW_AT_call_file : DW_AT_decl_file),
				.line = number_of(entry, is_call ? DW_AT_call_line : DW_AT_decl_line) });
}

/* Makes a function or an inlined call the scope of the addresses that it covers. Returns the scope, or
 * UNKNOWN if there are none. Every unit that has a copy of a template claims the one that the linker kept,
 * and the first keeps it. */
static uint32_t mark_scope(const struct unit *unit, Dwarf_Die *entry, uint32_t caller)
{
	uint32_t scope = UNKNOWN;
	for (struct ranges range = { 0 }; next_range(unit, entry, &range);)
		SPOTS_BETWEEN(spot, unit->lookup, range.start, range.end) {
			bool is_ours = spot->scope != UNKNOWN && spot->scope >= unit->first_scope;
			if (caller == UNKNOWN ? spot->scope != UNKNOWN : !is_ours)
				continue;
			if (scope == UNKNOWN)
				scope = add_scope(unit, entry, caller);
			spot->scope = scope;
		}
	return scope;
}

/* The range that GHC gives a function is only that of its first block, and the other blocks are its children.
 */
static void mark_haskell_blocks(const struct unit *unit, Dwarf_Die *function, Dwarf_Die *block,
				uint32_t *scope, int depth)
{
	for (struct ranges range = { 0 }; next_range(unit, block, &range);) {
		if (*scope == UNKNOWN)
			*scope = add_scope(unit, function, UNKNOWN);
		SPOTS_BETWEEN(spot, unit->lookup, range.start, range.end)
			spot->scope = *scope;
	}

	Dwarf_Die child;
	if (depth > DEPTH_MAX || elfutils.dwarf_child(block, &child) != 0)
		return;
	do
		mark_haskell_blocks(unit, function, &child, scope, depth + 1);
	while (elfutils.dwarf_siblingof(&child, &child) == 0);
}

/* Most entries describe types, or functions that did not run. Only a thorough walk looks into those, where it
 * finds the methods of local classes and of lambdas. */
static void walk(const struct unit *unit, Dwarf_Die *parent, uint32_t scope, int depth)
{
	Dwarf_Die entry;
	if (depth > DEPTH_MAX || elfutils.dwarf_child(parent, &entry) != 0)
		return;
	do {
		int tag = elfutils.dwarf_tag(&entry);
		uint32_t inner = UNKNOWN;
		if (tag == DW_TAG_subprogram && unit->is_haskell)
			mark_haskell_blocks(unit, &entry, &entry, &(uint32_t){ UNKNOWN }, depth);
		else if (tag == DW_TAG_subprogram)
			inner = mark_scope(unit, &entry, UNKNOWN);
		else if (tag == DW_TAG_inlined_subroutine && scope != UNKNOWN)
			inner = mark_scope(unit, &entry, scope);
		else if (tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block)
			inner = scope;
		if (inner != UNKNOWN || tag == DW_TAG_namespace || tag == DW_TAG_module || unit->is_thorough)
			walk(unit, &entry, inner, depth + 1);
	} while (elfutils.dwarf_siblingof(&entry, &entry) == 0);
}

/* The row of the table of lines that covers the address, or NULL. libdw has sorted them by address. */
static Dwarf_Line *find_row(Dwarf_Lines *rows, size_t count, Dwarf_Addr address)
{
	size_t low = 0, high = count;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		Dwarf_Addr start;
		elfutils.dwarf_lineaddr(elfutils.dwarf_onesrcline(rows, middle), &start);
		if (start <= address)
			low = middle + 1;
		else
			high = middle;
	}
	Dwarf_Line *row = low > 0 ? elfutils.dwarf_onesrcline(rows, low - 1) : NULL;
	bool ends;
	return row && elfutils.dwarf_lineendsequence(row, &ends) == 0 && !ends ? row : NULL;
}

static void mark_lines(const struct unit *unit, Dwarf_Lines *rows, size_t count, const struct ranges *range)
{
	const char *spelling = NULL, *file = NULL;

	SPOTS_BETWEEN(spot, unit->lookup, range->start, range->end) {
		Dwarf_Line *row = spot->file ? NULL : find_row(rows, count, spot->address - unit->bias);
		if (!row)
			continue;
		const char *path = elfutils.dwarf_linesrc(row, NULL, NULL);
		if (path != spelling)
			file = lookup_path(unit->lookup, unit->folder, path);
		spelling = path;
		spot->file = file;
		elfutils.dwarf_lineno(row, &spot->line);
	}
}

static bool lacks_scopes(const struct unit *unit, Dwarf_Die *top)
{
	for (struct ranges range = { 0 }; next_range(unit, top, &range);)
		SPOTS_BETWEEN(spot, unit->lookup, range.start, range.end)
			if (spot->scope == UNKNOWN)
				return true;
	return false;
}

/* With -gsplit-dwarf the unit's ranges and lines are in top, and its functions in a file of their own. */
static void mark_unit(struct unit *unit, Dwarf_Die *top, Dwarf_Die *functions)
{
	Dwarf_Lines *rows;
	size_t count;
	if (elfutils.dwarf_getsrclines(top, &rows, &count) == 0)
		for (struct ranges range = { 0 }; next_range(unit, top, &range);)
			mark_lines(unit, rows, count, &range);

	walk(unit, functions, UNKNOWN, 0);
	unit->is_thorough = true;
	if (!unit->is_haskell && lacks_scopes(unit, top))
		walk(unit, functions, UNKNOWN, 0);
}

void debug_info_mark(const struct binary *binary, struct lookup *lookup)
{
	Dwarf_Addr bias;
	Dwarf *dwarf = elfutils.dwfl_module_getdwarf(binary->module, &bias);
	Dwarf_CU *at = NULL;
	Dwarf_Die top, split;
	uint8_t type;

	while (dwarf && elfutils.dwarf_get_units(dwarf, at, &at, NULL, &type, &top, &split) == 0) {
		struct unit unit = { .binary = binary,
				     .lookup = lookup,
				     .bias = bias,
				     .first_scope = (uint32_t)lookup->scopes.count };
		if ((type != DW_UT_compile && type != DW_UT_skeleton) || !lacks_scopes(&unit, &top))
			continue;
		unit.folder = text_of(&top, DW_AT_comp_dir);
		unit.is_haskell = number_of(&top, DW_AT_language) == DW_LANG_Haskell;
		mark_unit(&unit, &top, type == DW_UT_skeleton && split.addr ? &split : &top);
	}
}
