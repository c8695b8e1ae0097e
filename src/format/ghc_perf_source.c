/* ghc_perf_source.c: reads the JSON and the tab-separated results of ghc_perf.py. */
#include <math.h>
#include <string.h>

#include "format/ghc_perf_pair.h"
#include "format/importer.h"
#include "format/statistics.h"
#include "input/fields.h"
#include "input/json.h"
#include "input/lines.h"
#include "input/numeral.h"
#include "model/series.h"
#include "model/unit.h"
#include "perfstat/perf_stat.h"
#include "util/text.h"

/* The file has no units, and holds the clocks as perf printed them: msec with a fraction or, from newer
 * ones, whole ns. Python writes those with a point too, but no process is done in under a millisecond. */
static const char *unit_of(const struct pair *pair)
{
	if (strcmp(pair->label[TOOL], "rts") == 0)
		return statistics_rts_unit(pair->label[KEY]);
	if (!perf_event_is_clock(pair->label[KEY]))
		return NULL;
	bool in_ns = number_is_whole(pair->value) && (!pair->has_point || pair->value >= 1e6);
	return in_ns ? UNIT_NS : "msec";
}

static int give_pair(const struct source *source, struct pair pair, struct diag *diag)
{
	const char *unit = unit_of(&pair);
	if (text_equal(unit, "msec")) {
		unit_convert(&pair.value, unit, UNIT_NS);
		pair.value = roundl(pair.value);
		unit = UNIT_NS;
	}

	TRY(name_check("test", pair.label[NAME], diag));
	AUTO_FREE char *test = source_prefix_test(source, pair.label[NAME]);
	const char *phase =
		text_after_prefix(pair.label[STAGE], "compile") ? PHASE_COMPILE : source_phase(source);
	return source_give_value(source, source_piece(source, test), phase, pair.label[KEY], unit, pair.value,
				 diag);
}

static int take_json_pair(void *context, const json_t *item, struct diag *diag)
{
	const json_t *label = json_array_get(item, 0);
	const json_t *value = json_array_get(item, 1);
	struct pair pair = { .value = json_to_quantity(value), .has_point = json_is_real(value) };

	bool whole =
		json_array_size(item) == 2 && json_array_size(label) == LABEL_PARTS && json_is_number(value);
	for (size_t i = 0; i < LABEL_PARTS; i++) {
		pair.label[i] = json_string_value(json_array_get(label, i));
		whole = whole && pair.label[i];
	}
	if (!whole)
		return diag_fail(diag, -EINVAL, NULL, "not a pair of the form " PAIR_FORM);
	return give_pair(context, pair, diag);
}

static bool recognise_json(const char *head)
{
	return json_opens_with(head, "[[[\"");
}

static int read_json(const struct source *source, struct diag *diag)
{
	struct json_item_sink sink = { .take = take_json_pair, .context = (void *)source };
	return json_read_items(source->in, source->name, &sink, diag);
}

const struct source_format format_ghc_perf_json = { "ghc-perf-json", recognise_json, read_json };

/* Names and raw events may hold the joiner themselves, so the label is cut around its tool. */
static char *find_tool(const char *label)
{
	return strstr(label, JOINER "perf" JOINER) ?: strstr(label, JOINER "rts" JOINER);
}

static int read_tsv_line(const struct source *source, char *line, struct numeral_style *style,
			 struct diag *diag)
{
	char *value = line;
	line = field_unquote(text_trim(strsep(&value, "\t")));
	char *tool = find_tool(line);
	char *stage = tool ? memrchr(line, '/', tool - line) : NULL;
	if (!value || !stage || stage == line || stage[-1] != '/')
		return diag_fail(diag, -EINVAL, NULL,
				 "not a line of the form NAME//run//perf//KEY<TAB>VALUE");

	char *key = strstr(tool + strlen(JOINER), JOINER);
	stage[-1] = *tool = *key = '\0';
	struct pair pair = {
		.label = { line, stage + 1, tool + strlen(JOINER), text_trim(key + strlen(JOINER)) },
		.has_point = strpbrk(value, ".,") != NULL,
	};
	TRY(refuse_commented_out(pair.label[NAME], diag));
	TRY(numeral_parse(field_unquote(text_trim(value)), style, &pair.value, diag));
	return give_pair(source, pair, diag);
}

static bool recognise_tsv(const char *head)
{
	const char *tool = find_tool(head);
	return tool && tool[strcspn(tool, "\t\n")] == '\t';
}

static int read_tsv(const struct source *source, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = source->in, .name = source->name };
	struct numeral_style style = numeral_style_named(source->options.decimal);
	int more;

	while ((more = lines_next(&lines, diag)) > 0) {
		char *line = text_trim(lines.text);
		if (*line && (*line != '#' || find_tool(line)))
			TRY(at_line(lines.name, lines.number, read_tsv_line(source, line, &style, diag),
				    diag));
	}
	return more;
}

const struct source_format format_ghc_perf_tsv = { "ghc-perf-tsv", recognise_tsv, read_tsv };
