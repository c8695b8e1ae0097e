/* libtest.c: the harness that rustc links into a test binary. Its cases are measured apart, and the blank
 * asks for a name that no case can have. libtest cannot fix the iterations of a #[bench], so that is measured
 * as cargo test runs it: once, with its set-up. */
#include <string.h>

#include "harness/program.h"
#include "harness/rust_words.h"
#include "util/cleanup.h"
#include "util/text.h"

/* A program with "harness = false" may use parts of libtest, or a copy of it, but then lacks either its
 * parser of options or its source's path. That is kept in two parts, or perfward would itself pass for a test
 * binary. */
static bool recognise(struct harness_call *call)
{
	if (rust_is_only_asked(call))
		return false;
	return program_mentions(call, ".dynstr", "4test16test_main_static") ||
	       program_mentions(call, ".dynstr", "4test22test_main_static_abort") ||
	       (program_mentions(call, ".rodata", "argument for --test-threads must not be 0") &&
		program_mentions(call, ".rodata", arena_printf(&call->arena, "library/%s/src/", "test")));
}

/* cargo bench starts every test binary with --bench. Only one with a #[bench] has the code for their
 * statistics. */
static bool times_benchmarks(struct harness_call *call)
{
	return rust_has_word(call, "--bench") && recognise(call) &&
	       program_mentions(call, ".strtab", "4test5stats9winsorize");
}

/* Adds the names that the user's filters choose. With --bench alone, libtest lists the tests but runs none.
 */
static int ask_names(struct harness_call *call, const char *option, string_list *ret, struct diag *diag)
{
	bool runs_tests = !rust_has_word(call, "--bench") || rust_has_word(call, "--test");
	AUTO(harness_command_free) struct harness_command command = { 0 };

	string_list_extend(&command.words, WORDS(call->program, "--list", "--format=terse", option));
	rust_copy_words(call, WORDS("--logfile=*", "--format=*"), &command.words);
	return rust_ask_names(call, &command,
			      WORDS("*: benchmark", "*: bench", runs_tests ? "*: test" : NULL), ret, diag);
}

/* The list has the ignored cases too, and does not mark them. */
static int list(struct harness_call *call, struct diag *diag)
{
	AUTO_ARRAY string_list chosen = { 0 };
	AUTO_ARRAY string_list ignored = { 0 };

	TRY(ask_names(call, NULL, &chosen, diag));
	if (!rust_has_word(call, "--ignored") && !rust_has_word(call, "--include-ignored"))
		TRY(ask_names(call, "--ignored", &ignored, diag));
	ARRAY_FOREACH(name, &chosen)
		if (!string_list_contains(&ignored, *name))
			harness_add_case(call, *name);
	return 0;
}

/* The words are the same whatever the user's were, so that a filter or a format does not move a count. Only
 * capturing is kept as it was, since the case itself can tell. libtest compares the name with each other name
 * of its length, so the blank's has that length too. */
static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	char *name = arena_strdup(&call->arena, item->name);

	(void)diag;
	if (times == 0)
		memset(name, '?', strlen(name));
	command->words.count = 1;
	string_list_extend(&command->words, WORDS("--include-ignored", "--test-threads=1", "--format=terse",
						  "--color=never", "--exact", name));
	if (rust_has_word(call, "--nocapture") || rust_has_word(call, "--no-capture"))
		string_list_add(&command->words, "--nocapture");
	return 0;
}

static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	(void)call, (void)item;
	return strstr(output, "running 1 test\n") ? HARNESS_RAN : HARNESS_MISSED;
}

const struct harness harness_libtest = {
	.name = "libtest",
	.slack = 10 * 1000,
	.recognise = recognise,
	.times_benchmarks = times_benchmarks,
	.list = list,
	.isolate = isolate,
	.outcome = outcome,
};
