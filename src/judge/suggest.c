/* suggest.c: the tightest window under which a series would have stayed quiet, as text for perfward.ini. */
#include <math.h>
#include <string.h>

#include "display/human.h"
#include "judge/retracing.h"
#include "model/run.h"
#include "util/cleanup.h"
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

void suggest_start(struct fitting *fitting, const struct window *current)
{
	struct window window = { .kind = &window_percent, .sides = current->sides };
	*fitting = (struct fitting){ window, window };
}

void suggest_admit(struct fitting *fitting, const struct window_basis *basis, quantity actual,
		   const struct step *real_step)
{
	widen(&fitting->quiet, basis, actual);
	if (!real_step) {
		widen(&fitting->catching, basis, actual);
		return;
	}
	struct step step = { real_step->at, (double)basis->baseline, (double)actual };
	ARRAY_PUSH(&fitting->set_aside, step);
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

static void fill_suggestion(const struct fitting *fitting, struct trace *trace, struct arena *arena)
{
	struct suggestion *suggestion = &trace->suggestion;
	struct step *steps = arena_alloc(arena, fitting->set_aside.count + 1, sizeof(*steps));
	suggestion->quiet = spec_of(&fitting->quiet, arena);
	suggestion->catching = spec_of(&fitting->catching, arena);
	suggestion->set_aside = steps;

	ARRAY_FOREACH(step, &fitting->set_aside) {
		struct window_basis basis = { step->before,
					      window_counts(trace->series.metric, trace->unit, step->before,
							    number_is_whole(step->before) &&
								    number_is_whole(step->after)) };
		if (!window_judge(&fitting->catching, &basis, step->after).pass)
			steps[suggestion->n_set_aside++] = *step;
	}
}

/* How closely a rule names its series. The last match wins, so the loose ones are written first. */
enum aim {
	AIM_WILD,      /* the file cannot hold some character, and a wildcard stands for it */
	AIM_ANY_PHASE, /* a metric without a phase also matches those with one */
	AIM_EXACT,
};

struct rule {
	const struct trace *trace;
	struct series pattern;
	struct window window;
	enum aim aim;
};

typedef ARRAY(struct rule) rule_list;

/* Control characters, bytes that are not UTF-8 and the no-break space. */
static bool is_unwritable(const unsigned char *at, size_t length)
{
	return length == 0 || *at < ' ' || *at == 0x7f || (at[0] == 0xc2 && at[1] <= 0xa0);
}

/* Rewrites a name as a glob that matches it, and in which the file sees no quote, comment or blank to trim.
 */
static void make_glob(const char **name, enum aim *aim, struct arena *arena)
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

static void add_rule(rule_list *rules, const struct trace *trace, const struct window *window,
		     struct arena *arena)
{
	struct rule rule = { trace, trace->series, *window, AIM_EXACT };
	if (metric_name(trace->series.metric) == trace->series.metric)
		rule.aim = AIM_ANY_PHASE;
	const char **names[] = { &rule.pattern.env, &rule.pattern.test, &rule.pattern.way,
				 &rule.pattern.metric };
	for (size_t i = 0; i < LENGTH(names); i++)
		make_glob(names[i], &rule.aim, arena);
	ARRAY_PUSH(rules, rule);
}

/* A wildcard may catch the series of another wild rule, and must then be wide enough for that too. */
static struct window shared_window(const rule_list *rules, const struct rule *rule)
{
	struct window window = rule->window;
	if (rule->aim != AIM_WILD)
		return window;
	ARRAY_FOREACH(other, rules) {
		if (other->aim != AIM_WILD || !series_matches(&rule->pattern, &other->trace->series))
			continue;
		window.width = fmaxl(window.width, other->window.width);
		window.floor = fmaxl(window.floor, other->window.floor);
		if (other->window.sides != window.sides)
			window.kind = &window_always;
	}
	return window;
}

static void write_remarks(FILE *out, const struct retracing *retracing, const struct suggestion *suggestion)
{
	char percent[HUMAN_TEXT_MAX], label[HUMAN_TEXT_MAX];
	for (const struct step *step = suggestion->set_aside;
	     step < suggestion->set_aside + suggestion->n_set_aside; step++) {
		const char *commit = retracing->chronicle->commits.items[step->at].commit;
		text_escape(label, sizeof(label), commit);
		fprintf(out, "# %s a real step: %s at %.*s\n",
			retracing->options->catch_steps ? "sets aside, and so fails at," : "lets through",
			human_percent(percent, step_fraction(step)), git_shown_length(label), label);
	}
	if (suggestion->n_set_aside > 0 && !retracing->options->catch_steps)
		fprintf(out, "# %s would fail only there: see --catch-steps\n", suggestion->catching);
	if (suggestion->n_unmeasured > 0)
		fprintf(out, "# unmeasured at %zu commit%s, where every window but 'always' fails\n",
			suggestion->n_unmeasured, text_plural(suggestion->n_unmeasured));
}

static void write_rules(FILE *out, const struct retracing *retracing, const rule_list *rules)
{
	const char *gap = "";
	for (enum aim aim = AIM_WILD; aim <= AIM_EXACT; aim++)
		ARRAY_FOREACH(rule, rules) {
			if (rule->aim != aim)
				continue;
			struct window window = shared_window(rules, rule);
			const char *spec = spec_of(&window, &retracing->chronicle->arena);
			fprintf(out, "%s[window]\ntest = %s\nway = %s\nenv = %s\nmetric = %s\nwindow = %s\n",
				gap, rule->pattern.test, rule->pattern.way, rule->pattern.env,
				rule->pattern.metric, spec);
			write_remarks(out, retracing, &rule->trace->suggestion);
			gap = "\n";
		}
}

int suggest_finish(struct retracing *retracing, struct diag *diag)
{
	(void)diag;
	struct chronicle *chronicle = retracing->chronicle;
	AUTO_ARRAY rule_list rules = { 0 };
	for (size_t i = 0; i < chronicle->traces.count; i++) {
		const struct fitting *fitting = &retracing->fittings.items[i];
		struct trace *trace = &chronicle->traces.items[i];
		if (!fitting->compared)
			continue;
		fill_suggestion(fitting, trace, &chronicle->arena);
		add_rule(&rules, trace,
			 retracing->options->catch_steps ? &fitting->catching : &fitting->quiet,
			 &chronicle->arena);
	}

	AUTO_TEXT_BUFFER struct text_buffer text = { 0 };
	write_rules(text_buffer_open(&text), retracing, &rules);
	chronicle->config = arena_strdup(&chronicle->arena, text_buffer_flush(&text));
	return 0;
}
