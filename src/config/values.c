/* values.c: the types of value that a key of perfward.ini can have. Each type has a function that checks the
 * text and fills the field, and a style that says what quotes and comment signs mean in it. */
#include <ctype.h>
#include <string.h>

#include "config/keys.h"
#include "model/run.h"
#include "model/unit.h"
#include "util/cleanup.h"
#include "util/number.h"
#include "util/shell.h"
#include "util/text.h"

#define BLANKS " \t"
#define LIST_SEPARATORS BLANKS ","
#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"

int config_claim(struct config_reader *reader, const char *what, const char *name, struct diag *diag)
{
	AUTO_FREE char *claim = text_printf("%d %s %s", reader->section_line, what, name);

	size_t index;
	bool is_new = keyset_add(&reader->claims, claim, &index);
	if (!is_new)
		return diag_fail(diag, -EINVAL, "keep one of them, or start a new section between them",
				 "%s '%.200s' was already given on line %d", what, name,
				 reader->claim_lines.items[index]);
	ARRAY_PUSH(&reader->claim_lines, reader->line);
	return 0;
}

static char *find_comment(char *value)
{
	for (char *mark = value; (mark = strpbrk(mark, ";#")); mark++)
		if (mark == value || isblank((unsigned char)mark[-1]))
			return mark;
	return NULL;
}

/* The closing quote, if value is quoted text and nothing but a comment follows. */
static char *find_closing_quote(char *value)
{
	char *closing = *value == '"' || *value == '\'' ? strchr(value + 1, *value) : NULL;
	if (!closing)
		return NULL;
	char next = closing[1 + strspn(closing + 1, BLANKS)];
	return !next || next == ';' || next == '#' ? closing : NULL;
}

int config_value_unwrap(enum value_style style, char **value, struct diag *diag)
{
	if (style == VALUE_VERBATIM)
		return 0;

	char *closing = find_closing_quote(*value);
	if (closing) {
		*closing = '\0';
		(*value)++;
		return 0;
	}

	char *comment = find_comment(*value);
	if (!comment)
		return 0;
	if (style == VALUE_TEXT)
		return diag_fail(diag, -EINVAL,
				 "put the value in quotes, or the comment on a line of its own",
				 "'%.200s' could be a comment or part of the value", comment);
	*comment = '\0';
	*value = text_trim(*value);
	return 0;
}

static int refuse(const struct config_key *key, const char *value, const char *wanted, struct diag *diag)
{
	return diag_fail(diag, -EINVAL, NULL, "'%s' takes %s, not '%.200s'", key->name, wanted, value);
}

static int read_text(struct config_entry entry, struct diag *diag)
{
	(void)diag;
	*(const char **)entry.field = entry.value;
	return 0;
}

static int read_item(struct config_entry entry, struct diag *diag)
{
	(void)diag;
	string_list_add(entry.field, entry.value);
	return 0;
}

/* A shell would take a line in quotes for the name of one program. */
static int check_command(char *line, struct diag *diag)
{
	const char *closing = find_closing_quote(line);
	if (closing && line + strcspn(line, BLANKS) < closing)
		return diag_fail(
			diag, -EINVAL,
			"remove the quotes; for a program with a blank in its name, write 'exec' before them",
			"the whole command is in quotes: %.200s", line);
	return 0;
}

static int read_command(struct config_entry entry, struct diag *diag)
{
	TRY(check_command(entry.value, diag));
	return read_text(entry, diag);
}

static int read_name(struct config_entry entry, struct diag *diag)
{
	TRY(name_check(entry.key->name, entry.value, diag));
	return read_text(entry, diag);
}

static int read_spec(struct config_entry entry, struct diag *diag)
{
	((struct config_window *)entry.reader->record)->line = entry.reader->line;
	return read_text(entry, diag);
}

/* An address could name a program for git to start, or a place to write to. */
static int read_remote(struct config_entry entry, struct diag *diag)
{
	if (*entry.value == '-' || *entry.value == '.' ||
	    entry.value[strspn(entry.value, WORD_CHARACTERS "-.")])
		return refuse(entry.key, entry.value, "the name of a git remote, such as origin", diag);
	return read_text(entry, diag);
}

/* Returns the index of value among words. */
static int choose(const struct config_key *key, const char *value, const char *const *words,
		  struct diag *diag)
{
	struct nearest_word nearest = { .typed = value };
	for (int i = 0; words[i]; i++) {
		if (strcasecmp(value, words[i]) == 0)
			return i;
		text_offer_word(&nearest, words[i]);
	}

