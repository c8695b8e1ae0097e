/* demangle.c: puts the symbols of C++ and Rust through c++filt, all at once, and decodes those of GHC. */
#include "symbols/demangle.h"

#include <ctype.h>
#include <string.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/text.h"

static bool is_mangled(const char *name)
{
	return name[0] == '_' && (name[1] == 'Z' || name[1] == 'R') && !strchr(name, '\n');
}

void demangle_all(const char **names, size_t count, struct arena *arena)
{
	AUTO_TEXT_BUFFER struct text_buffer input = { 0 };
	FILE *stream = text_buffer_open(&input);
	for (size_t i = 0; i < count; i++)
		if (is_mangled(names[i]))
			fprintf(stream, "%s\n", names[i]);
	text_buffer_flush(&input);

	/* Not being verbose leaves out Rust's hashes. The limit would keep long names of templates mangled.
	 */
	struct spawn spawn = { .argv = WORDS("c++filt", "--no-verbose", "--no-recurse-limit") };
	AUTO_CAPTURE struct capture filter = { 0 };
	struct diag ignored;
	char *rest = NULL;
	if (input.size > 0 && capture_start(&filter, &spawn, input.bytes, input.size, &ignored) >= 0 &&
	    capture_finish(&filter, &ignored) >= 0)
		rest = filter.out;

	for (size_t i = 0; i < count; i++) {
		const char *line = is_mangled(names[i]) ? strsep(&rest, "\n") : NULL;
		names[i] = arena_strdup(arena, line && rest ? line : names[i]);
	}
}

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

char *demangle_haskell(const char *symbol)
{
	/* The form is [PACKAGE_]Module_name_KIND. An underscore within a part is encoded. */
	static const char *const kinds[] = { "_con_info", "_info", "_slow" };
	AUTO_FREE char *copy = NULL;
	for (size_t i = 0; i < LENGTH(kinds) && !copy; i++)
		if (text_ends_with(symbol, kinds[i]))
			copy = text_copy_n(symbol, strlen(symbol) - strlen(kinds[i]));
	char *last = copy ? strrchr(copy, '_') : NULL;
	if (!last || text_after_prefix(symbol, "stg_"))
		return NULL;
	*last = '\0';
	const char *first = strchr(copy, '_');
	AUTO_FREE char *module = z_decode(first ? first + 1 : copy);
	AUTO_FREE char *name = z_decode(last + 1);
	if (!isupper((unsigned char)*module))
		return NULL;

	/* A worker, or a copy for certain types, is the same function to its author. */
	const char *plain = name;
	while (plain[0] == '$' && (plain[1] == 'w' || plain[1] == 's') && plain[2])
		plain += 2;
	return text_printf("%s.%s", module, plain);
}
