/* criterion.c: the benchmarks of Criterion, each measured apart under hooks/criterion.c, which describes how
 * the iterations are fixed. The hook must date back the very reading of the clock that opens Criterion's
 * loop, or the benchmark would never end. A trial, in which Criterion tells how long it thinks it has warmed
 * up, makes sure of that first. */
#include <string.h>

#include "harness/cxx.h"
#include "harness/hooks/contract.h"
#include "harness/program.h"
#include "harness/rust_words.h"
#include "util/cleanup.h"
#include "util/text.h"

enum {
	/* Criterion lists a longer name cut to about this many bytes, with three dots. */
	TITLE_BYTES = 100,

	/* The hook counts the loop alone, so more would only repeat the set-up of iter_batched(). */
	MOST_ITERATIONS = 10 * 1000,
};

/* As long as Criterion's 64 bits of nanoseconds allow, so that the real time of an iteration is nothing to
 * it. */
#define PROFILE_TIME_S 1e10

#define TRIAL_RESULT "Completed 1 iterations in "

struct criterion {
	const struct harness_case *tried; /* last */
	bool is_fit;
};

/* The help text is there only if the program hands Criterion its command line. It is kept in two parts, or
 * perfward would itself pass for such a program. */
static bool recognise(struct harness_call *call)
{
	return !rust_is_only_asked(call) &&
	       program_mentions(
		       call, ".rodata",
		       arena_printf(&call->arena, "This executable is a %s benchmark", "Criterion.rs"));
}

/* Otherwise it runs each benchmark once, as a test. */
static bool times_benchmarks(struct harness_call *call)
{
	return rust_has_word(call, "--bench") && !rust_has_word(call, "--test") && recognise(call);
}

/* Starts a command that benchmarks, and keeps it away from the results in target/criterion. */
static void begin_command(struct harness_call *call, struct harness_command *command)
{
	command->words.count = 0;
	string_list_extend(&command->words, WORDS(call->command[0], "--bench"));
	string_list_extend(&command->changes, WORDS("CARGO_CRITERION_PORT", "CRITERION_DEBUG"));
	words_add(&command->changes, &call->arena, "CRITERION_HOME=%s/criterion", call->scratch);
}

static int list(struct harness_call *call, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO(harness_command_free) struct harness_command hooked = { 0 };
	AUTO_ARRAY string_list names = { 0 };

	struct cxx_linking linking;
	TRY(cxx_read_linking(call, &linking, diag));
	if (!linking.takes_hooks)
		return diag_fail(
			diag, -ENOTSUP, "build the benchmarks for a target that ends in -gnu",
			"their iterations can be fixed only in a program that loads glibc and has no sanitizer");

	/* If the hook cannot be loaded, this is the last chance to measure the test as a whole. */
	TRY(cxx_preload(call, "criterion.so", "", &hooked, diag));
	TRY(harness_scratch(call, diag));
	call->state = arena_alloc(&call->arena, 1, sizeof(struct criterion));
	begin_command(call, &command);
	string_list_add(&command.words, "--list");
	rust_copy_words(call, WORDS("--bench", "--test", "--profile-time=*"), &command.words);
	TRY(rust_ask_names(call, &command, WORDS("*: benchmark", "*: bench"), &names, diag));
	ARRAY_FOREACH(name, &names)
		harness_add_case(call, *name)->is_benchmark = true;
	return 0;
}

/* The filter is a regular expression, since --exact came only with version 0.5. */
static const char *filter_of(const char *title, struct arena *arena)
{
	bool is_cut = strlen(title) >= TITLE_BYTES && text_ends_with(title, "...");
	const char *end = strchr(title, '\0') - (is_cut ? strlen("...") : 0);
	char *filter = arena_alloc(arena, 2 * strlen(title) + sizeof("^$"), 1);
	char *next = stpcpy(filter, "^");

	for (; title < end; title++) {
		if (strchr("\\.+*?()|[]{}^$", *title))
			*next++ = '\\';
		*next++ = *title;
	}
	*next = is_cut ? '\0' : '$';
	return filter;
}

/* The time by which the hook dates a reading back, so that the rest is enough for so many iterations. */
static double shift_ns(unsigned times)
{
	return PROFILE_TIME_S * 1e9 / (times + 1.5);
}

static int hook_command(struct harness_call *call, const struct harness_case *item, unsigned times,
			struct harness_command *command, struct diag *diag)
{
	begin_command(call, command);
	string_list_add(&command->words, filter_of(item->name, &call->arena));
	return cxx_preload(call, "criterion.so", arena_printf(&call->arena, "%.0f", shift_ns(times)), command,
			   diag);
}

/* Returns whether the first reading of the clock is Criterion's. */
static int try_warm_up(struct harness_call *call, const struct harness_case *item, struct diag *diag)
{
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	TRY(hook_command(call, item, MOST_ITERATIONS, &command, diag));
	string_list_extend(&command.changes, WORDS("CRITERION_DEBUG=1", "RUST_BACKTRACE=0"));
	TRY(harness_capture(call, command.words.items, command.changes.items, &answer, diag));

	const char *result = memmem(answer.out, answer.out_size, TRIAL_RESULT, strlen(TRIAL_RESULT));
	return result && strtod(result + strlen(TRIAL_RESULT), NULL) >= shift_ns(MOST_ITERATIONS + 1);
}

/* A benchmark that is not fit runs once as a test, so that it shows whether it fails. */
static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	struct criterion *state = call->state;
	int is_fit = state->tried == item ? state->is_fit : try_warm_up(call, item, diag);

	TRY(is_fit);
	*state = (struct criterion){ item, is_fit };
	TRY(hook_command(call, item, times, command, diag));
	if (is_fit)
		words_add(&command->words, &call->arena, "--profile-time=%.0f", PROFILE_TIME_S);
	else
		string_list_add(&command->words, "--test");
	return 0;
}

static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	const struct criterion *state = call->state;

	(void)item;
	call->why_missed =
		state->is_fit ? "Criterion's loop was not found among its readings of the clock"
			      : "it reads the clock before it calls iter(), or its name is not its alone";
	return strstr(output, HOOK_SUCCESS) ? HARNESS_RAN : HARNESS_MISSED;
}

const struct harness harness_criterion = {
	.name = "Criterion",
	.most_iterations = MOST_ITERATIONS,
	.recognise = recognise,
	.times_benchmarks = times_benchmarks,
	.list = list,
	.isolate = isolate,
	.outcome = outcome,
};
