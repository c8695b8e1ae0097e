/* identity.c: reads the few parts of a 64-bit ELF file that say which build it is. Every wrapped test pays
 * for this, so it takes a few small reads and no library. A file may be damaged, so no size in it is
 * trusted. */
#include "run/identity.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "model/conditions.h"
#include "util/cleanup.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	SHOWN_BYTES = 6,
	MOST_HASHED_BYTES = 16 << 20,
	MOST_HEADERS = 128,
	PART_BYTES = 2048, /* of notes, section names or comments */
	NT_GO_BUILD_ID = 4,
};

/* A FIFO must not hold us up. */
static int open_file(const char *path)
{
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

static bool read_at(int fd, void *to, size_t size, uint64_t offset)
{
	return pread(fd, to, size, (off_t)offset) == (ssize_t)size;
}

static bool read_header(int fd, Elf64_Ehdr *ret)
{
	return read_at(fd, ret, sizeof(*ret), 0) && memcmp(ret->e_ident, ELFMAG, SELFMAG) == 0 &&
	       ret->e_ident[EI_CLASS] == ELFCLASS64;
}

static bool find_in_notes(const char *notes, size_t size, uint64_t *ret)
{
	for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= size;) {
		Elf64_Nhdr note;
		memcpy(&note, notes + at, sizeof(note));
		size_t name = at + sizeof(note), id = name + roundup((size_t)note.n_namesz, 4);
		at = id + roundup((size_t)note.n_descsz, 4);
		if (at > size || note.n_descsz < SHOWN_BYTES)
			continue;
		if (note.n_type == NT_GO_BUILD_ID && strcmp(notes + name, "Go") == 0) {
			*ret = hash_bytes(HASH_START, notes + id, note.n_descsz);
			return true;
		}
		if (note.n_type == NT_GNU_BUILD_ID && strcmp(notes + name, "GNU") == 0) {
			for (size_t i = 0; i < sizeof(*ret); i++)
				*ret = *ret << 8 | (i < SHOWN_BYTES ? (unsigned char)notes[id + i] : 0);
			return true;
		}
	}
	return false;
}

static bool find_build_id(int fd, uint64_t *ret)
{
	Elf64_Ehdr header;
	Elf64_Phdr segments[MOST_HEADERS];
	if (!read_header(fd, &header) || header.e_phnum > MOST_HEADERS ||
	    !read_at(fd, segments, header.e_phnum * sizeof(*segments), header.e_phoff))
		return false;

	for (const Elf64_Phdr *segment = segments; segment < segments + header.e_phnum; segment++) {
		char notes[PART_BYTES + 1];
		size_t size = MIN(segment->p_filesz, PART_BYTES);
		notes[size] = '\0';
		if (segment->p_type == PT_NOTE && read_at(fd, notes, size, segment->p_offset) &&
		    find_in_notes(notes, size, ret))
			return true;
	}
	return false;
}

static uint64_t hash_content(int fd)
{
	char block[32 << 10];
	struct stat status = { 0 };
	fstat(fd, &status);
	uint64_t hash = hash_bytes(HASH_START, &status.st_size, sizeof(status.st_size));
	ssize_t size;
	for (off_t at = 0; at < MOST_HASHED_BYTES && (size = pread(fd, block, sizeof(block), at)) > 0;
	     at += size)
		hash = hash_bytes(hash, block, size);

	/* The last bytes must reach the high bits, which are those that are shown. */
	return hash_bytes(hash, &hash, sizeof(hash));
}

const char *identity_of_files(const char *root, string_list *names, struct arena *arena)
{
	uint64_t hash = HASH_START;
	string_list_sort(names);
	ARRAY_FOREACH(name, names) {
		AUTO_CLOSE int fd = open_file(arena_printf(arena, "%s/%s", root, *name));
		uint64_t content = fd < 0 ? 0 : hash_content(fd);
		hash = hash_bytes(hash_text(hash, *name), &content, sizeof(content));
	}
	return conditions_summarise(names, hash, arena);
}

const char *identity_of_file(const char *path, struct arena *arena)
{
	AUTO_FREE char *resolved = realpath(path, NULL);
	AUTO_CLOSE int fd = resolved ? open_file(resolved) : -1;
	uint64_t id = 0;
	if (fd < 0)
		return NULL;
	if (!find_build_id(fd, &id))
		id = hash_content(fd);
	return arena_printf(arena, "%s %0*" PRIx64, basename(resolved), 2 * SHOWN_BYTES,
			    id >> 8 * (sizeof(id) - SHOWN_BYTES));
}

/* Returns how many bytes it has read. A NUL follows them. */
static size_t read_section(int fd, const Elf64_Shdr *section, char to[PART_BYTES + 1])
{
	size_t size = MIN(section->sh_size, PART_BYTES);
	size = read_at(fd, to, size, section->sh_offset) ? size : 0;
	to[size] = '\0';
	return size;
}

const char *identity_of_makers(const char *path, struct arena *arena)
{
	Elf64_Ehdr header;
	Elf64_Shdr sections[MOST_HEADERS];
	char names[PART_BYTES + 1], comments[PART_BYTES + 1];
	AUTO_CLOSE int fd = open_file(path);
	if (fd < 0 || !read_header(fd, &header) || header.e_shnum > MOST_HEADERS ||
	    header.e_shstrndx >= header.e_shnum ||
	    !read_at(fd, sections, header.e_shnum * sizeof(*sections), header.e_shoff))
		return NULL;

	const char *makers = NULL;
	size_t names_size = read_section(fd, &sections[header.e_shstrndx], names);
	for (const Elf64_Shdr *section = sections; section < sections + header.e_shnum; section++) {
		if (section->sh_name >= names_size || strcmp(names + section->sh_name, ".comment") != 0)
			continue;
		const char *end = comments + read_section(fd, section, comments);
		for (const char *comment = comments; comment < end; comment += strlen(comment) + 1)
			if (*comment)
				makers = arena_printf(arena, "%s%s%s", makers ?: "", makers ? " and " : "",
						      comment);
	}
	return makers;
}

/* Digits count as a version if they have a point or follow a dash, so that libx264 is not libx265. */
const char *identity_stem(const char *path, struct arena *arena)
{
	char *stem = arena_strdup(arena, basename(path));
	char *suffix = strstr(stem, ".so.") ?: text_ends_with(stem, ".so") ? strrchr(stem, '.') : NULL;
	if (suffix)
		*suffix = '\0';

	char *version = strchr(stem, '\0');
	while (version > stem + 1 && strchr("0123456789.-", version[-1]))
		version--;
	if (strpbrk(version, ".-"))
		*version = '\0';
	return stem;
}
