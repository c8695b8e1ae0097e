/* googletest.c: GoogleTest. Its cases are measured together, through hooks/googletest.c, and the command then
 * gets no flag unless only some cases are wanted. A program goes apart if the hook cannot see its first uses
 * or would change what it does. It still gets the hook there if it can take one, so that its counts are the
 * same either way. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/cxx.h"
#include "harness/program.h"
#include "util/cleanup.h"
#include "util/text.h"
#include "util/variables.h"

#define FLAG "--gtest_"

enum {
	FILTER_MAX_BYTES = 100 * 1000 /* the kernel takes no word of more than 128 KiB */
};

struct googletest {
	struct cxx_linking linking;
	bool is_together;
};

/* The value of the last such flag, "1" if it has none, or else that of the variable; NULL without either. */
static const char *option(const struct harness_call *call, const char *flag, const char *variable)
{
	const char *value = variables_get(call->variables, variable);

	for (const char *const *word = call->command + 1; *word; word++) {
		const char *rest = text_after_prefix(*word, flag);
		if (rest && (!*rest || *rest == '='))
			value = *rest ? rest + 1 : "1";
	}
	return value;
}

static bool has_own_flags(const struct harness_call *call)
{
	for (const char *const *word = call->command + 1; *word; word++)
		if (text_after_prefix(*word, FLAG))
			return true;
	return false;
}

/* A program of benchmarks often borrows GoogleTest's assertions. */
static bool recognise(struct harness_call *call)
{
	if (!cxx_contains(call, WORDS("GTEST_SHARD_STATUS_FILE", "Global test environment set-up."),
			  WORDS("_ZN7testing8internal23MakeAndRegisterTestInfo", "_ZN7testing8UnitTest3RunEv",
				"libgtest_main.so", "libgmock_main.so")))
		return false;
	return has_own_flags(call) ||
	       cxx_contains(call, WORDS("Running main() from "), WORDS("libgtest_main", "libgmock_main")) ||
	       !harness_google_benchmark.recognise(call);
}

/* A library that is opened later is a first use which the hook cannot leave out, and LD_BIND_NOW could keep
 * it from loading. Those of the system are left out of this, since many of them could and few do. */
static bool opens_libraries(struct harness_call *call, const struct cxx_linking *linking)
{
	ARRAY_FOREACH(path, &linking->libraries)
		if (!text_matches_any(WORDS("/lib/*", "/lib64/*", "/usr/lib*", "*/libstdc++.so*"), *path) &&
		    cxx_library_mentions(*path, "dlopen"))
			return true;
	return program_mentions(call, ".dynstr", "dlopen");
}

static int inspect(struct harness_call *call, struct googletest **ret, struct diag *diag)
{
	if (!call->state) {
		struct googletest *state = arena_alloc(&call->arena, 1, sizeof(*state));
		const char *server = option(call, FLAG "stream_result_to", "GTEST_STREAM_RESULT_TO");

		TRY(cxx_read_linking(call, &state->linking, diag));
		state->is_together = state->linking.binds_now && !server &&
				     (program_mentions(call, ".dynstr", "libstdc++.so") ||
				      program_mentions(call, ".dynstr", "libc++.so")) &&
				     !opens_libraries(call, &state->linking);
		call->state = state;
	}
	*ret = call->state;
	return 0;
}

static void forget_shards(struct harness_command *command)
{
	string_list_extend(&command->changes, WORDS("GTEST_TOTAL_SHARDS", "GTEST_SHARD_INDEX"));
}

/* Of two flags, the later one counts. */
static void leave_no_trace(struct harness_command *command)
{
	forget_shards(command);
	string_list_extend(&command->changes, WORDS("GTEST_SHARD_STATUS_FILE", "TEST_PREMATURE_EXIT_FILE",
						    "GTEST_STREAM_RESULT_TO"));
	string_list_add(&command->words, FLAG "output=");
	for (size_t i = 1; i < command->words.count; i++)
		if (text_after_prefix(command->words.items[i], FLAG "stream_result_to="))
			command->words.items[i] = FLAG "output=";
}

/* RUN_ALL_TESTS() makes the file of a shard's status, whether or not it has a case to run. */
static int probe(struct harness_call *call, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	if (has_own_flags(call))
		return 0;
	TRY(harness_scratch(call, diag));

	const char *path = arena_printf(&call->arena, "%s/reached", call->scratch);
	string_list_extend(&command.words, call->command);
	string_list_extend(&command.changes, WORDS("GTEST_FILTER=-*", "GTEST_OUTPUT", "XML_OUTPUT_FILE",
						   "GTEST_STREAM_RESULT_TO"));
	words_add(&command.changes, &call->arena, "GTEST_SHARD_STATUS_FILE=%s", path);
	TRY(harness_capture(call, command.words.items, command.changes.items, &answer, diag));
	return access(path, F_OK) == 0 ? 0 : cxx_fail_unused(diag);
}

