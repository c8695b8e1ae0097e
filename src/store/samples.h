/* samples.h: turns the samples of a run into the blob that its row holds, and back. docs/store.md describes
 * the bytes. */
#pragma once

#include "model/run.h"
#include "util/arena.h"

enum {
	SAMPLE_MAX_BYTES = 9
};

/* One finite value. Each returns the number of bytes used; decoding gives 0 if they are not a sample. */
size_t sample_encode(quantity value, uint8_t *bytes);
size_t sample_decode(const uint8_t *bytes, size_t size, quantity *ret);

/* bytes needs SAMPLE_MAX_BYTES for each sample. Returns how many were used. */
size_t samples_encode(const struct reading *readings, size_t n_readings, uint8_t *bytes);

/* Gives each reading that should have samples its own. Returns 0, or -EBADMSG if the bytes are bad. */
int samples_decode(const uint8_t *bytes, size_t size, struct arena *arena, struct reading *readings,
		   size_t n_readings);
