/* unsteady.h: the one diagnosis of a noisy test, which check, doctor, replay and bisect all give. From a
 * run's conditions it tells the likely cause of the noise in a metric, and the cure. */
#pragma once

#include "baseline/value.h"
#include "model/noise.h"
#include "util/json.h"

/* Noise is taken to move a count by less than this fraction, where nothing shows how far it does. */
#define NOISE_USUAL_REACH 0.5

/* A few samples span much less than their noise can, so a change must be over this many times as wide as
 * their spread to be called real. */
#define NOISE_OUTWEIGHED_FROM 5

/* conditions may be NULL. The texts are static, or live in the arena. */
struct noise_diagnosis noise_diagnose(const char *metric, const struct value_form *form,
				      const struct conditions *conditions, struct arena *arena);

/* An object with causes, cause and cure. Unless the test is unsteady, the last two are null. */
json_t *noise_to_json(const struct noise_diagnosis *diagnosis, bool is_unsteady);

/* Whether a run met some cause of noise that was not held still. */
bool noise_was_met(const struct conditions *conditions);

/* Whether the clock was among those. A seed from time() is the same for a whole second, so the runs of such a
 * test show its noise only if the second function, which waits for the next one, is called between them. */
bool noise_is_of_clock(const struct conditions *conditions);
void noise_wait_for_new_seed(void);

/* Whether the counter of a run would have seen the causes of noise, and saw none. It cannot see every seed,
 * so samples that differ count for more than this. */
bool noise_is_ruled_out(const struct conditions *conditions);

/* Whether a run tells nothing about the causes, as its counter does not look for them. */
bool noise_is_out_of_sight(const struct conditions *conditions);
