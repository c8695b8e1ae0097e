/* parse.c: reads allowances out of prose, line by line. lines.h says which lines are only quoted.
 *
 * A block is taken whole or not at all. Dropping a filter that was not understood, or taking a remark for
 * test names, would allow more than its author meant. */
#include <ctype.h>
#include <math.h>
#include <string.h>

#include "allow/allow.h"
#include "allow/lines.h"
#include "util/cleanup.h"
#include "util/number.h"
#include "util/text.h"

#define SPACES BLANKS "\n"

struct allow_parser {
	struct allowances *set;
	struct diag problem;
	const char *at;
	struct allow_block block;
	string_list metrics;
	ARRAY(struct allowance) tests;
	bool quoted_on_first_line;
	struct quotation quotation;
};

#define malformed(parser, ...) diag_fail(&(parser)->problem, -EINVAL, NULL, __VA_ARGS__)

/* Steps over skipped characters and then wanted, if that comes next. */
static bool take(struct allow_parser *parser, const char *skipped, char wanted)
{
	const char *at = after(parser->at, skipped);
	if (*at == wanted)
		parser->at = at + 1;
	return *at == wanted;
}

/* What follows "Metric Increase" or "Metric Decrease" at text, in any letter case; else NULL. */
static const char *after_keywords(const char *text)
{
	static const size_t metric = sizeof("metric") - 1, direction = sizeof("increase") - 1;

	if (strncasecmp(text, "metric", metric) != 0 || !isblank((unsigned char)text[metric]))
		return NULL;
	text = after(text + metric, BLANKS);
	if (strncasecmp(text, "increase", direction) != 0 && strncasecmp(text, "decrease", direction) != 0)
		return NULL;
	return text + direction;
}

static int hex_digit(char digit)
{
	return isdigit((unsigned char)digit) ? digit - '0' : tolower((unsigned char)digit) - 'a' + 10;
}

/* Decodes the character or the escape (\', \\, \xNN) at *at. Any other backslash is itself. */
static char unescape(const char **at)
{
	const char *text = *at;
	if (text[0] == '\\' && (text[1] == '\'' || text[1] == '\\')) {
		*at += 2;
		return text[1];
	}
	if (text[0] == '\\' && text[1] == 'x' && isxdigit((unsigned char)text[2]) &&
	    isxdigit((unsigned char)text[3])) {
		*at += 4;
		return (char)(hex_digit(text[2]) * 16 + hex_digit(text[3]));
	}
	*at += 1;
	return text[0];
}

static int parse_quoted(struct allow_parser *parser, const char *what, const char **ret)
{
	if (!take(parser, SPACES, '\''))
		return malformed(parser, "%s must stand in single quotes", what);

	size_t length = 0;
	for (const char *at = parser->at; *at != '\''; length++) {
		if (ends_line(at))
			return malformed(parser, "the quote around %s is not closed", what);
		if (unescape(&at) == '\0')
			return malformed(parser, "%s holds a NUL", what);
	}
	if (length == 0)
		return malformed(parser, "%s is empty", what);

	char *text = arena_alloc(&parser->set->arena, length + 1, 1);
	for (size_t i = 0; i < length; i++)
		text[i] = unescape(&parser->at);
	parser->at++;
	*ret = text;
	return 0;
}

static int parse_metric(struct allow_parser *parser)
{
	const char *metric;
	TRY(parse_quoted(parser, "a metric", &metric));
	string_list_add(&parser->metrics, metric);
	return 0;
}

static int parse_metrics(struct allow_parser *parser)
{
	if (*after(parser->at, BLANKS) == '\'')
		return parse_metric(parser);
	if (!take(parser, BLANKS, '['))
		return 0;
	do
		TRY(parse_metric(parser));
	while (take(parser, SPACES, ','));
	return take(parser, SPACES, ']') ? 0 : malformed(parser, "the list of metrics is not closed with ]");
}

