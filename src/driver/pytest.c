/* pytest.c: pytest runs its tests in its own process, so it is itself the one test. Behind a launcher such as
 * "uv run" the wrapper stands after the launcher, whose work is then not counted.
 *
 * A scratch checkout has no virtual environment, so it borrows the user's. That may have the project
 * installed as editable, and would then import the user's files in place of the commit's. */
#include "harness/pytest.h"

#include <string.h>

#include "driver/driver.h"
#include "util/text.h"
#include "util/variables.h"

static int recognise(struct driver_call *call, struct diag *diag)
{
	(void)diag;
	return pytest_find_start(call->argv.items) &&
	       !driver_is_wired_by_hand(call, WORDS("*.py", "*test*/*.sh", ":!*site-packages/*"));
}

/* Points the command's first word at the user's file, if the scratch checkout lacks it. */
static void borrow_program(struct driver_call *call)
{
	const char **program = &call->argv.items[0];
	const char *path =
		**program == '/' ? *program : arena_printf(&call->arena, "%s/%s", call->cwd, *program);
	const char *rest = text_below_folder(path, call->checkout->worktree.root);

	if (strchr(*program, '/') && rest && access(path, F_OK) < 0)
		*program = arena_printf(&call->arena, "%s%s", call->checkout->project->root, rest);
}

/* Asks pytest where it imports from, and puts the checkout's copy of each such folder first. If it cannot
 * tell, its real run will say what is wrong. */
static void redirect_imports(struct driver_call *call)
{
	const struct plan plan = { .cwd = call->cwd };
	AUTO(harness_call_close) struct harness_call question;
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture folders = { 0 };
	struct diag ignored;

	harness_call_open(&question, &plan, call->argv.items);
	question.variables = call->variables.items;
	if (pytest_add_plugin(&question, "perfward_pytest_paths", &command, &ignored) < 0 ||
	    harness_ask(&question, call->argv.items, command.changes.items, &folders, &ignored) < 0)
		return;

	const char *moved = "";
	for (const char *folder = folders.out; folder < folders.out + folders.out_size;
	     folder += strlen(folder) + 1) {
		const char *copy = checkout_path(call->checkout, folder);
		if (copy != folder && access(copy, F_OK) == 0)
			moved = arena_printf(&call->arena, "%s:%s", moved, copy);
		if (*folder == '!' && text_below_folder(folder + 1, call->checkout->project->root))
			diag_warn(
				"install it with 'pip install -e', or give --build the command that installs it",
				"'%s' is installed as a copy, so every commit's tests may run that same code",
				folder + 1);
	}
	if (*moved)
		variables_change(
			&call->variables,
			WORDS(arena_printf(&call->arena, "PYTHONPATH=%s%s%s",
					   driver_variable(call, "PYTHONPATH") ?: "",
					   driver_variable(call, "PYTHONPATH") ? ":" : "", moved + 1)));
}

static int wire(struct driver_call *call, struct diag *diag)
{
	AUTO_ARRAY string_list changes = { 0 };

	(void)diag;
	if (!call->checkout->is_own) {
		borrow_program(call);
		redirect_imports(call);
	}
	pytest_keep_bytecode_still(call->variables.items, &changes);
	variables_change(&call->variables, changes.items);

	driver_wrap_whole(call, pytest_find_start(call->argv.items) - call->argv.items, "pytest");
	return 0;
}

/* Python finds its own virtual environment through PATH. */
const struct driver driver_pytest = {
	.name = "pytest",
	.independent = true,
	.own_variables =
		(const char *const[]){ "PATH", "PYTHONPATH", "PYTHONHOME", "PYTHONMALLOC", "PYTHONUSERBASE",
				       "VIRTUAL_ENV", "PYENV_VERSION", "PYTEST_ADDOPTS", "PYTEST_PLUGINS",
				       "PYTEST_DISABLE_PLUGIN_AUTOLOAD", NULL },
	.recognise = recognise,
	.wire = wire,
};
