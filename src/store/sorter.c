#include "store/sorter.h"

#include <fcntl.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/text.h"

#define HINT_SPACE "an import needs temporary space beside the store, about as much as its input takes"

struct sorted_chunk {
	off_t at, end;     /* what is still in the file */
	char *buffer;      /* its share of the sorter's records */
	size_t next, size; /* in the buffer, in bytes */
};

static int open_chunk_file(struct sorter *sorter, struct diag *diag)
{
	AUTO_FREE char *name = text_printf("%s-sort-XXXXXX", sorter->beside);
	sorter->fd = mkostemp(name, O_CLOEXEC);
	if (sorter->fd < 0)
		return diag_errno(diag, HINT_SPACE, "cannot create a file beside '%s'", sorter->beside);
	sorter->spilled = true;
	unlink(name);
	return 0;
}

static int spill(struct sorter *sorter, struct diag *diag)
{
	if (!sorter->spilled)
		TRY(open_chunk_file(sorter, diag));

	size_t size = sorter->n_records * sorter->record_size;
	array_sort(sorter->records, sorter->n_records, sorter->record_size, sorter->compare);
	errno = -file_write_all(sorter->fd, sorter->records, size);
	if (errno != 0)
		return diag_errno(diag, HINT_SPACE, "cannot write beside '%s'", sorter->beside);

	off_t end = (off_t)(sorter->total * sorter->record_size);
	sorter->n_records = 0;
	ARRAY_PUSH(&sorter->chunks, ((struct sorted_chunk){ .at = end - (off_t)size, .end = end }));
	return 0;
}

int sorter_add(struct sorter *sorter, const void *record, struct diag *diag)
{
	if (!sorter->records)
		sorter->records = memory_resize(NULL, sorter->chunk_records, sorter->record_size);
	if (sorter->n_records == sorter->chunk_records)
		TRY(spill(sorter, diag));

	memcpy(sorter->records + sorter->n_records++ * sorter->record_size, record, sorter->record_size);
	sorter->total++;
	return 0;
}

/* Reads as much as the buffer took the last time. */
static int refill(struct sorter *sorter, struct sorted_chunk *chunk, struct diag *diag)
{
	if ((off_t)chunk->size > chunk->end - chunk->at)
		chunk->size = chunk->end - chunk->at;
	errno = EIO;
	if (pread(sorter->fd, chunk->buffer, chunk->size, chunk->at) != (ssize_t)chunk->size)
		return diag_errno(diag, NULL, "cannot read back what was written beside '%s'",
				  sorter->beside);
	chunk->at += (off_t)chunk->size;
	chunk->next = 0;
	return 0;
}

static bool comes_before(const struct sorter *sorter, const struct sorted_chunk *a,
			 const struct sorted_chunk *b)
{
	return sorter->compare(a->buffer + a->next, b->buffer + b->next) < 0;
}

static void sift_down(struct sorter *sorter, size_t parent)
{
	struct sorted_chunk *heap = sorter->chunks.items;
	for (size_t child; (child = 2 * parent + 1) < sorter->chunks.count; parent = child) {
		if (child + 1 < sorter->chunks.count && comes_before(sorter, &heap[child + 1], &heap[child]))
			child++;
		if (!comes_before(sorter, &heap[child], &heap[parent]))
			return;
		struct sorted_chunk sunk = heap[parent];
		heap[parent] = heap[child];
		heap[child] = sunk;
	}
}

static int start_merging(struct sorter *sorter, struct diag *diag)
{
	TRY(spill(sorter, diag));
	size_t share = sorter->chunk_records / sorter->chunks.count * sorter->record_size;
	if (share == 0)
		return diag_fail(diag, -EFBIG, "split the input", "too many rows to sort at once");

	for (size_t i = sorter->chunks.count; i-- > 0;) {
		sorter->chunks.items[i].buffer = sorter->records + i * share;
		sorter->chunks.items[i].size = share;
		TRY(refill(sorter, &sorter->chunks.items[i], diag));
		sift_down(sorter, i);
	}
	return 0;
}

static int advance(struct sorter *sorter, struct diag *diag)
{
	struct sorted_chunk *top = sorter->chunks.items;
	top->next += sorter->record_size;
	if (top->next == top->size)
		TRY(refill(sorter, top, diag));
	if (top->size == 0)
		*top = sorter->chunks.items[--sorter->chunks.count];
	sift_down(sorter, 0);
	return 0;
}

int sorter_take(struct sorter *sorter, const void **ret, struct diag *diag)
{
	if (sorter->n_taken == sorter->total)
		return 0;

	if (sorter->spilled) {
		TRY(sorter->n_taken == 0 ? start_merging(sorter, diag) : advance(sorter, diag));
		*ret = sorter->chunks.items->buffer + sorter->chunks.items->next;
	} else {
		if (sorter->n_taken == 0)
			array_sort(sorter->records, sorter->n_records, sorter->record_size, sorter->compare);
		*ret = sorter->records + sorter->n_taken * sorter->record_size;
	}
	sorter->n_taken++;
	return 1;
}

void sorter_free(struct sorter *sorter)
{
	if (sorter->spilled)
		closep(&sorter->fd);
	free(TAKE(sorter->records));
	array_free(&sorter->chunks);
}
