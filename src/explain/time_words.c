/* time_words.c: tells the parts of a change of time in sentences, in a table and in JSON. The sentences name
 * only what has surely moved, while the other two give every part with its interval. */
#include <math.h>

#include "display/escape.h"
#include "display/table.h"
#include "explain/time.h"
#include "util/clock.h"
#include "util/text.h"

/* What the named parts leave open is mentioned with its size from this share of the whole on. */
#define LARGE_REST 0.25

/* A change that is a smaller share of the time gets no more digits. */
#define FINEST_SHARE 0.1

/* The CPU time gets sentences of its own if its change differs from the wall time's by this share. */
#define CLOCKS_DIFFER 0.05

static const struct {
	const char *key, *name, *phrase;
} part_words[N_PARTS_AND_SUMS] = {
	[PART_USER] = { "user", "user code", "is spent in user code" },
	[PART_KERNEL] = { "kernel", "the kernel", "is spent in the kernel" },
	[PART_WAITING] = { "waiting", "waiting", "is spent waiting" },
	[PART_CORES] = { "cores", "cores" },
	[PART_USER_OR_KERNEL] = { .phrase = "is spent in either user code or the kernel" },
	[PART_WAITING_OR_CORES] = { .phrase = "comes from either waiting or the use of cores" },
	[PART_WHOLE] = { .name = "(total)" },
};

static const char *const clock_names[N_CLOCKS] = { "CPU time", "wall time" };

/* All the figures of one clock have one unit, and the digits that give three to its change or its noise. */
struct scale {
	const char *unit;
	double unit_ns;
	int decimals;
	struct arena *arena;
};

static struct scale choose_scale(const struct parts *parts, struct arena *arena)
{
	static const struct scale units[] = {
		{ "s", NS_PER_SECOND }, { "ms", NS_PER_MS }, { "µs", NS_PER_US }, { "ns", 1 }
	};
	const struct estimate *whole = &parts->changes[PART_WHOLE];
	double size_ns =
		fmax(fmax(fabs(whole->low_ns), fabs(whole->high_ns)), FINEST_SHARE * parts->before_ns);
	const struct scale *unit = units;

	while (unit < units + LENGTH(units) - 1 && fmax(size_ns, parts->before_ns) < unit->unit_ns)
		unit++;
	return (struct scale){ unit->unit, unit->unit_ns,
			       (int)fmax(2 - floor(log10(size_ns / unit->unit_ns)), 0), arena };
}

static const char *amount(const struct scale *scale, double ns)
{
	return arena_printf(scale->arena, "%.*f %s", scale->decimals, ns / scale->unit_ns, scale->unit);
}

/* What rounds to zero has no sign. */
static const char *signed_number(const struct scale *scale, double ns)
{
	double value = ns / scale->unit_ns;
	return fabs(value) < pow(10, -scale->decimals) / 2
		       ? "0"
		       : arena_printf(scale->arena, "%+.*f", scale->decimals, value);
}

static const char *change_of(const struct scale *scale, double ns)
{
	return arena_printf(scale->arena, "%s %s", signed_number(scale, ns), scale->unit);
}

static const char *interval_of(const struct scale *scale, const struct estimate *estimate)
{
	return isinf(estimate->low_ns)
		       ? "not known"
		       : arena_printf(scale->arena, "%s to %s", signed_number(scale, estimate->low_ns),
				      signed_number(scale, estimate->high_ns));
}

bool time_part_matters(const struct parts *parts, enum part part)
{
	const struct estimate *change = &parts->changes[part], *whole = &parts->changes[PART_WHOLE];
	return estimate_is_sure(whole) && estimate_is_sure(change) &&
	       fabs(change->ns) >= LEAST_SHARE_OF_TIME * fabs(whole->ns);
}

