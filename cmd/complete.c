/* complete.c: perfward complete, which tells a shell what can follow a partial command line. It reads the
 * tables of verbs and options, and the scripts in completions/ only relay its answer. */
#include <string.h>

#include "options.h"
#include "util/text.h"

/* What a value is, by how the name that --help gives it ends. */
static const struct {
	const char *ending;
	const char *kind;
} value_kinds[] = {
	{ "FILE", "files" },  { "FILE…", "files" },   { "FILE.html", "files" },  { "PATH", "files" },
	{ "DIR", "folders" }, { "REV", "revisions" }, { "[REMOTE]", "remotes" },
};

static void offer(const char *typed, const char *word, const char *description)
{
	if (text_after_prefix(word, typed))
		printf("%s\t%s\n", word, description);
}

static void offer_verbs(const char *typed)
{
	puts("words");
	for (const struct verb *const *verb = verbs; *verb; verb++)
		offer(typed, (*verb)->name, (*verb)->summary);
	if (typed[0] == '-') {
		offer(typed, "--help", "list the verbs");
		offer(typed, "--version", "name this release");
	}
}

static void offer_options(const struct option_list *options, const char *typed)
{
	puts("words");
	for (size_t i = 0; i < options->count; i++) {
		char word[64];
		snprintf(word, sizeof(word), "--%s", options->items[i].name);
		offer(typed, word, options->items[i].help);
	}
	offer(typed, "--help", "show this help");
}

static void offer_by_name(const char *name)
{
	for (size_t i = 0; name && i < LENGTH(value_kinds); i++) {
		if (text_ends_with(name, value_kinds[i].ending)) {
			puts(value_kinds[i].kind);
			return;
		}
	}
	puts("words");
}

static void offer_values(const struct option_spec *option, const char *typed)
{
	if (!option || !option->choices) {
		offer_by_name(option ? option->argument : NULL);
		return;
	}
	puts("words");
	for (const char *choice = option->choices; *choice; choice += *choice == '|') {
		int length = (int)strcspn(choice, "|");
		if (strncmp(choice, typed, strlen(typed)) == 0)
			printf("%.*s\n", length, choice);
		choice += length;
	}
}

/* name ends at a '=' or with the text. */
static const struct option_spec *find_long(const struct option_list *options, const char *name)
{
	for (size_t i = 0; i < options->count; i++) {
		const char *rest = text_after_prefix(name, options->items[i].name);
		if (rest && (!*rest || *rest == '='))
			return &options->items[i];
	}
	return NULL;
}

static const struct option_spec *find_letter(const struct option_list *options, char letter)
{
	for (size_t i = 0; i < options->count; i++)
		if (options->items[i].letter == letter)
			return &options->items[i];
	return NULL;
}

/* The option whose value is the word after this one, as for "--name" and "-sn" but not "-nparse". */
static const struct option_spec *awaiting_value(const struct option_list *options, const char *word)
{
	if (text_after_prefix(word, "--")) {
		const struct option_spec *option = find_long(options, word + 2);
		return option && option->type != OPTION_FLAG && !strchr(word, '=') ? option : NULL;
	}
	for (const char *letter = word + 1; *letter; letter++) {
		const struct option_spec *option = find_letter(options, *letter);
		if (option && option->type != OPTION_FLAG)
			return letter[1] ? NULL : option;
	}
	return NULL;
}

/* words[0] is the verb, and words[last] is being typed. */
static void complete_verb(const struct verb *verb, const char *const *words, size_t last)
{
	struct option_list options;
	const struct option_spec *awaiting = NULL;
	bool options_ended = false;
	bool ends_in_driver = verb->operands && strstr(verb->operands, "-- DRIVER");

	options_list(verb, &options);
	for (size_t i = 1; i <= last; i++) {
		bool is_operand = !awaiting && (options_ended || words[i][0] != '-');
		if (is_operand && (verb->takes_command || (options_ended && ends_in_driver))) {
			printf("command %zu\n", i + 1);
			return;
		}
		if (i == last)
			break;
		options_ended |= !awaiting && text_equal(words[i], "--");
		awaiting = awaiting || is_operand ? NULL : awaiting_value(&options, words[i]);
	}

	const char *typed = words[last];
	if (awaiting)
		offer_values(awaiting, typed);
	else if (options_ended || typed[0] != '-')
		offer_by_name(verb->operands);
	else if (text_after_prefix(typed, "--") && strchr(typed, '='))
		offer_values(find_long(&options, typed + 2), strchr(typed, '=') + 1);
	else
		offer_options(&options, typed);
}

static int complete_main(void *arguments, const char *const *words, struct diag *diag)
{
	(void)arguments, (void)diag;
	size_t last = 0;
	while (words[last + 1])
		last++;

	if (last == 0 || (last == 1 && text_equal(words[0], "help"))) {
		offer_verbs(words[last]);
		return 0;
	}
	for (const struct verb *const *verb = verbs; *verb; verb++)
		if (text_equal((*verb)->name, words[0]))
			complete_verb(*verb, words, last);
	return 0;
}

const struct verb verb_complete = {
	.name = "complete",
	.operands = "-- WORD…",
	.summary = "continue a partial command line (the shells call this)",
	.description = "Takes the words after 'perfward', of which the last is being typed. The first\n"
		       "line printed says what belongs there: files, folders, revisions, remotes,\n"
		       "'command N' for a command that starts at the Nth word, or words. Those follow\n"
		       "one to a line, with any description after a tab.\n",
	.examples = "perfward complete -- check --format j\n",
	.least_operands = 1,
	.main = complete_main,
};
