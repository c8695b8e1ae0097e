/* SPDX-License-Identifier: GPL-2.0-or-later */
/* places.c: gives each block a number, and records which files are mapped as code. The records have only
 * addresses, and perfward turns those into places in files.
 *
 * Translations and copies hold the numbers, so the blocks are kept in private memory, which a forked child
 * inherits. A block gets into a process's file when that process first counts it. */
#include "vgtool/tool.h"

enum {
	BUCKET_BITS = 18,
	MAX_MAPPINGS = 1 << 12,
};

UInt places_epoch;
struct record_block *places_blocks;
static UInt n_blocks = 1; /* 0 stands for a block that there was no room for */

static struct {
	UInt buckets[1 << BUCKET_BITS];
	UInt next_in_bucket[RECORD_BLOCKS];

	/* The parts of files that the records tell of. */
	struct range {
		Addr start, end;
		ULong origin;
	} mapped[MAX_MAPPINGS];
} * known;
static UInt n_mapped;

Bool places_start(void)
{
	places_blocks = records_allocate(RECORD_BLOCKS * sizeof(*places_blocks));
	known = records_allocate(sizeof(*known));
	return places_blocks && known;
}

/* It is equal for two segments if they have the same bytes of the same file at any one address. */
static ULong origin_of(const NSegment *segment)
{
	if (!segment || segment->kind != SkFileC)
		return 0;
	return (segment->ino + (segment->dev << 32)) * 0x9e3779b97f4a7c15ULL + segment->start -
	       segment->offset;
}

static UInt number_of(const struct record_block *block)
{
	UInt *bucket = &known->buckets[(block->address + block->count) % COUNT_OF(known->buckets)];

	for (UInt i = *bucket; i; i = known->next_in_bucket[i]) {
		const struct record_block *other = &places_blocks[i];
		if (other->address == block->address && other->count == block->count &&
		    other->origin == block->origin &&
		    VG_(memcmp)(other->lengths, block->lengths, sizeof(block->lengths)) == 0)
			return i;
	}
	if (n_blocks == RECORD_BLOCKS)
		return 0;
	places_blocks[n_blocks] = *block;
	places_blocks[n_blocks].number = n_blocks;
	known->next_in_bucket[n_blocks] = *bucket;
	return *bucket = n_blocks++;
}

static void add_instruction(struct record_block *block, UInt length)
{
	block->lengths[block->count / 2] |= length << block->count % 2 * 4;
	block->count++;
}

UInt places_block(Addr address, const UChar *lengths, UInt count)
{
	struct record_block block = { .address = address,
				      .origin = origin_of(VG_(am_find_nsegment)(address)) };

	tl_assert(count <= RECORD_INSTRUCTIONS);
	while (block.count < count)
		add_instruction(&block, lengths[block.count]);
	return number_of(&block);
}

UInt places_instruction(Addr address)
{
	return places_block(address, (const UChar[]){ 0 }, 1);
}

UInt places_part(UInt block, UInt count)
{
	const struct record_block *whole = &places_blocks[block];
	struct record_block part = { .address = whole->address, .origin = whole->origin };

	while (part.count < count)
		add_instruction(&part, record_instruction_length(whole, part.count));
	return block ? number_of(&part) : 0;
}

static void record(Addr start, Addr end, ULong offset, const HChar *path)
{
	UInt size = VG_ROUNDUP(sizeof(struct record_mapping) + VG_(strlen)(path) + 1, RECORD_ALIGNMENT);
	struct record_mapping *mapping = records_add(size);

	if (!mapping)
		return;
	*mapping = (struct record_mapping){ 0, size, start, end, offset };
	VG_(strcpy)(mapping->path, path);
	records_commit(mapping, RECORD_MAPPING);
}

static void record_segment(const NSegment *segment)
{
	const HChar *path = segment->kind == SkFileC && segment->hasX ? VG_(am_get_filename)(segment) : NULL;
	struct range range = { segment->start, segment->end + 1, origin_of(segment) };

	if (!path)
		return;
	for (UInt i = 0; i < n_mapped; i++)
		if (known->mapped[i].start <= range.start && range.end <= known->mapped[i].end &&
		    known->mapped[i].origin == range.origin)
			return;
	if (n_mapped < MAX_MAPPINGS)
		known->mapped[n_mapped++] = range;
	record(range.start, range.end, segment->offset, path);
}

static void record_segments(Addr start, Addr end)
{
	for (const NSegment *segment; start < end && (segment = VG_(am_find_nsegment)(start));) {
		record_segment(segment);
		start = segment->end + 1;
	}
}

static void record_all_segments(void)
{
	for (const Addr *each = memory_segments(SkFileC); *each != MEMORY_ALL; each++)
		record_segment(VG_(am_find_nsegment)(*each));
}

void places_record_all(void)
{
	n_mapped = 0;
	record_all_segments();
}

void places_record_range(Addr start, SizeT size)
{
	Bool has_lost_code = False;

	for (UInt i = n_mapped; i-- > 0;) {
		struct range *range = &known->mapped[i];
		Addr first = range->start > start ? range->start : start;

		if (first >= range->end || first >= start + size ||
		    origin_of(VG_(am_find_nsegment)(first)) == range->origin)
			continue;
		record(range->start, range->end, 0, "");
		*range = known->mapped[--n_mapped];
		has_lost_code = True;
	}
	places_epoch += has_lost_code;

	/* A part of a range that was dropped may still be there. */
	if (has_lost_code)
		record_all_segments();
	else
		record_segments(start, start + size);
}
