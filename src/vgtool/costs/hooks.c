/* SPDX-License-Identifier: GPL-2.0-or-later */
/* hooks.c: looks through the symbols of each file that the program maps as code, for the functions of
 * allocators and for signs of a heap that does not go through them. A file is read before any of it has run,
 * so no block ever has to be translated again for a hook. */
#include "vgtool/costs/elf.h"
#include "vgtool/tool.h"

enum {
	MAX_HOOKS = 4096,
	FILTER_BITS = 12,
};

/* What it tells of a file that it has a function. */
enum sign {
	SIGN_MALLOC = 1 << 0,
	SIGN_LOADER = 1 << 1,
	SIGN_POSIX_MEMALIGN = 1 << 2,
	SIGN_STRERROR = 1 << 3,
	SIGN_RUST_FREE = 1 << 4,
	SIGN_RUST_DEFAULT_FREE = 1 << 5,
};

#define NOTHROW "RKSt9nothrow_t"
#define ALIGNED "St11align_val_t"

/* The standard forms of an operator. Others, such as the new that is given a place, allocate nothing. */
#define FORMS(name, hook)                                               \
	{ name, hook }, { name NOTHROW, hook }, { name ALIGNED, hook }, \
	{                                                               \
		name ALIGNED NOTHROW, hook                              \
	}

static const struct function {
	const HChar *name;
	UChar hook, signs;
} functions[] = {
	{ "malloc", HOOK_MALLOC, SIGN_MALLOC },
	{ "valloc", HOOK_MALLOC },
	{ "pvalloc", HOOK_MALLOC },
	{ "calloc", HOOK_CALLOC },
	{ "memalign", HOOK_MEMALIGN },
	{ "aligned_alloc", HOOK_MEMALIGN },
	{ "posix_memalign", HOOK_POSIX_MEMALIGN, SIGN_POSIX_MEMALIGN },
	{ "realloc", HOOK_REALLOC },
	{ "reallocarray", HOOK_REALLOCARRAY },
	{ "free", HOOK_FREE },
	{ "cfree", HOOK_FREE },
	{ "free_sized", HOOK_FREE },
	{ "free_aligned_sized", HOOK_FREE },

	/* jemalloc has these too. */
	{ "mallocx", HOOK_MALLOC },
	{ "rallocx", HOOK_REALLOC },
	{ "dallocx", HOOK_FREE },
	{ "sdallocx", HOOK_FREE },

	FORMS("_Znwm", HOOK_NEW),
	FORMS("_Znam", HOOK_NEW),
	FORMS("_ZdlPv", HOOK_FREE),
	FORMS("_ZdaPv", HOOK_FREE),
	{ "_ZdlPvm", HOOK_FREE },
	{ "_ZdaPvm", HOOK_FREE },
	{ "_ZdlPvm" ALIGNED, HOOK_FREE },
	{ "_ZdaPvm" ALIGNED, HOOK_FREE },

	{ "JNI_CreateJavaVM", HOOK_UNSEEN + UNSEEN_JVM },
	{ "_ZN2v87Isolate10InitializeEPS0_RKNS0_12CreateParamsE", HOOK_UNSEEN + UNSEEN_V8 },
	{ "_ZN2v87Isolate3NewERKNS0_12CreateParamsE", HOOK_UNSEEN + UNSEEN_V8 },
	{ "hs_init_ghc", HOOK_UNSEEN + UNSEEN_GHC },
	{ "caml_init_gc", HOOK_UNSEEN + UNSEEN_OCAML },
	{ "coreclr_initialize", HOOK_UNSEEN + UNSEEN_DOTNET },
	{ "luaopen_jit", HOOK_UNSEEN + UNSEEN_LUAJIT },
	{ "GC_init", HOOK_UNSEEN + UNSEEN_BOEHM },

	{ "__tls_get_addr", HOOK_NONE, SIGN_LOADER },
	{ "__xpg_strerror_r", HOOK_NONE, SIGN_STRERROR },
	{ "__rust_dealloc", HOOK_NONE, SIGN_RUST_FREE },
	{ "__rdl_dealloc", HOOK_NONE, SIGN_RUST_DEFAULT_FREE },
};