	AUTO_FREE char *all = text_shell_join(words);
	diag_set(diag, NULL, "'%s' cannot be '%.200s'", key->name, value);
	diag_hint(diag, "did you mean '%s'? It takes one of: %s", nearest.best, all);
	return -EINVAL;
}

static int read_choice(struct config_entry entry, struct diag *diag)
{
	char *rest = arena_strdup(&entry.reader->config->arena, entry.key->choices);
	const char **words = arena_alloc(&entry.reader->config->arena, strlen(rest) + 1, sizeof(*words));
	for (size_t i = 0; rest; i++)
		words[i] = strsep(&rest, "|");

	int index = choose(entry.key, entry.value, words, diag);
	TRY(index);
	*(const char **)entry.field = words[index];
	return 0;
}

static int read_switch(struct config_entry entry, struct diag *diag)
{
	int index = choose(entry.key, entry.value, WORDS("yes", "no", "true", "false", "on", "off", "1", "0"),
			   diag);
	TRY(index);
	*(bool *)entry.field = index % 2 == 0;
	return 0;
}

static int read_count(struct config_entry entry, struct diag *diag)
{
	quantity count;
	/* No point: "1.000" is a thousand to some. */
	if (strchr(entry.value, '.') || number_parse(entry.value, &count) < 0 || !number_is_whole(count) ||
	    count < entry.key->least || count > entry.key->most)
		return diag_fail(diag, -EINVAL, NULL, "'%s' takes a whole number from %d to %d, not '%.200s'",
				 entry.key->name, entry.key->least, entry.key->most, entry.value);
	*(int *)entry.field = (int)count;
	return 0;
}

/* Reads the number over zero that value starts with. Returns what follows it, or NULL. */
static const char *read_amount(const char *value, quantity *ret)
{
	char number[NUMBER_TEXT_MAX] = "";
	size_t length = strspn(value, "0123456789.");
	if (length >= sizeof(number))
		return NULL;
	memcpy(number, value, length);
	if (number_parse(number, ret) < 0 || *ret <= 0)
		return NULL;
	return value + length + strspn(value + length, BLANKS);
}

static int read_seconds(struct config_entry entry, struct diag *diag)
{
	enum {
		YEAR_S = 365 * 24 * 60 * 60
	};
	quantity amount;
	const char *unit = read_amount(entry.value, &amount);
	if (!unit || !unit_convert(&amount, *unit ? unit : NULL, "s") || amount > YEAR_S)
		return refuse(entry.key, entry.value, "a time over zero, such as 30, 2.5s or 10min", diag);
	*(double *)entry.field = (double)amount;
	return 0;
}

static int read_percent(struct config_entry entry, struct diag *diag)
{
	quantity amount = 0;
	if (strcasecmp(entry.value, "off") != 0 &&
	    (number_parse_percent(entry.value, &amount) < 0 || amount == 0))
		return refuse(entry.key, entry.value, "off, or a percentage over zero such as 3% or 0.5%",
			      diag);
	*(double *)entry.field = (double)amount;
	return 0;
}

static int check_variable_name(const struct config_key *key, const char *name, struct diag *diag)
{
	if (!*name || isdigit((unsigned char)*name) || name[strspn(name, WORD_CHARACTERS)])
		return refuse(key, name, "a variable's name, of letters, digits and '_'", diag);
	return 0;
}

static int read_variable_names(struct config_entry entry, struct diag *diag)
{
	for (char *name; (name = strtok_r(NULL, LIST_SEPARATORS, &entry.value));) {
		TRY(check_variable_name(entry.key, name, diag));
		TRY(config_claim(entry.reader, "variable", name, diag));
		string_list_add(entry.field, name);
	}
	return 0;
}

static int read_ways(struct config_entry entry, struct diag *diag)
{
	if (!entry.value[strspn(entry.value, LIST_SEPARATORS)])
		return refuse(entry.key, entry.value, "the names of ways", diag);
	for (char *name; (name = strtok_r(NULL, LIST_SEPARATORS, &entry.value));) {
		TRY(config_claim(entry.reader, "way", name, diag));
		ARRAY_PUSH(&entry.reader->way_uses, ((struct way_use){ name, entry.reader->line }));
		string_list_add(entry.field, name);
	}
	return 0;
}

