/* unit.c: a unit is read as a term, or as one term per another. One table lists the spellings of terms that
 * other tools use. Any other term, such as "frames", converts only to itself and its multiples. */
#include "model/unit.h"

#include <string.h>

#include "model/series.h"
#include "util/array.h"
#include "util/text.h"

enum dimension {
	OTHER,
	TIME,
	SIZE,
	CYCLES,
	OPERATIONS,
	ITERATIONS,
	ITEMS,
	REQUESTS,
};

#define BIT 0.125

/* The factor gives nanoseconds, bytes or single things. A blank stands around each spelling. */
static const struct known_term {
	const char *spellings;
	enum dimension dimension;
	quantity factor;
} known_terms[] = {
	{ " ns nsec nanosecond nanoseconds ", TIME, 1 },
	{ " B byte bytes ", SIZE, 1 },
	{ " op ops operation operations ", OPERATIONS, 1 },
	{ " us µs μs usec microsecond microseconds ", TIME, 1e3 },
	{ " ms msec millisecond milliseconds ", TIME, 1e6 },
	{ " s sec secs second seconds ", TIME, 1e9 },
	{ " min minute minutes ", TIME, 60e9 },
	{ " h hr hour hours ", TIME, 3600e9 },
	{ " day days ", TIME, 86400e9 },
	{ " ps ", TIME, 1e-3L },
	{ " kB kilobytes ", SIZE, 1e3 },
	{ " MB megabytes ", SIZE, 1e6 },
	{ " GB gigabytes ", SIZE, 1e9 },
	{ " TB terabytes ", SIZE, 1e12 },
	{ " KiB ", SIZE, 0x1p10 },
	{ " MiB ", SIZE, 0x1p20 },
	{ " GiB ", SIZE, 0x1p30 },
	{ " TiB ", SIZE, 0x1p40 },
	{ " bit bits ", SIZE, BIT },
	{ " cycle cycles ", CYCLES, 1 },
	{ " it iter iters iteration iterations ", ITERATIONS, 1 },
	{ " item items elem elems element elements ", ITEMS, 1 },
	{ " req reqs request requests ", REQUESTS, 1 },
};

/* Rates that are written as one word. Each may follow a multiple, as in "kHz". */
static const struct {
	const char *word;
	const char *per_second;
} short_rates[] = {
	{ "Hz", "ops" },      { "fps", "frames" },       { "rps", "req" },
	{ "qps", "queries" }, { "tps", "transactions" }, { "IOPS", "ops" },
	{ "FLOPS", "flop" },  { "pps", "packets" },      { "bps", "bit" },
};

struct term {
	const char *text; /* not ended by a NUL */
	size_t length;
	enum dimension dimension;
	quantity factor;
	bool is_bits;
};

struct unit {
	struct term amount;
	struct term per;  /* its text is NULL unless the unit is a ratio */
	const char *rest; /* from a second slash on, as in "ops/s/core" */
};

static quantity multiple_of(char letter)
{
	static const char letters[] = "kKMGT";
	static const quantity multiples[] = { 1e3, 1e3, 1e6, 1e9, 1e12 };
	const char *found = letter ? strchr(letters, letter) : NULL;
	return found ? multiples[found - letters] : 0;
}

static const struct known_term *find_term(const char *text, size_t length)
{
	for (size_t i = 0; i < LENGTH(known_terms); i++)
		for (const char *word = known_terms[i].spellings + 1; *word; word = strchr(word, ' ') + 1)
			if (strncasecmp(word, text, length) == 0 && strcspn(word, " ") == length)
				return &known_terms[i];
	return NULL;
}

static struct term read_term(const char *text, size_t length)
{
	for (; length > 0 && *text == ' '; length--)
		text++;
	while (length > 0 && text[length - 1] == ' ')
		length--;

	const struct known_term *known = find_term(text, length);
	quantity multiple = 1;
	if (!known && length > 2 && multiple_of(*text) > 0) {
		size_t blank = text[1] == ' ';
		known = find_term(text + 1 + blank, length - 1 - blank);
		multiple = multiple_of(*text);
	}
	if (!known)
		return (struct term){ text, length, OTHER, 1 };
	return (struct term){ text, length, known->dimension, multiple * known->factor,
			      known->factor == BIT };
}

static bool read_short_rate(const char *text, struct unit *ret)
{
	for (size_t i = 0; i < LENGTH(short_rates); i++) {
		bool is_multiple = multiple_of(*text) > 0 && strcasecmp(text + 1, short_rates[i].word) == 0;
		if (!is_multiple && strcasecmp(text, short_rates[i].word) != 0)
			continue;
		const char *amount = text_equal(text + is_multiple, "Bps") ? "B" : short_rates[i].per_second;
		*ret = (struct unit){ read_term(amount, strlen(amount)), read_term("s", 1), "" };
		ret->amount.factor *= is_multiple ? multiple_of(*text) : 1;
		return true;
	}
	return false;
}

