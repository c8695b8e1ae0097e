#include "baseline/nearest.h"

static int compare_stops(const void *left, const void *right)
{
	const struct indexed_stop *a = left, *b = right;
	if (a->revision != b->revision)
		return a->revision < b->revision ? -1 : 1;
	return (a->stop > b->stop) - (a->stop < b->stop);
}

void nearest_index(const struct route *route, stop_index *ret)
{
	for (size_t i = 0; i < route->stops.count; i++)
		ARRAY_PUSH(ret, ((struct indexed_stop){ route->stops.items[i].revision_id, i }));
	ARRAY_SORT(ret, compare_stops);
}

/* Two sorted lists, the route's revisions and the test's, are intersected by leaps. Each match rules out
 * every stop beyond it. Ids mostly rise with history, or fall if it was imported newest first, so taking the
 * two ends in turn meets the nearest match at once, and a test takes a few probes however long its history
 * is. */
int nearest_find(struct store *store, const stop_index *index, struct revision_probe probe, size_t *stop,
		 struct diag *diag)
{
	const struct indexed_stop *stops = index->items;
	size_t low = 0, end = index->count;

	for (probe.from_highest = true;; probe.from_highest = !probe.from_highest) {
		while (low < end && stops[low].stop >= *stop)
			low++;
		while (low < end && stops[end - 1].stop >= *stop)
			end--;
		if (low == end)
			return 0;

		int64_t revision = 0;
		probe.lowest = stops[low].revision;
		probe.highest = stops[end - 1].revision;
		int found = store_probe(store, &probe, &revision, diag);
		if (found <= 0)
			return found;

		while (low < end && (probe.from_highest ? stops[end - 1].revision >= revision
							: stops[low].revision <= revision)) {
			const struct indexed_stop *passed =
				probe.from_highest ? &stops[--end] : &stops[low++];
			if (passed->revision == revision && passed->stop < *stop)
				*stop = passed->stop;
		}
	}
}