static int parse_ceiling(struct allow_parser *parser, const char *text)
{
	quantity percent;
	if (number_parse_percent(text, &percent) < 0)
		return malformed(parser, "up_to='%.40s' is not a percentage such as '5%%'", text);
	parser->block.up_to = (double)(percent / 100);
	return 0;
}

enum {
	OPTION_WAY,
	OPTION_ENV,
	OPTION_UP_TO,
	OPTION_DRIFT,
	OPTION_COUNT
};

static int parse_option(struct allow_parser *parser, const char *values[OPTION_COUNT])
{
	static const char *const keys[OPTION_COUNT] = { "way", "test_env", "up_to", "drift" };

	const char *key = after(parser->at, SPACES);
	size_t length = strcspn(key, SPACES "=:,)'\"");
	parser->at = key + length;
	for (size_t i = 0; i < OPTION_COUNT; i++) {
		if (strlen(keys[i]) != length || strncmp(key, keys[i], length) != 0)
			continue;
		if (values[i])
			return malformed(parser, "%s is given twice", keys[i]);
		if (!take(parser, BLANKS, '='))
			return malformed(parser, "%s must be followed by =", keys[i]);
		return parse_quoted(parser, "an option's value", &values[i]);
	}
	return malformed(parser, "'%.*s' is none of the options way, test_env, up_to and drift",
			 (int)strnlen(key, length < 40 ? length : 40), key);
}

static int parse_options(struct allow_parser *parser)
{
	const char *values[OPTION_COUNT] = { 0 };

	if (!take(parser, BLANKS, '('))
		return 0;
	do
		TRY(parse_option(parser, values));
	while (take(parser, SPACES, ','));
	if (!take(parser, SPACES, ')'))
		return malformed(parser, "the options are not closed with )");

	parser->block.way = values[OPTION_WAY];
	parser->block.env = values[OPTION_ENV];
	parser->block.resets_drift = values[OPTION_DRIFT];
	if (values[OPTION_DRIFT] && !text_equal(values[OPTION_DRIFT], "reset"))
		return malformed(parser, "drift can only be 'reset'");
	return values[OPTION_UP_TO] ? parse_ceiling(parser, values[OPTION_UP_TO]) : 0;
}

/* GHC lets the colon be left out. But a sentence that starts with the keywords must not allow each of its
 * words, so at most one word may then follow on that line, unless a filter shows that this is a block. */
static bool may_lack_colon(const struct allow_parser *parser, const char *keywords_end)
{
	const char *word = after(parser->at, BLANKS);
	if (ends_line(word))
		return true;
	if (word == parser->at || strchr("'\"[(", *word))
		return false;
	return parser->at != keywords_end || ends_line(after(word + strcspn(word, SPACES), BLANKS));
}

static int parse_header(struct allow_parser *parser)
{
	const char *end = after_keywords(parser->at);
	const char *direction = after(parser->at + strlen("Metric"), BLANKS);
	parser->block.increase = text_after_prefix(direction, "Increase");
	if (!text_after_prefix(parser->at, "Metric") ||
	    (!parser->block.increase && !text_after_prefix(direction, "Decrease")) ||
	    isalnum((unsigned char)*end))
		return malformed(parser, "it must be spelled 'Metric Increase' or 'Metric Decrease'");

	parser->at = end;
	TRY(parse_metrics(parser));
	TRY(parse_options(parser));
	if (!take(parser, BLANKS, ':') && !may_lack_colon(parser, end))
		return malformed(
			parser, "expected 'METRIC' or ['METRIC', …], then (OPTION='VALUE', …), then a colon");
	return 0;
}

/* Whether a bare word is more likely part of a remark, a filter or a bulleted list. */
static bool is_not_a_name(const char *word, bool ends_its_line)
{
	if (text_equal(word, "*"))
		return !ends_its_line;
	if (strchr("(#`", word[0]) || strpbrk(word, "'\"") || text_ends_with(word, ":") ||
	    text_after_prefix(word, "way=") || text_after_prefix(word, "test_env=") ||
	    text_after_prefix(word, "up_to=") || strstr(word, "<!--"))
		return true;
	if (word[0] == '[' && !strchr(word, ']'))
		return true;
	return *after(word, "-+=/\\;,.<>|&") == '\0';
}

