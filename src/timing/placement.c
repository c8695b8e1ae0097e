/* placement.c: the pages that the kernel has just freed are the next that it hands out, so dropping both
 * sides' code and reading it back mixes their pages. Nothing here can fail a timing: what cannot be moved
 * stays. */
#include "timing/placement.h"

#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "model/run.h"
#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

enum {
	LARGEST_PAGE_BYTES = 2 << 20, /* the kernel drops only whole ones */
	MOST_BYTES = 32 << 20,        /* of one file, as it is read from disk in each round */
	BLOCK_BYTES = 64 << 10,
	REPORT_MAX_BYTES = 16 << 20,
};

struct code {
	int fd;
	off_t start, end;
	uint64_t lot;
};

void placement_look_at(pid_t pid, struct keyset *seen, int report)
{
	AUTO_FREE char *path = text_printf("/proc/%d/maps", pid);
	AUTO_FCLOSE FILE *maps = fopen(path, "re");
	AUTO_FREE char *line = NULL;

	/* A line is "START-END r-xp OFFSET DEVICE INODE PATH". */
	for (size_t size = 0; maps && getline(&line, &size, maps) > 0;) {
		char *rest, *file = strchr(line, '/');
		uint64_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
		const char *offset = text_after_prefix(rest, " r-xp ");
		if (!offset || !file)
			continue;
		AUTO_FREE char *entry = text_printf("%llu %" PRIu64 " %s", strtoull(offset, NULL, 16),
						    end - start, text_trim(file));
		if (keyset_add(seen, entry, NULL))
			file_write_all(report, entry, strlen(entry) + 1);
	}
}

void placement_collect(int report, struct keyset *code)
{
	AUTO_FREE char *entries = NULL;
	size_t size = 0;
	lseek(report, 0, SEEK_SET);
	if (file_read_fd(report, "", REPORT_MAX_BYTES, &entries, &size, &(struct diag){ 0 }) >= 0)
		for (const char *entry = entries; entry < entries + size; entry += strlen(entry) + 1)
			keyset_add(code, entry, NULL);
}

typedef ARRAY(struct code) code_list;

static void open_unshared(const struct keyset *one, const struct keyset *other, code_list *ret)
{
	ARRAY_FOREACH(entry, &one->keys) {
		char *rest;
		off_t offset = strtoll(entry->bytes, &rest, 10), size = strtoll(rest, &rest, 10);
		int fd = keyset_find(other, entry->bytes, NULL)
				 ? -1
				 : open(rest + 1, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
		off_t end = offset + MIN(size, MOST_BYTES) + LARGEST_PAGE_BYTES;
		if (fd >= 0)
			ARRAY_PUSH(ret, ((struct code){ fd, offset - offset % LARGEST_PAGE_BYTES,
							end - end % LARGEST_PAGE_BYTES }));
	}
}

static int compare_lots(const void *left, const void *right)
{
	const struct code *a = left, *b = right;
	return (a->lot > b->lot) - (a->lot < b->lot);
}

static void draw_order(code_list *all)
{
	ARRAY_FOREACH(code, all)
		code->lot = run_new_id();
	ARRAY_SORT(all, compare_lots);
}

void placement_shuffle(const struct keyset *one, const struct keyset *other)
{
	AUTO_ARRAY code_list all = { 0 };
	AUTO_FREE char *block = memory_alloc(BLOCK_BYTES, 1);
	open_unshared(one, other, &all);
	open_unshared(other, one, &all);

	draw_order(&all);
	ARRAY_FOREACH(code, &all) {
		fdatasync(code->fd); /* what a build has just written cannot be dropped yet */
		posix_fadvise(code->fd, code->start, code->end - code->start, POSIX_FADV_DONTNEED);
	}
	draw_order(&all);
	ARRAY_FOREACH(code, &all) {
		for (off_t at = code->start; at < code->end && pread(code->fd, block, BLOCK_BYTES, at) > 0;)
			at += BLOCK_BYTES;
		close(code->fd);
	}
}
