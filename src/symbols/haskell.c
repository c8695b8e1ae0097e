/* haskell.c: names the code that GHC has made. Its symbols are encoded, and it leaves out those that no other
 * module can refer to, so that a third of a program's code may have none. */
#include <ctype.h>
#include <string.h>

#include "symbols/binary.h"
#include "util/cleanup.h"
#include "util/text.h"

/* Writes the character that a code of GHC's z-encoding stands for, and returns what follows the code. */
static const char *write_z_code(FILE *out, const char *code)
{
	static const char *const pairs =
		"ZL(ZR)ZM[ZN]ZC:ZZZzzzza&zb|zc^zd$ze=zg>zh#zi.zl<zm-zn!zp+zq'zr\\zs/zt*zu_zv%";
	enum {
		PAIR_LENGTH = 3,
		HEX = 16
	};

	for (const char *pair = pairs; *pair; pair += PAIR_LENGTH)
		if (pair[0] == code[0] && pair[1] == code[1]) {
			fputc(pair[2], out);
			return code + 2;
		}

	/* Any other character is its number in hexadecimal, before a U. */
	char *end;
	unsigned long number = strtoul(code + 1, &end, HEX);
	if (*code == 'z' && isdigit((unsigned char)code[1]) && *end == 'U') {
		fprintf(out, number < 0x80 && isgraph((int)number) ? "%c" : "\\x%x", (int)number);
		return end + 1;
	}
	fputc(*code, out);
	return code + 1;
}

static char *z_decode(const char *text)
{
	AUTO_TEXT_BUFFER struct text_buffer decoded = { 0 };
	FILE *out = text_buffer_open(&decoded);
	while (*text)
		if (*text == 'z' || *text == 'Z')
			text = write_z_code(out, text);
		else
			fputc(*text++, out);
	return text_copy(text_buffer_flush(&decoded));
}

/* Takes a symbol of the form [PACKAGE_]Module_name_KIND apart, if it is one. An underscore within a part is
 * encoded. Gives the module and the name, for free(). */
static bool split_symbol(const char *symbol, char **ret_module, char **ret_name)
{
	static const char *const kinds[] = { "_con_info", "_info", "_slow" };
	AUTO_FREE char *copy = NULL;
	for (size_t i = 0; i < LENGTH(kinds) && !copy; i++)
		if (text_ends_with(symbol, kinds[i]))
			copy = text_copy_n(symbol, strlen(symbol) - strlen(kinds[i]));
	char *last = copy ? strrchr(copy, '_') : NULL;
	if (!last || text_after_prefix(symbol, "stg_"))
		return false;
	*last = '\0';
	const char *first = strchr(copy, '_'), *module = first ? first + 1 : copy;
	if (!isupper((unsigned char)*module))
		return false;
	*ret_module = z_decode(text_equal(module, "ZCMain") ? "Main" : module);
	*ret_name = z_decode(last + 1);
	return true;
}

static uint32_t qualify(struct lookup *lookup, const char *module, const char *name)
{
	/* A worker, or a copy for certain types, is the same function to its author. */
	while (name[0] == '$' && (name[1] == 'w' || name[1] == 's') && name[2])
		name += 2;
	AUTO_FREE char *qualified = text_printf("%s.%s", module, name);
	return lookup_name(lookup, qualified);
}

/* Where GHC has lost track of the source, its debug information has a label such as "c1Aq" for a name. */
static bool is_label(const char *name)
{
	enum {
		LONGEST = 5
	};
	return *name == 'c' && strlen(name) <= LONGEST && text_matches("*[0-9A-Z]*", name);
}

static uint32_t name_local(struct lookup *lookup, const char *module, uint32_t scope)
{
	uint32_t written = scope == UNKNOWN ? UNKNOWN : lookup->scopes.items[scope].name;
	const char *name = written == UNKNOWN ? NULL : lookup->names.keys.items[written].bytes;
	return qualify(lookup, module, name && !is_label(name) ? name : "(local)");
}

/* What has no symbol comes before the first function that uses it, and so is of the same module. It starts at
 * gap, unless the section starts later. */
static void mark_function(const struct binary *binary, const struct code_symbol *symbol, uint64_t gap,
			  struct lookup *lookup)
{
	AUTO_FREE char *module = NULL;
	AUTO_FREE char *name = NULL;
	if (!split_symbol(symbol->name, &module, &name))
		return;

	uint64_t section = binary_section_at(binary, symbol->start)->header.sh_addr;
	SPOTS_BETWEEN(spot, lookup, gap > section ? gap : section, symbol->start)
		spot->name = name_local(lookup, module, spot->scope);
	uint32_t own = qualify(lookup, module, name);
	SPOTS_BETWEEN(spot, lookup, symbol->start, symbol->end)
		spot->name = own;
}

void haskell_mark(const struct binary *binary, const code_symbols *symbols, struct lookup *lookup)
{
	uint64_t gap = 0;
	if (!binary->is_haskell)
		return;
	ARRAY_FOREACH(symbol, symbols) {
		if (lookup_has_any(lookup, gap, symbol->end))
			mark_function(binary, symbol, gap, lookup);

		/* The first module follows a label of the C library's, which would seem to reach into it. */
		gap = symbol->is_sized ? symbol->end : symbol->start + 1;
	}
}
