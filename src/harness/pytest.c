/* pytest.c: pytest's cases are measured together, through the plug-in hooks/perfward_pytest.py. Variables
 * load it, so that the arguments stay the user's own, and the plug-in takes those out again. */
#include "harness/pytest.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"
#include "util/variables.h"

/* The options of a launcher whose value is the next word. */
static const char *const valued_options[] = { "--with*",      "-w",          "--extra",
					      "--group",      "--no-group",  "--package",
					      "--only-group", "--python",    "-p",
					      "--project",    "--directory", "--env-file",
					      "-m",           "--module",    NULL };

/* How a command starts pytest. */
struct invocation {
	const char *const *start, *const *arguments;
	bool ignores_variables;
};

/* Reads an interpreter's options. If they end in "-m pytest", this sets ret->arguments. */
static void read_interpreter(const char *const *word, struct invocation *ret)
{
	for (; *word && **word == '-' && (*word)[1] != '-'; word++) {
		size_t n_flags = strcspn(*word, "cmWX");
		const char *valued = *word + n_flags;

		ret->ignores_variables |= strcspn(*word, "EI") < n_flags;
		if (!*valued)
			continue;

		const char *value = valued[1] ? valued + 1 : *++word;
		if (*valued == 'm' && text_equal(value, "pytest"))
			ret->arguments = word + 1;
		if (!value || *valued == 'm' || *valued == 'c')
			return;
	}
}

static struct invocation read_command(const char *const *word)
{
	if (text_matches_any(WORDS("uv", "poetry", "pdm", "pipenv"), basename(*word)) &&
	    text_equal(word[1], "run"))
		for (word += 2; *word && **word == '-'; word++)
			word += word[1] && !strchr(*word, '=') && text_matches_any(valued_options, *word);

	struct invocation invocation = { word };
	const char *program = *word ? basename(*word) : NULL;
	if (text_matches_any(WORDS("pytest", "py.test", "pytest-3*", "py.test-3*"), program))
		invocation.arguments = word + 1;
	else if (text_matches_any(WORDS("python", "python3", "python3.[0-9]*"), program))
		read_interpreter(word + 1, &invocation);
	return invocation;
}

const char *const *pytest_find_start(const char *const *command)
{
	struct invocation invocation = read_command(command);
	return invocation.arguments ? invocation.start : NULL;
}

/* A script's first line may give its interpreter options too, as those that pipx installs do. */
static bool script_ignores_variables(const char *path)
{
	AUTO_FCLOSE FILE *script = path ? fopen(path, "re") : NULL;
	char line[256];

	if (!script || !fgets(line, sizeof(line), script) || !text_matches("#!*python* -*", line))
		return false;

	const char *const *options = WORDS(text_trim(strrchr(line, ' ')));
	struct invocation invocation = { 0 };
	read_interpreter(options, &invocation);
	return invocation.ignores_variables;
}

int pytest_add_plugin(struct harness_call *call, const char *name, struct harness_command *command,
		      struct diag *diag)
{
	const char *path;

	if (read_command(call->command).ignores_variables || script_ignores_variables(call->program))
		return diag_fail(diag, -ENOTSUP, "start pytest as 'python -m pytest', without -E and -I",
				 "its interpreter ignores PYTHONPATH, through which the plug-in is found");
	TRY(harness_find_hook(call, arena_printf(&call->arena, "%s.py", name), &path, diag));
	harness_prepend(call, command, "PYTHONPATH",
			arena_strndup(&call->arena, path, strrchr(path, '/') - path), ':');
	harness_prepend(call, command, "PYTEST_PLUGINS", name, ',');
	pytest_keep_bytecode_still(call->variables, &command->changes);
	return 0;
}

static void set_unless_given(const char *const *variables, const char *change, string_list *changes)
{
	AUTO_FREE char *name = text_copy_n(change, strcspn(change, "="));

	if (!variables_get(variables, name))
		string_list_add(changes, change);
}

void pytest_keep_bytecode_still(const char *const *variables, string_list *changes)
{
	set_unless_given(variables, "PYTHONDONTWRITEBYTECODE=1", changes);
}

static bool recognise(struct harness_call *call)
{
	return pytest_find_start(call->command);
}

static bool times_benchmarks(struct harness_call *call)
{
	const char *const *arguments = read_command(call->command).arguments;
	return arguments && pytest_runs_benchmarks(arguments, call->plan->cwd ?: ".");
}

/* A random seed of hashes moves a small case by far more than any window. The first call of a library's
 * function must not pay for its binding either, and the plug-in knows that variable for ours by its value.
 * Times are taken with Python's own allocator. */
static int hook(struct harness_call *call, struct harness_command *command, struct diag *diag)
{
	const char *allocator;

	TRY(harness_find_hook(call, "python_heap.so", &allocator, diag));
	TRY(pytest_add_plugin(call, "perfward_pytest", command, diag));
	if (call->plan->rehearsal)
		set_unless_given(call->variables, "PYTHONMALLOC=default", &command->changes);
	set_unless_given(call->variables, "PYTHONHASHSEED=0", &command->changes);
	set_unless_given(call->variables, "LD_BIND_NOW=perfward", &command->changes);

	/* An interpreter that is started by its bare name looks for itself in PATH, which may be cleaned. */
	if (!strchr(*call->command, '/') && text_equal(command->words.items[0], *call->command))
		command->words.items[0] = call->program;
	return 1;
}

const struct harness harness_pytest = {
	.name = "pytest",
	.slack = 20000,
	.starts_workers = true,
	.recognise = recognise,
	.times_benchmarks = times_benchmarks,
	.hook = hook,
};
