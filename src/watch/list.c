/* list.c: the ratios that a machine offers. */
#include <csv.h>
#include <string.h>

#include "display/table.h"
#include "util/json.h"
#include "util/text.h"
#include "watch/watch.h"

struct offer {
	struct ratio ratio;
	bool countable;
};

struct listing {
	const char *cpu;
	bool has_perf;
	ARRAY(struct offer) offers;
	struct arena arena;
};

static void listing_free(struct listing *listing)
{
	array_free(&listing->offers);
	arena_free(&listing->arena);
}

/* Returns whether perf counts both events. */
static int can_count(struct target *target, const struct ratio *ratio, struct diag *diag)
{
	AUTO_FREE char *text = NULL;
	int status;
	TRY(status = target_capture(target,
				    WORDS(target_perf(target), "stat", "-x;", "--log-fd", "1", "-e",
					  ratio->numerator, "-e", ratio->denominator, "true"),
				    &text, diag));
	return status == 0 && *text && !strstr(text, "<not supported>");
}

static int find_offers(const struct watch_options *options, struct listing *ret, struct diag *diag)
{
	AUTO_TARGET struct target *target = NULL;
	struct target_facts facts;
	struct ratio_cpu cpu;

	TRY(target_open(&options->target, &target, diag));
	TRY(target_describe(target, &ret->arena, &facts, diag));
	TRY(watch_recognise_cpu(options, &facts, &ret->arena, &cpu, diag));
	ret->cpu = ratio_cpu_name(&cpu);
	ret->has_perf = *facts.tools;

	for (size_t i = 0; ratio_name_at(i); i++) {
		struct offer offer;
		int known, counts;
		TRY(known = ratio_find(&cpu, ratio_name_at(i), &ret->arena, &offer.ratio, diag));
		if (!known)
			continue;
		TRY(counts = can_count(target, &offer.ratio, diag));
		offer.countable = counts;
		ARRAY_PUSH(&ret->offers, offer);
	}
	return 0;
}

static void write_text(const struct listing *listing, FILE *out)
{
	static const struct table_column columns[] = {
		{ "ratio" },   { "here" }, { "numerator" }, { "denominator" }, { "scale", .right = true },
		{ "meaning" },
	};
	AUTO_TABLE struct table table = { 0 };
	table_open(&table, out, columns, LENGTH(columns));

	bool any = false;
	ARRAY_FOREACH(offer, &listing->offers) {
		char scale[NUMBER_TEXT_MAX];
		const struct table_cell cells[] = {
			{ offer->ratio.name },
			{ offer->countable ? "yes" : "no", offer->countable ? TONE_GOOD : TONE_FAINT },
			{ offer->ratio.numerator },
			{ offer->ratio.denominator },
			{ number_format(scale, offer->ratio.scale) },
			{ offer->ratio.meaning },
		};
		table_add(&table, cells);
		any |= offer->countable;
	}
	fprintf(out, "Events of this CPU: %s\n\n", listing->cpu);
	table_print(&table);
	if (!any)
		fprintf(out,
			"\nNone can be counted: %s.\nSoftware events need no counters: --custom 'page-faults|task-clock|1e6'\n",
			listing->has_perf ? "this user has no access to hardware counters, or there are none"
					  : "perf is missing");
}

static void write_csv(const struct listing *listing, FILE *out)
{
	fputs("ratio,here,numerator,denominator,scale,meaning\n", out);
	ARRAY_FOREACH(offer, &listing->offers) {
		const struct ratio *ratio = &offer->ratio;
		char scale[NUMBER_TEXT_MAX];
		fprintf(out, "%s,%s", ratio->name, offer->countable ? "yes" : "no");
		const char *fields[] = { ratio->numerator, ratio->denominator,
					 number_format(scale, ratio->scale), ratio->meaning };
		for (size_t i = 0; i < LENGTH(fields); i++) {
			fputc(',', out);
			csv_fwrite(out, fields[i], strlen(fields[i]));
		}
		fputc('\n', out);
	}
}

static void write_json(const struct listing *listing, FILE *out)
{
	AUTO_JSON json_t *ratios = json_array();
	ARRAY_FOREACH(offer, &listing->offers) {
		const struct ratio *ratio = &offer->ratio;
		json_t *json = json_pack("{s:s, s:b, s:o, s:o, s:o, s:s}", "name", ratio->name, "here",
					 offer->countable, "numerator", json_of_text(ratio->numerator),
					 "denominator", json_of_text(ratio->denominator), "scale",
					 json_of_quantity(ratio->scale), "meaning", ratio->meaning);
		if (json_array_append_new(ratios, json) < 0)
			memory_exhausted();
	}
	json_write(out, json_pack("{s:s, s:O}", "cpu", listing->cpu, "ratios", ratios), JSON_INDENT(2));
	fputc('\n', out);
}

int watch_list(const struct watch_options *options, const char *format, FILE *out, struct diag *diag)
{
	AUTO(listing_free) struct listing listing = { 0 };
	TRY(find_offers(options, &listing, diag));
	if (text_equal(format, "csv")) {
		write_csv(&listing, out);
		return 0;
	}
	if (text_equal(format, "json"))
		write_json(&listing, out);
	else
		write_text(&listing, out);
	return 0;
}
