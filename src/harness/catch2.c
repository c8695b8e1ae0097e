/* catch2.c: Catch2, in versions 2 and 3, whose cases are measured apart. A case is chosen by its name. The
 * harness ignores the case of letters there, and takes a star at either end for a wildcard even after a
 * backslash, so the other cases that such a name matches are excluded by theirs. */
#include <stdlib.h>
#include <string.h>

#include "harness/cxx.h"
#include "harness/program.h"
#include "util/cleanup.h"
#include "util/text.h"

struct catch2 {
	struct cxx_linking linking;
	bool is_version_2;
};

struct listed {
	const char *name;
	const char *tags; /* version 3 lets cases of one name differ in these */
};

/* Which commands keep an option of the user's. */
enum use {
	FOR_NONE,
	FOR_LIST,
	FOR_ALL
};

/* Any other option is kept by all. */
static const struct option {
	const char *letter, *name;
	bool has_value;
	enum use use;
} options[] = {
	{ "-o", "--out", true, FOR_NONE },
	{ "-r", "--reporter", true, FOR_NONE },
	{ "-w", "--warn", true, FOR_NONE },
	{ "-d", "--durations", true, FOR_NONE },
	{ "-D", "--min-duration", true, FOR_NONE },
	{ "-v", "--verbosity", true, FOR_NONE },
	{ NULL, "--use-colour", true, FOR_NONE },
	{ NULL, "--colour-mode", true, FOR_NONE },
	{ NULL, "--wait-for-keypress", true, FOR_NONE },
	{ NULL, "--allow-running-no-tests", false, FOR_NONE },
	{ NULL, "--order", true, FOR_LIST },
	{ "-f", "--input-file", true, FOR_LIST },
	{ NULL, "--shard-count", true, FOR_LIST },
	{ NULL, "--shard-index", true, FOR_LIST },
	{ "-s", "--success", false, FOR_ALL },
	{ "-b", "--break", false, FOR_ALL },
	{ "-e", "--nothrow", false, FOR_ALL },
	{ "-i", "--invisibles", false, FOR_ALL },
	{ "-a", "--abort", false, FOR_ALL },
	{ "-#", "--filenames-as-tags", false, FOR_ALL },
	{ NULL, "--skip-benchmarks", false, FOR_ALL },
	{ NULL, "--benchmark-no-analysis", false, FOR_ALL },
};

static bool recognise(struct harness_call *call)
{
	return cxx_contains(call, WORDS(" is a Catch", "For more detailed usage please see the project docs"),
			    WORDS("_ZN5Catch7AutoReg", "_ZN5Catch7Session"));
}

/* Catch2 takes any of these characters between an option and its value. */
#define BEFORE_VALUE " :="

static bool is_option(const char *word, const char *name)
{
	const char *rest = name ? text_after_prefix(word, name) : NULL;
	return rest && strchr(BEFORE_VALUE, *rest);
}

static struct option option_of(const char *word)
{
	if (*word != '-')
		return (struct option){ .use = FOR_LIST };
	for (size_t i = 0; i < LENGTH(options); i++)
		if (is_option(word, options[i].letter) || is_option(word, options[i].name))
			return options[i];
	return (struct option){ .has_value = true, .use = FOR_ALL };
}

static bool has_option(const struct harness_command *command, const char *name)
{
	ARRAY_FOREACH(word, &command->words)
		if (is_option(*word, name))
			return true;
	return false;
}

/* Version 3 would draw a new seed for each command, and its blank would then sort and print another. */
static void start_command(struct harness_call *call, enum use use, struct harness_command *command)
{
	const struct catch2 *state = call->state;

	command->words.count = 0;
	string_list_add(&command->words, call->command[0]);
	for (const char *const *word = call->command + 1; *word;) {
		struct option option = option_of(*word);
		bool takes_next =
			option.has_value && !strpbrk(*word, BEFORE_VALUE) && word[1] && *word[1] != '-';
		for (const char *const *end = word + 1 + takes_next; word < end; word++)
			if (option.use >= use)
				string_list_add(&command->words, *word);
	}
	if (!state->is_version_2 && !has_option(command, "--rng-seed"))
		string_list_extend(&command->words, WORDS("--rng-seed", "1"));
	if (!has_option(command, "--order"))
		string_list_extend(&command->words, WORDS("--order", "decl"));
	string_list_add(&command->changes, "XML_OUTPUT_FILE");
}

static void add_case(struct harness_call *call, const char *name, const char *tags)
{
	struct harness_case *item = harness_add_case(call, name);
	item->detail =
		arena_copy(&call->arena, &(struct listed){ item->name, tags }, 1, sizeof(struct listed));
}

/* A line is "NAME\t@PLACE", and a name that starts with # is in quotes. */
static void read_list_2(struct harness_call *call, char *text)
{
	for (char *line; (line = strsep(&text, "\n"));) {
		char *end = strstr(line, "\t@");
		bool is_quoted = text_after_prefix(line, "\"#");
		if (end) {
			end[-is_quoted] = '\0';
			add_case(call, line + is_quoted, "");
		}
	}
}

