/* suggest.c: finds the tightest window under which each series would have stayed quiet, by widening a
 * percentage until every replayed value passes, in whichever order noise might have given them. The windows
 * are written as rules for perfward.ini, each with globs that match its series alone. */
#include <math.h>
#include <string.h>

#include "display/human.h"
#include "history/builder.h"
#include "model/run.h"
#include "util/text.h"

enum {
	MOST_PERCENT = 1000, /* past this a percentage says nothing */
	MOST_TRIES = 100,
};

/* The least number of two significant digits that is no less than value, exactly as a SPEC would give it. */
static quantity round_up(quantity value)
{
	int exponent = (int)floorl(log10l(value)) - 1;
	char text[NUMBER_TEXT_MAX];
	quantity rounded = value;
	snprintf(text, sizeof(text), "%.0Lfe%d", ceill(value / powl(10, exponent) - 1e-9L), exponent);
	return number_parse(text, &rounded) == 0 ? rounded : value;
}

/* Raises one number of the window, from needed on, until actual passes. The window's own rule has the last
 * word, as it rounds in its own way. */
static bool raise_to_fit(struct window *window, quantity *number, quantity needed,
			 const struct window_basis *basis, quantity actual)
{
	for (int i = 0; i < MOST_TRIES; i++) {
		*number = fmaxl(*number, round_up(needed));
		if (window_judge(window, basis, actual).pass)
			return true;
		needed = *number * 1.001L;
	}
	return false;
}

/* A floor takes over near zero, and where a small count's truncated baseline defeats the percentage. */
static void widen(struct window *window, const struct window_basis *basis, quantity actual)
{
	if (window_judge(window, basis, actual).pass)
		return;
	quantity distance = fabsl(actual - basis->baseline);
	quantity percent = 100 * distance / fabsl(basis->baseline);
	struct window wider = *window;
	if (percent <= MOST_PERCENT && raise_to_fit(&wider, &wider.width, percent, basis, actual))
		*window = wider;
	else
		raise_to_fit(window, &window->floor, distance, basis, actual);
}

struct window_fit fit_start(const struct window *current, quantity least_floor)
{
	struct window window = { .kind = &window_percent, .sides = current->sides };
	return (struct window_fit){ window, window, .least_floor = least_floor };
}

void fit_admit(struct window_fit *fit, const struct window_basis *basis, quantity actual,
	       const struct history_step *real_step)
{
	widen(&fit->quiet, basis, actual);
	if (!real_step) {
		widen(&fit->catching, basis, actual);
		return;
	}
	struct history_step step = { real_step->at, (double)basis->baseline, (double)actual,
				     .span = real_step->span, .own_change = NAN };
	ARRAY_PUSH(&fit->set_aside, step);
}

void fit_admit_spread(struct window_fit *fit, struct spread spread, bool counts)
{
	if (spread_width(spread) == 0)
		return;
	fit_admit(fit, &(struct window_basis){ spread.low, counts }, spread.high, NULL);
	fit_admit(fit, &(struct window_basis){ spread.high, counts }, spread.low, NULL);
	fit->spread = fmax(fit->spread, change_fraction(spread.low, spread.high));
}

static const char *spec_of(const struct window *window, struct arena *arena)
{
	static const char *const signs[] = {
		[WINDOW_BOTH] = "", [WINDOW_INCREASES] = "+", [WINDOW_DECREASES] = "-"
	};
	char width[NUMBER_TEXT_MAX], least[NUMBER_TEXT_MAX];
	if (window->kind->never_fails)
		return "always";
	return arena_printf(arena, "%s%s%%%s%s", signs[window->sides], number_format(width, window->width),
			    window->floor > 0 ? ",floor=" : "",
			    window->floor > 0 ? number_format(least, window->floor) : "");
}

static void fill_suggestion(const struct window_fit *fit, struct history_series *series, struct arena *arena)
{
	struct suggestion *suggestion = &series->suggestion;
	struct history_step *steps = arena_alloc(arena, fit->set_aside.count + 1, sizeof(*steps));
	suggestion->quiet = spec_of(&fit->quiet, arena);
	suggestion->catching = spec_of(&fit->catching, arena);
	suggestion->set_aside = steps;
	suggestion->spread = fit->spread;

	ARRAY_FOREACH(step, &fit->set_aside) {
		struct window_basis basis = { step->before,
					      window_counts(series->name.metric, series->unit, step->before,
							    number_is_whole(step->before) &&
								    number_is_whole(step->after)) };
		if (!window_judge(&fit->catching, &basis, step->after).pass)
			steps[suggestion->n_set_aside++] = *step;
	}
}

/* How closely a rule names its series. The last match wins, so the loose ones are written first. */
enum rule_aim {
	AIM_WILD,      /* the file cannot hold some character, and a wildcard stands for it */
	AIM_ANY_PHASE, /* a metric without a phase also matches those with one */
	AIM_EXACT,
};

struct suggested_rule {
	const struct history_series *series;
	struct series pattern;
	struct window window;
	enum rule_aim aim;
};

typedef ARRAY(struct suggested_rule) rule_list;

/* Control characters, bytes that are not UTF-8 and the no-break space. */
static bool is_unwritable(const unsigned char *at, size_t length)
{
	return length == 0 || *at < ' ' || *at == 0x7f || (at[0] == 0xc2 && at[1] <= 0xa0);
}