/* The parts that matter, the largest first. A sum stands in where neither of its parts does by itself. */
static size_t list_parts(const struct parts *parts, enum part ret[N_PARTS])
{
	size_t count = 0;
	for (enum part first = 0; first < N_PARTS; first += 2) {
		size_t n_before = count;
		for (enum part part = first; part < first + 2; part++)
			if (time_part_matters(parts, part))
				ret[count++] = part;
		if (count == n_before && time_part_matters(parts, N_PARTS + first / 2))
			ret[count++] = N_PARTS + first / 2;
	}
	for (size_t i = 1; i < count; i++) {
		enum part part = ret[i];
		size_t at = i;
		for (; at > 0 && fabs(parts->changes[ret[at - 1]].ns) < fabs(parts->changes[part].ns); at--)
			ret[at] = ret[at - 1];
		ret[at] = part;
	}
	return count;
}

static const char *phrase_of(const struct time_account *account, enum part part, struct arena *arena)
{
	const double *cores = account->clocks[CLOCK_WALL].parallelism;
	if (part == PART_CORES)
		return arena_printf(arena, "comes from using %.1f cores at once instead of %.1f",
				    cores[SIDE_AFTER], cores[SIDE_BEFORE]);
	if (part == PART_WAITING_OR_CORES && account->pairing == PAIRING_IN_SUITE)
		return "comes from waiting, the use of cores or other work on the machine";
	return part_words[part].phrase;
}

static const char *describe_parts(const struct time_account *account, enum clock clock,
				  const struct scale *scale)
{
	const struct parts *parts = &account->clocks[clock];
	enum part named[N_PARTS];
	size_t count = list_parts(parts, named);
	double whole_ns = parts->changes[PART_WHOLE].ns, rest_ns = whole_ns;
	const char *text = "Of that,";

	if (count == 0)
		return "The runs are too noisy to tell what accounts for that.";
	for (size_t i = 0; i < count; i++) {
		const struct estimate *change = &parts->changes[named[i]];
		text = arena_printf(scale->arena, "%s%s %s (%s) %s", text,
				    i == 0          ? ""
				    : i + 1 < count ? ","
						    : " and",
				    change_of(scale, change->ns), interval_of(scale, change),
				    phrase_of(account, named[i], scale->arena));
		rest_ns -= change->ns;
	}
	return fabs(rest_ns) < LARGE_REST * fabs(whole_ns)
		       ? arena_printf(scale->arena, "%s.", text)
		       : arena_printf(scale->arena, "%s, while %s cannot be placed.", text,
				      change_of(scale, rest_ns));
}

const char *time_describe(const struct time_account *account, enum clock clock, struct arena *arena)
{
	const struct parts *parts = &account->clocks[clock];
	const struct estimate *whole = &parts->changes[PART_WHOLE];
	const struct scale scale = choose_scale(parts, arena);

	if (!estimate_is_sure(whole))
		return arena_printf(arena,
				    "In %zu pairs the %s of %s moved by %s (%s), which is within noise.",
				    account->n_pairs, clock_names[clock], amount(&scale, parts->before_ns),
				    change_of(&scale, whole->ns), interval_of(&scale, whole));
	return arena_printf(arena, "In %zu pairs the %s %s by %s, from %s. %s", account->n_pairs,
			    clock_names[clock], whole->ns > 0 ? "rose" : "fell",
			    amount(&scale, fabs(whole->ns)), amount(&scale, parts->before_ns),
			    describe_parts(account, clock, &scale));
}

