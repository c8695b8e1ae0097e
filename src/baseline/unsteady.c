/* unsteady.c: the exact counter leaves in each run the causes of noise that the command met, and the run's
 * conditions say what --steady held still. Anyone may have pushed those texts, so only the words that are
 * known here are taken from them. */
#include "baseline/unsteady.h"

#include <string.h>
#include <time.h>

#include "counter/counter.h"
#include "model/paired.h"
#include "model/unit.h"
#include "util/clock.h"
#include "util/text.h"

/* Each has the name of the part of --steady that holds it still. */
static const struct cause {
	const char *name, *phrase;
} known_causes[NOISE_MOST_CAUSES] = {
	{ "random", "it read random bytes" },
	{ "clock", "it read the clock" },
	{ "threads", "it has threads" },
};

bool noise_was_met(const struct conditions *conditions)
{
	return conditions_include(conditions, TAG_NOISE);
}

static bool sees_causes(const struct conditions *conditions)
{
	const struct counter_kind *counter = conditions ? counter_named(conditions->counter) : NULL;
	return counter && counter->steadies && conditions_entries(conditions_text(conditions));
}

bool noise_is_ruled_out(const struct conditions *conditions)
{
	return sees_causes(conditions) && !noise_was_met(conditions);
}

bool noise_is_out_of_sight(const struct conditions *conditions)
{
	return !sees_causes(conditions) && !noise_was_met(conditions);
}

static bool has_word(const char *list, const char *word)
{
	static const char separators[] = ", ";
	for (size_t length; list && *list; list += length + strspn(list + length, separators)) {
		length = strcspn(list, separators);
		if (length == strlen(word) && strncmp(list, word, length) == 0)
			return true;
	}
	return false;
}

bool noise_is_of_clock(const struct conditions *conditions)
{
	AUTO_ARENA struct arena arena = { 0 };
	return has_word(conditions_get(conditions_text(conditions), TAG_NOISE, &arena), "clock");
}

/* time() reads a coarse clock, which lags by up to a tick. */
void noise_wait_for_new_seed(void)
{
	struct timespec next = { .tv_sec = time(NULL) + 1, .tv_nsec = 20L * NS_PER_MS };
	clock_nanosleep(CLOCK_REALTIME, TIMER_ABSTIME, &next, NULL);
}

/* Adds an item to a list in prose, such as "a, b and c". The list is NULL while it is empty. */
static const char *join(const char *list, const char *item, bool is_last, struct arena *arena)
{
	return list ? arena_printf(arena, "%s%s%s", list, is_last ? " and " : ", ", item) : item;
}

/* Fills in the causes that were seen, and returns their names in prose, or NULL if there are none. */
static const char *take_causes(const struct conditions *conditions, struct noise_diagnosis *diagnosis,
			       struct arena *arena)
{
	const char *tag = conditions_get(conditions_text(conditions), TAG_NOISE, arena), *names = NULL;
	const struct cause *met[NOISE_MOST_CAUSES];
	size_t count = 0;

	for (size_t i = 0; i < LENGTH(known_causes); i++)
		if (has_word(tag, known_causes[i].name))
			met[count++] = &known_causes[i];
	for (size_t i = 0; i < count; i++) {
		diagnosis->causes[i] = met[i]->name;
		diagnosis->cause = join(diagnosis->cause, met[i]->phrase, i + 1 == count, arena);
		names = join(names, met[i]->name, i + 1 == count, arena);
	}
	return names;
}

/* For a run whose counter looked for the causes of noise, and saw none. steady may be NULL. */
static struct noise_diagnosis diagnose_unseen(const char *steady)
{
	static const char cause[] =
		"its input, its build or what an earlier run left behind may differ, or it takes a seed "
		"that the counter cannot see: from the process id, AT_RANDOM or the CPU's cycle counter";
	if (!steady)
		return (struct noise_diagnosis){
			.cause = cause,
			.cure = "start each run from the same files, take no seed from the process id, and measure it with --steady",
		};
	if (!text_equal(steady, "yes"))
		return (struct noise_diagnosis){
			.cause = cause,
			.cure = "start each run from the same files, take no seed from the process id, and leave out --steady-except",
		};
	return (struct noise_diagnosis){
		.cause =
			"something that --steady does not hold still, such as its input, its files, other processes or a seed from the process id",
		.cure = "start each run from the same files and seed; or widen its window, as 'perfward replay' suggests",
	};
}

struct noise_diagnosis noise_diagnose(const char *metric, const struct value_form *form,
				      const struct conditions *conditions, struct arena *arena)
{
	struct noise_diagnosis diagnosis = { 0 };
	bool is_count = metric_counts_instructions(metric) ||
			metric_sensitivity(metric, form) == SENSITIVE_TO_COUNTING;

	if (metric_is_paired(metric))
		return (struct noise_diagnosis){
			.cause = "a time moves with whatever else the machine does",
			.cure = "give the timing a larger --budget, or a quieter machine",
		};
	if (form->unit && unit_convert(&(quantity){ 1 }, form->unit, UNIT_NS))
		return (struct noise_diagnosis){
			.cause = "a time moves with whatever else the machine does",
			.cure = "compare time with 'perfward gate --paired'; or widen its window, or let it be learned",
		};

	if (!is_count && !sees_causes(conditions))
		return (struct noise_diagnosis){
			.cause = "this metric can move with the state of the machine",
			.cure = "widen its window, as 'perfward replay' suggests, or let it be learned",
		};

	/* Under another counter, the execution that --costs adds may have seen the causes. */
	const char *names = take_causes(conditions, &diagnosis, arena);
	const char *steady = conditions_get(conditions_text(conditions), CONDITION_STEADY, arena);
	if (!sees_causes(conditions) && !names)
		return (struct noise_diagnosis){
			.cause =
				"its counter cannot tell, but random bytes, the clock and threads are the usual ones",
			.cure = "measure it with --counter exact --steady; 'perfward doctor -- COMMAND' shows whether that helps",
		};
	if (!names)
		return diagnose_unseen(steady);
	if (!sees_causes(conditions))
		diagnosis.cure = "measure it with --counter exact --steady";
	else if (steady)
		diagnosis.cure = arena_printf(arena, "take %s out of --steady-except", names);
	else
		diagnosis.cure = "measure it with --steady";
	return diagnosis;
}

json_t *noise_to_json(const struct noise_diagnosis *diagnosis, bool is_unsteady)
{
	json_t *causes = json_array();
	for (const char *const *cause = diagnosis->causes; *cause; cause++)
		causes = json_appended(causes, json_string(*cause));
	return json_pack("{s:o, s:s?, s:s?}", "causes", causes, "cause",
			 is_unsteady ? diagnosis->cause : NULL, "cure", is_unsteady ? diagnosis->cure : NULL);
}
