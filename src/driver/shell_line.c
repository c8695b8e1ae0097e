/* shell_line.c: walks through a line word by word, and knows just enough of the shell's grammar to see where
 * a command starts. It does not look into quotes or substitutions. */
#include "driver/shell_line.h"

#include <string.h>

#include "util/shell.h"
#include "util/text.h"

#define BLANKS " \t"
#define SEPARATORS ";&|()\n"
#define REDIRECTIONS "<>"

/* What closes the quote or substitution that opens at text; NUL if none opens there. */
static char closer_at(const char *text, char open)
{
	if (open == '\'')
		return '\0';
	if (*text == '$' && (text[1] == '(' || text[1] == '{'))
		return text[1] == '(' ? ')' : '}';
	if (*text == '(' && open == ')')
		return ')';
	return *text == '`' || (open != '"' && (*text == '"' || *text == '\'')) ? *text : '\0';
}

/* The end of the word that starts at text. */
static const char *skip_word(const char *text)
{
	AUTO_ARRAY ARRAY(char) closers = { 0 };

	for (; *text && (closers.count > 0 || !strchr(BLANKS SEPARATORS REDIRECTIONS, *text)); text++) {
		char open = closers.count > 0 ? closers.items[closers.count - 1] : '\0';
		char closer = closer_at(text, open);

		if (closers.count > 0 && *text == open) {
			closers.count--;
		} else if (*text == '\\' && open != '\'') {
			text += text[1] != '\0';
		} else if (closer) {
			ARRAY_PUSH(&closers, closer);
			text += *text == '$';
		}
	}
	return text;
}

static const char *skip_blanks(const char *text)
{
	for (text += strspn(text, BLANKS); text_after_prefix(text, "\\\n");)
		text += 2 + strspn(text + 2, BLANKS);
	return text;
}

/* The end of bash's [[ … ]], in which no command starts. text is just after the opening word. */
static const char *skip_condition(const char *text)
{
	for (const char *start; *(start = skip_blanks(text));) {
		text = strchr(SEPARATORS REDIRECTIONS, *start) ? start + 1 : skip_word(start);
		if (text == start + 2 && text_after_prefix(start, "]]"))
			break;
	}
	return text;
}

struct walk {
	const char *const *globs;
	bool expects_command, expects_variable;
	string_list loop_words; /* the spellings of the variables of for loops */
	struct arena *arena;
};

/* Returns whether the word starts a command that is to get the prefix. */
static bool take_word(struct walk *walk, const char *word)
{
	if (walk->expects_variable)
		for (const char *const *form = WORDS("$X", "${X}", "\"$X\"", "\"${X}\""); *form; form++)
			string_list_add(&walk->loop_words, arena_replace(walk->arena, *form, "X", word));
	walk->expects_variable = walk->expects_command && text_equal(word, "for");
	if (!walk->expects_command || shell_starts_with_assignment(word) ||
	    text_matches_any(
		    WORDS("!", "{", "if", "then", "elif", "else", "while", "until", "do", "exec", "time"),
		    word))
		return false;

	walk->expects_command = false;
	bool is_path = strchr(word, '/') && !strpbrk(word, "`({");
	return is_path || text_matches("*./${*}*", word) || string_list_contains(&walk->loop_words, word) ||
	       text_matches_any(walk->globs, word);
}

const char *shell_line_prefix(const char *line, const char *prefix, const char *const *globs,
			      struct arena *arena)
{
	struct walk walk = { globs, .expects_command = true, .arena = arena };
	AUTO_TEXT_BUFFER struct text_buffer buffer = { 0 };
	FILE *out = text_buffer_open(&buffer);
	bool is_understood = true;

	for (const char *start, *end = line; *end && is_understood;) {
		start = skip_blanks(end);
		fwrite(end, 1, start - end, out);

		const char *arrow = start + strspn(start, "0123456789");
		if (*start == '#') {
			end = strchrnul(start, '\n');
		} else if (*start && strchr(SEPARATORS, *start)) {
			/* After a word, a parenthesis can only belong to a function or an array. */
			is_understood = *start != '(' ||
					(walk.expects_command && (start == line || start[-1] != '='));
			walk.expects_command = *start != ')';
			end = start + 1;
		} else if (*arrow && strchr(REDIRECTIONS, *arrow)) {
			is_understood = !text_after_prefix(arrow, "<<");
			end = skip_word(skip_blanks(arrow + 1 + strspn(arrow + 1, ">&|")));
		} else {
			end = skip_word(start);
			const char *word = arena_strndup(arena, start, end - start);
			is_understood =
				!walk.expects_command || !text_matches_any(WORDS("case", "function"), word);
			if (walk.expects_command && text_equal(word, "[["))
				end = skip_condition(end);
			if (take_word(&walk, word))
				fprintf(out, "%s ", prefix);
		}
		fwrite(start, 1, end - start, out);
	}
	array_free(&walk.loop_words);
	return is_understood ? arena_strdup(arena, text_buffer_flush(&buffer)) : NULL;
}
