/* harness.c: the table of harnesses, and what they have in common: asking a program a question, and finding
 * the hooks. */
#include "harness/harness.h"

#include <string.h>

#include "harness/hooks/places.h"
#include "harness/program.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"
#include "util/variables.h"

#define ROW(name) &harness_##name,
static const struct harness *const harnesses[] = { HARNESSES(ROW) };

void harness_call_open(struct harness_call *call, const struct plan *plan, const char *const *command)
{
	const char *word = command[0];
	AUTO_FREE char *found = NULL;

	*call = (struct harness_call){ .plan = plan, .command = command };
	if (plan->cwd && *word != '/' && strchr(word, '/'))
		word = arena_printf(&call->arena, "%s/%s", plan->cwd, word);
	if (spawn_find(word, &found) < 0)
		return;

	AUTO_FREE char *folder = *found == '/' ? NULL : getcwd(NULL, 0);
	call->program = arena_printf(&call->arena, "%s%s%s", folder ?: "", folder ? "/" : "", found);
}

void harness_call_close(struct harness_call *call)
{
	char *scratch = (char *)call->scratch;

	file_remove_scratch(&scratch);
	program_text_close(call->text);
	array_free(&call->cases);
	arena_free(&call->arena);
}

const struct harness *harness_recognise(struct harness_call *call)
{
	for (size_t i = 0; call->program && i < LENGTH(harnesses); i++)
		if (harnesses[i]->recognise(call))
			return harnesses[i];
	return NULL;
}

const struct harness *harness_of_benchmarks(struct harness_call *call)
{
	for (size_t i = 0; call->program && i < LENGTH(harnesses); i++)
		if (harnesses[i]->times_benchmarks && harnesses[i]->times_benchmarks(call))
			return harnesses[i];
	return NULL;
}

const struct harness *harness_of_workers(struct harness_call *call)
{
	for (size_t i = 0; call->program && i < LENGTH(harnesses); i++)
		if (harnesses[i]->starts_workers && harnesses[i]->recognise(call))
			return harnesses[i];
	return NULL;
}

void harness_command_free(struct harness_command *command)
{
	array_free(&command->words);
	array_free(&command->changes);
}

int harness_capture(struct harness_call *call, const char *const *words, const char *const *changes,
		    struct capture *ret, struct diag *diag)
{
	const struct spawn spawn = { words, call->variables, changes, call->plan->cwd };
	return capture_run(ret, &spawn, diag);
}

int harness_ask(struct harness_call *call, const char *const *words, const char *const *changes,
		struct capture *ret, struct diag *diag)
{
	TRY(harness_capture(call, words, changes, ret, diag));
	if (ret->status == 0)
		return 0;

	AUTO_FREE char *line = text_shell_join(words);
	return diag_fail(diag, -EIO, NULL, "'%.200s' ended with status %d%s%.200s", line, ret->status,
			 *ret->err ? ": " : "", ret->err);
}

char *harness_path(const struct harness_call *call, const char *path)
{
	return *path == '/' ? text_copy(path) : text_printf("%s/%s", call->plan->cwd ?: ".", path);
}

struct harness_case *harness_add_case(struct harness_call *call, const char *name)
{
	ARRAY_PUSH(&call->cases, ((struct harness_case){ arena_strdup(&call->arena, name) }));
	return &call->cases.items[call->cases.count - 1];
}

int harness_scratch(struct harness_call *call, struct diag *diag)
{
	char *path = NULL;

	if (call->scratch)
		return 0;
	TRY(file_make_scratch(&path, diag));
	call->scratch = path;
	return 0;
}

int harness_find_hook(struct harness_call *call, const char *name, const char **ret, struct diag *diag)
{
	AUTO_FREE char *installed = text_printf(HOOKS_INSTALLED "/%s", name);
	AUTO_FREE char *built = text_printf(HOOKS_IN_BUILD_TREE "/%s", name);
	AUTO_FREE char *path = NULL;

	TRY(file_find_own_part(WORDS(installed, built), &path, diag));
	if (!path)
		return diag_fail(diag, -ENOENT, "install perfward again, with all its files",
				 "--cases needs the file %s, counted from perfward's own folder", installed);
	*ret = arena_strdup(&call->arena, path);
	return 0;
}

void harness_prepend(struct harness_call *call, struct harness_command *command, const char *variable,
		     const char *item, char separator)
{
	const char *old = variables_get(call->variables, variable);

	if (old && *old)
		words_add(&command->changes, &call->arena, "%s=%s%c%s", variable, item, separator, old);
	else
		words_add(&command->changes, &call->arena, "%s=%s", variable, item);
}
