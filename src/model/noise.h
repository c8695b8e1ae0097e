/* noise.h: what is known of a test's noise, as plain data: how far the measurements of the same code lie
 * apart, and the diagnosis of that. baseline/spread.h gathers the one, and baseline/unsteady.h words the
 * other. */
#pragma once

#include <stddef.h>

#include "util/number.h"

/* The lowest and the highest of some samples. A zeroed one has none. */
struct spread {
	quantity low, high;
	size_t count;
};

static inline void spread_add(struct spread *spread, quantity sample)
{
	if (spread->count == 0 || sample < spread->low)
		spread->low = sample;
	if (spread->count == 0 || sample > spread->high)
		spread->high = sample;
	spread->count++;
}

static inline struct spread spread_of(const quantity *samples, size_t count)
{
	struct spread spread = { 0 };
	for (size_t i = 0; i < count; i++)
		spread_add(&spread, samples[i]);
	return spread;
}

static inline void spread_join(struct spread *spread, struct spread other)
{
	size_t count = spread->count + other.count;
	if (other.count == 0)
		return;
	spread_add(spread, other.low);
	spread_add(spread, other.high);
	spread->count = count;
}

static inline quantity spread_width(struct spread spread)
{
	return spread.high - spread.low;
}

enum {
	NOISE_MOST_CAUSES = 3
};

/* Why a test is likely to be unsteady, and what to do about it. It holds no text of the user's. */
struct noise_diagnosis {
	const char *causes[NOISE_MOST_CAUSES + 1]; /* those seen, as TAG_NOISE names them, and then NULL */
	const char *cause;                         /* for people: "it read the clock" */
	const char *cure;                          /* likewise: "measure it with --steady" */
};

/* A series whose verdict may be luck, since the same code has given values on both sides of a bound. */
struct unsteady_finding {
	struct spread spread;
	bool is_of_baseline; /* the spread is that of the baseline's code, not of the code that is judged */
	bool crosses_bound;  /* otherwise the spread is only wider than the change */
	bool is_outweighed;  /* the change is far larger than the noise, and so is real all the same */
	struct noise_diagnosis diagnosis;
};
