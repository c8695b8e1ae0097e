#include "util/memstream.h"

#include <string.h>

#include "util/array.h"
#include "util/cleanup.h"

struct memstream {
	char **text;
	size_t *size; /* also the position */
	size_t capacity;
	bool failed;
};

static ssize_t append(void *cookie, const char *bytes, size_t count)
{
	struct memstream *stream = cookie;

	array_reserve(stream->text, &stream->capacity, *stream->size + count + 1, 1);
	memcpy(*stream->text + *stream->size, bytes, count);
	*stream->size += count;
	(*stream->text)[*stream->size] = '\0';
	return (ssize_t)count;
}

/* Going back drops what follows. */
static int seek(void *cookie, off64_t *offset, int whence)
{
	struct memstream *stream = cookie;
	off64_t end = (off64_t)*stream->size;

	*offset += whence == SEEK_SET ? 0 : end;
	if (*offset < 0 || *offset > end) {
		errno = EINVAL;
		return -1;
	}
	*stream->size = *offset;
	(*stream->text)[*stream->size] = '\0';
	return 0;
}

static int finish(void *cookie)
{
	AUTO_FREE struct memstream *stream = cookie;
	if (stream->failed)
		errno = ENOMEM;
	return stream->failed ? -1 : 0;
}

FILE *memstream_open(char **text, size_t *size)
{
	static const cookie_io_functions_t functions = { .write = append, .seek = seek, .close = finish };

	struct memstream *stream = malloc(sizeof(*stream));
	*size = 0;
	*text = calloc(1, 1);
	FILE *out = stream && *text ? fopencookie(stream, "w", functions) : NULL;
	if (out) {
		*stream = (struct memstream){ .text = text, .size = size, .capacity = 1 };
	} else {
		free(stream);
		free(TAKE(*text));
	}
	return out;
}
