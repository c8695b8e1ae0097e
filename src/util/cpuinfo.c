/* cpuinfo.c: each architecture has its own keys in /proc/cpuinfo, so several are tried for the model. */
#include "util/cpuinfo.h"

#include <string.h>

#include "util/array.h"
#include "util/text.h"

bool cpuinfo_next(const char **text, const char *key, char value[CPUINFO_VALUE_MAX])
{
	while (**text) {
		const char *rest = text_after_prefix(*text, key);
		*text += strcspn(*text, "\r\n");
		*text += **text != '\0';
		if (!rest || rest[strspn(rest, " \t")] != ':')
			continue;

		rest += strspn(rest, " \t:");
		snprintf(value, CPUINFO_VALUE_MAX, "%.*s", (int)strcspn(rest, "\r\n"), rest);
		text_trim(value);
		return true;
	}
	return false;
}

static bool find_first(const char *text, const char *key, char value[CPUINFO_VALUE_MAX])
{
	return cpuinfo_next(&text, key, value);
}

const char *cpuinfo_model(const char *text, struct arena *arena)
{
	/* x86, PowerPC, RISC-V, MIPS. */
	static const char *const name_keys[] = { "model name", "cpu", "uarch", "cpu model" };
	char value[CPUINFO_VALUE_MAX];
	char part[CPUINFO_VALUE_MAX];

	/* First, since Arm's model name, where there is one, is the same for very different cores. */
	if (find_first(text, "CPU implementer", value) && find_first(text, "CPU part", part))
		return arena_printf(arena, "Arm implementer %s part %s", value, part);
	for (size_t i = 0; i < LENGTH(name_keys); i++)
		if (find_first(text, name_keys[i], value))
			return arena_strdup(arena, value);
	return NULL;
}