static int read_words(struct config_entry entry, struct diag *diag)
{
	(void)diag;
	for (char *word; (word = strtok_r(NULL, LIST_SEPARATORS, &entry.value));)
		string_list_add(entry.field, word);
	return 0;
}

/* Cuts "NAME = REST" in two, leaving NAME in *value. */
static int split_pair(const struct config_key *key, char **value, char **ret_rest, struct diag *diag)
{
	if (find_closing_quote(*value))
		TRY(config_value_unwrap(VALUE_TEXT, value, diag));

	char *equals = strchr(*value, '=');
	if (!equals || equals == *value)
		return refuse(key, *value, "NAME=VALUE", diag);
	*equals = '\0';
	*value = text_trim(*value);
	*ret_rest = text_trim(equals + 1);
	return 0;
}

static int read_variable(struct config_entry entry, struct diag *diag)
{
	char *content;
	TRY(split_pair(entry.key, &entry.value, &content, diag));
	TRY(check_variable_name(entry.key, entry.value, diag));
	TRY(config_claim(entry.reader, "variable", entry.value, diag));
	TRY(config_value_unwrap(VALUE_TEXT, &content, diag));
	words_add(entry.field, &entry.reader->config->arena, "%s=%s", entry.value, content);
	return 0;
}

static int read_stat(struct config_entry entry, struct diag *diag)
{
	bool is_command = entry.key->type == &value_stat_command;
	bool is_number = entry.key->type == &value_stat_value;
	char *source;
	quantity number;

	TRY(split_pair(entry.key, &entry.value, &source, diag));
	TRY(name_check("statistic", entry.value, diag));
	TRY(config_claim(entry.reader, "statistic", entry.value, diag));
	TRY(config_value_unwrap(is_command  ? VALUE_VERBATIM
				: is_number ? VALUE_WORDS
					    : VALUE_TEXT,
				&source, diag));
	if (!*source)
		return diag_fail(diag, -EINVAL, NULL, "statistic '%.200s' has nothing after its '='",
				 entry.value);
	if (is_command)
		TRY(check_command(source, diag));
	if (is_number && number_parse(source, &number) < 0)
		return refuse(entry.key, source, "a number after the name, such as 1200 or 0.25", diag);
	words_add(entry.field, &entry.reader->config->arena, "%s=%s", entry.value, source);
	return 0;
}

/* gate knows a driver by its argv, so a line that only quotes words is split here, and needs no shell. */
static int read_driver(struct config_entry entry, struct diag *diag)
{
	struct config *config = entry.reader->config;
	string_list *words = entry.field;
	TRY(check_command(entry.value, diag));

	if (!shell_is_plain(entry.value) || !shell_starts_with_assignment(entry.value))
		return shell_add_words(entry.value, &config->arena, words, diag);
	string_list_add(words, "env");
	return shell_split(entry.value, &config->arena, words, diag);
}

const struct value_type value_choice = { read_choice, VALUE_WORDS };
const struct value_type value_command = { read_command, VALUE_VERBATIM };
const struct value_type value_count = { read_count, VALUE_WORDS };
const struct value_type value_driver = { read_driver, VALUE_VERBATIM };
const struct value_type value_flags = { read_text, VALUE_TEXT, .may_be_empty = true };
const struct value_type value_list = { read_item, VALUE_WORDS };
const struct value_type value_name = { read_name, VALUE_TEXT };
const struct value_type value_percent = { read_percent, VALUE_WORDS };
const struct value_type value_remote = { read_remote, VALUE_WORDS };
const struct value_type value_seconds = { read_seconds, VALUE_WORDS };
const struct value_type value_spec = { read_spec, VALUE_WORDS };
const struct value_type value_stat_command = { read_stat, VALUE_VERBATIM, .repeatable = true };
const struct value_type value_stat_size = { read_stat, VALUE_VERBATIM, .repeatable = true };
const struct value_type value_stat_value = { read_stat, VALUE_VERBATIM, .repeatable = true };
const struct value_type value_switch = { read_switch, VALUE_WORDS };
const struct value_type value_variable = { read_variable, VALUE_VERBATIM, .repeatable = true };
const struct value_type value_variable_names = { read_variable_names, VALUE_WORDS };
const struct value_type value_ways = { read_ways, VALUE_WORDS };
const struct value_type value_words = { read_words, VALUE_WORDS };
