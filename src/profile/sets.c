/* sets.c: turns the --stat, --record and --report options into the words for each perf, and refuses those
 * options of perf's that would undo ours. */
#include "profile/profile.h"

#include <ctype.h>
#include <string.h>

#include "util/shell.h"
#include "util/text.h"

#define LABEL_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."

enum {
	LABEL_MAX_BYTES = 64
};

/* perf's options that would undo ours. A letter also stands for "-oFILE". */
static const struct {
	const char *option;
	const char *hint;
} reserved[] = {
	{ "-o", "name the folder with perfward's --output" },
	{ "--output", "name the folder with perfward's --output" },
	{ "--switch-output", "each label has one data file" },
	{ "--log-fd", "each label has one data file" },
	{ "-p", "use perfward's --pid" },
	{ "--pid", "use perfward's --pid" },
	{ "-D", "perfward starts and stops perf itself" },
	{ "--delay", "perfward starts and stops perf itself" },
	{ "--control", "perfward starts and stops perf itself" },
	{ "--", "give the command after perfward's own --" },
};

/* If *spec starts with "LABEL=", moves it past that and gives the label. Otherwise *ret is left alone. */
static int take_label(const char **spec, struct arena *arena, const char **ret, struct diag *diag)
{
	size_t length = strspn(*spec, LABEL_CHARACTERS);
	if (**spec == '-' || (*spec)[length] != '=')
		return 0;
	if (!isalnum((unsigned char)**spec) || length > LABEL_MAX_BYTES)
		return diag_fail(diag, -EINVAL,
				 "start it with a letter or digit, and keep it to 64 characters",
				 "'%.*s' is not a valid label", (int)length, *spec);
	*ret = arena_strndup(arena, *spec, length);
	*spec += length + 1;
	return 0;
}

static int check_words(const struct profile_set *set, struct diag *diag)
{
	ARRAY_FOREACH(word, &set->words) {
		for (size_t i = 0; i < LENGTH(reserved); i++) {
			const char *rest = text_after_prefix(*word, reserved[i].option);
			if (rest && (!*rest || *rest == '=' || reserved[i].option[1] != '-'))
				return diag_fail(diag, -EINVAL, reserved[i].hint,
						 "set '%s' cannot have perf's %s", set->label,
						 reserved[i].option);
		}
	}
	return 0;
}

static int add_set(struct profile_sets *sets, bool records, const char *spec, struct diag *diag)
{
	if (sets->count == PROFILE_MAX_SETS)
		return diag_fail(diag, -E2BIG, NULL, "there can be at most %d sets", PROFILE_MAX_SETS);
	struct profile_set *set = &sets->items[sets->count++];
	set->records = records;
	set->label = set->verb = records ? "record" : "stat";
	TRY(take_label(&spec, &sets->arena, &set->label, diag));
	for (const struct profile_set *other = sets->items; other < set; other++)
		if (text_equal(other->label, set->label))
			return diag_fail(diag, -EINVAL,
					 "give each its own, as in --stat 'faults=page-faults'",
					 "two sets have the label '%s'", set->label);

	/* perf record would otherwise copy every binary that it meets into ~/.debug. */
	string_list_add(&set->words, records ? "--no-buildid-cache" : "-x;");
	spec += strspn(spec, " \t\n");
	if (*spec && *spec != '-')
		string_list_add(&set->words, "-e");
	TRY(shell_split(spec, &sets->arena, &set->words, diag));
	return check_words(set, diag);
}

static int add_report(struct profile_sets *sets, const char *spec, struct diag *diag)
{
	const char *options = spec;
	const char *label = NULL;
	bool used = false;

	TRY(take_label(&options, &sets->arena, &label, diag));
	for (struct profile_set *set = sets->items; set < sets->items + sets->count; set++) {
		if (!set->records || (label && !text_equal(label, set->label)))
			continue;
		TRY(shell_split(options, &sets->arena, &set->report_words, diag));
		used = true;
	}
	if (!used)
		return diag_fail(diag, -EINVAL, "its label must be that of a --record",
				 "--report '%s' belongs to no set", spec);
	return 0;
}

int profile_sets_parse(const struct profile_options *options, struct profile_sets *sets, struct diag *diag)
{
	ARRAY_FOREACH(spec, &options->stats)
		TRY(add_set(sets, false, *spec, diag));
	ARRAY_FOREACH(spec, &options->records)
		TRY(add_set(sets, true, *spec, diag));
	if (sets->count == 0)
		TRY(add_set(sets, true, "-g", diag));
	ARRAY_FOREACH(spec, &options->reports)
		TRY(add_report(sets, *spec, diag));
	return 0;
}

void profile_sets_free(struct profile_sets *sets)
{
	for (size_t i = 0; i < sets->count; i++) {
		array_free(&sets->items[i].words);
		array_free(&sets->items[i].report_words);
	}
	arena_free(&sets->arena);
}
