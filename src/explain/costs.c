/* costs.c: sums the costs that a profiler reports by function. Names are first freed of versions, hashes and
 * compilers' suffixes, which differ from one build to the next. */
#include "explain/costs.h"

#include <string.h>

#include "process/spawn.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define PROFILE_MAX_BYTES ((size_t)1 << 30)

void costs_add(struct costs *costs, const char *object, const char *file, char *name, quantity cost)
{
	AUTO_FREE char *path = text_copy(object);
	object = symbols_tidy_object(path);
	if (!*symbols_tidy_name(name))
		file = "";
	AUTO_FREE char *key = text_printf("%s%c%s%c%s", object, '\0', file, '\0', name);
	size_t size = strlen(object) + 1 + strlen(file) + 1 + strlen(name);

	size_t index;
	keyset_add_bytes(&costs->keys, key, size, &index);
	if (index == costs->functions.count) {
		struct function_cost function = { .object = costs->keys.keys.items[index].bytes };
		function.file = function.object + strlen(object) + 1;
		function.name = function.file + strlen(file) + 1;
		ARRAY_PUSH(&costs->functions, function);
	}
	costs->functions.items[index].cost += cost;
	costs->total += cost;
}

static bool has_mangled_name(const char *text)
{
	for (const char *at = text; (at = strchr(at, '_')); at++)
		if (at > text && strchr("=' ", at[-1]) && (at[1] == 'R' || at[1] == 'Z'))
			return true;
	return false;
}

int costs_read_text(const char *folder, const char *name, char **ret, struct diag *diag)
{
	size_t size;
	AUTO_FREE char *path = text_printf("%s/%s", folder, name);
	TRY(file_read(path, PROFILE_MAX_BYTES, ret, &size, diag));
	if (!has_mangled_name(*ret))
		return 0;

	/* Without the program, the names are still right, only harder to read. */
	AUTO_CAPTURE struct capture filter = { 0 };
	struct spawn spawn = { .argv = WORDS("c++filt", "--no-verbose") };
	if (capture_start(&filter, &spawn, *ret, size, diag) < 0 || capture_finish(&filter, diag) < 0 ||
	    filter.status != 0)
		return 0;
	free(*ret);
	*ret = TAKE(filter.out);
	return 0;
}

void costs_free(struct costs *costs)
{
	array_free(&costs->functions);
	keyset_free(&costs->keys);
	stacks_free(&costs->stacks);
}

int profiling_use_valgrind(struct profiling *profiling, const char *program, struct diag *diag)
{
	/* Debian's valgrind is a script around valgrind.bin that changes the environment. */
	const char *binary = arena_printf(&profiling->arena, "%s.bin", program);
	if (strchr(profiling->folder, '%'))
		return diag_fail(diag, -EINVAL, "set TMPDIR to another folder",
				 "Valgrind cannot write to '%s', because of the percent sign",
				 profiling->folder);

	profiling->unit = "instructions";
	string_list_extend(&profiling->prefix,
			   WORDS(access(binary, X_OK) == 0 ? binary : program, "--command-line-only=yes",
				 "--vgdb=no", "--trace-children=yes", "--vex-guest-chase=no"));
	return 0;
}

void profiling_end_helper(struct profiling *profiling)
{
	struct diag ignored;
	if (profiling->helper == 0)
		return;
	closep(&profiling->helper_fd);
	spawn_wait(profiling->helper, &ignored);
	profiling->helper = 0;
}

void profiling_free(struct profiling *profiling)
{
	profiling_end_helper(profiling);
	file_remove_scratch(&profiling->folder);
	array_free(&profiling->prefix);
	arena_free(&profiling->arena);
}
