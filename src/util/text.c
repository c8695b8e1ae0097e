/* text.c: treats text as UTF-8 whatever the locale, and spells any byte that is not valid there as \xNN. */
#include "util/text.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/array.h"
#include "util/cleanup.h"

bool text_equal(const char *a, const char *b)
{
	return a == b || (a && b && strcmp(a, b) == 0);
}

const char *text_after_prefix(const char *text, const char *prefix)
{
	size_t length = strlen(prefix);
	return strncmp(text, prefix, length) == 0 ? text + length : NULL;
}

bool text_ends_with(const char *text, const char *suffix)
{
	size_t length = strlen(text);
	size_t suffix_length = strlen(suffix);
	return length >= suffix_length && strcmp(text + length - suffix_length, suffix) == 0;
}

const char *text_below_folder(const char *path, const char *folder)
{
	const char *rest = text_after_prefix(path, folder);
	return rest && (*rest == '/' || !*rest) ? rest : NULL;
}

char *text_after_bom(char *text)
{
	return text_after_prefix(text, "\xef\xbb\xbf") ? text + 3 : text;
}

char *text_trim(char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	size_t length = strlen(text);
	while (length > 0 && isspace((unsigned char)text[length - 1]))
		text[--length] = '\0';
	return text;
}

char *text_copy(const char *text)
{
	return MEMORY_CHECK(strdup(text));
}

char *text_copy_n(const char *text, size_t length)
{
	return MEMORY_CHECK(strndup(text, length));
}

char *text_printf(const char *format, ...)
{
	char *text;
	va_list arguments;
	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	return MEMORY_CHECK(length < 0 ? NULL : text);
}

const char *text_getenv(const char *name)
{
	const char *value = getenv(name);
	return value && *value ? value : NULL;
}

bool text_matches(const char *pattern, const char *text)
{
	return strcmp(pattern, text) == 0 || (strpbrk(pattern, "*?[\\") && fnmatch(pattern, text, 0) == 0);
}

bool text_matches_any(const char *const *patterns, const char *text)
{
	for (; text && *patterns; patterns++)
		if (text_matches(*patterns, text))
			return true;
	return false;
}

const char *text_plural(size_t count)
{
	return count == 1 ? "" : "s";
}

/* Levenshtein distance over the first WORD_MAX bytes, ignoring case. */
static size_t edit_distance(const char *a, const char *b)
{
	enum {
		WORD_MAX = 64
	};
	size_t row[WORD_MAX + 1];
	size_t b_length = strnlen(b, WORD_MAX);

	for (size_t j = 0; j <= b_length; j++)
		row[j] = j;
	for (size_t i = 0; i < WORD_MAX && a[i]; i++) {
		size_t diagonal = row[0]++;
		for (size_t j = 1; j <= b_length; j++) {
			size_t replaced = diagonal + (strncasecmp(&a[i], &b[j - 1], 1) != 0);
			diagonal = row[j];
			row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
		}
	}
	return row[b_length];
}

void text_offer_word(struct nearest_word *nearest, const char *word)
{
	size_t distance = edit_distance(nearest->typed, word);
	if (!nearest->best || distance < nearest->distance) {
		nearest->best = word;
		nearest->distance = distance;
	}
}

size_t text_char_length(const char *text)
{
	static const unsigned least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	const unsigned char *bytes = (const unsigned char *)text;

	if (bytes[0] < 0x80)
		return bytes[0] != 0;
	if (bytes[0] < 0xc0 || bytes[0] > 0xf4)
		return 0;

	size_t length = bytes[0] < 0xe0 ? 2 : bytes[0] < 0xf0 ? 3 : 4;
	unsigned code = bytes[0] & (0x7f >> length);
	for (size_t i = 1; i < length; i++) {
		if ((bytes[i] & 0xc0) != 0x80)
			return 0;
		code = code << 6 | (bytes[i] & 0x3f);
	}
	bool surrogate = code >= 0xd800 && code <= 0xdfff;
	return code < least[length] || code > 0x10ffff || surrogate ? 0 : length;
}

bool text_is_utf8(const char *text)
{
	for (size_t length; (length = text_char_length(text));)
		text += length;
	return *text == '\0';
}

bool text_starts_log_command(const char *text)
{
	return *text == '#' && (text_after_prefix(text, "##[") || text_after_prefix(text, "##vso["));
}

/* Text on its way to a terminal or a log. */
struct escaper {
	const char *at;
	const char *line_start; /* past the blanks, where GitHub's runner obeys "::" too */
};

