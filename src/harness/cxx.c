/* cxx.c: the common part of GoogleTest, Google Benchmark, Catch2 and doctest. Their texts in a program show
 * that it contains a harness, but not that its main() runs it. So each harness first starts the program with
 * nothing but variables added, and gives it flags only when it has seen the harness at work. */
#include "harness/cxx.h"

#include <string.h>

#include "harness/program.h"
#include "util/cleanup.h"
#include "util/keyset.h"
#include "util/text.h"
#include "util/variables.h"

static bool imports_any(struct harness_call *call, const char *const *texts)
{
	for (; *texts; texts++)
		if (program_mentions(call, ".dynstr", *texts))
			return true;
	return false;
}

/* The name of this type is in every static C++ library. It is put together here, or perfward would have it.
 */
static bool is_cxx(struct harness_call *call)
{
	return imports_any(call, WORDS("libstdc++.so", "libc++.so")) ||
	       (program_has_section(call, ".gcc_except_table") &&
		program_mentions(call, ".rodata", arena_printf(&call->arena, "St%dbad_alloc", 9)));
}

bool cxx_contains(struct harness_call *call, const char *const *constants, const char *const *imports)
{
	if (imports_any(call, imports))
		return true;
	if (!is_cxx(call))
		return false;
	for (; *constants; constants++)
		if (!program_mentions(call, ".rodata", *constants))
			return false;
	return true;
}

/* A line is "\tNAME => PATH (ADDRESS)". */
static void add_libraries(struct harness_call *call, const char *trace, string_list *ret)
{
	AUTO_ARRAY string_list paths = { 0 };

	for (const char *path = trace, *end; (path = strstr(path, " => ")); path = end) {
		path += strlen(" => ");
		end = strstr(path, " (0x") ?: strchr(path, '\0');
		string_list_add(&paths, arena_strndup(&call->arena, path, end - path));
	}
	if (paths.count > 0)
		*ret = (string_list){ arena_copy(&call->arena, paths.items, paths.count, sizeof(char *)),
				      paths.count };
}

/* Only glibc's linker knows the variables that ask it, and any other would run the program. A sanitizer's
 * runtime insists on coming first, or stands in for the same functions as a hook. */
int cxx_read_linking(struct harness_call *call, struct cxx_linking *ret, struct diag *diag)
{
	AUTO_CAPTURE struct capture trace = { 0 };

	*ret = (struct cxx_linking){ 0 };
	if (!program_mentions(call, ".interp", "ld-linux") ||
	    imports_any(call,
			WORDS("__asan_init", "__tsan_init", "__msan_init", "__hwasan_init", "liblsan")) ||
	    strstr(variables_get(call->variables, "LD_PRELOAD") ?: "", "san."))
		return 0;
	TRY(harness_ask(call, call->command, WORDS("LD_TRACE_LOADED_OBJECTS=1", "LD_BIND_NOW=1", "LD_WARN=1"),
			&trace, diag));
	ret->takes_hooks = true;
	ret->binds_now = !strstr(trace.out, "undefined symbol") && !strstr(trace.err, "undefined symbol");
	add_libraries(call, trace.out, &ret->libraries);
	return 0;
}

bool cxx_library_mentions(const char *path, const char *text)
{
	AUTO(harness_call_close) struct harness_call library = { .program = path };
	return program_mentions(&library, ".dynstr", text);
}

void cxx_bind_now(struct harness_call *call, const struct cxx_linking *linking,
		  struct harness_command *command)
{
	if (linking->binds_now && !variables_get(call->variables, "LD_BIND_NOW"))
		string_list_add(&command->changes, "LD_BIND_NOW=" HOOK_BINDS_NOW);
}

int cxx_preload(struct harness_call *call, const char *hook, const char *setting,
		struct harness_command *command, struct diag *diag)
{
	const char *path;

	TRY(harness_find_hook(call, hook, &path, diag));
	if (strpbrk(path, " :"))
		return diag_fail(diag, -EINVAL, "install perfward in a folder without blanks and colons",
				 "LD_PRELOAD cannot name '%s'", path);
	harness_prepend(call, command, "LD_PRELOAD", path, ':');
	words_add(&command->changes, &call->arena, HOOK_SETTING "=%s/%s", basename(call->command[0]),
		  setting);
	return 0;
}

int cxx_fail_unused(struct diag *diag)
{
	return diag_fail(diag, -ENOTSUP, "set 'cases = no' for this test",
			 "the program was not seen to hand its command line to that harness");
}

int cxx_probe(struct harness_call *call, const struct cxx_linking *linking, const char *setting,
	      const char *const *signs, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };
	const char *const *success = WORDS(HOOK_SUCCESS);

	string_list_extend(&command.words, call->command);
	if (linking->takes_hooks)
		TRY(cxx_preload(call, "probe.so", setting, &command, diag));
	TRY(harness_capture(call, command.words.items, command.changes.items, &answer, diag));
	for (const char *const *sign = linking->takes_hooks ? success : signs; *sign; sign++)
		if (memmem(answer.out, answer.out_size, *sign, strlen(*sign)))
			return 0;
	return cxx_fail_unused(diag);
}

char *cxx_next_text(const char **cursor, const char *opening, const char *closing, struct arena *arena)
{
	static const char *const entities[][2] = {
		{ "&lt;", "<" }, { "&gt;", ">" }, { "&quot;", "\"" }, { "&amp;", "&" }
	};
	const char *start = strstr(*cursor, opening);
	const char *end = start ? strstr(start += strlen(opening), closing) : NULL;

	if (!end)
		return NULL;
	*cursor = end;

	char *text = arena_strndup(arena, start, end - start);
	for (size_t i = 0; i < LENGTH(entities); i++)
		text = arena_replace(arena, text, entities[i][0], entities[i][1]);
	return text;
}

int cxx_finish_list(struct harness_call *call, struct diag *diag)
{
	AUTO_KEYSET struct keyset names = { 0 };
	struct {
		size_t in_all, so_far;
	} *uses = arena_alloc(&call->arena, call->cases.count + 1, sizeof(*uses));
	size_t index;

	if (call->cases.count == 0)
		return diag_fail(diag, -ENOENT, "set 'cases = no' for this test",
				 "the program lists no case");
	ARRAY_FOREACH(item, &call->cases) {
		keyset_add(&names, item->name, &index);
		uses[index].in_all++;
	}
	ARRAY_FOREACH(item, &call->cases)
		if (keyset_find(&names, item->name, &index) && uses[index].in_all > 1)
			item->name = arena_printf(&call->arena, "%s (%zu of %zu)", item->name,
						  ++uses[index].so_far, uses[index].in_all);
	return 0;
}
