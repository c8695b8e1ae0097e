/* statistics.c: parses the two forms that statistics come in: our own NAME=VALUE lines, and the Haskell list
 * of pairs that GHC's runtime prints. */
#include "format/statistics.h"

#include <fnmatch.h>
#include <string.h>

#include "input/lines.h"
#include "model/run.h"
#include "model/unit.h"
#include "util/cleanup.h"
#include "util/text.h"

#define BLANKS " \t"
#define PAIR_HINT "write it as NAME=VALUE or NAME=VALUE UNIT, as in 'binary-size=81920 bytes'"
#define RTS_HINT "have the program write it with +RTS -tFILE --machine-readable -RTS"

/* The first match wins. */
static const struct {
	const char *pattern;
	const char *unit;
} rts_units[] = {
	{ "peak_megabytes_allocated", "MiB" },
	{ "alloc_rate", "bytes/s" },
	{ "*bytes*", UNIT_BYTES },
	{ "*_seconds", "s" },
};

const char *statistics_rts_unit(const char *key)
{
	for (size_t i = 0; i < LENGTH(rts_units); i++)
		if (fnmatch(rts_units[i].pattern, key, 0) == 0)
			return rts_units[i].unit;
	return NULL;
}

bool statistics_is_rts_key(const char *name)
{
	static const char *const patterns[] = {
		"bytes allocated",
		"*_bytes",
		"*_bytes_used",
		"peak_megabytes_allocated",
		"alloc_rate",
		"num_GCs",
		"num_byte_usage_samples",
		"major_gcs",
		"*_cpu_seconds",
		"*_wall_seconds",
		"*_cpu_percent",
		"*_wall_percent",
		"gen_[0-9]*",
		"sparks_*",
		"*task_count",
		"*worker_count",
		"*_spin",
		"*_yield",
		"*_work",
		"work_balance",
		"n_capabilities",
		NULL,
	};
	return text_matches_any(patterns, name);
}

void statistics_free(struct statistics *statistics)
{
	array_free(&statistics->list);
	arena_free(&statistics->arena);
}

static int add(struct statistics *statistics, const char *name, const char *value, const char *unit,
	       struct diag *diag)
{
	struct statistic statistic = { .name = name, .unit = unit };

	TRY(name_check("statistic's name", name, diag));
	if (number_parse(value, &statistic.value) < 0)
		return diag_fail(diag, -EINVAL, "write it like 1234.5, without thousands separators",
				 "the value '%.60s' of '%.100s' is not a number", value, name);
	arena_keep(&statistics->arena, &statistic.name);
	arena_keep(&statistics->arena, &statistic.unit);
	ARRAY_PUSH(&statistics->list, statistic);
	return 0;
}

int statistics_add_pair(struct statistics *statistics, const char *pair, struct diag *diag)
{
	AUTO_FREE char *name = text_copy(pair);
	char *value = strrchr(name, '=');
	if (!value)
		return diag_fail(diag, -EINVAL, PAIR_HINT, "the statistic '%.100s' has no '='", pair);
	*value = '\0';
	value = text_trim(value + 1);

	/* A digit after the blank is the rest of "1 234", not a unit. */
	char *blank = value + strcspn(value, BLANKS);
	const char *unit = blank + strspn(blank, BLANKS);
	if (*unit && !strchr("0123456789.,+-", *unit))
		*blank = '\0';
	return add(statistics, text_trim(name), value, *unit ? unit : NULL, diag);
}

int statistics_read_pairs(struct statistics *statistics, FILE *in, const char *name, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = in, .name = name };
	int more;

	while ((more = lines_next(&lines, diag)) > 0) {
		const char *pair = text_trim(lines.text);
		if (*pair && *pair != '#')
			TRY(at_line(name, lines.number, statistics_add_pair(statistics, pair, diag), diag));
	}
	return more;
}

static bool skip(char **at, char wanted)
{
	char *next = *at + strspn(*at, BLANKS);
	if (*next == wanted)
		*at = next + 1;
	return *next == wanted;
}

static char *cut_string(char **at)
{
	char *start = skip(at, '"') ? strsep(at, "\"") : NULL;
	return start && *at ? text_trim(start) : NULL;
}

/* The runtime prints a ratio of two zeros so. */
static bool is_undefined(const char *value)
{
	value += *value == '-';
	return strcmp(value, "nan") == 0 || strcmp(value, "inf") == 0;
}

/* Reads the pairs on one line of [("key", "value"), …]. Returns 1 once the list has closed. */
static int read_rts_pairs(struct statistics *statistics, char *at, struct diag *diag)
{
	while (at[strspn(at, BLANKS)]) {
		if (skip(&at, ']'))
			return 1;
		if (skip(&at, ','))
			continue;

		const char *key = skip(&at, '(') ? cut_string(&at) : NULL;
		char *value = key && skip(&at, ',') ? cut_string(&at) : NULL;
		if (!value || !skip(&at, ')'))
			return diag_fail(diag, -EINVAL, RTS_HINT,
					 "not a whole pair of the form (\"key\", \"value\")");

		/* The runtime prints in the program's locale, and never groups digits. */
		char *comma = strchr(value, ',');
		if (comma && strspn(comma + 1, "0123456789") != 3)
			*comma = '.';
		if (!is_undefined(value))
			TRY(add(statistics, key, value, statistics_rts_unit(key), diag));
	}
	return 0;
}

int statistics_read_rts(struct statistics *statistics, FILE *in, const char *name, struct diag *diag)
{
	AUTO_LINES struct lines lines = { .in = in, .name = name };
	size_t before = statistics->list.count;
	bool in_list = false;
	int more;

	/* Outside a list stands the command line, which may itself have several lines. */
	while ((more = lines_next(&lines, diag)) > 0) {
		char *at = lines.text;
		if (!in_list && !(skip(&at, '[') && text_after_prefix(at + strspn(at, BLANKS), "(\"")))
			continue;
		int closed = at_line(name, lines.number, read_rts_pairs(statistics, at, diag), diag);
		TRY(closed);
		in_list = !closed;
	}
	TRY(more);
	if (in_list)
		return diag_fail(diag, -EINVAL, NULL, "%s:%zu: the list of statistics is cut off", name,
				 lines.number);
	if (statistics->list.count == before)
		return diag_fail(diag, -ENODATA, RTS_HINT,
				 "%s:%zu: the file ends without statistics of GHC's runtime", name,
				 lines.number ?: 1);
	return 0;
}
