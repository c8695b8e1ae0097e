/* gate_company.c: the rematch of the cases that may have moved only because of the others in their process,
 * as judge/company.c finds them. Both sides measure them again in a company that both can give them. First
 * they all run together. One that needs others, to pass or to rise, then runs among all the cases that both
 * sides have. Any that still lacks a match runs alone. These runs are stored aside, so that check finds the
 * same verdict from them. */
#include "gate.h"
#include "plan/selection.h"
#include "timing/timing.h"
#include "util/text.h"

enum {
	MOST_ROUNDS_ALONE = 20 /* each takes one case of every test */
};

struct rematching {
	struct gate *gate;
	struct judgement *judgement;
	const char *commit, *lender; /* of the baselines in hand */
	struct checkout *ours;
	int n_retries;
	bool has_failed;           /* some case did, in the last round */
	bool is_over;              /* no further round can help */
	struct keyset tried_alone; /* by their selection keys */
	struct arena arena;
};

static void rematching_free(struct rematching *rematching)
{
	keyset_free(&rematching->tried_alone);
	arena_free(&rematching->arena);
}

/* One pass on each side. Both sets hold selection keys, which differ for what has been renamed. */
struct round {
	struct keyset running[N_TIMED_SIDES];
	struct keyset wanted; /* of either side: those whose runs are stored */
	size_t n_wanted;
	bool is_alone;
	struct rematching *rematching;
};

static void round_free(struct round *round)
{
	for (enum side side = 0; side < N_TIMED_SIDES; side++)
		keyset_free(&round->running[side]);
	keyset_free(&round->wanted);
}

static const char *key_of(struct rematching *rematching, const char *test, const struct result *result)
{
	return selection_key(test ?: result->series.test, result->series.way, &rematching->arena);
}

static bool wants_rematch(const struct result *result)
{
	return result->company_doubt == COMPANY_DIFFERS ||
	       (result->company_doubt == COMPANY_SHIFTED && !result->pass);
}

static bool is_in_hand(const struct rematching *rematching, const struct result *result)
{
	return result->owner && result->verdict != VERDICT_MISSING &&
	       text_equal(result->baseline_commit, rematching->commit);
}

/* A company is known by the names of its cases, so one that has a new name can only be matched alone. */
static bool can_have_company(const struct rematching *rematching, const struct result *result)
{
	const char *former = result->former_name, *test = result->series.test;
	return is_in_hand(rematching, result) &&
	       (!former || text_equal(former + test_next_name(former, 0), test + test_next_name(test, 0)));
}

static void add_case(struct round *round, const struct result *result, bool is_wanted)
{
	const char *keys[] = { [SIDE_BEFORE] = key_of(round->rematching, result->former_name, result),
			       [SIDE_AFTER] = key_of(round->rematching, NULL, result) };

	round->n_wanted += is_wanted && !keyset_find(&round->wanted, keys[SIDE_AFTER], NULL);
	for (enum side side = 0; side < N_TIMED_SIDES; side++) {
		keyset_add(&round->running[side], keys[side], NULL);
		if (is_wanted)
			keyset_add(&round->wanted, keys[side], NULL);
	}
}

/* A case that fails here has passed in its suite, so it has only missed another. */
static bool is_worth_storing(void *context, const struct run *run)
{
	const struct round *round = context;
	struct rematching *rematching = round->rematching;

	rematching->has_failed |= run->failed;
	rematching->is_over |= round->is_alone && conditions_have(run->machine.conditions, TAG_COMPANY);
	return !run->failed &&
	       keyset_find(&round->wanted, selection_key(run->test, run->way, &rematching->arena), NULL);
}

static int measure_side(struct round *round, enum side side, int attempt, struct recording *recording,
			struct diag *diag)
{
	struct rematching *rematching = round->rematching;
	struct gate *gate = rematching->gate;
	struct suite_context context = gate->context;
	AUTO_PLAN struct plan plan = { .attempt = attempt, .own_tests_only = !gate->needs_comparison };

	plan_inherit(&plan, gate->plan, PLAN_ANY);
	ARRAY_FOREACH(key, &round->running[side].keys)
		string_list_add(&plan.only, key->bytes);
	context.output = SUITE_OUTPUT_ON_ERROR;
	recording->is_aside = true;
	recording->accepts = is_worth_storing;
	recording->accepts_context = round;

	int result = recording_measure(recording, side == SIDE_AFTER ? rematching->ours : &gate->of_base,
				       &plan, context, diag);
	if (side == SIDE_AFTER)
		ARRAY_FOREACH(id, &recording->ids.keys)
			keyset_add_bytes(&gate->recording.ids, id->bytes, id->size, NULL);
	rematching->has_failed |= result > 0 || result == -ENODATA;
	return result == -ENODATA ? 0 : result;
}

static bool fails_rematch(struct round *round)
{
	ARRAY_FOREACH(result, &round->rematching->judgement->results)
		if (result->company_doubt == COMPANY_REMATCHED && !result->pass &&
		    keyset_find(&round->wanted, key_of(round->rematching, NULL, result), NULL))
			return true;
	return false;
}