static void read_list_3(struct harness_call *call, const char *text)
{
	for (const char *name; (name = cxx_next_text(&text, "<Name>", "</Name>", &call->arena));) {
		AUTO_FREE char *rest = text_copy_n(text, (strstr(text, "</TestCase>") ?: text) - text);
		add_case(call, name,
			 cxx_next_text(&(const char *){ rest }, "<Tags>", "</Tags>", &call->arena) ?: "");
	}
}

/* Version 2 ends with the number of cases as its status. */
static int list(struct harness_call *call, struct diag *diag)
{
	struct catch2 *state = call->state = arena_alloc(&call->arena, 1, sizeof(*state));
	AUTO(harness_command_free) struct harness_command command = { 0 };
	AUTO_CAPTURE struct capture answer = { 0 };

	state->is_version_2 = program_mentions(call, ".rodata", " is a Catch v");
	TRY(cxx_read_linking(call, &state->linking, diag));
	TRY(cxx_probe(call, &state->linking, PROBE_CATCH2,
		      WORDS("All tests passed (", "\ntest cases: ", "<Catch"), diag));
	start_command(call, FOR_LIST, &command);
	string_list_extend(&command.words, state->is_version_2 ? WORDS("--list-test-names-only", "-v", "high")
							       : WORDS("--list-tests", "-r", "xml"));
	TRY(harness_capture(call, command.words.items, command.changes.items, &answer, diag));
	if (state->is_version_2)
		read_list_2(call, answer.out);
	else
		read_list_3(call, answer.out);
	return cxx_finish_list(call, diag);
}

/* Whether a name, taken as a pattern, matches another. */
static bool matches(const char *pattern, const char *name)
{
	bool is_open_before = *pattern == '*';
	bool is_open_after = text_ends_with(pattern += is_open_before, "*");
	size_t length = strlen(pattern) - is_open_after;

	for (const char *start = name; start == name || (is_open_before && start[-1]); start++)
		if (strncasecmp(start, pattern, length) == 0 && (is_open_after || !start[length]))
			return true;
	return false;
}

static void write_name(FILE *out, const char *before, const char *name)
{
	fprintf(out, "%s\"", before);
	for (; *name; name++)
		fprintf(out, strchr("\\\",", *name) ? "\\%c" : "%c", *name);
	fputc('"', out);
}

static void add_filter(struct harness_call *call, const struct listed *own, struct harness_command *command)
{
	AUTO_TEXT_BUFFER struct text_buffer filter = { 0 };
	FILE *out = text_buffer_open(&filter);

	write_name(out, "", own->name);
	ARRAY_FOREACH(item, &call->cases) {
		const struct listed *other = item->detail;
		if (other == own || !matches(own->name, other->name))
			continue;
		if (matches(other->name, own->name))
			fputs(own->tags, out);
		else
			write_name(out, "~", other->name);
	}
	words_add(&command->words, &call->arena, "%s", text_buffer_flush(&filter));
}

static int isolate(struct harness_call *call, const struct harness_case *item, unsigned times,
		   struct harness_command *command, struct diag *diag)
{
	const struct catch2 *state = call->state;

	(void)diag;
	start_command(call, FOR_ALL, command);
	string_list_extend(&command->changes,
			   WORDS("BAZEL_TEST", "TESTBRIDGE_TEST_ONLY", "TEST_TOTAL_SHARDS"));
	string_list_extend(&command->words, WORDS("-r", "console"));
	if (!state->is_version_2)
		string_list_add(&command->words, "--allow-running-no-tests");
	if (times > 0)
		add_filter(call, item->detail, command);
	else
		string_list_add(&command->words, "\"\x7f\""); /* no case has this name */
	cxx_bind_now(call, &state->linking, command);
	return 0;
}

/* The clock decides how often a BENCHMARK runs, so a case that has one has no count. */
static enum harness_outcome outcome(struct harness_call *call, const struct harness_case *item,
				    const char *output)
{
	static const char heading[] = "\ntest cases:";
	const char *totals = strstr(output, heading);

	(void)call, (void)item;
	if (strstr(output, "\nbenchmark name "))
		return HARNESS_MISSED;
	if (!totals)
		return strstr(output, " in 1 test case)") ? HARNESS_RAN : HARNESS_MISSED;
	if (strtol(totals + strlen(heading), NULL, 10) != 1)
		return HARNESS_MISSED;
	return memmem(totals, strcspn(totals + 1, "\n") + 1, "1 skipped", strlen("1 skipped"))
		       ? HARNESS_SKIPPED
		       : HARNESS_RAN;
}

const struct harness harness_catch2 = {
	.name = "Catch2",
	.slack = 10000,
	.recognise = recognise,
	.list = list,
	.isolate = isolate,
	.outcome = outcome,
};