/* These sections give a runtime away even in a stripped file. */
static const struct {
	const HChar *name, *text;
	enum unseen_heap heap;
} telling_sections[] = {
	{ ".go.buildinfo", NULL, UNSEEN_GO },
	{ ".note.go.buildid", NULL, UNSEEN_GO },
	{ ".gopclntab", NULL, UNSEEN_GO },
	{ ".comment", "GHC ", UNSEEN_GHC },
};

/* Whether a name of the table starts with the same four bytes, by their hash. Most symbols fail this test. */
static Bool filter[1 << FILTER_BITS];

/* In the order of their addresses. */
static struct {
	Addr address;
	UInt hook;
} hooks[MAX_HOOKS];
static UInt n_hooks;

/* Whether the program has neither a malloc that we know, nor a loader that could bring one. */
static Bool is_blind;

struct mapping {
	Addr start;
	SizeT size;
	ULong offset;
	struct elf elf;
	UInt defined, imported; /* as enum sign */
};

/* How many hooks lie before the address. */
static UInt rank_of(Addr address)
{
	UInt low = 0, high = n_hooks;

	while (low < high) {
		UInt middle = (low + high) / 2;
		if (hooks[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static UInt find_hook(Addr address)
{
	UInt rank = rank_of(address);

	return rank < n_hooks && hooks[rank].address == address ? hooks[rank].hook : HOOK_NONE;
}

UInt hooks_for_entry(Addr address)
{
	UInt hook = find_hook(address);

	return hook != HOOK_NONE && attribution_is_wanted ? hook | places_instruction(address) << HOOK_BITS
							  : hook;
}

/* A function may have several names, which then take the same arguments. */
static void add_hook(Addr address, UInt hook)
{
	UInt rank = rank_of(address);

	if (find_hook(address) != HOOK_NONE)
		return;
	if (n_hooks == MAX_HOOKS) {
		heap_record_unseen(UNSEEN_NO_ROOM);
		return;
	}
	VG_(memmove)(&hooks[rank + 1], &hooks[rank], (n_hooks++ - rank) * sizeof(*hooks));
	hooks[rank].address = address;
	hooks[rank].hook = hook;
}

void hooks_forget(Addr start, SizeT size)
{
	UInt first = rank_of(start), end = rank_of(start + size);

	if (first >= end)
		return;
	VG_(memmove)(&hooks[first], &hooks[end], (n_hooks - end) * sizeof(*hooks));
	n_hooks -= end - first;
}

static Bool *filter_for(const HChar *name)
{
	UInt start;

	__builtin_memcpy(&start, name, sizeof(start));
	return &filter[start * 0x9e3779b1U >> (32 - FILTER_BITS)];
}

/* Newer Rust compilers mangle their own functions, as in _RNvCs1a2b3c_7___rustc14___rust_dealloc. */
static const HChar *without_rust_mangling(const HChar *name)
{
	const HChar *rest = raw_after(name, "_RNvCs");

	if (!rest || !(rest = VG_(strchr)(rest, '_')) || !(rest = raw_after(rest, "_7___rustc")))
		return name;
	rest = VG_(strchr)(rest, '_');
	return rest && raw_after(rest, "___r") ? rest + 1 : name;
}

static const struct function *function_named(const HChar *name)
{
	name = without_rust_mangling(name);
	for (UInt i = 0; *filter_for(name) && i < COUNT_OF(functions); i++) {
		const HChar *rest = raw_after(name, functions[i].name);
		if (rest && !*rest)
			return &functions[i];
	}
	return NULL;
}

static void take_symbol(void *context, const HChar *name, const Elf64_Sym *symbol)
{
	struct mapping *mapping = context;
	const struct function *function = function_named(name);
	if (!function)
		return;

	ULong offset = elf_offset_of(&mapping->elf, symbol);
	*(offset ? &mapping->defined : &mapping->imported) |= function->signs;
	if (!offset || function->hook == HOOK_NONE || offset - mapping->offset >= mapping->size)
		return;

	/* Such a symbol names only the code that chooses the function when the file is loaded. */
	if (ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC)
		heap_record_unseen(UNSEEN_INDIRECT);
	else
		add_hook(mapping->start + offset - mapping->offset, function->hook);
}

/*
 * Rust's default allocator needs posix_memalign(), and little else does. So a file that holds Rust's standard
 * library, as its import of strerror_r() shows, and does without that function has another allocator. This
 * holds after stripping and link-time optimisation too. A static program imports nothing, but the linker
 * has dropped the default allocator's functions from it if they are not used.
 */
static Bool has_own_rust_allocator(const struct mapping *mapping)
{
	UInt mentioned = mapping->defined | mapping->imported;

	if (mapping->imported & SIGN_POSIX_MEMALIGN || mentioned & SIGN_RUST_DEFAULT_FREE)
		return False;
	return mapping->defined & SIGN_RUST_FREE ||
	       (mapping->imported & SIGN_STRERROR && !(mentioned & SIGN_POSIX_MEMALIGN) &&
		elf_has_section(&mapping->elf, ".comment", "rustc version"));
}

/* Returns the signs of the functions that the file defines. */
static UInt inspect(Int fd, struct mapping mapping)
{
	if (!elf_open(fd, &mapping.elf))
		return 0;
	elf_each_function(&mapping.elf, take_symbol, &mapping);
	for (UInt i = 0; i < COUNT_OF(telling_sections); i++)
		if (elf_has_section(&mapping.elf, telling_sections[i].name, telling_sections[i].text))
			heap_record_unseen(telling_sections[i].heap);
	if (has_own_rust_allocator(&mapping))
		heap_record_unseen(UNSEEN_RUST);
	elf_close(&mapping.elf);
	return mapping.defined;
}

/* The program's own file may have no name any more, but Valgrind has kept it open. */
static Int open_segment(const NSegment *segment)
{
	struct vki_stat program = status_of(VG_(cl_exec_fd));

	if (program.st_ino == segment->ino && program.st_dev == segment->dev)
		return RAW(dup, VG_(cl_exec_fd));
	return RAW(openat, VKI_AT_FDCWD, VG_(am_get_filename)(segment), VKI_O_RDONLY);
}

/* Valgrind has mapped the program and its loader already. */
void hooks_start(void)
{
	UInt signs = 0;

	for (UInt i = 0; i < COUNT_OF(functions); i++)
		*filter_for(functions[i].name) = True;
	for (const Addr *each = memory_segments(SkFileC); *each != MEMORY_ALL; each++) {
		const NSegment *segment = VG_(am_find_nsegment)(*each);
		Int fd = segment->hasX ? open_segment(segment) : -1;
		if (fd < 0)
			continue;
		signs |= inspect(fd, (struct mapping){ *each, segment->end + 1 - *each, segment->offset });
		RAW(close, fd);
	}
	is_blind = !(signs & (SIGN_MALLOC | SIGN_LOADER));
}

void hooks_note_call(UInt number, const UWord *args, UWord result)
{
	if (!costs_ledger)
		return;

	Bool is_of_file = number == SYS_mmap && !(args[3] & VKI_MAP_ANONYMOUS);
	if (is_of_file && args[2] & VKI_PROT_EXEC)
		inspect((Int)args[4], (struct mapping){ result, args[1], args[5] });

	/* A program that never takes memory from the kernel has no heap to miss. */
	if (is_blind && (number == SYS_brk ? result > VG_(brk_base) : !is_of_file))
		heap_record_unseen(UNSEEN_NO_SYMBOLS);
}
