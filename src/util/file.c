/* file.c: an output file is written under a temporary name in the same folder, and renamed when complete. */
#include "util/file.h"

#include <fcntl.h>
#include <ftw.h>
#include <inttypes.h>
#include <libgen.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "util/array.h"
#include "util/cleanup.h"
#include "util/clock.h"
#include "util/text.h"

int file_read_fd(int fd, const char *name, size_t limit, char **ret, size_t *ret_size, struct diag *diag)
{
	enum {
		CHUNK_BYTES = 16 * 1024
	};
	AUTO_ARRAY ARRAY(char) bytes = { 0 };

	for (ssize_t got = 1; got > 0; bytes.count += got) {
		if (bytes.count > limit)
			return diag_fail(diag, -EFBIG, NULL, "'%s' is over the limit of %zu bytes", name,
					 limit);
		ARRAY_RESERVE(&bytes, bytes.count + CHUNK_BYTES + 1);
		got = TEMP_FAILURE_RETRY(read(fd, bytes.items + bytes.count, CHUNK_BYTES));
		if (got < 0)
			return diag_errno(diag, NULL, "cannot read '%s'", name);
	}
	bytes.items[bytes.count] = '\0';
	if (ret_size)
		*ret_size = bytes.count;
	*ret = TAKE(bytes.items);
	return 0;
}

int file_read(const char *path, size_t limit, char **ret, size_t *ret_size, struct diag *diag)
{
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return diag_errno(diag, NULL, "cannot open '%s'", path);
	return file_read_fd(fd, path, limit, ret, ret_size, diag);
}

int file_write_all(int fd, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = TEMP_FAILURE_RETRY(write(fd, (const char *)bytes + done, size - done));
		if (written < 0)
			return negative_errno();
		done += written;
	}
	return 0;
}

int file_close(FILE **stream, const char *name, struct diag *diag)
{
	bool failed = ferror(*stream);
	if (fclose(TAKE(*stream)) != 0 || failed)
		return diag_errno(diag, NULL, "cannot write '%s'", name);
	return 0;
}

int file_make_dirs(const char *path, struct diag *diag)
{
	AUTO_FREE char *partial = text_printf("%s/", path);

	for (char *slash = partial; (slash = strchr(slash + 1, '/'));) {
		*slash = '\0';
		if (mkdir(partial, 0777) < 0 && errno != EEXIST)
			return diag_errno(diag, NULL, "cannot create the folder '%s'", partial);
		*slash = '/';
	}
	return 0;
}

int file_make_parents(const char *path, struct diag *diag)
{
	AUTO_FREE char *copy = text_copy(path);
	return file_make_dirs(dirname(copy), diag);
}

int file_make_short_scratch(size_t length, char **ret_path, struct diag *diag)
{
	const char *parent = text_getenv("TMPDIR") ?: "/tmp";
	AUTO_FREE char *absolute = realpath(parent, NULL);
	size_t least = absolute ? strlen(absolute) + strlen("/XXXXXX") : 0;
	int room = length > least ? (int)(length - least) : 0;
	AUTO_FREE char *path = absolute ? text_printf("%s/%.*sXXXXXX", absolute, room, "perfward-") : NULL;
	if (!path || !mkdtemp(path))
		return diag_errno(diag, "set TMPDIR to a folder that you can write to",
				  "cannot create a folder in '%s'", parent);
	*ret_path = TAKE(path);
	return 0;
}

int file_make_scratch(char **ret_path, struct diag *diag)
{
	return file_make_short_scratch(PATH_MAX, ret_path, diag);
}

/* Some builds leave folders that not even their owner may change. */
static int unlock_folder(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)place;
	if ((type == FTW_D || type == FTW_DNR) && (status->st_mode & S_IRWXU) != S_IRWXU)
		chmod(path, S_IRWXU);
	return 0;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	remove(path);
	return 0;
}

void file_remove_scratch(char **path)
{
	AUTO_FREE char *root = TAKE(*path);
	if (!root)
		return;
	nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	if (access(root, F_OK) == 0) {
		nftw(root, unlock_folder, 16, FTW_PHYS);
		nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);
	}
}

int file_own_path(char **ret, struct diag *diag)
{
	*ret = realpath("/proc/self/exe", NULL);
	return *ret ? 0 : diag_errno(diag, "mount /proc", "cannot find perfward's own executable");
}

int file_find_own_part(const char *const *places, char **ret, struct diag *diag)
{
	AUTO_FREE char *own = NULL;

	TRY(file_own_path(&own, diag));
	for (*ret = NULL; *places && !*ret; places++) {
		AUTO_FREE char *path = text_printf("%.*s/%s", (int)(strrchr(own, '/') - own), own, *places);
		*ret = realpath(path, NULL);
	}
	return 0;
}

int output_open(struct output *output, const char *path, struct diag *diag)
{
	*output = (struct output){ .path = path };
	if (strcmp(path, "-") == 0) {
		output->stream = stdout;
		return 0;
	}

	struct stat old;
	bool exists = lstat(path, &old) == 0;
	if (exists && !S_ISREG(old.st_mode)) {
		output->stream = fopen(path, "we");
	} else {
		/* Not by pid: in a container, a killed perfward's leftover would have the next one's name. */
		AUTO_FREE char *temporary =
			text_printf("%s.%" PRIx64 ".part", path, clock_read_ns(CLOCK_REALTIME));
		output->stream = fopen(temporary, "wxe");
		if (output->stream)
			output->temporary = TAKE(temporary);
		if (output->stream && exists)
			fchmod(fileno(output->stream), old.st_mode & 0777);
	}
	return output->stream ? 0 : diag_errno(diag, NULL, "cannot write '%s'", path);
}

int output_commit(struct output *output, struct diag *diag)
{
	if (output->stream == stdout)
		return fflush(stdout) == 0 ? 0 : diag_errno(diag, NULL, "cannot write to standard output");

	TRY(file_close(&output->stream, output->path, diag));
	if (output->temporary && rename(output->temporary, output->path) < 0)
		return diag_errno(diag, NULL, "cannot write '%s'", output->path);
	free(TAKE(output->temporary));
	return 0;
}

void output_discard(struct output *output)
{
	if (output->stream && output->stream != stdout)
		fclose(output->stream);
	if (output->temporary)
		unlink(output->temporary);
	free(output->temporary);
	*output = (struct output){ 0 };
}
