/* SPDX-License-Identifier: MIT */
/* raw.h: system calls and a few string functions for code without libc, which a Valgrind tool lacks. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <sys/syscall.h>

#ifdef __x86_64__
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	register long r10 __asm__("r10") = d;
	register long r8 __asm__("r8") = e;
	register long r9 __asm__("r9") = f;

	__asm__ volatile("syscall"
			 : "+a"(number)
			 : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
			 : "rcx", "r11", "memory");
	return number;
}
#elif defined(__aarch64__)
static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	register long x8 __asm__("x8") = number;
	register long x0 __asm__("x0") = a;
	register long x1 __asm__("x1") = b;
	register long x2 __asm__("x2") = c;
	register long x3 __asm__("x3") = d;
	register long x4 __asm__("x4") = e;
	register long x5 __asm__("x5") = f;

	__asm__ volatile("svc 0"
			 : "+r"(x0)
			 : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
			 : "memory");
	return x0;
}
#else
#include <errno.h>
#include <unistd.h>

static inline long raw_syscall6(long number, long a, long b, long c, long d, long e, long f)
{
	long result = syscall(number, a, b, c, d, e, f);

	return result == -1 ? -errno : result;
}
#endif

/* RAW(close, fd): the result, or a negative errno. Takes up to six integers or pointers. */
#define RAW(name, ...) RAW_PADDED(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define RAW_PADDED(number, a, b, c, d, e, f, ...) \
	raw_syscall6(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

/* System calls and guest registers give addresses as integers. */
static inline void *raw_pointer(unsigned long address)
{
	return (void *)address; /* NOLINT(performance-no-int-to-ptr) */
}

/* What follows prefix in text, or NULL if text does not start with it. */
static inline const char *raw_after(const char *text, const char *prefix)
{
	for (; *prefix; text++, prefix++)
		if (*text != *prefix)
			return NULL;
	return text;
}

/* Copies as much of text as fits, and terminates it. */
static inline void raw_copy(char *to, size_t size, const char *text)
{
	for (; size > 1 && *text; size--)
		*to++ = *text++;
	*to = '\0';
}
