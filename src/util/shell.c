/* shell.c: a reader of the shell's quoting. It expands nothing, and so it tells a line that needs a real
 * shell by any character that would mean more to one. */
#include "util/shell.h"

#include <string.h>

#define BLANKS " \t\n"
#define SYNTAX "|&;<>()$`*?[#~{!\n"
#define SYNTAX_IN_DOUBLE_QUOTES "$`"

/* A place in a line. */
struct cursor {
	const char *at;
	char quote; /* that is open there, or NUL */
};

enum character {
	CHARACTER_QUOTE, /* opens or closes one, and is no part of the word */
	CHARACTER_LITERAL,
	CHARACTER_SYNTAX, /* means more to a shell than itself */
};

/* Moves past one character, and the backslash before it if that escapes it. */
static enum character advance(struct cursor *cursor)
{
	char c = *cursor->at++;
	char next = *cursor->at;

	if (cursor->quote ? c == cursor->quote : c == '\'' || c == '"') {
		cursor->quote = (char)(cursor->quote ? '\0' : c);
		return CHARACTER_QUOTE;
	}
	if (cursor->quote == '\'')
		return CHARACTER_LITERAL;
	if (c == '\\' && next == '\n')
		return CHARACTER_SYNTAX;
	if (c == '\\' && next && (!cursor->quote || strchr("\"\\" SYNTAX_IN_DOUBLE_QUOTES, next))) {
		cursor->at++;
		return CHARACTER_LITERAL;
	}
	return strchr(cursor->quote ? SYNTAX_IN_DOUBLE_QUOTES : SYNTAX, c) ? CHARACTER_SYNTAX
									   : CHARACTER_LITERAL;
}

int shell_split(const char *line, struct arena *arena, string_list *words, struct diag *diag)
{
	struct cursor cursor = { line };
	char *out = arena_alloc(arena, strlen(line) + 1, 1);

	while (*(cursor.at += strspn(cursor.at, BLANKS))) {
		string_list_add(words, out);
		while (*cursor.at && (cursor.quote || !strchr(BLANKS, *cursor.at)))
			if (advance(&cursor) != CHARACTER_QUOTE)
				*out++ = cursor.at[-1];
		*out++ = '\0';
	}
	return cursor.quote ? diag_fail(diag, -EINVAL, NULL, "a quote is left open in: %s", line) : 0;
}

bool shell_is_plain(const char *line)
{
	struct cursor cursor = { line };
	while (*cursor.at)
		if (advance(&cursor) == CHARACTER_SYNTAX)
			return false;
	return !cursor.quote;
}

bool shell_starts_with_assignment(const char *line)
{
	const char *start = line + strspn(line, BLANKS);
	return start[strcspn(start, BLANKS "='\"\\")] == '=';
}

int shell_add_words(const char *line, struct arena *arena, string_list *words, struct diag *diag)
{
	if (line[strspn(line, BLANKS)] && !shell_starts_with_assignment(line) && shell_is_plain(line))
		return shell_split(line, arena, words, diag);

	arena_keep(arena, &line);
	string_list_extend(words, WORDS("/bin/sh", "-c", line));
	return 0;
}
