/* binary.c: opens a program or library with elfutils, and finds its sections and its separate debug file. The
 * search for that file is our own, because that of elfutils goes on to ask servers on the network. */
#include "symbols/binary.h"

#include <dwarf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>

#include "util/cleanup.h"
#include "util/text.h"

#define DEBUG_ROOT "/usr/lib/debug"

/* Returns a descriptor, or -1. Whatever has taken the file's place must not make us wait. */
static int open_regular(const char *path)
{
	struct stat status;
	AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	return fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) ? take_fd(&fd) : -1;
}

/* The CRC-32 by which a debug link tells its file from that of another build. */
static uint32_t checksum(int fd)
{
	uint32_t table[UINT8_MAX + 1], sum = UINT32_MAX;
	for (uint32_t byte = 0; byte < LENGTH(table); byte++) {
		table[byte] = byte;
		for (int bit = 0; bit < 8; bit++)
			table[byte] = table[byte] >> 1 ^ (table[byte] & 1 ? 0xedb88320 : 0);
	}

	uint8_t block[1 << 16];
	ssize_t size;
	for (off_t at = 0; (size = pread(fd, block, sizeof(block), at)) > 0; at += size)
		for (ssize_t i = 0; i < size; i++)
			sum = sum >> 8 ^ table[(uint8_t)sum ^ block[i]];
	return ~sum;
}

static int open_by_build_id(Dwfl_Module *module, char **ret_path)
{
	const unsigned char *id;
	GElf_Addr address;
	int length = elfutils.dwfl_module_build_id(module, &id, &address);
	if (length <= 0)
		return -1;

	AUTO_TEXT_BUFFER struct text_buffer path = { 0 };
	FILE *out = text_buffer_open(&path);
	fprintf(out, DEBUG_ROOT "/.build-id/%02x/", id[0]);
	for (int i = 1; i < length; i++)
		fprintf(out, "%02x", id[i]);
	fputs(".debug", out);
	int fd = open_regular(text_buffer_flush(&path));
	if (fd >= 0)
		*ret_path = text_copy(path.bytes);
	return fd;
}

static int open_by_link(const char *file, const char *link, uint32_t sum, char **ret_path)
{
	static const struct {
		const char *root, *below;
	} places[] = { { "", "" }, { "", ".debug/" }, { DEBUG_ROOT, "" } };
	int folder_length = (int)(basename(file) - file);

	for (size_t i = 0; i < LENGTH(places); i++) {
		AUTO_FREE char *path =
			text_printf("%s%.*s%s%s", places[i].root, folder_length, file, places[i].below, link);
		AUTO_CLOSE int fd = open_regular(path);
		if (fd >= 0 && checksum(fd) == sum) {
			*ret_path = TAKE(path);
			return take_fd(&fd);
		}
	}
	return -1;
}

static int find_debug_file(Dwfl_Module *module, void **data, const char *name, Dwarf_Addr base,
			   const char *file, const char *link, GElf_Word sum, char **ret_path)
{
	(void)data;
	(void)name;
	(void)base;

	/* A link without a checksum leads to what dwz shares among debug files, which libdw finds itself. */
	if (link && sum == 0)
		return -1;
	int fd = open_by_build_id(module, ret_path);
	return fd < 0 && link ? open_by_link(file, link, sum, ret_path) : fd;
}

static void read_sections(struct binary *binary)
{
	size_t names = 0, size = 0;
	const uint8_t *image = (const uint8_t *)elfutils.elf_rawfile(binary->elf, &size);
	elfutils.elf_getshdrstrndx(binary->elf, &names);

	struct section section;
	while ((section.handle = elfutils.elf_getscn(binary->elf, binary->sections.count)) &&
	       elfutils.gelf_getshdr(section.handle, &section.header)) {
		const GElf_Shdr *header = &section.header;
		bool is_held = image && header->sh_type != SHT_NOBITS && header->sh_offset <= size &&
			       header->sh_size <= size - header->sh_offset;
		section.name = elfutils.elf_strptr(binary->elf, names, header->sh_name) ?: "";
		section.bytes = is_held ? image + header->sh_offset : NULL;
		ARRAY_PUSH(&binary->sections, section);
	}
}

bool binary_open(struct binary *binary, const char *path)
{
	static const Dwfl_Callbacks callbacks = { .find_debuginfo = find_debug_file };
	AUTO_CLOSE int fd = open_regular(path);
	if (fd < 0)
		return false;

	binary->session = MEMORY_CHECK(elfutils.dwfl_begin(&callbacks));
	binary->module = elfutils.dwfl_report_elf(binary->session, path, path, fd, 0, true);
	if (!binary->module)
		return false;
	take_fd(&fd);
	elfutils.dwfl_report_end(binary->session, NULL, NULL);

	GElf_Addr bias;
	GElf_Ehdr header;
	binary->elf = elfutils.dwfl_module_getelf(binary->module, &bias);
	if (!binary->elf || !elfutils.gelf_getehdr(binary->elf, &header))
		return false;
	binary->machine = header.e_machine;
	read_sections(binary);
	binary->unwinding = binary_section(binary, ".eh_frame_hdr");
	return true;
}

void binary_close(struct binary *binary)
{
	if (binary->session)
		elfutils.dwfl_end(binary->session);
	array_free(&binary->sections);
}

const struct section *binary_section(const struct binary *binary, const char *name)
{
	ARRAY_FOREACH(section, &binary->sections)
		if (section->bytes && text_equal(section->name, name))
			return section;
	return NULL;
}

const struct section *binary_section_at(const struct binary *binary, uint64_t address)
{
	ARRAY_FOREACH(section, &binary->sections)
		if (address - section->header.sh_addr < section->header.sh_size &&
		    section->header.sh_flags & SHF_ALLOC && section->bytes)
			return section;
	return NULL;
}

bool binary_has_code_at(const struct binary *binary, uint64_t address)
{
	const struct section *section = binary_section_at(binary, address);
	return section && section->header.sh_flags & SHF_EXECINSTR;
}

const uint8_t *binary_bytes(const struct binary *binary, uint64_t address, uint64_t size)
{
	const struct section *section = binary_section_at(binary, address);
	if (!section)
		return NULL;
	uint64_t offset = address - section->header.sh_addr;
	return size <= section->header.sh_size - offset ? section->bytes + offset : NULL;
}

uint64_t binary_next_function(const struct binary *binary, uint64_t address)
{
	/* Linkers all write this one form: a header, and then sorted pairs of offsets from the section. */
	static const uint8_t form[] = { 1, DW_EH_PE_pcrel | DW_EH_PE_sdata4, DW_EH_PE_udata4,
					DW_EH_PE_datarel | DW_EH_PE_sdata4 };
	enum {
		HEADER_BYTES = 12,
		PAIR_BYTES = 8
	};
	const struct section *table = binary->unwinding;
	if (!table || table->header.sh_size < HEADER_BYTES || memcmp(table->bytes, form, sizeof(form)) != 0)
		return UINT64_MAX;

	uint64_t next = UINT64_MAX;
	size_t low = 0, high = (table->header.sh_size - HEADER_BYTES) / PAIR_BYTES;
	while (low < high) {
		size_t middle = low + (high - low) / 2;
		uint64_t start = table->header.sh_addr +
				 read_offset(table->bytes + HEADER_BYTES + middle * PAIR_BYTES);
		if (start < address) {
			low = middle + 1;
		} else {
			next = start;
			high = middle;
		}
	}
	return next;
}