static bool is_disabled(const char *name)
{
	return text_matches_any(WORDS("DISABLED_*", "*/DISABLED_*"), name);
}

/* The list has a line "SUITE." and below it one for each case, indented, and a comment may follow either. It
 * includes the disabled cases and those of other shards. */
static void read_list(struct harness_call *call, char *text)
{
	const char *also = option(call, FLAG "also_run_disabled_tests", "GTEST_ALSO_RUN_DISABLED_TESTS");
	bool runs_disabled = also && !strchr("0fF", *also ?: '1');
	long n_shards = strtol(variables_get(call->variables, "GTEST_TOTAL_SHARDS") ?: "1", NULL, 10);
	long shard = strtol(variables_get(call->variables, "GTEST_SHARD_INDEX") ?: "0", NULL, 10);
	long n_dealt = 0;
	const char *suite = NULL;

	for (char *line; (line = strsep(&text, "\n"));) {
		char *comment = strstr(line, "  # ");
		if (comment)
			*comment = '\0';

		const char *name = text_after_prefix(line, "  ");
		if (!name)
			suite = text_ends_with(line, ".") ? line : NULL;
		else if (suite && (runs_disabled || (!is_disabled(suite) && !is_disabled(name))) &&
			 (n_shards < 2 || n_dealt++ % n_shards == shard))
			harness_add_case(call, arena_printf(&call->arena, "%s%s", suite, name));
	}
}

static int ask_for_list(struct harness_call *call, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	TRY(probe(call, diag));
	string_list_extend(&command.words, call->command);
	string_list_add(&command.words, FLAG "list_tests");
	leave_no_trace(&command);
	TRY(harness_ask(call, command.words.items, command.changes.items, &answer, diag));
	if (strstr(answer.out, "[==========] "))
		return cxx_fail_unused(diag);
	read_list(call, answer.out);
	return 0;
}

/* Without a list, all cases run, and only the wanted ones are counted. */
static int list(struct harness_call *call, struct diag *diag)
{
	struct googletest *state;

	TRY(inspect(call, &state, diag));

	int result = ask_for_list(call, diag);
	return state->is_together ? 0 : result;
}

/* A filter has no escapes. Such characters come only from RegisterTest() and the like. */
static void write_pattern(FILE *out, const char *name)
{
	for (; *name; name++)
		fputc(strchr("-:*", *name) ? '?' : *name, out);
}

/* Sets the filter to one case or, if only is NULL, to the wanted ones. */
static void add_filter(struct harness_call *call, const struct harness_case *only,
		       struct harness_command *command)
{
	AUTO_TEXT_BUFFER struct text_buffer filter = { 0 };
	FILE *out = text_buffer_open(&filter);
	size_t n_taken = 0;

	ARRAY_FOREACH(item, &call->cases)
		if (only ? item == only : item->is_wanted) {
			fputs(n_taken++ ? ":" : "", out);
			write_pattern(out, item->name);
		}
	text_buffer_flush(&filter);
	if (!only && (n_taken == call->cases.count || filter.size > FILTER_MAX_BYTES))
		return;
	words_add(&command->words, &call->arena, FLAG "filter=%s", filter.bytes);
	forget_shards(command);
}

static int add_hook(struct harness_call *call, struct harness_command *command, struct diag *diag)
{
	const struct googletest *state = call->state;

	cxx_bind_now(call, &state->linking, command);
	return cxx_preload(call, "googletest.so", "", command, diag);
}

static int hook(struct harness_call *call, struct harness_command *command, struct diag *diag)
{
	struct googletest *state;

	TRY(inspect(call, &state, diag));
	if (!state->is_together)
		return 0;
	add_filter(call, NULL, command);
	TRY(add_hook(call, command, diag));
	return 1;
}

static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	const struct googletest *state = call->state;

	leave_no_trace(command);
	string_list_extend(&command->words, WORDS(FLAG "color=no", FLAG "shuffle=0"));
	if (times > 0)
		add_filter(call, item, command);
	else
		string_list_add(&command->words, FLAG "filter=perfward.no_case");
	return state->linking.takes_hooks ? add_hook(call, command, diag) : 0;
}

/* A program may have replaced the printer, so a missing line means nothing. */
static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	(void)call, (void)item;
	if (strstr(output, "[==========] ") && !strstr(output, "[==========] 1 test from"))
		return HARNESS_MISSED;
	return strstr(output, "[  SKIPPED ] 1 test") ? HARNESS_SKIPPED : HARNESS_RAN;
}

const struct harness harness_googletest = {
	.name = "GoogleTest",
	.slack = 10000,
	.recognise = recognise,
	.list = list,
	.hook = hook,
	.isolate = isolate,
	.outcome = outcome,
};
