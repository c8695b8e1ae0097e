/* program.c: finds the sections of a 64-bit ELF file. The file is mapped once for all harnesses, and only the
 * sections that they ask about are read. */
#include "harness/program.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "util/cleanup.h"

struct program_text {
	const char *bytes; /* NULL if the file cannot be read */
	size_t size;
};

static const struct program_text *text_of(struct harness_call *call)
{
	struct stat status;

	if (call->text)
		return call->text;
	call->text = arena_alloc(&call->arena, 1, sizeof(*call->text));

	AUTO_CLOSE int fd = call->program ? open(call->program, O_RDONLY | O_CLOEXEC | O_NONBLOCK) : -1;
	if (fd < 0 || fstat(fd, &status) < 0)
		return call->text;

	void *bytes = mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, fd, 0);
	if (bytes != MAP_FAILED)
		*call->text = (struct program_text){ bytes, status.st_size };
	return call->text;
}

static bool holds(const struct program_text *text, uint64_t offset, uint64_t size)
{
	return offset <= text->size && size <= text->size - offset;
}

/* The file may be damaged, so a section that does not lie inside it is none. */
static bool read_section(const struct program_text *text, const Elf64_Ehdr *header, size_t index,
			 Elf64_Shdr *ret)
{
	if (!holds(text, header->e_shoff, (index + 1) * sizeof(*ret)))
		return false;
	memcpy(ret, text->bytes + header->e_shoff + index * sizeof(*ret), sizeof(*ret));
	return holds(text, ret->sh_offset, ret->sh_size);
}

static bool find_section(const struct program_text *text, const char *name, Elf64_Shdr *ret)
{
	size_t size = strlen(name) + 1;
	Elf64_Ehdr header;
	Elf64_Shdr names;

	if (!text->bytes || !holds(text, 0, sizeof(header)))
		return false;
	memcpy(&header, text->bytes, sizeof(header));
	if (memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    !read_section(text, &header, header.e_shstrndx, &names))
		return false;
	for (size_t i = 0; i < header.e_shnum; i++)
		if (read_section(text, &header, i, ret) && ret->sh_name + size <= names.sh_size &&
		    memcmp(text->bytes + names.sh_offset + ret->sh_name, name, size) == 0)
			return true;
	return false;
}

bool program_has_section(struct harness_call *call, const char *name)
{
	Elf64_Shdr section;
	return find_section(text_of(call), name, &section);
}

bool program_mentions(struct harness_call *call, const char *section, const char *text)
{
	Elf64_Shdr found;
	return find_section(text_of(call), section, &found) &&
	       memmem(call->text->bytes + found.sh_offset, found.sh_size, text, strlen(text));
}

void program_text_close(struct program_text *text)
{
	if (text && text->bytes)
		munmap((void *)text->bytes, text->size);
}
