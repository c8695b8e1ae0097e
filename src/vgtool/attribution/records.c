/* SPDX-License-Identifier: GPL-2.0-or-later */
/* records.c: creates this process's file, appends records to it, and finds its nodes and frames again.
 *
 * The file has its full size from the start, as a hole, so no descriptor needs to stay open. Its pages are
 * asked for ahead of their use: a full disk then ends the attribution, and not the program with SIGBUS. */
#include "vgtool/tool.h"

enum {
	FILE_BYTES = 1 << 30,
	LEAST_GROWTH = 64 << 10,
	MOST_GROWTH = 1 << 20,
	ADVISE_POPULATE = 23, /* MADV_POPULATE_WRITE, which kernels before 5.14 refuse with EINVAL */
	LIMIT_FILE_SIZE = 1,  /* RLIMIT_FSIZE, which Valgrind's headers lack */
	FIRST_BITS = 12,
};

_Static_assert(sizeof(struct record_node) == RECORD_ALIGNMENT &&
		       (sizeof(struct record_header) | sizeof(struct record_frame) |
			sizeof(struct record_block)) %
				       RECORD_ALIGNMENT ==
			       0,
	       "records must keep their alignment");

/* It stands in for a file that could not be made. */
static struct record_header no_file __attribute__((aligned(RECORD_ALIGNMENT))) = {
	.nowhere.node.tag = RECORD_HEADER,
};

/* The files of all the command's processes stop growing when they have this size together. */
#define MOST_BYTES_IN_ALL (8ULL << 30)

static uint64_t *total_size;

UChar *records = (UChar *)&no_file;
UInt records_size;
static UInt usable_size, file_size, n_files;

/* A record lies at the place that the top bits of its hash name, or in the next free one. */
static struct place {
	UInt hash, offset;
} * table;
static UInt table_bits, n_taken;

void *records_allocate(SizeT size)
{
	long memory = RAW(mmap, NULL, size, VKI_PROT_READ | VKI_PROT_WRITE,
			  VKI_MAP_PRIVATE | VKI_MAP_ANONYMOUS | VKI_MAP_NORESERVE, -1);

	return memory < 0 ? NULL : raw_pointer(memory);
}

static UWord real_limit(Int resource)
{
	struct vki_rlimit limit = { 0 };

	RAW(prlimit64, 0, resource, NULL, &limit);
	return limit.rlim_cur;
}

/* A file beyond the limit on files would bring a signal, and most of the address space is the program's. */
static UInt size_allowed(void)
{
	UWord size = FILE_BYTES;

	while (size > real_limit(LIMIT_FILE_SIZE) || size > real_limit(LIMIT_ADDRESS_SPACE) / 16)
		size /= 2;
	return size < LEAST_GROWTH ? 0 : size;
}

static UChar *map_new_file(const HChar *path, UInt size)
{
	Int fd = RAW(openat, VKI_AT_FDCWD, path, VKI_O_RDWR | VKI_O_CREAT | VKI_O_EXCL);
	if (fd < 0)
		return NULL;

	long memory = -1;
	if (RAW(fchmod, fd, VKI_S_IRUSR | VKI_S_IWUSR) == 0 && RAW(ftruncate, fd, size) == 0)
		memory = RAW(mmap, NULL, size, VKI_PROT_READ | VKI_PROT_WRITE, VKI_MAP_SHARED, fd, 0);
	RAW(close, fd);
	return memory < 0 ? NULL : raw_pointer(memory);
}

static Bool grow_file(void)
{
	UInt growth = usable_size < LEAST_GROWTH  ? LEAST_GROWTH
		      : usable_size < MOST_GROWTH ? usable_size
						  : MOST_GROWTH;
	if (usable_size + growth > file_size || *total_size > MOST_BYTES_IN_ALL)
		return False;

	long r = RAW(madvise, records + usable_size, growth, ADVISE_POPULATE);
	if (r < 0 && r != -VKI_EINVAL) {
		file_size = usable_size;
		return False;
	}
	usable_size += growth;
	__atomic_fetch_add(total_size, growth, __ATOMIC_RELAXED);
	return True;
}

ULong records_total(void)
{
	return __atomic_load_n(total_size, __ATOMIC_RELAXED);
}

void records_open(const HChar *path, uint64_t *total)
{
	total_size = total;
	if (table)
		RAW(munmap, table, sizeof(*table) << table_bits);
	table_bits = FIRST_BITS;
	table = records_allocate(sizeof(*table) << table_bits);
	n_taken = usable_size = 0;
	n_files++;

	file_size = size_allowed();
	records = table ? map_new_file(path, file_size) : NULL;
	records_size = sizeof(struct record_header);
	if (!records || !grow_file()) {
		records = (UChar *)&no_file;
		file_size = 0;
		return;
	}
	((struct record_header *)records)->pid = RAW(getpid, 0);
	records_commit(records, RECORD_HEADER);
}

