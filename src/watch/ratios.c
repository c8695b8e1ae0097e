/* ratios.c: recognises a CPU by comparing /proc/cpuinfo with the rows of tables.c, and looks up a ratio's
 * events in that row. Where the row lacks them, perf's generic events are used. */
#include "watch/ratios.h"

#include <ctype.h>
#include <string.h>

#include "util/array.h"
#include "util/cpuinfo.h"
#include "util/text.h"

#define CUSTOM_HINT "write it as 'NUMERATOR|DENOMINATOR|SCALE', such as 'cache-misses|instructions|1000'"

static bool allows(const struct cpuinfo_rule *rule, const char *value)
{
	for (size_t i = 0; i < LENGTH(rule->values) && rule->values[i]; i++)
		if (strcasecmp(value, rule->values[i]) == 0)
			return true;
	return false;
}

/* Every core must agree, since no one table is right for a machine with two kinds of core. */
static bool meets_rule(const char *cpuinfo, const struct cpuinfo_rule *rule)
{
	char value[CPUINFO_VALUE_MAX];
	bool seen = false;

	for (; cpuinfo_next(&cpuinfo, rule->key, value); seen = true)
		if (!allows(rule, value))
			return false;
	return seen || rule->optional;
}

static bool describes(const struct ratio_table *table, const char *cpuinfo)
{
	for (size_t i = 0; i < LENGTH(table->rules) && table->rules[i].key; i++)
		if (!meets_rule(cpuinfo, &table->rules[i]))
			return false;
	return true;
}

struct ratio_table ratio_recognise_cpu(const char *cpuinfo, const char *pmus, struct arena *arena)
{
	const struct ratio_table *table = ratio_tables;
	while (!describes(table, cpuinfo))
		table++;

	struct ratio_table cpu = *table;
	const char *found = cpu.pmu_prefix ? strstr(pmus, cpu.pmu_prefix) : NULL;
	if (found)
		cpu.pmu = arena_strndup(arena, found, strcspn(found, "\n"));
	return cpu;
}

static int find_definition(const char *name, const struct ratio_definition **ret, struct diag *diag)
{
	struct nearest_word nearest = { .typed = name };
	for (*ret = ratio_definitions; (*ret)->name; (*ret)++) {
		if (text_equal((*ret)->name, name))
			return 0;
		text_offer_word(&nearest, (*ret)->name);
	}
	diag_set(diag, NULL, "there is no ratio '%s'", name);
	diag_hint(diag, "the nearest is '%s'; see 'perfward watch --list'", nearest.best);
	return -EINVAL;
}

int ratio_find(const struct ratio_table *cpu, const char *name, struct arena *arena, struct ratio *ret,
	       struct diag *diag)
{
	const struct ratio_definition *definition;
	TRY(find_definition(name, &definition, diag));
	*ret = (struct ratio){ definition->name, ratio_generic_events[definition->numerator],
			       ratio_generic_events[definition->denominator], definition->scale,
			       definition->meaning };

	if (!cpu->terms[definition->numerator])
		return ret->numerator != NULL;
	ret->numerator = arena_printf(arena, "%s/%s/", cpu->pmu, cpu->terms[definition->numerator]);
	ret->denominator = arena_printf(arena, "%s/%s/", cpu->pmu, cpu->terms[definition->denominator]);
	return 1;
}

static bool is_name(const char *text)
{
	for (const char *c = text; *c; c++)
		if (iscntrl((unsigned char)*c))
			return false;
	return isalnum((unsigned char)*text);
}

/* Whether perf would take event for one event: a comma may stand only between the slashes of a raw one. */
static bool is_one_event(const char *event)
{
	bool in_terms = false;
	for (const char *c = event; *c; c++) {
		in_terms ^= *c == '/';
		if (strchr("{}*?", *c) || (*c == ',' && !in_terms))
			return false;
	}
	return is_name(event);
}

int ratio_parse(const char *spec, struct arena *arena, struct ratio *ret, struct diag *diag)
{
	enum {
		NUMERATOR,
		DENOMINATOR,
		SCALE,
		NAME,
		N_FIELDS
	};
	const char *fields[N_FIELDS] = { "", "", "1", "" };
	char *rest = arena_strdup(arena, spec);
	for (size_t i = 0; i < N_FIELDS && rest; i++)
		fields[i] = text_trim(strsep(&rest, "|"));

	*ret = (struct ratio){ fields[NAME], fields[NUMERATOR], fields[DENOMINATOR] };
	if (rest || !is_one_event(ret->numerator) || !is_one_event(ret->denominator))
		return diag_fail(diag, -EINVAL, CUSTOM_HINT, "'%s' is not a ratio of two events", spec);
	if (number_parse(fields[SCALE], &ret->scale) < 0 || ret->scale <= 0)
		return diag_fail(diag, -EINVAL, CUSTOM_HINT, "the scale '%s' is not a number over zero",
				 fields[SCALE]);
	if (*ret->name && !is_name(ret->name))
		return diag_fail(diag, -EINVAL, "start it with a letter or digit", "'%s' is not a name",
				 ret->name);

	/* The scale is part of the name, so that stored ratios of different scales are never compared. */
	char scale[NUMBER_TEXT_MAX];
	if (!*ret->name)
		ret->name = arena_printf(arena, "%s/%s%s%s", ret->numerator, ret->denominator,
					 ret->scale == 1 ? "" : "*",
					 ret->scale == 1 ? "" : number_format(scale, ret->scale));
	return 0;
}
