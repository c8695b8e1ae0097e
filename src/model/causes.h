/* causes.h: the few functions that account for the move of one series, as `gate --explain` finds them. They
 * are written into every report, and kept in a tag of the run, so that check and the HTML page show them too.
 */
#pragma once

#include "model/conditions.h"
#include "util/json.h"

enum {
	CAUSES_MAX = 5
};

/* Absent text is NULL. Anyone may have pushed any of it. */
struct cause {
	const char *function;
	const char *object; /* its program or library */
	quantity change;    /* of the series' value, in its unit */

	const char *through; /* the function, called by this one, that spends most of the change */
	const char *caller;  /* the function that calls this one where it has changed most */

	/* The line that accounts for most of it, at the revision judged. line is 0 if it is not known. */
	const char *file; /* from the root of the repository, if it lies in that; else absolute */
	int line;
	bool touched; /* the change since the baseline has edited the function, and that line if it edited any
		       */
};

struct causes {
	const char *unit; /* a plural noun, such as "instructions" or "system calls", or "ns" */
	bool sampled;     /* the figures are estimates */
	quantity change;  /* of the whole series, as it was measured for this; NAN if it could not be */

	/* Whole sentences that the reader needs beside the functions, such as what waiting accounts for, or
	 * why there are none. NULL if there is nothing to say. */
	const char *remark;

	const struct cause *items; /* at most CAUSES_MAX, the one that matters most first */
	size_t count;
};

/* null for NULL. */
json_t *causes_to_json(const struct causes *causes);

/* Gives NULL for anything but an object. A field that is missing or of another type is absent. */
const struct causes *causes_from_json(const json_t *json, struct arena *arena);

/* The text of some conditions, with TAG_CAUSES holding these for the metric, beside those of other metrics.
 */
const char *causes_tag(const char *conditions, const char *metric, const struct causes *causes,
		       const char *baseline_commit, struct arena *arena);

/* What such a text holds for the metric, or NULL. Causes that were found against another baseline would
 * explain another move, and so are not given. */
const struct causes *causes_of(const char *conditions, const char *metric, const char *baseline_commit,
			       struct arena *arena);

/* The same, whatever the baseline was. That is given too, and is NULL if the tag does not name it. */
const struct causes *causes_with_baseline(const char *conditions, const char *metric,
					  const char **ret_baseline, struct arena *arena);
