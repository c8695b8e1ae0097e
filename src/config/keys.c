/* keys.c: the keys of perfward.ini. Those that say how to measure come from the table of a plan, and any
 * other is a field in config.h and a row here. */
#include "config/keys.h"

#include <ctype.h>

#include "util/text.h"

#define SETTING(key, type, field) \
	key, &value_##type, offsetof(struct config_settings, field), SECTION_SETTINGS
#define WINDOW(key, type, field) key, &value_##type, offsetof(struct config_window, field), SECTION_WINDOW
#define WAY(key, type, field) key, &value_##type, offsetof(struct config_way, field), SECTION_WAY
#define TEST(key, type, field) key, &value_##type, offsetof(struct config_test, field), SECTION_TEST
#define RENAME(key, type, field) key, &value_##type, offsetof(struct rename, field), SECTION_RENAME

enum {
	MANY = 1000000,
	SPAN_MAX = 1000
};

static const struct config_key keys[] = {
	{ SETTING("ways", ways, ways) },
	{ SETTING("baseline-depth", count, baseline_depth), .least = 1, .most = MANY },
	{ SETTING("strict", switch, strict) },
	{ SETTING("ignore", choice, ignore), .choices = "increases|decreases|all" },
	{ SETTING("drift", percent, drift_pct) },
	{ SETTING("drift-span", count, drift_span), .least = 2, .most = SPAN_MAX },
	{ SETTING("remote", remote, remote) },
	{ SETTING("trunks", words, trunks) },

	{ WINDOW("test", name, pattern.test) },
	{ WINDOW("way", name, pattern.way) },
	{ WINDOW("env", name, pattern.env) },
	{ WINDOW("metric", name, pattern.metric) },
	{ WINDOW("window", spec, spec) },

	{ WAY("name", name, name) },
	{ WAY("flags", flags, flags) },
	{ WAY("variable", variable, variables) },

	{ TEST("name", name, name) },
	{ TEST("setup", command, setup) },
	{ TEST("compile", command, compile) },
	{ TEST("run", command, run) },
	{ TEST("ways", ways, ways) },
	{ TEST("variable", variable, variables) },
	{ TEST("folder", name, folder) },

	{ RENAME("from", name, from) },
	{ RENAME("to", name, to) },
};

static const struct value_type *type_of(const struct plan_field *field)
{
	static const struct value_type *const by_syntax[] = {
		[PLAN_AS_COMMAND] = &value_command,
		[PLAN_AS_DRIVER] = &value_driver,
		[PLAN_AS_VARIABLE_NAMES] = &value_variable_names,
		[PLAN_AS_STAT_VALUE] = &value_stat_value,
		[PLAN_AS_STAT_SIZE] = &value_stat_size,
		[PLAN_AS_STAT_COMMAND] = &value_stat_command,
	};
	static const struct value_type *const by_type[] = {
		[OPTION_FLAG] = &value_switch, [OPTION_TEXT] = &value_name,      [OPTION_LIST] = &value_list,
		[OPTION_COUNT] = &value_count, [OPTION_NUMBER] = &value_seconds,
	};
	return field->option.choices ? &value_choice : by_syntax[field->syntax] ?: by_type[field->option.type];
}

typedef ARRAY(struct config_key) key_list;

static void add_plan_keys(key_list *all, enum plan_use use, enum section_id section, size_t plan_offset)
{
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		const struct option_spec *option = &field->option;
		struct config_key key = { field->key ?: option->name,
					  type_of(field),
					  plan_offset + option->offset,
					  section,
					  option->choices,
					  option->least,
					  option->most ?: MANY };
		if (option->type == OPTION_FLAG)
			key.overriding = field;
		if (field->uses & use)
			ARRAY_PUSH(all, key);
	}
}

/* The plan's keys and this file's in one list, which is made once and lasts as long as the process. */
static const key_list *all_keys(void)
{
	static key_list all;
	if (all.count == 0) {
		add_plan_keys(&all, PLAN_SETTINGS, SECTION_SETTINGS, offsetof(struct config_settings, plan));
		add_plan_keys(&all, PLAN_TEST, SECTION_TEST, offsetof(struct config_test, plan));
		for (size_t i = 0; i < LENGTH(keys); i++)
			ARRAY_PUSH(&all, keys[i]);
	}
	return &all;
}

static bool is_spelling_of(const char *typed, const char *name)
{
	for (; *typed; typed++, name++)
		if ((*typed == '_' ? '-' : tolower((unsigned char)*typed)) != *name)
			return false;
	return *name == '\0';
}

static int refuse_unknown(enum section_id section, const char *name, struct diag *diag)
{
	struct nearest_word nearest = { .typed = name };
	const struct config_key *elsewhere = NULL;

	ARRAY_FOREACH(key, all_keys()) {
		if (key->section == section)
			text_offer_word(&nearest, key->name);
		else if (!elsewhere && is_spelling_of(name, key->name))
			elsewhere = key;
	}
	diag_set(diag, NULL, "unknown key '%s' in [%s]", name, config_section_name(section));
	if (elsewhere)
		diag_hint(diag, "'%s' belongs in a [%s] section; the nearest key here is '%s'",
			  elsewhere->name, config_section_name(elsewhere->section), nearest.best);
	else
		diag_hint(diag, "did you mean '%s'?", nearest.best);
	return -EINVAL;
}

static int set(struct config_reader *reader, const struct config_key *key, char *value, struct diag *diag)
{
	if (!key->type->repeatable)
		TRY(config_claim(reader, "key", key->name, diag));
	TRY(config_value_unwrap(key->type->style, &value, diag));
	if (!*value && !key->type->may_be_empty)
		return diag_fail(diag, -EINVAL, "give it one, or remove the line", "'%s' has no value",
				 key->name);
	if (key->overriding)
		plan_mark_given((struct plan *)((char *)reader->record + key->offset -
						key->overriding->option.offset),
				key->overriding);
	return key->type->read(
		(struct config_entry){ reader, key, value, (char *)reader->record + key->offset }, diag);
}

int config_key_set(struct config_reader *reader, const char *name, char *value, struct diag *diag)
{
	enum section_id section = config_section_id(reader->section);

	ARRAY_FOREACH(key, all_keys())
		if (key->section == section && is_spelling_of(name, key->name))
			return set(reader, key, value, diag);
	return refuse_unknown(section, name, diag);
}
