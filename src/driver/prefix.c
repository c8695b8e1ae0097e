/* prefix.c: the table of programs that may stand before a driver, with just enough of their options to tell
 * where each one's arguments end. env is apart, since its changes must be known before the driver is wired.
 * */
#include "driver/prefix.h"

#include <stdlib.h>
#include <string.h>

#include "util/text.h"

#define VALUED(...) ((const char *const[]){ __VA_ARGS__, NULL })

enum operand {
	OPERAND_NONE,
	OPERAND_WORD,
	OPERAND_DURATION,
	OPERAND_OPTIONAL, /* before the options */
};

static const struct prefix_program {
	const char *name;
	enum operand operand;
	const char *const *valued; /* the options whose value may be the next word */
} programs[] = {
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

static const struct prefix_program *program_named(const char *path)
{
	for (size_t i = 0; i < LENGTH(programs); i++)
		if (text_equal(basename(path), programs[i].name))
			return &programs[i];
	return NULL;
}

static bool takes_value(const struct prefix_program *program, const char *option)
{
	for (const char *const *valued = program->valued; valued && *valued; valued++)
		if (text_equal(*valued, option))
			return true;
	return false;
}

/* These two move prefix->driver past one program. They return false if they cannot tell where it ends. */
static bool read_env(struct prefix *prefix)
{
	const char *const *word = prefix->driver + 1;
	for (; *word && **word == '-'; word++) {
		const char *unset = text_after_prefix(*word, "--unset=") ?: text_after_prefix(*word, "-u");
		if ((text_equal(*word, "-u") || text_equal(*word, "--unset")) && word[1])
			unset = *++word;

		if (unset && *unset && !strchr(unset, '=')) {
			string_list_add(&prefix->variables, unset);
		} else if (text_equal(*word, "-i") || text_equal(*word, "--ignore-environment")) {
			prefix->clears_variables = true;
			prefix->variables.count = 0;
		} else if (!text_equal(*word, "--")) {
			return false;
		}
	}
	for (; *word && strchr(*word, '='); word++)
		string_list_add(&prefix->variables, *word);
	if (!*word)
		return false;
	prefix->driver = word;
	return true;
}

static bool read_other(struct prefix *prefix, double timeout_scale, struct arena *arena)
{
	const struct prefix_program *program = program_named(*prefix->driver);
	if (!program)
		return false;

	const char *const *end = prefix->driver + 1;
	if (program->operand == OPERAND_OPTIONAL && *end && **end != '-')
		end++;
	while (*end && **end == '-')
		end += takes_value(program, *end) && end[1] ? 2 : 1;
	if (*end && (program->operand == OPERAND_WORD || program->operand == OPERAND_DURATION))
		end++;
	if (!*end)
		return false;

	for (; prefix->driver < end; prefix->driver++) {
		const char *word = *prefix->driver;
		char *unit;
		double duration = strtod(word, &unit);
		if (program->operand == OPERAND_DURATION && prefix->driver == end - 1 && unit != word)
			words_add(&prefix->words, arena, "%g%s", duration * timeout_scale, unit);
		else
			string_list_add(&prefix->words, word);
	}
	return true;
}

void prefix_read(const char *const *command, double timeout_scale, struct arena *arena, struct prefix *ret)
{
	bool found;
	ret->driver = command;
	do
		found = text_equal(basename(*ret->driver), "env") ? read_env(ret)
								  : read_other(ret, timeout_scale, arena);
	while (found);
}

void prefix_free(struct prefix *prefix)
{
	array_free(&prefix->words);
	array_free(&prefix->variables);
}
