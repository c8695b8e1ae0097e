/* lines.c: reads a byte at a time, since getline() knows only LF as a line end and has no limit on the length
 * of a line. */
#include "input/lines.h"

#include <fcntl.h>
#include <string.h>

#include "util/cleanup.h"
#include "util/text.h"

static int next_byte(struct lines *lines)
{
	int byte = getc_unlocked(lines->in);
	if (byte == '\n' && lines->after_cr)
		byte = getc_unlocked(lines->in);
	lines->after_cr = byte == '\r';
	return byte;
}

static int read_line(struct lines *lines, int byte, struct diag *diag)
{
	size_t length = 0;
	for (; byte != EOF && byte != '\n' && byte != '\r'; byte = next_byte(lines)) {
		if (length == LINE_MAX_BYTES) {
			lines->overlong = true;
			return diag_fail(diag, -EINVAL, NULL, "the line is over the limit of %d bytes",
					 LINE_MAX_BYTES);
		}
		if (length == lines->buffer.capacity)
			ARRAY_RESERVE(&lines->buffer, length + 1);
		lines->buffer.items[length++] = (char)byte;
	}
	if (ferror(lines->in))
		return diag_errno(diag, NULL, "cannot read");
	ARRAY_RESERVE(&lines->buffer, length + 1);
	lines->buffer.items[length] = '\0';
	if (strlen(lines->buffer.items) != length)
		return refuse_binary(diag);

	/* On any line, since files get concatenated. */
	lines->text = text_after_bom(lines->buffer.items);
	lines->ended = byte != EOF;
	return 1;
}

int lines_next(struct lines *lines, struct diag *diag)
{
	while (lines->overlong) {
		int byte = next_byte(lines);
		lines->overlong = byte != EOF && byte != '\n' && byte != '\r';
	}

	int first = next_byte(lines);
	if (first == EOF && !ferror(lines->in))
		return 0;
	lines->number++;
	return at_line(lines->name, lines->number, read_line(lines, first, diag), diag);
}

void lines_free(struct lines *lines)
{
	array_free(&lines->buffer);
}

int at_line(const char *name, size_t line, int result, struct diag *diag)
{
	if (result < 0)
		diag_prefix(diag, "%s:%zu", name, line);
	return result;
}

int refuse_binary(struct diag *diag)
{
	return diag_fail(diag, -EINVAL, "save it as text in UTF-8, or convert it: iconv -f UTF-16 -t UTF-8",
			 "a NUL byte: this is UTF-16 or a binary file");
}

int refuse_commented_out(const char *cell, struct diag *diag)
{
	if (*cell != '#' || (cell[1] && !cell[1 + strspn(cell + 1, "0123456789")]))
		return 0;
	return diag_fail(diag, -EINVAL, "delete the line, or take the '#' off",
			 "'%.60s' is ambiguous: a sample that is commented out, or a name", cell);
}

FILE *open_bytes(const char *bytes, size_t size)
{
	return MEMORY_CHECK(fmemopen((void *)(size ? bytes : ""), size, "r"));
}

int open_input(const char *path, FILE **ret, struct diag *diag)
{
	AUTO_CLOSE int fd = strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
						   : open(path, O_RDONLY | O_CLOEXEC);
	*ret = fd < 0 ? NULL : fdopen(fd, "r");
	if (!*ret)
		return diag_errno(diag, NULL, "cannot read '%s'", input_name(path));
	take_fd(&fd);
	return 0;
}

const char *input_name(const char *path)
{
	return strcmp(path, "-") == 0 ? "standard input" : path;
}