static int play(struct round *round, const char *how, struct diag *diag)
{
	struct rematching *rematching = round->rematching;
	struct gate *gate = rematching->gate;
	AUTO_RECORDING struct recording ours = { .project = gate->project };
	AUTO_RECORDING struct recording theirs = { .project = gate->project,
						   .lender = rematching->lender,
						   .beside = &ours };

	rematching->has_failed = false;
	if (round->n_wanted == 0)
		return 0;
	fprintf(stderr, "Measuring %zu case%s again %s, here and at %.*s\n", round->n_wanted,
		text_plural(round->n_wanted), how, GIT_SHOWN(rematching->commit));
	AUTO_STAGE("Measuring cases again");
	TRY(measure_side(round, SIDE_AFTER, 0, &ours, diag));
	TRY(measure_side(round, SIDE_BEFORE, 0, &theirs, diag));
	TRY(gate_judge(gate, rematching->judgement, diag));
	if (rematching->n_retries == 0 || !fails_rematch(round))
		return 0;

	for (int attempt = 1; attempt <= rematching->n_retries; attempt++)
		TRY(measure_side(round, SIDE_AFTER, attempt, &ours, diag));
	return gate_judge(gate, rematching->judgement, diag);
}

/* A cost that has shifted within one company would shift again, so such a case waits to be measured alone. */
static int play_together(struct rematching *rematching, struct diag *diag)
{
	AUTO(round_free) struct round round = { .rematching = rematching };

	ARRAY_FOREACH(result, &rematching->judgement->results)
		if (can_have_company(rematching, result) && result->company_doubt == COMPANY_DIFFERS)
			add_case(&round, result, true);
	return play(&round, "without the others", diag);
}

static int play_among_all(struct rematching *rematching, struct diag *diag)
{
	AUTO(round_free) struct round round = { .rematching = rematching };
	AUTO_KEYSET struct keyset owners = { 0 };

	ARRAY_FOREACH(result, &rematching->judgement->results) {
		bool needs_others =
			result->company_doubt == COMPANY_REMATCHED
				? result->rise_needs_others
				: result->company_doubt == COMPANY_DIFFERS && rematching->has_failed;
		if (!needs_others || !can_have_company(rematching, result))
			continue;
		add_case(&round, result, true);
		keyset_add(&owners, key_of(rematching, result->owner, result), NULL);
	}
	ARRAY_FOREACH(result, &rematching->judgement->results)
		if (can_have_company(rematching, result) &&
		    keyset_find(&owners, key_of(rematching, result->owner, result), NULL))
			add_case(&round, result, false);
	return play(&round, "among all that both sides have", diag);
}

/* Returns 1, or 0 if no case is left. Those that fail come first, as the rounds may not reach them all. */
static int play_alone(struct rematching *rematching, struct diag *diag)
{
	AUTO(round_free) struct round round = { .is_alone = true, .rematching = rematching };
	AUTO_KEYSET struct keyset owners = { 0 };

	for (int passes = 0; passes <= 1; passes++) {
		ARRAY_FOREACH(result, &rematching->judgement->results) {
			if (!is_in_hand(rematching, result) || !wants_rematch(result) ||
			    result->pass != passes)
				continue;
			const char *key = key_of(rematching, NULL, result);
			if (keyset_find(&rematching->tried_alone, key, NULL) ||
			    !keyset_add(&owners, key_of(rematching, result->owner, result), NULL))
				continue;
			keyset_add(&rematching->tried_alone, key, NULL);
			add_case(&round, result, true);
		}
	}
	TRY(play(&round, "alone", diag));
	return round.n_wanted > 0;
}

static int play_rounds(struct rematching *rematching, struct diag *diag)
{
	TRY(gate_open_sides(rematching->gate, rematching->commit, &rematching->ours, diag));
	TRY(play_together(rematching, diag));
	TRY(play_among_all(rematching, diag));

	int has_played = 1;
	for (int i = 0; i < MOST_ROUNDS_ALONE && has_played && !rematching->is_over; i++)
		TRY(has_played = play_alone(rematching, diag));
	return 0;
}

/* Under a command that is no known driver, nothing can choose the cases that run. */
int gate_rematch(struct gate *gate, struct judgement *judgement, int n_retries, struct diag *diag)
{
	AUTO_KEYSET struct keyset commits = { 0 };
	AUTO_ARRAY string_list lenders = { 0 };
	if (*gate->base_failure.cause || gate->recording.result.unwrapped)
		return 0;
	ARRAY_FOREACH(result, &judgement->results)
		if (wants_rematch(result) && keyset_add(&commits, result->baseline_commit, NULL))
			string_list_add(&lenders, arena_strdup(&commits.arena, result->baseline_lender));

	for (size_t i = 0; i < lenders.count; i++) {
		AUTO(rematching_free)
		struct rematching rematching = { gate, judgement, commits.keys.items[i].bytes,
						 lenders.items[i], .n_retries = n_retries };
		int result = play_rounds(&rematching, diag);
		bool has_lost_judgement = judgement->results.count == 0;
		if (result == -EINTR || has_lost_judgement)
			return result;
		if (result < 0)
			judgement_warn(
				&gate->remarks, "base-failed", *diag->hint ? diag->hint : NULL,
				"the cases that moved could not be measured again, here and at %.*s: %s",
				GIT_SHOWN(rematching.commit), diag->cause);
	}
	return 0;
}
