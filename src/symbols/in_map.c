/* in_map.c: names the code that Node or the JVM compiled as it ran, from the map that the runtime wrote in
 * perf's format. Each line of that has an address, a size and a description. Whatever in a description
 * differs between two runs, or between two compilations of one function, is left out of the name. */
#include <ctype.h>
#include <string.h>

#include "input/lines.h"
#include "symbols/lookup.h"
#include "symbols/resolvers.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	HEX = 16
};

/* Cuts ":NUMBER" off the end of text, and returns the number, or 0 if there is none. */
static int cut_number(char *text)
{
	char *colon = strrchr(text, ':'), *end;
	if (!colon || !isdigit((unsigned char)colon[1]))
		return 0;
	long number = strtol(colon + 1, &end, 10);
	if (*end)
		return 0;
	*colon = '\0';
	return (int)number;
}

/* Makes the path of a file out of its URL, in place. Anything else stays as it is. */
static char *path_of(char *script)
{
	if (!text_after_prefix(script, "file:///"))
		return script;
	char *out = script;
	for (const char *in = script + strlen("file://"); *in; in++) {
		if (in[0] == '%' && isxdigit((unsigned char)in[1]) && isxdigit((unsigned char)in[2])) {
			*out++ = (char)strtol((const char[]){ in[1], in[2], '\0' }, NULL, HEX);
			in += 2;
		} else {
			*out++ = *in;
		}
	}
	*out = '\0';
	return script;
}

/* V8 writes "TIERname script:line:column" after the kind of code. Names and scripts can both hold blanks. */
static struct scope describe_javascript(char *text, struct lookup *lookup)
{
	text += text[0] == 'o' && text[1] && strchr("^+*", text[1]);
	text += *text && strchr("~^+*", *text);
	text += *text == '\'';

	struct scope scope = { .caller = UNKNOWN };
	int column = cut_number(text);
	scope.line = cut_number(text);
	char *blank = strstr(text, " file://") ?: strstr(text, " /") ?: strrchr(text, ' ');
	if (blank && scope.line) {
		*blank = '\0';
		scope.file = lookup_path(lookup, NULL, path_of(blank + 1));
	}
	scope.name = lookup_name(lookup, *text                            ? text
					 : scope.line == 1 && column == 1 ? "(top level)"
									  : "(anonymous)");
	return scope;
}

/* HotSpot writes "type package.Class.method(types)". A class that it has made itself, as for a lambda, has a
 * serial number and an address in its name. */
static const char *name_of_method(char *text)
{
	char *blank = strchr(text, ' ');
	if (blank && blank < strchr(text, '('))
		text = blank + 1;

	for (char *at = text; (at = strstr(at, "/0x"));) {
		char *end = at + strlen("/0x");
		end += strspn(end, "0123456789abcdef");
		char *serial = at;
		while (serial > text && isdigit((unsigned char)serial[-1]))
			serial--;
		if (serial > text && serial < at && serial[-1] == '$')
			at = serial - 1;
		memmove(at, end, strlen(end) + 1);
	}
	return text;
}

static struct scope describe(char *text, struct lookup *lookup)
{
	if (text_matches_any(WORDS("JS:*", "Eval:*", "Script:*", "Function:*", "LazyCompile:*"), text))
		return describe_javascript(strchr(text, ':') + 1, lookup);
	bool is_method = text_matches("*.*(*)", text) && !text_after_prefix(text, "RegExp");
	return (struct scope){ .caller = UNKNOWN,
			       .name = lookup_name(lookup, is_method ? name_of_method(text) : text) };
}

/* Where the runtime has used an address again, the later code has it. */
static void mark_line(char *line, struct lookup *lookup)
{
	uint64_t start = strtoull(line, &line, HEX), size = strtoull(line, &line, HEX);
	if (*line != ' ' || !lookup_has_any(lookup, start, start + size))
		return;
	uint32_t scope = lookup_add_scope(lookup, describe(line + 1, lookup));
	SPOTS_BETWEEN(spot, lookup, start, start + size)
		spot->scope = scope;
}

void resolve_in_map(const struct symbols_request *request, struct symbol *ret, struct arena *arena)
{
	AUTO_FREE char *path = text_printf("%s/perf-%d.map", request->folder, request->pid);
	AUTO_FCLOSE FILE *in = fopen(path, "re");
	if (!in || request->count == 0)
		return;

	AUTO(lookup_free) struct lookup lookup = { .arena = arena };
	for (size_t i = 0; i < request->count; i++)
		lookup_add_spot(&lookup, request->offsets[i], &ret[i]);

	/* A line that is no text, or that was cut short when the process was killed, names nothing. */
	AUTO_LINES struct lines lines = { .in = in, .name = path };
	struct diag ignored;
	for (int result; (result = lines_next(&lines, &ignored)) > 0 || result == -EINVAL;)
		if (result > 0 && lines.ended)
			mark_line(lines.text, &lookup);
	lookup_finish(&lookup);
}
