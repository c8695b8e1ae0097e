/* text.h: small operations on strings: comparing, copying and matching them, and writing text that came from
 * a user so that it is harmless in a terminal, a CI log or a shell line. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

#include "util/diag.h"
#include "util/memory.h"

/* Equality where either side may be NULL. */
bool text_equal(const char *a, const char *b);

/* What follows prefix in text, or NULL if text does not start with it. */
const char *text_after_prefix(const char *text, const char *prefix);
bool text_ends_with(const char *text, const char *suffix);

/* What follows folder in path, which is "" or starts with a slash; NULL if path lies outside folder. */
const char *text_below_folder(const char *path, const char *folder);

/* The same as a relative path: "." or "sub/folder". */
const char *text_from_folder(const char *path, const char *folder);

/* Skips a UTF-8 byte-order mark. */
char *text_after_bom(char *text);

/* Cuts white space off both ends, in place. */
char *text_trim(char *text);

/* These give a new string for free(). text_copy_n() copies at most length bytes. */
char *text_copy(const char *text);
char *text_copy_n(const char *text, size_t length);
char *text_printf(const char *format, ...) PRINTF_LIKE(1);

/* The variable's value, or NULL if it is unset or empty. */
const char *text_getenv(const char *name);

/* Whether text is pattern to the letter, or matches it as a shell glob in which * also crosses '/'. */
bool text_matches(const char *pattern, const char *text);

/* The same for any of a NULL-terminated vector of patterns. A NULL text matches none. */
bool text_matches_any(const char *const *patterns, const char *text);

/* "" for one, else "s". */
const char *text_plural(size_t count);

/* Offer it every valid word; best is then the one closest to the typed word. */
struct nearest_word {
	const char *typed;
	const char *best;
	size_t distance;
};
void text_offer_word(struct nearest_word *nearest, const char *word);

/* The length in bytes of the valid UTF-8 character at text, or 0 at the end or at an invalid byte. */
size_t text_char_length(const char *text);
bool text_is_utf8(const char *text);

/* Whether text starts with what GitHub's or Azure's runner obeys anywhere in a line of a log. */
bool text_starts_log_command(const char *text);

/* Copies text with control characters, invalid UTF-8 and the first byte of such a command spelled as \xNN,
 * cut to fit. So is a leading "::", which is a command at the start of a line. Returns buffer. */
enum {
	TEXT_ESCAPE_GROWTH = 4
};
char *text_escape(char *buffer, size_t size, const char *text);

/* Writes text escaped in the same way, which makes users' text safe for a terminal. */
void text_write_safe(FILE *out, const char *text);

/* The same for each line, keeping the line feeds. */
void text_write_safe_lines(FILE *out, const char *text);

/* Text that is written to memory through a stream. open_memstream() would silently drop what it has no
 * memory for, while these writes cannot fail. A buffer must not move while it is open. */
struct text_buffer {
	FILE *stream;
	char *bytes;
	size_t size;
	size_t capacity;
};

/* Opens a zeroed buffer, and returns its stream. */
FILE *text_buffer_open(struct text_buffer *buffer);

/* Brings bytes and size up to date, and returns bytes as a string. Lowering size then takes text back. */
char *text_buffer_flush(struct text_buffer *buffer);
void text_buffer_free(struct text_buffer *buffer);
#define AUTO_TEXT_BUFFER __attribute__((cleanup(text_buffer_free)))

/* A NULL-terminated vector as one line that a POSIX shell reads back unchanged, for free(). */
char *text_shell_join(const char *const *words);