static void write_table(const struct parts *parts, bool as_markdown, FILE *out)
{
	static const struct table_column columns[] = { { "wall time", .right = true },
						       { "interval", .right = true },
						       { "part" } };
	AUTO_ARENA struct arena arena = { 0 };
	AUTO_TABLE struct table table = { 0 };
	const struct scale scale = choose_scale(parts, &arena);

	if (as_markdown)
		table_write_markdown_head(out, columns, LENGTH(columns));
	else
		table_open(&table, out, columns, LENGTH(columns));
	for (enum part part = 0; part < N_PARTS_AND_SUMS; part++) {
		const struct estimate *change = &parts->changes[part];
		enum tone tone = !time_part_matters(parts, part) ? TONE_PLAIN
				 : change->ns > 0                ? TONE_BAD
								 : TONE_GOOD;
		const struct table_cell cells[] = { { change_of(&scale, change->ns), tone },
						    { interval_of(&scale, change), TONE_FAINT },
						    { part_words[part].name } };
		if (part_words[part].name && as_markdown)
			table_write_markdown_row(out, columns, LENGTH(columns), cells);
		else if (part_words[part].name)
			table_add(&table, cells);
	}
	if (!as_markdown)
		table_print(&table);
}

void time_write(const struct explanation *explanation, bool as_markdown, FILE *out)
{
	const struct time_account *account = explanation->time;
	char percent[HUMAN_TEXT_MAX];
	AUTO_ARENA struct arena arena = { 0 };
	const struct estimate *cpu = &account->clocks[CLOCK_CPU].changes[PART_WHOLE];
	const struct estimate *wall = &account->clocks[CLOCK_WALL].changes[PART_WHOLE];

	fprintf(out, ": %s wall time\n",
		human_percent(percent, wall->ns / account->clocks[CLOCK_WALL].before_ns));
	fprintf(out, "%s\n", time_describe(account, CLOCK_WALL, &arena));
	if (estimate_is_sure(cpu) &&
	    (!estimate_is_sure(wall) || fabs(cpu->ns - wall->ns) > CLOCKS_DIFFER * fabs(wall->ns)))
		fprintf(out, "%s\n", time_describe(account, CLOCK_CPU, &arena));
	fputc('\n', out);
	write_table(&account->clocks[CLOCK_WALL], as_markdown, out);

	const char *functions =
		!account->has_samples ? ""
		: explanation->changes.count > 0
			? "The functions' figures are ns of CPU time in one run, sampled by perf record. Those that are within noise count among the others."
			: "No function's CPU time changed beyond noise.";
	fprintf(out, "\n%s%s", functions, *functions && explanation->remark ? " " : "");
	(as_markdown ? markdown_write_text : text_write_safe)(out, explanation->remark ?: "");
	fputc('\n', out);
}

static json_t *json_of_estimate(const struct estimate *estimate)
{
	return json_pack("{s:o, s:[o, o], s:b}", "change", json_of_quantity(round(estimate->ns)), "interval",
			 json_of_quantity(round(estimate->low_ns)),
			 json_of_quantity(round(estimate->high_ns)), "sure", estimate_is_sure(estimate));
}

static json_t *json_of_clock(const struct time_account *account, enum clock clock)
{
	AUTO_ARENA struct arena arena = { 0 };
	const struct parts *parts = &account->clocks[clock];
	json_t *all = json_object();

	for (enum part part = 0; part < (clock == CLOCK_CPU ? PART_WAITING : N_PARTS); part++)
		json_with(all, part_words[part].key, json_of_estimate(&parts->changes[part]));
	return json_merged(json_of_estimate(&parts->changes[PART_WHOLE]),
			   json_pack("{s:o, s:o, s:s}", "before", json_of_quantity(round(parts->before_ns)),
				     "parts", all, "summary", time_describe(account, clock, &arena)));
}

json_t *time_to_json(const struct time_account *account)
{
	if (!account)
		return json_null();
	const double *cores = account->clocks[CLOCK_WALL].parallelism;
	return json_pack("{s:I, s:s, s:[f, f], s:o, s:o}", "pairs", (json_int_t)account->n_pairs, "pairing",
			 pairing_name(account->pairing), "parallelism", cores[SIDE_BEFORE], cores[SIDE_AFTER],
			 "wall", json_of_clock(account, CLOCK_WALL), "cpu",
			 json_of_clock(account, CLOCK_CPU));
}
