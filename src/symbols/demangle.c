/* demangle.c: puts the symbols of C++ and Rust through c++filt, all at once. */
#include "symbols/demangle.h"

#include <string.h>

#include "process/spawn.h"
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
