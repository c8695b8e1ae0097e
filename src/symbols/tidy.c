/* tidy.c: cuts the endings off names, so that a function or a library has the same name in two builds. */
#include "symbols/tidy.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

#define HEX_DIGITS "0123456789abcdef"

enum {
	HASH_DIGITS = 16
};

/* Cuts off the separator and a hash of Rust's, if they end text. */
static void cut_hash(char *text, const char *separator)
{
	size_t length = strlen(text);
	size_t tail = strlen(separator) + HASH_DIGITS;
	const char *hash = length > tail ? text_after_prefix(text + length - tail, separator) : NULL;
	if (hash && strspn(hash, HEX_DIGITS) == HASH_DIGITS)
		text[length - tail] = '\0';
}

char *symbols_tidy_object(char *path)
{
	char *name = basename(path);
	char *version = strstr(name, ".so.");
	if (version)
		version[strlen(".so")] = '\0';
	cut_hash(name, "-");
	return name;
}

char *symbols_tidy_name(char *name)
{
	/* A symbol's version, and the copies and pieces that compilers make of a function. */
	static const char *const endings[] = {
		"@",      " [clone ", ".isra.",     ".constprop.",   ".part.",
		".llvm.", ".cold.",   ".lto_priv.", ".specialized.", ".__uniq."
	};
	/* These count only at the very end, since Go's main.coldStart is a function of its own. */
	static const char *const last_words[] = { ".cold", ".localalias" };

	if (text_after_prefix(name, "0x") || text_equal(name, "[unknown]") || text_equal(name, "???"))
		*name = '\0';
	for (size_t i = 0; i < LENGTH(endings); i++) {
		char *ending = strstr(name, endings[i]);
		if (ending && ending > name)
			*ending = '\0';
	}
	for (size_t i = 0; i < LENGTH(last_words); i++)
		if (text_ends_with(name, last_words[i]))
			name[strlen(name) - strlen(last_words[i])] = '\0';
	cut_hash(name, "::h");
	return name;
}
