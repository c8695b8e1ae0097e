/* meson_test_setup.c: wrapping tests under meson's add_test_setup(). meson refuses --wrapper beside a setup's
 * exe_wrapper, and lets --timeout-multiplier replace the setup's. No option tells what a setup holds, so
 * meson's test command is started through a script that combines them. Nor does any tell which tests are
 * meant to fail, which another script reads from meson's state. */
#include "driver/meson.h"

#include <string.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define SCRIPT_FILE "with_setups.py"
#define CLASS_NAME "TestSetup"

/* Its arguments are the scale, "test" and that command's own. */
static const char script[] = "import sys\n"
			     "from mesonbuild import mtest\n"
			     "scale = float(sys.argv[1])\n"
			     "merge = getattr(mtest.TestHarness, 'merge_setup_options', None)\n"
			     "def merge_both(harness, options, test):\n"
			     "    ours, options.wrapper = options.wrapper, None\n"
			     "    if scale:\n"
			     "        options.timeout_multiplier = None\n"
			     "    environment = merge(harness, options, test)\n"
			     "    options.wrapper = ours + (options.wrapper or [])\n"
			     "    if scale and options.timeout_multiplier is not None:\n"
			     "        options.timeout_multiplier *= scale\n"
			     "    return environment\n"
			     "mtest.TestHarness.merge_setup_options = merge_both\n"
			     "sys.exit(mtest.run_with_args(sys.argv[3:]))\n";

/* meson's state is a pickle, which names the class of each object in it. */
static int has_setups(const struct driver_call *call, struct diag *diag)
{
	AUTO_FREE char *path = text_printf("%s/meson-private/build.dat", call->build_dir);
	AUTO_FREE char *state = NULL;
	size_t size;
	TRY(file_read(path, BUILD_FILE_MAX_BYTES, &state, &size, diag));
	return memmem(state, size, CLASS_NAME, strlen(CLASS_NAME)) != NULL;
}

int meson_test_setup_wire(struct driver_call *call, double timeout_scale, struct diag *diag)
{
	int is_needed = has_setups(call, diag);
	if (is_needed <= 0)
		return is_needed;

	TRY(driver_write(call, SCRIPT_FILE, script, diag));

	const char *path = arena_printf(&call->arena, "%s/" SCRIPT_FILE, call->spool);
	const char *scale = arena_printf(&call->arena, "%g", timeout_scale);
	driver_insert(call, 1, WORDS("runpython", path, scale));
	return 0;
}

/* Its argument is the file of tests. It prints each name between two line feeds. */
static const char failures_script[] =
	"import pickle, sys\n"
	"for test in pickle.load(open(sys.argv[1], 'rb')):\n"
	"    if getattr(test, 'should_fail', False) or getattr(test, 'expected_fail', False):\n"
	"        print('\\n' + test.name + '\\n.')\n";

void meson_mark_expected_failures(struct driver_call *call)
{
	AUTO_CAPTURE struct capture names = { 0 };
	AUTO_FREE char *path = text_printf("%s/meson-private/meson_test_setup.dat", call->build_dir);

	if (driver_ask(call, WORDS(call->argv.items[0], "runpython", "-c", failures_script, path), &names,
		       &(struct diag){ 0 }) < 0)
		return;
	ARRAY_FOREACH(test, &call->tests)
		test->any_status = strstr(names.out, arena_printf(&call->arena, "\n%s\n", test->driver_name));
}
