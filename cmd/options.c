/* options.c: parsing a verb's command line with getopt_long(), from the verb's tables. A variable stands in
 * for each option that the command line leaves out. */
#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "util/text.h"

enum {
	FIRST_LONG_CODE = 256
};

void options_list(const struct verb *verb, struct option_list *ret)
{
	*ret = (struct option_list){ 0 };
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		if (!(field->uses & verb->plan_use))
			continue;
		struct option_spec *option = &ret->items[ret->count];
		*option = field->option;
		option->offset += verb->plan_offset;
		if (field->variable_for && field->variable_for != verb->plan_use)
			option->env = NULL;
		ret->fields[ret->count++] = field;
		if (!field->negation)
			continue;
		ret->items[ret->count] =
			(struct option_spec){ .name = field->negation,
					      .help = "the opposite, whatever else asks for it",
					      .offset = option->offset,
					      .switches_off = true };
		ret->fields[ret->count++] = field;
	}
	for (size_t i = 0; i < VERB_MAX_GROUPS && verb->groups[i].options; i++) {
		for (const struct option_spec *option = verb->groups[i].options; option->name; option++) {
			ret->items[ret->count] = *option;
			ret->items[ret->count++].offset += verb->groups[i].offset;
		}
	}
}

static int set_option(const struct option_list *options, size_t index, struct invocation *invocation,
		      const char *value, bool from_environment, struct diag *diag)
{
	const struct option_spec *option = &options->items[index];
	char *arguments = invocation->arguments;

	int result = option_set(option, arguments, value, diag);
	if (result < 0)
		diag_prefix(diag, "%s%s", from_environment ? "" : "--",
			    from_environment ? option->env : option->name);
	if (options->fields[index])
		plan_mark_given((struct plan *)(arguments + invocation->verb->plan_offset),
				options->fields[index]);
	return result;
}

/* What getopt_long() needs to know. */
struct getopt_tables {
	char letters[2 * VERB_MAX_OPTIONS + 4];
	struct option names[VERB_MAX_OPTIONS + 2];
};

static int option_code(const struct option_list *options, size_t index)
{
	return options->items[index].letter ?: FIRST_LONG_CODE + (int)index;
}

static void fill_tables(const struct verb *verb, const struct option_list *options, struct getopt_tables *ret)
{
	char *letter = stpcpy(ret->letters, verb->takes_command ? "+:h" : ":h");
	for (size_t i = 0; i < options->count; i++) {
		const struct option_spec *option = &options->items[i];
		bool has_value = option->type != OPTION_FLAG;
		ret->names[i] = (struct option){ option->name, has_value, NULL, option_code(options, i) };
		if (option->letter)
			*letter++ = option->letter;
		if (option->letter && has_value)
			*letter++ = ':';
	}
	ret->names[options->count] = (struct option){ "help", no_argument, NULL, 'h' };
}

static int refuse_option(const struct verb *verb, const struct option_list *options, const char *word,
			 struct diag *diag)
{
	if (!text_after_prefix(word, "--")) {
		diag_set(diag, NULL, "%s has no option '-%c'", verb->name, optopt);
		diag_hint(diag, "see 'perfward %s --help'", verb->name);
		return -EINVAL;
	}

	char name[64];
	snprintf(name, sizeof(name), "%.*s", (int)strcspn(word + 2, "="), word + 2);
	struct nearest_word nearest = { .typed = name };
	text_offer_word(&nearest, "help");
	for (size_t i = 0; i < options->count; i++)
		text_offer_word(&nearest, options->items[i].name);
	diag_set(diag, NULL, "%s has no option '%s'", verb->name, word);
	diag_hint(diag, "the nearest is --%s; see 'perfward %s --help'", nearest.best, verb->name);
	return -EINVAL;
}

static int check_operands(const struct verb *verb, int count, const char *const *operands, struct diag *diag)
{
	int most = !verb->operands ? 0 : strstr(verb->operands, "…") ? count : 1;
	if (count < verb->least_operands)
		diag_set(diag, NULL, "%s needs %s", verb->name,
			 verb->takes_command ? "a command" : verb->operands);
	else if (count > most)
		diag_set(diag, NULL, "%s does not expect '%s'", verb->name, operands[most]);
	else
		return 0;
	diag_hint(diag, "usage: perfward %s [OPTION…] %s", verb->name, verb->operands ?: "");
	return -EINVAL;
}

int options_parse(const struct verb *verb, int argc, char **argv, struct invocation *ret, struct diag *diag)
{
	struct option_list options;
	struct getopt_tables tables = { 0 };
	bool given[VERB_MAX_OPTIONS] = { 0 };

	*ret = (struct invocation){ .verb = verb, .arguments = memory_alloc(1, verb->arguments_size + 1) };
	options_list(verb, &options);
	fill_tables(verb, &options, &tables);

	for (int code; (code = getopt_long(argc, argv, tables.letters, tables.names, NULL)) != -1;) {
		if (code == 'h') {
			ret->wants_help = true;
			return 0;
		}
		if (code == ':')
			return diag_fail(diag, -EINVAL, NULL, "option '%s' needs a value", argv[optind - 1]);

		size_t index = 0;
		while (index < options.count && option_code(&options, index) != code)
			index++;
		if (index == options.count)
			return refuse_option(verb, &options, argv[optind - 1], diag);
		/* A negation follows its flag, and silences that flag's variable too. */
		given[index - options.items[index].switches_off] = true;
		TRY(set_option(&options, index, ret, optarg, false, diag));
	}

	for (size_t i = 0; i < options.count; i++) {
		const char *variable = options.items[i].env;
		if (!given[i] && variable && text_getenv(variable))
			TRY(set_option(&options, i, ret, getenv(variable), true, diag));
	}
	ret->operands = (const char *const *)argv + optind;
	return check_operands(verb, argc - optind, ret->operands, diag);
}

void options_free(struct invocation *invocation)
{
	if (!invocation->arguments)
		return;

	struct option_list options;
	options_list(invocation->verb, &options);
	for (size_t i = 0; i < options.count; i++)
		if (options.items[i].type == OPTION_LIST)
			array_free((char *)invocation->arguments + options.items[i].offset);
	if (invocation->verb->plan_use)
		plan_free((struct plan *)((char *)invocation->arguments + invocation->verb->plan_offset));
	free(invocation->arguments);
}
