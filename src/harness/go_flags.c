/* go_flags.c: the tables of Go's flags that take a value. Any other flag is taken for one word. */
#include "harness/go_flags.h"

#include <string.h>

#include "util/text.h"

static const char *const of_testing[] = {
	"bench",    "benchtime", "*profile",    "*profilerate", "mutexprofilefraction",
	"count",    "cpu",       "fuzz",        "fuzzcachedir", "fuzzminimizetime",
	"fuzztime", "list",      "gocoverdir",  "outputdir",    "parallel",
	"run",      "shuffle",   "testlogfile", "skip",         "timeout",
	"trace",    NULL
};

static const char *const of_command[] = { "C",        "o",         "p",        "asmflags",      "buildmode",
					  "compiler", "covermode", "coverpkg", "exec",          "gccgoflags",
					  "gcflags",  "ldflags",   "mod",      "installsuffix", "modfile",
					  "overlay",  "pgo",       "pkgdir",   "tags",          "toolexec",
					  "vet",      NULL };

bool go_flag_read(const char *const *words, enum go_reader reader, struct arena *arena, struct go_flag *ret)
{
	const char *word = *words;

	*ret = (struct go_flag){ .name = "", .n_words = 1 };
	if (!word || text_equal(word, "--"))
		return false;
	if (*word != '-')
		return true;

	word += word[1] == '-' ? 2 : 1;
	const char *name = text_after_prefix(word, "test.") ?: reader == GO_READER_COMMAND ? word : NULL;
	if (!name)
		return true;

	const char *equals = strchrnul(name, '=');
	ret->name = arena_strndup(arena, name, equals - name);
	if (*equals)
		ret->value = equals + 1;
	else if (words[1] &&
		 (text_matches_any(of_testing, ret->name) || text_matches_any(of_command, ret->name)))
		ret->value = words[ret->n_words++];
	return !text_equal(word, "args");
}
