/* google_benchmark.c: Google Benchmark. Each benchmark runs apart, and hooks/google_benchmark.c fixes its
 * iterations and counts its loop. A program that takes no hook is told its iterations instead, which needs
 * version 1.8. Every flag of this harness is a variable too, so the program is never given a flag. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "harness/cxx.h"
#include "harness/program.h"
#include "util/cleanup.h"
#include "util/text.h"

#define FLAG "--benchmark_"

struct google_benchmark {
	struct cxx_linking linking;
	bool is_hooked;
	unsigned times; /* of the last command that isolate() has made */
};

static bool recognise(struct harness_call *call)
{
	return cxx_contains(call,
			    WORDS("Failed to match any benchmarks against regex: ", "benchmark_out_format"),
			    WORDS("_ZN9benchmark22RunSpecifiedBenchmarks", "libbenchmark_main.so"));
}

static bool times_benchmarks(struct harness_call *call)
{
	return recognise(call) && !harness_googletest.recognise(call);
}

/* A flag would win over our variables. Returns the user's filter, or NULL. */
static const char *drop_flags(struct harness_call *call, struct harness_command *command)
{
	const char *filter = NULL;

	command->words.count = 0;
	for (const char *const *word = call->command; *word; word++)
		if (text_after_prefix(*word, FLAG))
			filter = text_after_prefix(*word, FLAG "filter=") ?: filter;
		else
			string_list_add(&command->words, *word);
	string_list_extend(&command->changes,
			   WORDS("BENCHMARK_OUT", "BENCHMARK_FORMAT", "BENCHMARK_REPETITIONS",
				 "BENCHMARK_DRY_RUN", "BENCHMARK_MIN_WARMUP_TIME", "BENCHMARK_PERF_COUNTERS",
				 "BENCHMARK_LIST_TESTS"));
	return filter;
}

/* The hook would never end a benchmark whose harness has lround() built in, as with -ffast-math. */
static bool calls_lround(struct harness_call *call, const struct cxx_linking *linking)
{
	ARRAY_FOREACH(path, &linking->libraries)
		if (strstr(*path, "/libbenchmark.so"))
			return cxx_library_mentions(*path, "lround");
	return program_mentions(call, ".dynstr", "lround");
}

/* The harness opens its report before it lists, which shows that the lines are its own. */
static int list(struct harness_call *call, struct diag *diag)
{
	struct google_benchmark *state = call->state = arena_alloc(&call->arena, 1, sizeof(*state));
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	TRY(cxx_read_linking(call, &state->linking, diag));
	state->is_hooked = state->linking.takes_hooks && calls_lround(call, &state->linking);
	TRY(harness_scratch(call, diag));

	const char *report = arena_printf(&call->arena, "%s/report", call->scratch);
	const char *filter = drop_flags(call, &command);
	if (filter)
		words_add(&command.changes, &call->arena, "BENCHMARK_FILTER=%s", filter);
	words_add(&command.changes, &call->arena, "BENCHMARK_OUT=%s", report);
	string_list_add(&command.changes, "BENCHMARK_LIST_TESTS=true");
	TRY(harness_capture(call, command.words.items, command.changes.items, &answer, diag));
	if (access(report, F_OK) < 0)
		return cxx_fail_unused(diag);
	for (char *text = answer.out, *line; (line = strsep(&text, "\n"));)
		if (*line) {
			struct harness_case *item = harness_add_case(call, line);
			item->detail = item->name;
			item->is_benchmark = true;
		}
	return cxx_finish_list(call, diag);
}

/* The harness puts a benchmark's own settings at the end of its name, as in "/threads:4". */
static unsigned long long setting_of(const char *name, const char *key, unsigned long long otherwise)
{
	for (const char *found; (found = strstr(name, key)); name = found + 1)
		otherwise = strtoull(found + strlen(key), NULL, 10);
	return otherwise;
}

static void add_filter(struct harness_call *call, const char *name, struct harness_command *command)
{
	AUTO_TEXT_BUFFER struct text_buffer pattern = { 0 };
	FILE *out = text_buffer_open(&pattern);

	for (; *name; name++)
		fprintf(out, strchr(".[\\()*+?{|^$", *name) ? "\\%c" : "%c", *name);
	words_add(&command->changes, &call->arena, "BENCHMARK_FILTER=^%s$", text_buffer_flush(&pattern));
}

static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	struct google_benchmark *state = call->state;
	const char *name = item->detail;

	state->times = times;
	drop_flags(call, command);
	add_filter(call, name, command);
	string_list_add(&command->changes, "BENCHMARK_FORMAT=json");
	if (!state->is_hooked) {
		words_add(&command->changes, &call->arena, "BENCHMARK_MIN_TIME=%ux", times);
		return 0;
	}
	string_list_add(&command->changes, "BENCHMARK_MIN_TIME=1000000000");
	cxx_bind_now(call, &state->linking, command);
	return cxx_preload(
		call, "google_benchmark.so",
		arena_printf(&call->arena, "%u %llu %llu %d", times, setting_of(name, "/threads:", 1),
			     setting_of(name, "/iterations:", 0) * setting_of(name, "/repeats:", 1),
			     !!strstr(name, "/min_time:")),
		command, diag);
}

static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	const struct google_benchmark *state = call->state;
	const char *iterations = arena_printf(&call->arena, "\"iterations\": %u,", state->times);
	const char *found = strstr(output, state->is_hooked ? HOOK_SUCCESS : iterations);

	/* A line of the list that matches no benchmark is something that main() has printed. */
	if (strstr(output, "Failed to match any") || strstr(output, "\"skipped\": true"))
		return HARNESS_SKIPPED;

	call->why_missed = strstr(output, "\"error_occurred\": true") ? "it ends with SkipWithError()" : NULL;

	/* No filter tells apart two benchmarks of one name. */
	if (!found || item->name != item->detail || call->why_missed)
		return HARNESS_MISSED;
	return state->is_hooked || !strstr(found + 1, iterations) ? HARNESS_RAN : HARNESS_MISSED;
}

const struct harness harness_google_benchmark = {
	.name = "Google Benchmark",
	.recognise = recognise,
	.times_benchmarks = times_benchmarks,
	.list = list,
	.isolate = isolate,
	.outcome = outcome,
};
