/* list.c: watch --list. It tries each ratio that is known for the CPU with a short perf stat, to learn
 * whether the machine can really count it. */
#include <csv.h>
#include <string.h>

#include "counter/raw_events.h"
#include "display/table.h"
#include "util/json.h"
#include "util/text.h"
#include "watch/watch.h"

struct listed_ratio {
	struct ratio ratio;
	bool countable;
};

struct ratio_listing {
	const char *cpu;
	bool has_perf;
	ARRAY(struct listed_ratio) ratios;
	struct arena arena;
};

static void listing_free(struct ratio_listing *listing)
{
	array_free(&listing->ratios);
	arena_free(&listing->arena);
}

/* Whether perf's rows show a raw event at zero. Any process stalls, and misses in every cache and TLB. */
static bool has_dead_event(const char *rows)
{
	for (const char *row = rows; *row; row += strcspn(row, "\n"), row += *row == '\n') {
		AUTO_FREE char *line = text_copy_n(row, strcspn(row, "\n"));
		if (text_after_prefix(line, "0;") && raw_event_is_raw(line))
			return true;
	}
	return false;
}

/* Returns whether perf counts both events. The kernel opens any raw event, whether the PMU has it or not. */
static int can_count(struct target *target, const struct target_facts *facts, const struct ratio *ratio,
		     struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	int status;
	if (raw_event_is_lacking(ratio->numerator, facts->arm_events) ||
	    raw_event_is_lacking(ratio->denominator, facts->arm_events))
		return false;
	TRY(status = target_capture(target,
				    WORDS(target_perf(target), "stat", "-x;", "--log-fd", "1", "-e",
					  ratio->numerator, "-e", ratio->denominator, "true"),
				    &text, diag));
	return status == 0 && *text && !strstr(text, "<not supported>") && !has_dead_event(text);
}

static int list_ratios(const struct watch_options *options, struct ratio_listing *ret, struct diag *diag)
{
	AUTO_TARGET struct target *target = NULL;
	struct watched_machine machine;

	TRY(watch_connect(options, &ret->arena, &target, &machine, diag));
	ret->cpu = machine.cpu.name;
	ret->has_perf = *machine.facts.tools;
	for (size_t i = 0; ratio_definitions[i].name; i++) {
		struct listed_ratio listed;
		int known, counts;
		TRY(known = ratio_find(&machine.cpu, ratio_definitions[i].name, &ret->arena, &listed.ratio,
				       diag));
		if (!known)
			continue;
		TRY(counts = can_count(target, &machine.facts, &listed.ratio, diag));
		listed.countable = counts;
		ARRAY_PUSH(&ret->ratios, listed);
	}
	return 0;
}

static void write_text(const struct ratio_listing *listing, FILE *out)
{
	static const struct table_column columns[] = {
		{ "ratio" },   { "here" }, { "numerator" }, { "denominator" }, { "scale", .right = true },
		{ "meaning" },
	};
	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, LENGTH(columns));

	bool any = false;
	ARRAY_FOREACH(listed, &listing->ratios) {
		char scale[NUMBER_TEXT_MAX];
		const struct table_cell cells[] = {
			{ listed->ratio.name },
			{ listed->countable ? "yes" : "no", listed->countable ? TONE_GOOD : TONE_FAINT },
			{ listed->ratio.numerator },
			{ listed->ratio.denominator },
			{ number_format(scale, listed->ratio.scale) },
			{ listed->ratio.meaning },
		};
		table_add(&table, cells);
		any |= listed->countable;
	}
	fprintf(out, "Events of this CPU: %s\n\n", listing->cpu);
	table_print(&table);
	if (!any)
		fprintf(out,
			"\nNone can be counted: %s.\nSoftware events need no counters: --custom 'page-faults|task-clock|1e6'\n",
			listing->has_perf ? "this user has no access to hardware counters, or there are none"
					  : "perf is missing");
}

static void write_csv(const struct ratio_listing *listing, FILE *out)
{
	fputs("ratio,here,numerator,denominator,scale,meaning\n", out);
	ARRAY_FOREACH(listed, &listing->ratios) {
		const struct ratio *ratio = &listed->ratio;
		char scale[NUMBER_TEXT_MAX];
		fprintf(out, "%s,%s", ratio->name, listed->countable ? "yes" : "no");
		const char *fields[] = { ratio->numerator, ratio->denominator,
					 number_format(scale, ratio->scale), ratio->meaning };
		for (size_t i = 0; i < LENGTH(fields); i++) {
			fputc(',', out);
			csv_fwrite(out, fields[i], strlen(fields[i]));
		}
		fputc('\n', out);
	}
}

static void write_json(const struct ratio_listing *listing, FILE *out)
{
	json_t *ratios = json_array();
	ARRAY_FOREACH(listed, &listing->ratios) {
		const struct ratio *ratio = &listed->ratio;
		json_appended(ratios,
			      json_pack("{s:s, s:b, s:o, s:o, s:o, s:s}", "name", ratio->name, "here",
					listed->countable, "numerator", json_of_text(ratio->numerator),
					"denominator", json_of_text(ratio->denominator), "scale",
					json_of_quantity(ratio->scale), "meaning", ratio->meaning));
	}
	json_write(out, json_pack("{s:s, s:o}", "cpu", listing->cpu, "ratios", ratios), JSON_INDENT(2));
	fputc('\n', out);
}

int watch_list(const struct watch_options *options, const char *format, FILE *out, struct diag *diag)
{
	AUTO(listing_free) struct ratio_listing listing = { 0 };
	TRY(list_ratios(options, &listing, diag));
	if (text_equal(format, "csv"))
		write_csv(&listing, out);
	else if (text_equal(format, "json"))
		write_json(&listing, out);
	else
		write_text(&listing, out);
	return 0;
}