/* Rewrites a name as a glob for it, in which the file sees no quote, comment or blank to trim. */
static void make_glob(const char **name, enum rule_aim *aim, struct arena *arena)
{
	enum {
		ROOM = 8 /* for the longest spelling of a character, and a last '*' */
	};
	char glob[NAME_MAX_BYTES + 1], *out = glob;
	for (const char *at = *name; *at;) {
		size_t length = text_char_length(at);
		bool at_start = at == *name;
		if (out + ROOM > glob + NAME_MAX_BYTES) {
			out = stpcpy(out, "*");
			*aim = AIM_WILD;
			break;
		}
		if (is_unwritable((const unsigned char *)at, length)) {
			out = stpcpy(out, length == 1 ? "?" : "*");
			*aim = AIM_WILD;
		} else if (*at == ' ' && (at_start || !at[1])) {
			out = stpcpy(out, "[ ]");
		} else {
			if (strchr("*?[\\", *at) || (strchr("\"'", *at) && at_start) ||
			    (strchr(";#", *at) && (at_start || at[-1] == ' ')))
				*out++ = '\\';
			out = mempcpy(out, at, length);
		}
		at += length ?: 1;
	}
	*name = arena_strndup(arena, glob, out - glob);
}

static void add_rule(rule_list *rules, const struct history_series *series, const struct window *window,
		     struct arena *arena)
{
	struct suggested_rule rule = { series, series->name, *window, AIM_EXACT };
	if (metric_name(series->name.metric) == series->name.metric)
		rule.aim = AIM_ANY_PHASE;
	const char **names[] = { &rule.pattern.env, &rule.pattern.test, &rule.pattern.way,
				 &rule.pattern.metric };
	for (size_t i = 0; i < LENGTH(names); i++)
		make_glob(names[i], &rule.aim, arena);
	ARRAY_PUSH(rules, rule);
}

/* A wildcard may catch the series of another wild rule, and must then be wide enough for that too. */
static struct window shared_window(const rule_list *rules, const struct suggested_rule *rule)
{
	struct window window = rule->window;
	if (rule->aim != AIM_WILD)
		return window;
	ARRAY_FOREACH(other, rules) {
		if (other->aim != AIM_WILD || !series_matches(&rule->pattern, &other->series->name))
			continue;
		window.width = fmaxl(window.width, other->window.width);
		window.floor = fmaxl(window.floor, other->window.floor);
		if (other->window.sides != window.sides)
			window.kind = &window_always;
	}
	return window;
}

static void write_remarks(FILE *out, const struct history_builder *builder,
			  const struct suggestion *suggestion)
{
	char percent[HUMAN_TEXT_MAX], label[HUMAN_TEXT_MAX];
	for (const struct history_step *step = suggestion->set_aside;
	     step < suggestion->set_aside + suggestion->n_set_aside; step++) {
		const char *commit = builder->history->commits.items[step->at].commit;
		text_escape(label, sizeof(label), commit);
		fprintf(out, "# %s a real step: %s at %.*s%s\n",
			builder->options->catch_steps ? "sets aside, and so fails at," : "lets through",
			human_percent(percent, step_fraction(step)), GIT_SHOWN(label),
			step->span > 1 ? ", or at an unmeasured commit before it" : "");
	}
	if (suggestion->n_set_aside > 0 && !builder->options->catch_steps)
		fprintf(out, "# %s would fail only there: see --catch-steps\n", suggestion->catching);
	if (suggestion->noise.cause)
		fprintf(out, "# the test is unsteady, with a spread of %s\n# likely cause: %s\n# cure: %s\n",
			human_percent(percent, suggestion->spread) +
				(isinf(suggestion->spread) ? 0 : strlen("+")),
			suggestion->noise.cause, suggestion->noise.cure);
	if (suggestion->n_unmeasured > 0)
		fprintf(out, "# unmeasured at %zu commit%s, where every window but 'always' fails\n",
			suggestion->n_unmeasured, text_plural(suggestion->n_unmeasured));
}

static void write_rules(FILE *out, const struct history_builder *builder, const rule_list *rules)
{
	const char *gap = "";
	for (enum rule_aim aim = AIM_WILD; aim <= AIM_EXACT; aim++)
		ARRAY_FOREACH(rule, rules) {
			if (rule->aim != aim)
				continue;
			struct window window = shared_window(rules, rule);
			const char *spec = spec_of(&window, &builder->history->arena);
			fprintf(out, "%s[window]\ntest = %s\nway = %s\nenv = %s\nmetric = %s\nwindow = %s\n",
				gap, rule->pattern.test, rule->pattern.way, rule->pattern.env,
				rule->pattern.metric, spec);
			write_remarks(out, builder, &rule->series->suggestion);
			gap = "\n";
		}
}

void builder_suggest(struct history_builder *builder)
{
	struct history *history = builder->history;
	AUTO_ARRAY rule_list rules = { 0 };
	for (size_t i = 0; i < history->series.count; i++) {
		struct window_fit *fit = &builder->fits.items[i];
		struct history_series *series = &history->series.items[i];
		if (!fit->compared)
			continue;
		fit_end_level(fit);
		fit->quiet.floor = fmaxl(fit->quiet.floor, fit->least_floor);
		fit->catching.floor = fmaxl(fit->catching.floor, fit->least_floor);
		fill_suggestion(fit, series, &history->arena);
		add_rule(&rules, series, builder->options->catch_steps ? &fit->catching : &fit->quiet,
			 &history->arena);
	}

	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	write_rules(text_buffer_open(&text), builder, &rules);
	history->config = arena_strdup(&history->arena, text_buffer_flush(&text));
}