static int parse_bare_name(struct allow_parser *parser, struct allowance *ret)
{
	const char *start = parser->at;
	size_t length = strcspn(start, SPACES);
	parser->at += length;
	if (length > 1 && start[length - 1] == ',')
		length--;

	ret->test = arena_strndup(&parser->set->arena, start, length);
	if (is_not_a_name(ret->test, ends_line(after(parser->at, BLANKS))))
		return malformed(
			parser,
			"%.60s is no test name; leave remarks out, and put odd names in single quotes",
			ret->test);
	ret->is_glob = strpbrk(ret->test, "*?[\\");
	return 0;
}

static int parse_names(struct allow_parser *parser, bool first_line)
{
	while (!ends_line(parser->at = after(parser->at, BLANKS))) {
		struct allowance allowance = { 0 };
		if (*parser->at == '\'') {
			TRY(parse_quoted(parser, "a test name", &allowance.test));
			take(parser, "", ',');
			if (!strchr(SPACES, *parser->at))
				return malformed(parser, "a space must follow the quoted name '%.60s'",
						 allowance.test);
			parser->quoted_on_first_line |= first_line;
		} else {
			TRY(parse_bare_name(parser, &allowance));
		}
		if (first_line && metric_name(allowance.test) != allowance.test)
			return malformed(parser, "a metric must come before the colon");
		ARRAY_PUSH(&parser->tests, allowance);
	}
	return 0;
}

static bool continues_block(const char *line, size_t header_indentation)
{
	const char *text = after(line, BLANKS);
	bool is_blank_or_rule = ends_line(after(text, BLANKS "-="));
	return indentation(line) > header_indentation && !is_blank_or_rule && !after_keywords(text) &&
	       !starts_fence(line);
}

/* Leaves parser->at on the block's last line. */
static int parse_block(struct allow_parser *parser, const char *line)
{
	size_t header_indentation = indentation(line);

	parser->at = after(line, BLANKS);
	TRY(parse_header(parser));
	TRY(parse_names(parser, true));
	while (continues_block(next_line(parser->at), header_indentation)) {
		if (parser->quoted_on_first_line)
			return malformed(parser,
					 "what is quoted after the colon could be a metric or a test");
		parser->at = next_line(parser->at);
		TRY(parse_names(parser, false));
	}
	if (parser->tests.count == 0)
		return malformed(parser, "it names no test; indent the names on the lines right below it");
	return 0;
}

static void keep_block(struct allow_parser *parser, const char *line)
{
	struct arena *arena = &parser->set->arena;

	parser->block.text = arena_strndup(arena, line, parser->at - line);
	parser->block.n_metrics = parser->metrics.count;
	parser->block.metrics =
		arena_copy(arena, parser->metrics.items, parser->metrics.count, sizeof(char *));
	const struct allow_block *block = arena_copy(arena, &parser->block, 1, sizeof(*block));

	ARRAY_FOREACH(allowance, &parser->tests) {
		allowance->block = block;
		allow_add(parser->set, allowance);
	}
}

static void keep_problem(struct allow_parser *parser, const char *why, bool is_quoted)
{
	struct allow_problem problem = { parser->block.source, parser->block.line,
					 arena_strdup(&parser->set->arena, why), is_quoted };
	ARRAY_PUSH(&parser->set->problems, problem);
}

/* Whether the line was meant as a block, and is not a sentence that happens to start like one. */
static bool starts_block(const char *text)
{
	if (!after_keywords(text))
		return false;
	return text_after_prefix(text, "Metric I") || text_after_prefix(text, "Metric D") ||
	       text[strcspn(text, ":\n")] == ':';
}

