#include "suite/pass.h"

#include <stdarg.h>
#include <string.h>

#include "process/interrupt.h"
#include "util/cleanup.h"
#include "util/text.h"

const char *pass_path(struct pass *pass, const char *path)
{
	return pass->worktree ? worktree_map(pass->worktree, path, &pass->arena) : path;
}

/* A shell's $PWD may spell the checkout through a symbolic link. */
static const char *move_part(struct pass *pass, const char *part)
{
	const char *moved = pass_path(pass, part);
	AUTO_FREE char *resolved = moved == part && *part == '/' ? realpath(part, NULL) : NULL;
	if (resolved && (moved = pass_path(pass, resolved)) == resolved)
		return part;
	return moved && access(moved, F_OK) < 0 ? part : moved;
}

const char *pass_assignment(struct pass *pass, const char *word)
{
	const char *rest = strchr(word, '=');
	const char *result = arena_strndup(&pass->arena, word, rest - word);

	for (size_t length; result && *rest; rest += 1 + length) {
		length = strcspn(rest + 1, ":");
		const char *part = arena_strndup(&pass->arena, rest + 1, length);
		const char *moved = move_part(pass, part);
		if (!moved)
			return NULL;
		result = arena_printf(&pass->arena, "%s%c%s", result, *rest, moved);
	}
	return result;
}

void pass_set_variables(struct pass *pass, const string_list *changes)
{
	AUTO_ARRAY string_list changed = { 0 };
	if (changes->count == 0)
		return;
	spawn_environment(changes->items, &changed);

	const char **variables = arena_alloc(&pass->arena, changed.count + 1, sizeof(*variables));
	for (size_t i = 0; i < changed.count; i++)
		variables[i] = changed.items[i];
	environ = (char **)variables;
}

void pass_move_search_paths(struct pass *pass)
{
	AUTO_ARRAY string_list changes = { 0 };
	for (char **variable = environ; pass->worktree && *variable; variable++) {
		const char *ending = strstr(*variable, "PATH=");
		bool is_search_path = ending && ending < strchr(*variable, '=');
		if (!is_search_path && !text_after_prefix(*variable, "LD_PRELOAD="))
			continue;
		const char *moved = pass_assignment(pass, *variable);
		if (!text_equal(moved, *variable))
			string_list_add(&changes, moved);
	}
	pass_set_variables(pass, &changes);
}

void words_add(string_list *words, struct arena *arena, const char *format, ...)
{
	va_list arguments;
	va_start(arguments, format);
	const char *word = arena_vprintf(arena, format, arguments);
	va_end(arguments);
	string_list_add(words, word);
}

static void add_each(string_list *argv, const char *option, const string_list *values)
{
	ARRAY_FOREACH(value, values)
		string_list_extend(argv, WORDS(option, *value));
}

void pass_add_run_options(struct pass *pass, const struct config_measuring *measuring, const char *way,
			  string_list *argv)
{
	const struct suite_options *options = &pass->suite->options;
	const char *counter = options->counter ?: measuring->counter ?: "auto";

	string_list_extend(argv, WORDS("--env", options->env, "--way", way, "--counter", counter));
	words_add(argv, &pass->arena, "--attempt=%d", pass->attempt);
	add_each(argv, "--events", &options->events);
	if (options->events.count == 0 && measuring->events)
		string_list_extend(argv, WORDS("--events", measuring->events));
	if (!options->clean_env)
		return;

	string_list_add(argv, "--clean-env");
	add_each(argv, "--keep-env", &options->keep_env);
	add_each(argv, "--keep-env", &pass->suite->config->settings.keep_env);
}

int pass_build(struct pass *pass, const char *const *argv, const char *folder, const char *what,
	       struct diag *diag)
{
	struct spawn spawn = {
		.argv = argv, .env = pass->env.items, .cwd = folder, .out = pass->out, .err = pass->err
	};
	int status = interrupt_run(&spawn, diag);
	if (status <= 0)
		return status;
	return diag_fail(diag, -ENOEXEC,
			 "--build, or 'build' in perfward.ini, gives the command for a fresh checkout",
			 "%s failed with status %d", what, status);
}

double pass_timeout_scale(const struct pass *pass, const char *counter)
{
	const struct suite *suite = pass->suite;
	counter = suite->options.counter ?: counter;
	bool native = text_equal(counter, "perf") || text_equal(counter, "native");
	bool slowed = !native && (suite->slowed || (counter && !text_equal(counter, "auto")));
	return slowed ? suite->options.timeout_scale : 1;
}
