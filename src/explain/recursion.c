/* recursion.c: the counter leads a recursive call back to the frame that the function has already, and counts
 * it among that frame's calls. It is not the outer caller's doing, though. How often that has called is told
 * by the runs of its call instruction. */
#include <math.h>

#include "explain/tree.h"
#include "util/cleanup.h"

struct site_key {
	uint32_t frame, object;
	uint64_t offset;
};

static struct site_key key_of(uint32_t frame, struct code_place site)
{
	return (struct site_key){ frame, site.object, site.offset };
}

quantity *attributed_outer_calls(const struct attribution *attribution)
{
	const struct call_frame *frames = attribution->frames.items;
	quantity *calls = memory_alloc(attribution->frames.count + 1, sizeof(*calls));
	AUTO_FREE quantity *runs = memory_alloc(attribution->recursions.count + 1, sizeof(*runs));
	AUTO_KEYSET struct keyset sites = { 0 };
	size_t index;

	for (size_t i = 0; i < attribution->frames.count; i++)
		calls[i] = frames[i].calls;
	if (attribution->recursions.count == 0)
		return calls;

	ARRAY_FOREACH(recursion, &attribution->recursions) {
		struct site_key key = key_of(frames[recursion->to].parent, frames[recursion->to].site);
		keyset_add_bytes(&sites, &key, sizeof(key), NULL);
	}
	ARRAY_FOREACH(cost, &attribution->costs) {
		const struct code_block *block = &attribution->blocks.items[cost->block];
		if (block->count == 0)
			continue;
		struct site_key key = key_of(cost->frame, block->instructions[block->count - 1]);
		if (keyset_find_bytes(&sites, &key, sizeof(key), &index))
			runs[index] += cost->of[ATTRIBUTED_INSTRUCTIONS] / block->count;
	}

	/* A call through a pointer may have had other targets too. The site of a script's function never
	 * runs. */
	ARRAY_FOREACH(recursion, &attribution->recursions) {
		const struct call_frame *frame = &frames[recursion->to];
		struct site_key key = key_of(frame->parent, frame->site);
		keyset_find_bytes(&sites, &key, sizeof(key), &index);
		calls[recursion->to] = fabsl(runs[index]) < fabsl(frame->calls) ? runs[index] : frame->calls;
	}
	return calls;
}