static void *give_up(void)
{
	((struct record_header *)records)->is_incomplete = True;
	return NULL;
}

void *records_add(UInt size)
{
	/* A tag of 0 must be left behind the last record. */
	if (records_size + size >= usable_size && !grow_file())
		return give_up();
	records_size += size;
	return records + records_size - size;
}

void records_commit(void *record, UInt tag)
{
	__atomic_store_n((uint32_t *)record, tag, __ATOMIC_RELEASE);
}

static UInt hash_of(ULong key)
{
	return key * 0x9e3779b97f4a7c15ULL >> 32;
}

static struct place *home_of(UInt hash)
{
	return &table[hash >> (32 - table_bits)];
}

static struct place *after(struct place *place)
{
	return &table[(place + 1 - table) & ((1U << table_bits) - 1)];
}

/* The table grows fourfold when it is half full. */
static Bool grow_table(void)
{
	struct place *old = table, *larger = records_allocate(sizeof(*table) << (table_bits + 2));
	UInt n_old = 1U << table_bits;

	if (!larger)
		return False;
	table = larger;
	table_bits += 2;
	RAW(madvise, table, sizeof(*table) << table_bits, ADVISE_HUGE_PAGES);
	for (UInt i = 0; i < n_old; i++) {
		if (!old[i].offset)
			continue;

		struct place *place = home_of(old[i].hash);
		while (place->offset)
			place = after(place);
		*place = old[i];
	}
	RAW(munmap, old, n_old * sizeof(*old));
	return True;
}

static void *add_at(struct place *place, UInt hash, UInt size)
{
	UChar *record = n_taken > 3U << table_bits >> 2 ? give_up() : records_add(size);

	if (!record)
		return NULL;
	*place = (struct place){ hash, record - records };
	if (++n_taken == 1U << table_bits >> 1)
		grow_table();
	return record;
}

static Bool write_block(struct record_block *block)
{
	struct record_block *record = records_add(sizeof(*record));

	if (!record)
		return False;
	block->written_to = n_files;
	*record = *block;
	records_commit(record, RECORD_BLOCK);
	return True;
}

struct record_node *records_node(UInt frame_and_kind, UInt block)
{
	UInt hash = hash_of((ULong)frame_and_kind << 21 ^ block);
	struct place *place = home_of(hash);

	for (; place->offset; place = after(place)) {
		struct record_node *node = (struct record_node *)(records + place->offset);
		if (place->hash == hash && node->tag == block && node->frame == frame_and_kind)
			return node;
	}
	if (!block || (places_blocks[block].written_to != n_files && !write_block(&places_blocks[block])))
		return give_up();

	struct record_node *node = add_at(place, hash, sizeof(*node));
	if (node) {
		node->frame = frame_and_kind;
		records_commit(node, block);
	}
	return node;
}

static UInt hash_of_frame(UInt parent, UInt label, Addr site, Addr entry)
{
	return hash_of(((ULong)(parent + label + places_epoch) << 32) + site * 0x10001 + entry);
}

/* Where the frame is, or else where it belongs. */
static struct place *place_of_frame(UInt parent, UInt label, Addr site, Addr entry)
{
	UInt hash = hash_of_frame(parent, label, site, entry);
	struct place *place = home_of(hash);

	for (; place->offset; place = after(place)) {
		const struct record_frame *frame = (struct record_frame *)(records + place->offset);
		if (place->hash == hash && frame->node.tag == RECORD_FRAME && frame->parent == parent &&
		    frame->site == site && frame->entry == entry && frame->label == label &&
		    frame->epoch == places_epoch)
			break;
	}
	return place;
}

Bool records_has_frame(UInt parent, UInt label, Addr site, Addr entry)
{
	return place_of_frame(parent, label, site, entry)->offset != 0;
}

struct record_frame *records_frame(UInt parent, UInt label, Addr site, Addr entry)
{
	if (!file_size)
		return NULL;

	struct place *place = place_of_frame(parent, label, site, entry);
	if (place->offset)
		return (struct record_frame *)(records + place->offset);

	struct record_frame *frame = add_at(place, hash_of_frame(parent, label, site, entry), sizeof(*frame));
	if (frame) {
		frame->node.frame = (UChar *)frame - records;
		frame->parent = parent;
		frame->label = label;
		frame->epoch = places_epoch;
		frame->site = site;
		frame->entry = entry;
	}
	return frame;
}
