/* sibling.h: predicts how much of a series' move is the machine's doing, from the siblings that have moved
 * with it before. It is part of the rule of learned.h. All numbers are points on a scale of scale.h. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "stats/learned.h"
#include "stats/level.h"

/* One series as the others see it. Its arrays have an item for each commit of the group. */
struct sibling {
	double points[LEARNED_HISTORY]; /* a gap repeats the point before it */
	double moves[LEARNED_HISTORY];  /* capped, and scaled to a vector of length 1 */
	double length;                  /* of the moves before scaling; 0 if it cannot take part */
	double current;
	double surprise; /* how far current is from its level */
	bool is_steady;  /* it was measured on the judged revision, and has not plainly changed itself */
};

/* The part of one series that its siblings predict, up to a constant. */
struct common_move {
	double points[LEARNED_HISTORY];
	double current;
	double disagreement; /* among the siblings about current, as a standard deviation */
	size_t siblings;
};

/* Fills points, moves and length from count points, which belong to the commits in index. */
void sibling_prepare(struct sibling *sibling, const double *points, const size_t *index, size_t count,
		     const struct level *level);

/* Predicts group[self], which has so many points, from those of its neighbours that have moved with it
 * before. Returns false if there are none. */
bool sibling_predict(const struct sibling *group, size_t series, size_t self, size_t points,
		     struct common_move *ret);
