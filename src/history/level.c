/* level.c: tells the noise in a level from the changes that commits made. Which way noise falls at each
 * commit is chance, so a window must hold the lowest and the highest value that it gave. The causes that a
 * run met are no guide: a test may read the clock and do nothing with it, or take a seed from where no
 * counter sees. So only the values decide. Noise shows in samples of the same code that differ, and in values
 * that go both up and down. */
#include <math.h>
#include <sys/param.h>

#include "baseline/unsteady.h"
#include "history/builder.h"

enum {
	/* Values go up and down if both their largest rise and their largest fall cover one part in so many
	 * of their range. Less than that is a wobble in values that go one way. */
	RETURN_PARTS = 3
};

/* Some neighbouring points of a level, from first up to but not including end. */
struct stretch {
	const struct level_point *first, *end;
};

struct survey {
	struct spread range;              /* of all the samples */
	quantity reach;                   /* the widest range that the noise which they show can explain */
	const struct level_point *parted; /* the point after the largest move; NULL if there is only one */
};

static struct survey survey_stretch(struct stretch stretch)
{
	struct survey survey = { 0 };
	struct spread values = { 0 };
	quantity rise = 0, fall = 0, widest = 0, largest_move = -1;

	for (const struct level_point *point = stretch.first; point < stretch.end; point++) {
		spread_join(&survey.range, point->spread);
		spread_add(&values, point->value);
		widest = MAX(widest, spread_width(point->spread));
		rise = MAX(rise, point->value - values.low);
		fall = MAX(fall, values.high - point->value);
		if (point > stretch.first && fabsl(point->value - point[-1].value) > largest_move) {
			largest_move = fabsl(point->value - point[-1].value);
			survey.parted = point;
		}
	}
	survey.reach = MAX(NOISE_OUTWEIGHED_FROM * widest, RETURN_PARTS * MIN(rise, fall));
	return survey;
}

/* A stretch that is wider than its noise explains holds a change, which is taken to be its largest move. */
void fit_end_level(struct window_fit *fit)
{
	AUTO_ARRAY ARRAY(struct stretch) pending = { 0 };
	if (fit->level.count > 0)
		ARRAY_PUSH(&pending,
			   ((struct stretch){ fit->level.items, fit->level.items + fit->level.count }));

	while (pending.count > 0) {
		struct stretch stretch = pending.items[--pending.count];
		struct survey survey = survey_stretch(stretch);
		if (spread_width(survey.range) <= survey.reach) {
			fit_admit_spread(fit, survey.range, fit->level_counts);
		} else if (survey.reach > 0 && survey.parted) {
			ARRAY_PUSH(&pending, ((struct stretch){ stretch.first, survey.parted }));
			ARRAY_PUSH(&pending, ((struct stretch){ survey.parted, stretch.end }));
		}
	}
	fit->level.count = 0;
}