/* Whether a block's first line stands between text and end, behind a bullet, say, or a sentence. */
static bool hides_block(const char *text, const char *end)
{
	for (; text < end; text++) {
		const char *rest = *text == 'M' ? after_keywords(text) : NULL;
		if (rest && !ends_line(rest = after(rest, BLANKS)) && strchr(":'([", *rest))
			return true;
	}
	return false;
}

/* Passes over a line of prose, and over the HTML comments that start on it. These hold the examples of a pull
 * request's template, which its author does not even see, so they draw no warning. But one that starts inside
 * a sentence and runs past its paragraph may be no comment at all. Returns whether a block is hidden in the
 * rest. */
static bool skip_prose(struct allow_parser *parser, const char *line)
{
	bool hides = false;
	const char *text = after(line, BLANKS), *end = strchrnul(line, '\n');
	for (parser->at = line;;) {
		const char *comment = memmem(parser->at, end - parser->at, "<!--", strlen("<!--"));
		bool is_code = comment && comment > line && comment[-1] == '`';
		if (is_code || (comment && !comment_is_closed(&parser->quotation, comment)))
			comment = NULL;
		hides |= hides_block(parser->at, comment ?: end);
		if (!comment)
			return hides;
		parser->at = strstr(comment, "-->");
		size_t size = parser->at - comment;
		if (comment != text && hides_block(comment, parser->at) &&
		    (memmem(comment, size, "\n\n", 2) || memmem(comment, size, "\n\r\n", 3)))
			keep_problem(parser, "an HTML comment", true);
		end = parser->at < end ? end : strchrnul(parser->at, '\n');
	}
}

/* Reads what starts on this line, and leaves parser->at on the last line of it. */
static void parse_line(struct allow_parser *parser, const char *line)
{
	const char *text = after(line, BLANKS), *quoted_in = quotation_follow(&parser->quotation, line);
	parser->at = line;
	if (quoted_in) {
		if (starts_block(text) || hides_block(text, strchrnul(text, '\n')))
			keep_problem(parser, quoted_in, true);
		return;
	}
	if (!starts_block(text)) {
		if (skip_prose(parser, line))
			keep_problem(parser, "'Metric' must be the first word of its line", false);
		return;
	}

	parser->metrics.count = parser->tests.count = 0;
	parser->quoted_on_first_line = false;
	if (parse_block(parser, line) == 0) {
		keep_block(parser, line);
		return;
	}
	keep_problem(parser, parser->problem.cause, false);
	skip_prose(parser, line);
}

static void parser_free(struct allow_parser *parser)
{
	array_free(&parser->metrics);
	array_free(&parser->tests);
}

/* A carriage return by itself ends a line too. */
static void unify_line_ends(char *text)
{
	for (char *at = text; (at = strchr(at, '\r')); at++)
		if (at[1] != '\n')
			*at = '\n';
}

void allow_parse(struct allowances *set, const char *text, size_t size, const struct allow_source *source)
{
	bool is_binary = strlen(text) != size;
	if (!is_binary && !strcasestr(text, "metric"))
		return;

	struct allow_source *kept = arena_copy(&set->arena, source, 1, sizeof(*source));
	AUTO_FREE char *lines = text_copy(text);
	arena_keep(&set->arena, &kept->name);
	if (is_binary) {
		struct allow_problem problem = { kept, 1, "the file holds NUL bytes; save it as UTF-8" };
		ARRAY_PUSH(&set->problems, problem);
		return;
	}
	unify_line_ends(lines);

	AUTO(parser_free) struct allow_parser parser = { .set = set };
	const char *line = text_after_bom(lines);
	parser.quotation = quotation_start(line);
	for (int number = 1; *line;) {
		parser.block = (struct allow_block){ .source = kept, .line = number, .up_to = INFINITY };
		parse_line(&parser, line);
		for (const char *end = next_line(parser.at); line < end; line = next_line(line))
			number++;
	}
}
