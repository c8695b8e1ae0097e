/* scarce_memory.h: makes one chosen allocation fail, in libraries too. Include it in one file of a test. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#ifndef __has_feature
#define __has_feature(feature) 0
#endif

#if defined(__SANITIZE_ADDRESS__) || __has_feature(address_sanitizer)
#define REAL(function) __interceptor_##function
#else
#define REAL(function) __libc_##function
#endif

/* The sanitizer allocates before it is ready to check anything. */
#define UNCHECKED __attribute__((no_sanitize("address", "undefined")))

void *REAL(malloc)(size_t size);
void *REAL(calloc)(size_t count, size_t size);
void *REAL(realloc)(void *block, size_t size);

/* Set it to N to make the Nth allocation from now fail; it is 0 once that has happened. */
static volatile size_t allocations_until_failure;

/* If set, it gets the size of that allocation. */
static size_t *refused_size;

static UNCHECKED bool allocation_fails(size_t size)
{
	if (allocations_until_failure == 0 || --allocations_until_failure > 0)
		return false;
	if (refused_size)
		*refused_size = size;
	errno = ENOMEM;
	return true;
}

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name) */
UNCHECKED void *malloc(size_t size)
{
	return allocation_fails(size) ? NULL : REAL(malloc)(size);
}

UNCHECKED void *calloc(size_t count, size_t size)
{
	return allocation_fails(count * size) ? NULL : REAL(calloc)(count, size);
}

UNCHECKED void *realloc(void *block, size_t size)
{
	return allocation_fails(size) ? NULL : REAL(realloc)(block, size);
}

/* The sanitizer has its own versions of these two, which would not come by here. */
void *reallocarray(void *block, size_t count, size_t size)
{
	size_t total;
	return __builtin_mul_overflow(count, size, &total) ? NULL : realloc(block, total);
}

char *strdup(const char *text)
{
	size_t size = strlen(text) + 1;
	char *copy = malloc(size);
	return copy ? memcpy(copy, text, size) : NULL;
}
/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
