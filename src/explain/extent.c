/* extent.c: a runtime tells only where a function of a script starts. To tell whether a change has edited it,
 * it is taken to reach as far as the lines that are indented more than its first. */
#include <string.h>

#include "explain/costs.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	SOURCE_MAX_BYTES = 16 << 20
};

/* Python counts a function from its first decorator, and a long signature ends in a line of its own. */
static int find_last_line(char *source, int first)
{
	size_t own_indent = 0;
	bool is_decorated = false;
	int number = 0, last = first;

	for (const char *line; (line = strsep(&source, "\n"));) {
		size_t indent = strspn(line, " \t");
		if (++number < first || strchr("\r#", line[indent]))
			continue;
		if (number == first)
			own_indent = indent;
		else if (indent <= own_indent && !is_decorated && line[indent] != ')')
			break;
		if (indent == own_indent && line[indent] != ')')
			is_decorated = line[indent] == '@';
		last = number;
	}
	return last;
}

void costs_find_extents(struct costs *costs, const char *root)
{
	ARRAY_FOREACH(function, &costs->functions) {
		if (!function->is_script || function->is_foreign || function->first_line <= 0 ||
		    *function->file == '/')
			continue;

		AUTO_FREE char *path = text_printf("%s/%s", root, function->file);
		AUTO_FREE char *source = NULL;
		if (file_read(path, SOURCE_MAX_BYTES, &source, NULL, &(struct diag){ 0 }) >= 0)
			function->last_line = find_last_line(source, function->first_line);
	}
}
