/* elfutils.h: the functions of libdw and libelf that this room calls. They are loaded only when names are
 * wanted, since every wrapped test would otherwise pay for loading them and their decompressors. */
#pragma once

#include <elfutils/libdwfl.h>

#include "util/diag.h"

/* clang-format off */
#define ELFUTILS_FUNCTIONS(X) \
	X(dwarf_attr_integrate) X(dwarf_child) X(dwarf_cu_die) X(dwarf_filesrc) X(dwarf_formstring) \
	X(dwarf_formudata) X(dwarf_get_units) X(dwarf_getsrcfiles) X(dwarf_getsrclines) X(dwarf_lineaddr) \
	X(dwarf_lineendsequence) X(dwarf_lineno) X(dwarf_linesrc) X(dwarf_onesrcline) X(dwarf_ranges) \
	X(dwarf_siblingof) X(dwarf_tag) \
	X(dwfl_begin) X(dwfl_module_build_id) X(dwfl_end) X(dwfl_module_getdwarf) X(dwfl_module_getelf) \
	X(dwfl_module_getsym_info) X(dwfl_module_getsymtab) X(dwfl_report_elf) X(dwfl_report_end) \
	X(elf_getdata) X(elf_getscn) X(elf_getshdrstrndx) X(elf_rawfile) \
	X(elf_strptr) X(gelf_getehdr) X(gelf_getphdr) X(gelf_getrela) X(gelf_getshdr) X(gelf_getsym)
/* clang-format on */

struct elfutils {
#define X(name) typeof(name) *name; /* NOLINT(bugprone-macro-parentheses) */
	ELFUTILS_FUNCTIONS(X)
#undef X
};

/* Valid once elfutils_load() has succeeded. */
extern struct elfutils elfutils;

int elfutils_load(struct diag *diag);
