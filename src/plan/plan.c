/* plan.c: merging, writing and reading plans. Each function walks the table in fields.c, and none of them
 * knows any field by name, so that a new field cannot be forgotten in one of them. */
#include "plan/plan.h"

#include <string.h>

#include "model/series.h"
#include "util/cleanup.h"
#include "util/number.h"
#include "util/shell.h"
#include "util/text.h"

#define VALUE(type, plan, field) (*(type *)((char *)(plan) + (field)->option.offset))
#define GIVEN(plan, field) ((plan)->given[(field)-plan_fields])

void plan_mark_given(struct plan *plan, const struct plan_field *field)
{
	GIVEN(plan, field) = true;
}

static bool has_use(const struct plan_field *field, enum plan_use uses)
{
	return uses == PLAN_ANY || (field->uses & uses);
}

/* The value of a flag, count or number. */
static double number_of(const struct plan *plan, const struct plan_field *field)
{
	if (field->option.type == OPTION_FLAG)
		return VALUE(bool, plan, field);
	return field->option.type == OPTION_COUNT ? VALUE(int, plan, field) : VALUE(double, plan, field);
}

static bool is_set(const struct plan *plan, const struct plan_field *field)
{
	if (field->option.type == OPTION_LIST)
		return VALUE(string_list, plan, field).count > 0;
	if (field->option.type == OPTION_TEXT)
		return VALUE(const char *, plan, field) != NULL;
	return GIVEN(plan, field) || number_of(plan, field) != 0;
}

static void copy_value(struct plan *plan, const struct plan *from, const struct plan_field *field)
{
	static const size_t sizes[] = { [OPTION_FLAG] = sizeof(bool),
					[OPTION_TEXT] = sizeof(char *),
					[OPTION_LIST] = sizeof(string_list),
					[OPTION_COUNT] = sizeof(int),
					[OPTION_NUMBER] = sizeof(double) };

	memcpy(&VALUE(char, plan, field), &VALUE(char, from, field), sizes[field->option.type]);
}

void plan_replace(struct plan *plan, const struct plan *from, enum plan_use uses)
{
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		if ((field->uses & uses) != uses)
			continue;
		GIVEN(plan, field) = GIVEN(from, field);
		copy_value(plan, from, field);
	}
}

void plan_inherit(struct plan *plan, const struct plan *from, enum plan_use uses)
{
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		if (!has_use(field, uses) || !is_set(from, field) || (is_set(plan, field) && !field->adds_up))
			continue;
		GIVEN(plan, field) |= GIVEN(from, field);
		if (field->option.type == OPTION_LIST)
			string_list_extend(&VALUE(string_list, plan, field),
					   VALUE(string_list, from, field).items);
		else
			copy_value(plan, from, field);
	}
}

bool plan_is_uncounted(const struct plan *plan)
{
	return plan->profiled_test || plan->rehearsal ||
	       (plan->profiled_phase && !text_equal(plan->profiled_phase, plan_phase(plan)));
}

const char *plan_phase(const struct plan *plan)
{
	return plan->compile ? PHASE_COMPILE : PHASE_RUN;
}

/* Adds NAME=VALUE for a field that is set, once for each item if it is a list. */
static void add_words(const struct plan *plan, const struct plan_field *field, const char *name,
		      string_list *words, struct arena *arena)
{
	char number[NUMBER_TEXT_MAX];

	if (field->option.type == OPTION_LIST) {
		ARRAY_FOREACH(item, &VALUE(string_list, plan, field))
			words_add(words, arena, "%s=%s", name, *item);
	} else if (field->option.type == OPTION_TEXT) {
		words_add(words, arena, "%s=%s", name, VALUE(const char *, plan, field));
	} else {
		words_add(words, arena, "%s=%s", name, number_format(number, number_of(plan, field)));
	}
}

char *plan_to_text(const struct plan *plan, enum plan_use uses)
{
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_ARRAY string_list words = { 0 };

	for (const struct plan_field *field = plan_fields; field->name; field++)
		if (has_use(field, uses) && is_set(plan, field))
			add_words(plan, field, field->name, &words, &arena);
	return words.count ? text_shell_join(words.items) : text_copy("");
}

/* The zeroed row if there is none of that name. */
static const struct plan_field *find_field(const char *name)
{
	const struct plan_field *field = plan_fields;
	while (field->name && !text_equal(field->name, name))
		field++;
	return field;
}

bool plan_switches_off(const struct plan *plan, const char *name)
{
	const struct plan_field *field = find_field(name);
	return field->name && GIVEN(plan, field) && !VALUE(bool, plan, field);
}

void plan_imply(struct plan *plan)
{
	for (const struct plan_field *field = plan_fields; plan->full && field->name; field++) {
		if (!(field->uses & PLAN_FULL) || is_set(plan, field))
			continue;
		VALUE(bool, plan, field) = true;
		string_list_add(&plan->implied, field->name);
	}
}

bool plan_implies(const struct plan *plan, const char *name)
{
	return string_list_contains(&plan->implied, name) && VALUE(bool, plan, find_field(name));
}

bool plan_withdraw(struct plan *plan, const char *name)
{
	if (!plan_implies(plan, name))
		return false;
	plan_mark_given(plan, find_field(name));
	VALUE(bool, plan, find_field(name)) = false;
	return true;
}

int plan_set(struct plan *plan, const char *name, const char *value, struct diag *diag)
{
	const struct plan_field *field = find_field(name);
	if (!field->name)
		return 0;

	/* Unlike a flag's value, this text may be empty, as a word of a driver's command can be. */
	plan_mark_given(plan, field);
	if (field->option.type == OPTION_LIST)
		string_list_add(&VALUE(string_list, plan, field), value);
	else if (field->option.type == OPTION_TEXT)
		VALUE(const char *, plan, field) = value;
	else
		return option_set(&field->option, plan, value, diag);
	return 0;
}

int plan_from_text(struct plan *plan, const char *text, struct arena *arena, struct diag *diag)
{
	AUTO_ARRAY string_list words = { 0 };
	TRY(shell_split(text, arena, &words, diag));
	ARRAY_FOREACH(word, &words) {
		const char *equals = strchr(*word, '=');
		if (!equals)
			return diag_fail(diag, -EINVAL, NULL, "'%.80s' is not a part of a plan", *word);
		TRY(plan_set(plan, arena_strndup(arena, *word, equals - *word), equals + 1, diag));
	}
	return 0;
}

void plan_export(const struct plan *plan, string_list *changes, struct arena *arena)
{
	for (const struct plan_field *field = plan_fields; field->name; field++) {
		if (!field->option.env || !is_set(plan, field))
			continue;
		size_t first = changes->count;
		add_words(plan, field, field->option.env, changes, arena);

		/* One variable holds a whole list, with commas between its items. */
		for (size_t i = first + 1; i < changes->count; i++)
			changes->items[first] = arena_printf(arena, "%s,%s", changes->items[first],
							     strchr(changes->items[i], '=') + 1);
		changes->count = first + 1;
		changes->items[changes->count] = NULL;
	}
}

void plan_free(struct plan *plan)
{
	for (const struct plan_field *field = plan_fields; field->name; field++)
		if (field->option.type == OPTION_LIST)
			array_free(&VALUE(string_list, plan, field));
}