static struct escaper escaper_at(const char *line)
{
	struct escaper escaper = { line, line };
	while (*escaper.line_start == ' ')
		escaper.line_start++;
	return escaper;
}

/* Spells the next character into piece and steps over it. Returns the length of the spelling. */
static size_t escape_next(struct escaper *escaper, char piece[TEXT_ESCAPE_GROWTH + 1])
{
	const char *at = escaper->at;
	const unsigned char *bytes = (const unsigned char *)at;
	size_t length = text_char_length(at);
	bool is_control =
		bytes[0] < ' ' || bytes[0] == 0x7f || (length == 2 && bytes[0] == 0xc2 && bytes[1] < 0xa0);
	bool is_command =
		text_starts_log_command(at) || (at == escaper->line_start && at[0] == ':' && at[1] == ':');

	if (length == 0 || is_control || is_command) {
		escaper->at++;
		return snprintf(piece, TEXT_ESCAPE_GROWTH + 1, "\\x%02x", bytes[0]);
	}
	memcpy(piece, bytes, length);
	escaper->at += length;
	return length;
}

char *text_escape(char *buffer, size_t size, const char *text)
{
	size_t used = 0;
	for (struct escaper escaper = escaper_at(text); *escaper.at;) {
		char piece[TEXT_ESCAPE_GROWTH + 1];
		size_t length = escape_next(&escaper, piece);
		if (used + length >= size)
			break;
		memcpy(buffer + used, piece, length);
		used += length;
	}
	buffer[used] = '\0';
	return buffer;
}

/* Writes text up to its end or the byte stop, and returns where that is. */
static const char *write_safe_until(FILE *out, const char *text, char stop)
{
	struct escaper escaper = escaper_at(text);
	while (*escaper.at && *escaper.at != stop) {
		char piece[TEXT_ESCAPE_GROWTH + 1];
		fwrite_unlocked(piece, 1, escape_next(&escaper, piece), out);
	}
	return escaper.at;
}

void text_write_safe(FILE *out, const char *text)
{
	write_safe_until(out, text, '\0');
}

void text_write_safe_lines(FILE *out, const char *text)
{
	while (*(text = write_safe_until(out, text, '\n')))
		fputc(*text++, out);
}

static ssize_t append(void *cookie, const char *bytes, size_t count)
{
	struct text_buffer *buffer = cookie;
	array_reserve(&buffer->bytes, &buffer->capacity, buffer->size + count + 1, 1);
	memcpy(buffer->bytes + buffer->size, bytes, count);
	buffer->size += count;
	return (ssize_t)count;
}

FILE *text_buffer_open(struct text_buffer *buffer)
{
	append(buffer, "", 0);
	buffer->stream = MEMORY_CHECK(fopencookie(buffer, "w", (cookie_io_functions_t){ .write = append }));
	return buffer->stream;
}

char *text_buffer_flush(struct text_buffer *buffer)
{
	fflush(buffer->stream);
	buffer->bytes[buffer->size] = '\0';
	return buffer->bytes;
}

void text_buffer_free(struct text_buffer *buffer)
{
	fclosep(&buffer->stream);
	free(buffer->bytes);
}

/* Quotes word only where it must be. */
static void write_shell_word(FILE *out, const char *word)
{
	static const char plain[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,@%";

	/* An '=' is plain only in an option: elsewhere it could make the word an assignment. */
	const char *rest = word + strspn(word, plain);
	if (*word == '-' && *rest == '=')
		rest += 1 + strspn(rest + 1, plain);
	if (*word && !*rest) {
		fputs(word, out);
		return;
	}

	fputc('\'', out);
	for (; *word; word++) {
		if (*word == '\'')
			fputs("'\\''", out);
		else
			fputc(*word, out);
	}
	fputc('\'', out);
}

char *text_shell_join(const char *const *words)
{
	AUTO_TEXT_BUFFER struct text_buffer line = { 0 };
	FILE *out = text_buffer_open(&line);

	for (size_t i = 0; words[i]; i++) {
		if (i > 0)
			fputc(' ', out);
		write_shell_word(out, words[i]);
	}
	return text_copy(text_buffer_flush(&line));
}

const char *text_from_folder(const char *path, const char *folder)
{
	const char *rest = text_below_folder(path, text_equal(folder, "/") ? "" : folder);
	return rest && *rest && rest[1] ? rest + 1 : rest ? "." : NULL;
}
