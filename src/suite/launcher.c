#include "suite/launcher.h"

#include <stdlib.h>
#include <string.h>

#include "suite/pass.h"
#include "util/text.h"

#define VALUED(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum operand {
	OPERAND_NONE,
	OPERAND_WORD,
	OPERAND_DURATION,
	OPERAND_OPTIONAL, /* before the options */
};

static const struct launcher {
	const char *name;
	enum operand operand;
	const char *const *valued; /* the options whose value may be the next word */
} launchers[] = {
	{ "timeout", OPERAND_DURATION, VALUED("-k", "--kill-after", "-s", "--signal") },
	{ "nice", OPERAND_NONE, VALUED("-n", "--adjustment") },
	{ "ionice", OPERAND_NONE, VALUED("-c", "--class", "-n", "--classdata") },
	{ "taskset", OPERAND_WORD },
	{ "chrt", OPERAND_WORD },
	{ "setarch", OPERAND_OPTIONAL },
	{ "nohup" },
	{ "stdbuf", OPERAND_NONE, VALUED("-i", "-o", "-e") },
	{ "time", OPERAND_NONE, VALUED("-f", "--format", "-o", "--output") },
	{ "xvfb-run", OPERAND_NONE, VALUED("-e", "-f", "-n", "-p", "-s", "-w") },
	{ "dbus-run-session", OPERAND_NONE, VALUED("--config-file", "--dbus-daemon") },
};

static const struct launcher *launcher_named(const char *program)
{
	for (size_t i = 0; i < LENGTH(launchers); i++)
		if (text_equal(basename(program), launchers[i].name))
			return &launchers[i];
	return NULL;
}

static bool takes_value(const struct launcher *launcher, const char *option)
{
	for (const char *const *valued = launcher->valued; valued && *valued; valued++)
		if (text_equal(*valued, option))
			return true;
	return false;
}

/* These two move launch->driver past one launcher. They return 1, or 0 if they cannot tell where it ends. */
static int read_env(struct launch *launch)
{
	const char *const *word = launch->driver + 1;
	for (; *word && **word == '-'; word++) {
		const char *unset = text_after_prefix(*word, "--unset=") ?: text_after_prefix(*word, "-u");
		if ((text_equal(*word, "-u") || text_equal(*word, "--unset")) && word[1])
			unset = *++word;

		if (unset && *unset && !strchr(unset, '=')) {
			string_list_add(&launch->variables, unset);
		} else if (text_equal(*word, "-i") || text_equal(*word, "--ignore-environment")) {
			launch->clears_variables = true;
			launch->variables.count = 0;
		} else if (!text_equal(*word, "--")) {
			return 0;
		}
	}
	for (; *word && strchr(*word, '='); word++)
		string_list_add(&launch->variables, *word);
	if (!*word)
		return 0;
	launch->driver = word;
	return 1;
}

static int read_other(struct launch *launch, double timeout_scale, struct arena *arena)
{
	const struct launcher *launcher = launcher_named(*launch->driver);
	if (!launcher)
		return 0;

	const char *const *end = launch->driver + 1;
	if (launcher->operand == OPERAND_OPTIONAL && *end && **end != '-')
		end++;
	while (*end && **end == '-')
		end += takes_value(launcher, *end) && end[1] ? 2 : 1;
	if (*end && (launcher->operand == OPERAND_WORD || launcher->operand == OPERAND_DURATION))
		end++;
	if (!*end)
		return 0;

	for (; launch->driver < end; launch->driver++) {
		const char *word = *launch->driver;
		char *unit;
		double duration = strtod(word, &unit);
		if (launcher->operand == OPERAND_DURATION && launch->driver == end - 1 && unit != word)
			words_add(&launch->words, arena, "%g%s", duration * timeout_scale, unit);
		else
			string_list_add(&launch->words, word);
	}
	return 1;
}

int launch_read(const char *const *command, double timeout_scale, struct arena *arena, struct launch *ret)
{
	int found;
	ret->driver = command;
	do
		found = text_equal(basename(*ret->driver), "env") ? read_env(ret)
								  : read_other(ret, timeout_scale, arena);
	while (found > 0);
	return found;
}

void launch_free(struct launch *launch)
{
	array_free(&launch->words);
	array_free(&launch->variables);
}