/* Finds the slash, or the word "per" with what stands on each side of it, and gives its length. */
static const char *find_divider(const char *text, size_t *ret_length)
{
	for (const char *at = text; *at; at++) {
		bool is_word = strchr(" _-", *at) && strncasecmp(at + 1, "per", 3) == 0 && at[4] == *at;
		*ret_length = is_word ? strlen(" per ") : 1;
		if (is_word || *at == '/')
			return at;
	}
	return NULL;
}

static struct unit read_unit(const char *text)
{
	struct unit unit = { .rest = "" };
	size_t length;
	const char *divider = find_divider(text, &length);
	if (!divider) {
		if (!read_short_rate(text, &unit))
			unit.amount = read_term(text, strlen(text));
		return unit;
	}
	unit.rest = strchrnul(divider + length, '/');
	unit.amount = read_term(text, divider - text);
	unit.per = read_term(divider + length, unit.rest - divider - length);

	/* Letter case tells nothing elsewhere, but Mb/s is an eighth of MB/s. */
	if (unit.per.dimension == TIME && unit.amount.length == 2 && strchr("KMGT", unit.amount.text[0]) &&
	    unit.amount.text[1] == 'b') {
		unit.amount.factor *= BIT;
		unit.amount.is_bits = true;
	}

	/* And MS/s is of samples, where ms/s is a share of the time. */
	if (unit.per.dimension == TIME && text_after_prefix(text, "MS/"))
		unit.amount = (struct term){ text, strlen("MS"), OTHER, 1 };
	return unit;
}

/* Whether term is the other one after so many letters. */
static bool is_spelled_as(const struct term *term, size_t skipped, const struct term *other)
{
	return term->length == skipped + other->length &&
	       strncasecmp(term->text + skipped, other->text, other->length) == 0;
}

/* Returns whether the two measure the same. If one is a multiple of the other, as "kframes" is, its factor is
 * raised. */
static bool match_terms(struct term *a, struct term *b)
{
	if (!a->text || !b->text)
		return a->text == b->text;
	if (a->dimension != OTHER || b->dimension != OTHER)
		return a->dimension == b->dimension;
	if (is_spelled_as(a, 0, b))
		return true;

	struct term *longer = a->length > b->length ? a : b;
	longer->factor *= multiple_of(*longer->text);
	return longer->factor > 0 && is_spelled_as(longer, 1, longer == a ? b : a);
}

bool unit_convert(quantity *value, const char *from, const char *to)
{
	if (!from || !to || strcmp(from, to) == 0)
		return true;

	struct unit source = read_unit(from), target = read_unit(to);
	if (!match_terms(&source.amount, &target.amount) || !match_terms(&source.per, &target.per) ||
	    strcasecmp(source.rest, target.rest) != 0)
		return false;

	quantity converted = *value * source.amount.factor / target.amount.factor;
	if (source.per.factor != target.per.factor)
		converted = converted * target.per.factor / source.per.factor;

	/* A fraction has a double's precision; rounding back to that makes 0.001 s exactly 1 ms. */
	*value = number_is_whole(converted) ? converted : (double)converted;
	return true;
}

bool unit_is_ratio(const char *unit)
{
	return read_unit(unit).per.text;
}

bool unit_is_of_bits(const char *unit)
{
	return read_unit(unit).amount.is_bits;
}

bool unit_higher_is_better(const char *metric, const char *unit)
{
	/* The rates of allocation are those of GHC's runtime and of JMH. They fall when code allocates less.
	 */
	static const char *const wasteful_metrics[] = { "alloc_rate", "gc.*", NULL };
	static const char *const waste[] = { "error", "fail", "fault", "miss", "retr", "drop", "timeout" };

	const char *text = unit ?: metric_name(metric);
	struct unit rate = read_unit(text);
	if ((rate.per.dimension != TIME && rate.per.dimension != CYCLES) || rate.amount.dimension == TIME)
		return false;
	for (const char *word = text; *word; word += strspn(word, " _-")) {
		for (size_t i = 0; i < LENGTH(waste); i++)
			if (strncasecmp(word, waste[i], strlen(waste[i])) == 0 &&
			    strncasecmp(word, "retriev", 7) != 0)
				return false;
		word += strcspn(word, " _-");
	}
	return !text_matches_any(wasteful_metrics, metric_name(metric));
}
