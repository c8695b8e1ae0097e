/* contents.c: the fingerprint of what a test was given by its checkout. Two builds of the same sources differ
 * in the path at which they were made, and so in their debugging information and their build ids. Those are
 * left out. */
#include "run/contents.h"

#include <ctype.h>
#include <elf.h>
#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "util/cleanup.h"
#include "util/file.h"
#include "util/hash.h"
#include "util/text.h"

enum {
	MOST_BYTES = 64 << 20, /* of all files together */
	BUILD_ID_BYTES = 20,
	LEAST_NAME_IN_CODE = 5
};

/* The head of the ELF note that holds GNU's build id: the sizes of its name and of the id, its type, its
 * name. */
static const struct {
	uint32_t name_size, id_size, type;
	char name[4];
} build_id_head = { 4, BUILD_ID_BYTES, NT_GNU_BUILD_ID, "GNU" };

/* It takes eight bytes at a time, since every test pays for this. Each step can be undone, so a change within
 * eight bytes always shows. */
static uint64_t hash_quickly(uint64_t hash, const char *bytes, size_t size)
{
	for (uint64_t word; size >= sizeof(word); bytes += sizeof(word), size -= sizeof(word)) {
		memcpy(&word, bytes, sizeof(word));
		hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
		hash ^= hash >> 29;
	}
	return hash_bytes(hash, bytes, size);
}

static uint64_t hash_without_root(uint64_t hash, const char *bytes, size_t size, const char *root)
{
	const char *end = bytes + size;

	for (const char *found; (found = memmem(bytes, end - bytes, root, strlen(root)));
	     bytes = found + strlen(root))
		hash = hash_text(hash_quickly(hash, bytes, found - bytes), "ROOT");
	return hash_quickly(hash, bytes, end - bytes);
}

/* Gives the size of a program or library without its symbols and debugging information, which come last, and
 * blanks what depends on those. Any other file keeps its size. */
static size_t cut_to_what_is_loaded(char *bytes, size_t size)
{
	Elf64_Ehdr *header = (Elf64_Ehdr *)(void *)bytes;
	size_t end = 0;

	if (size < sizeof(*header) || memcmp(bytes, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phoff > size ||
	    header->e_phnum * sizeof(Elf64_Phdr) > size - header->e_phoff)
		return size;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment;
		memcpy(&segment, bytes + header->e_phoff + i * sizeof(segment), sizeof(segment));
		end = MAX(end, segment.p_offset + segment.p_filesz);
	}

	/* A program may carry an archive after its table of sections, and read that itself. */
	if (end == 0 || end > size || header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr) != size)
		return size;
	header->e_shoff = 0;
	char *note = memmem(bytes, end, &build_id_head, sizeof(build_id_head));
	if (note && note + sizeof(build_id_head) + BUILD_ID_BYTES <= bytes + end)
		memset(note + sizeof(build_id_head), 0, BUILD_ID_BYTES);
	return end;
}

void contents_free(struct contents *contents)
{
	keyset_free(&contents->paths);
	keyset_free(&contents->dropped);
	array_free(&contents->named);
}

/* Machine code spells any short word by chance. */
static void find_names(struct contents *contents, const char *bytes, size_t size)
{
	size_t least = memchr(bytes, '\0', size) ? LEAST_NAME_IN_CODE : 1, index;

	for (size_t start = 0, end = 0; contents->dropped.keys.count > 0 && start < size; start = ++end) {
		while (end < size && (isalnum((unsigned char)bytes[end]) || bytes[end] == '_'))
			end++;
		if (end - start < least || !isupper((unsigned char)bytes[start]) ||
		    !keyset_find_bytes(&contents->dropped, bytes + start, end - start, &index))
			continue;
		const char *name = contents->dropped.keys.items[index].bytes;
		if (!string_list_contains(&contents->named, name))
			string_list_add(&contents->named, name);
	}
}

void contents_add_text(struct contents *contents, const char *text)
{
	contents->sum += hash_without_root(HASH_START, text, strlen(text), contents->root);
}

void contents_add_file(struct contents *contents, const char *path)
{
	AUTO_FREE char *bytes = NULL;
	size_t size;

	if (contents->is_unknown || !keyset_add(&contents->paths, path, NULL))
		return;
	contents->is_unknown =
		file_read(path, MOST_BYTES - contents->n_bytes, &bytes, &size, &(struct diag){ 0 }) < 0;
	if (contents->is_unknown)
		return;
	contents->n_bytes += size;

	size = cut_to_what_is_loaded(bytes, size);
	find_names(contents, bytes, size);
	contents->sum +=
		hash_without_root(hash_text(HASH_START, text_from_folder(path, contents->root) ?: ""), bytes,
				  size, contents->root);
}

void contents_add_command(struct contents *contents, const char *command)
{
	find_names(contents, command, strlen(command));
	contents_add_text(contents, command);
}

const char *contents_fingerprint(const struct contents *contents, struct arena *arena)
{
	return contents->is_unknown ? NULL : arena_printf(arena, "%016" PRIx64, contents->sum);
}
