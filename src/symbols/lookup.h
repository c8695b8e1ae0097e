/* lookup.h: the addresses of one file while they are being named. Each source of names, such as the symbol
 * table or the debug information, is read once from start to end, and marks the addresses that it covers.
 * Only this room uses it. */
#pragma once

#include "symbols/symbols.h"
#include "util/keyset.h"

enum {
	UNKNOWN = UINT32_MAX /* as the index of a name or of a scope */
};

/* A function, or one inlined call of a function. */
struct scope {
	uint32_t caller; /* the scope into which it is inlined, or UNKNOWN */
	uint32_t name;
	const char *file; /* of the call if it is inlined, else of the definition */
	int line;
};

/* One of the instructions that were asked for. */
struct spot {
	uint64_t address; /* as the file was linked */
	struct symbol *ret;
	uint32_t name;  /* of the symbol that covers it */
	uint32_t scope; /* the innermost */
	const char *file;
	int line;
};

struct lookup {
	ARRAY(struct spot) spots; /* by rising address */
	ARRAY(struct scope) scopes;
	struct keyset names; /* those of C++ and Rust are still mangled */

	struct keyset paths;            /* as the file spells them */
	ARRAY(const char *) full_paths; /* by the same indexes */
	struct arena *arena;            /* the caller's */
};

/* Declares spot as each of those from start up to, but not including, end. */
#define SPOTS_BETWEEN(spot, lookup, start, end)                                                        \
	for (struct spot *spot = lookup_first(lookup, start); /* NOLINT(bugprone-macro-parentheses) */ \
	     (spot) < (lookup)->spots.items + (lookup)->spots.count && (spot)->address < (end); (spot)++)

/* Adds a spot after those that there are, whose symbol is to go to *ret. */
void lookup_add_spot(struct lookup *lookup, uint64_t address, struct symbol *ret);

/* The first spot at or after the address, or the end of the array, which must not be empty. */
struct spot *lookup_first(const struct lookup *lookup, uint64_t address);

bool lookup_has_any(const struct lookup *lookup, uint64_t start, uint64_t end);

/* These give the index of a name: of one that is kept as it is, and of a symbol, which is tidied first. */
uint32_t lookup_name(struct lookup *lookup, const char *name);
uint32_t lookup_symbol(struct lookup *lookup, const char *symbol);

/* The path of a source file for struct source_line. A relative one counts from folder, which may be NULL. */
const char *lookup_path(struct lookup *lookup, const char *folder, const char *path);

uint32_t lookup_add_scope(struct lookup *lookup, struct scope scope);

/* Fills each spot's symbol from its marks. */
void lookup_finish(struct lookup *lookup);

void lookup_free(struct lookup *lookup);
