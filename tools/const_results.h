/* const_results.h: makes the searching functions of the C library keep the const of their argument, as C23
 * says and glibc does from 2.43 on. tools/try-builds forces it into every file, to find on an older system
 * what would be a warning there. */
#pragma once

#if !defined(__ASSEMBLER__) && defined(_GNU_SOURCE)
#include <stdlib.h>
#include <string.h>

#ifndef strstr
/* Beside a pointer to void, any other pointer becomes one to void, and keeps its const. */
#define KEEP_CONST(type, argument, call) \
	_Generic(1 ? (argument) : (void *)1, const void * : (const type *)(call), default : (call))

#define bsearch(key, base, count, size, compare) \
	KEEP_CONST(void, base, bsearch(key, base, count, size, compare))
#define memchr(bytes, byte, size) KEEP_CONST(void, bytes, memchr(bytes, byte, size))
#define strchr(text, byte) KEEP_CONST(char, text, strchr(text, byte))
#define strpbrk(text, set) KEEP_CONST(char, text, strpbrk(text, set))
#define strrchr(text, byte) KEEP_CONST(char, text, strrchr(text, byte))
#define strstr(text, part) KEEP_CONST(char, text, strstr(text, part))
#endif
#endif
