/* node.c: node:test, whose cases are measured apart. In one process, each would inherit the inline caches and
 * the heap of those before it, and Node's start-up is too large to be taken off. So hooks/perfward-node.cjs
 * reports the one case itself, in a process that runs the case's file directly and with V8 held still.
 *
 * Only a run shows which subtests there are, so listing runs the suite, uncounted and unseen. Each file's
 * process then also tells how Node started it. */
#include <string.h>

#include "harness/harness.h"
#include "harness/node_command.h"
#include "util/file.h"
#include "util/json.h"
#include "util/keyset.h"
#include "util/text.h"

#define HOOK "perfward-node.cjs"
#define JOB_VARIABLE "PERFWARD_NODE_JOB"

enum {
	FILE_MAX_BYTES = 256 << 20
};

/* These write the user's files, or change which processes run the tests. */
static const char *const options_of_the_plain_run[] = {
	"--test-reporter*",
	"--experimental-test-coverage",
	"--test-coverage-*",
	"--test-update-snapshots",
	"--test-rerun-failures*",
	"--*test-isolation*",
	"--test-random*",
	"--inspect*",
	"--*-prof*",
	NULL,
};

/* With a compiler, a count would jump wherever a function becomes hot. */
static const char *const steady_v8[] = {
	"--predictable",
	"--no-opt",
	"--no-sparkplug",
	"--no-flush-bytecode",
	"--no-lazy-feedback-allocation",
	"--min-semi-space-size=64",
	"--max-semi-space-size=64",
	"--expose-gc",
	NULL,
};

/* How to run one case. */
struct node_case {
	const char *file;
	size_t position;
	const char *name;
	const char *job;
	const char *context; /* the runner's word to the file's process; NULL if there is no runner */
	const char **command;
};

static bool imports_the_harness(const struct harness_call *call, const char *script)
{
	AUTO_FREE char *path = harness_path(call, script);
	AUTO_FREE char *source = NULL;
	struct diag ignored;

	return file_read(path, FILE_MAX_BYTES, &source, NULL, &ignored) >= 0 &&
	       (strstr(source, "'node:test'") || strstr(source, "\"node:test\""));
}

static bool recognise(struct harness_call *call)
{
	const char *script = node_script(call->command);
	return node_has_option(call->command, "--test") || (script && imports_the_harness(call, script));
}

/* Replaces the words with those of another command of Node's, in which the hook does the job. */
static int load_hook(struct harness_call *call, const char *const *words, const char *const *options,
		     const char *job, struct harness_command *ret, struct diag *diag)
{
	const char *const *word = words + 1;
	const char *hook;

	TRY(harness_find_hook(call, HOOK, &hook, diag));
	ret->words.count = 0;
	string_list_extend(&ret->words, WORDS(call->program, "--require", hook));
	for (size_t length; (length = node_option_length(word)); word += length)
		for (size_t i = 0; i < length && !text_matches_any(options_of_the_plain_run, *word); i++)
			string_list_add(&ret->words, word[i]);
	string_list_extend(&ret->words, options);
	string_list_extend(&ret->words, word);
	words_add(&ret->changes, &call->arena, JOB_VARIABLE "=%s", job);
	string_list_add(&ret->changes, "NODE_V8_COVERAGE");
	return 0;
}

/* A suite that fails has cases all the same, so the status is of no interest. */
static int run_listing(struct harness_call *call, const char *path, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture capture = { 0 };
	AUTO_FREE char *folder = realpath(call->plan->cwd ?: ".", NULL);
	AUTO_JSON json_t *job = json_pack("{s:o, s:o, s:f}", "list", json_of_text(path), "folder",
					  json_of_text(folder), "seconds", call->plan->timeout_s);
	AUTO_FREE char *text = json_to_text(job, 0);

	TRY(load_hook(call, call->command, WORDS(NULL), text, &command, diag));
	TRY(harness_capture(call, command.words.items, command.changes.items, &capture, diag));
	if (access(path, F_OK) == 0)
		return 0;
	return diag_fail(diag, -ENOENT, NULL, "no case has run%s%.200s", *capture.err ? ": " : "",
			 capture.err);
}

static const char *copy_text(const json_t *text, struct arena *arena)
{
	return json_is_string(text) ? arena_strdup(arena, json_string_value(text)) : NULL;
}

static int read_case(const char *line, struct arena *arena, struct node_case *ret, struct diag *diag)
{
	AUTO_JSON json_t *json = json_loads(line, 0, NULL);
	const json_t *command = json_object_get(json, "command");

	ret->file = copy_text(json_object_get(json, "file"), arena);
	ret->name = copy_text(json_object_get(json, "name"), arena);
	ret->job = copy_text(json_object_get(json, "job"), arena);
	ret->context = copy_text(json_object_get(json, "context"), arena);
	ret->command = arena_alloc(arena, json_array_size(command) + 1, sizeof(*ret->command));
	for (size_t i = 0; i < json_array_size(command); i++)
		ret->command[i] = copy_text(json_array_get(command, i), arena);
	if (ret->file && ret->name && ret->job && ret->command[0])
		return 0;
	return diag_fail(diag, -EINVAL, NULL, "cannot read the case '%.200s'", line);
}

/* Files run at once, so their lines are mixed. */
static int compare_cases(const void *left, const void *right)
{
	const struct node_case *a = left, *b = right;
	return strcmp(a->file, b->file) ?: (a->position > b->position) - (a->position < b->position);
}

static int list(struct harness_call *call, struct diag *diag)
{
	AUTO_ARRAY ARRAY(struct node_case) cases = { 0 };
	AUTO_KEYSET struct keyset names = { 0 };
	AUTO_FREE char *lines = NULL;

	TRY(harness_scratch(call, diag));
	const char *path = arena_printf(&call->arena, "%s/cases", call->scratch);
	TRY(run_listing(call, path, diag));
	TRY(file_read(path, FILE_MAX_BYTES, &lines, NULL, diag));
	for (char *rest = lines, *line; (line = strsep(&rest, "\n")) && *line;) {
		ARRAY_PUSH(&cases, ((struct node_case){ .position = cases.count }));
		TRY(read_case(line, &call->arena, &cases.items[cases.count - 1], diag));
	}

	ARRAY_SORT(&cases, compare_cases);
	ARRAY_FOREACH(item, &cases) {
		const char *name = item->name;
		for (int number = 2; !keyset_add(&names, name, NULL); number++)
			name = arena_printf(&call->arena, "%s #%d", item->name, number);
		harness_add_case(call, name)->detail = arena_copy(&call->arena, item, 1, sizeof(*item));
	}
	return 0;
}

/* The hook always reports a case, so there is never a blank. */
static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	const struct node_case *how = item->detail;

	(void)times;
	if (how->context)
		words_add(&command->changes, &call->arena, "NODE_TEST_CONTEXT=%s", how->context);
	return load_hook(call, how->command, steady_v8, how->job, command, diag);
}

const struct harness harness_node = {
	.name = "node:test",
	.slack = 20000,
	.recognise = recognise,
	.list = list,
	.isolate = isolate,
};
