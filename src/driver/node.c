/* node.c: the driver for node --test, which is itself the one test. Under npm test, the wrapper goes between
 * npm and the script, as the shell that npm runs scripts with, so that npm's own work is not counted. */
#include <string.h>
#include <sys/stat.h>

#include "driver/driver.h"
#include "harness/node_command.h"
#include "util/file.h"
#include "util/text.h"

#define TEST_NAME "node"
#define SHELL_VARIABLE "npm_config_script_shell"

/* Whether the package's test script is one call of node --test, with nothing for a shell but words. */
static bool has_plain_script(struct driver_call *call)
{
	AUTO_JSON json_t *package = NULL;
	AUTO_ARRAY string_list words = { 0 };
	struct diag ignored;

	driver_read_json(call->cwd, "package.json", &package, &ignored);
	const char *script = json_text_at(json_object_get(package, "scripts"), "test");
	if (!script || strpbrk(script, ";&|<>`(\n"))
		return false;
	for (char *rest = arena_strdup(&call->arena, script), *word; (word = strsep(&rest, " \t"));)
		if (*word)
			string_list_add(&words, word);
	return words.count > 0 && node_has_option(words.items, "--test");
}

static bool is_npm_test(struct driver_call *call)
{
	const char *const *word = call->argv.items + 1;

	if (!driver_runs(call, "npm") || driver_variable(call, SHELL_VARIABLE))
		return false;
	bool runs_script = text_equal(*word, "run") || text_equal(*word, "run-script");
	word += runs_script;
	return (text_equal(*word, "test") || (!runs_script && text_equal(*word, "t"))) &&
	       (!word[1] || text_equal(word[1], "--")) && has_plain_script(call);
}

static int node_recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	return (node_has_option(call->argv.items, "--test") || is_npm_test(call)) &&
	       !driver_is_wired_by_hand(call, WORDS("*.[jt]s", "*.[cm][jt]s", ":!*node_modules/*"));
}

static void node_describe(struct driver_call *call, struct build_facts *ret)
{
	ret->source = call->cwd;
}

/* npm calls it as SHELL -c LINE, also for the scripts pretest and posttest. */
static int write_shell(struct driver_call *call, const char *path, struct diag *diag)
{
	AUTO_FREE char *wrapper = text_shell_join(call->wrapper.items);
	FILE *file;

	TRY(driver_create(call->spool, basename(path), &file, diag));
	fprintf(file,
		"#!/bin/sh\n"
		"unset " SHELL_VARIABLE "\n"
		"[ \"$npm_lifecycle_event\" = test ] || exec sh \"$@\"\n"
		"for line; do :; done\n"
		"exec sh -c 'exec \"$@\" '\"$line\" sh %s --name " TEST_NAME " --\n",
		wrapper);
	fchmod(fileno(file), S_IRWXU);
	return file_close(&file, path, diag);
}

static int node_wire(struct driver_call *call, struct diag *diag)
{
	if (!driver_runs(call, "npm")) {
		driver_wrap_whole(call, 0, TEST_NAME);
		return 0;
	}

	const char *path = arena_printf(&call->arena, "%s/shell", call->spool);
	words_add(&call->changes, &call->arena, SHELL_VARIABLE "=%s", path);
	return write_shell(call, path, diag);
}

const struct driver driver_node = {
	.name = "node",
	.independent = true,
	.recognise = node_recognise,
	.describe = node_describe,
	.wire = node_wire,
};
