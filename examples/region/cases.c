/*
 * Counts a sort of two kinds of input, each as a case with a series of its own:
 *
 *	cc -O2 $(pkg-config --cflags perfward-region) cases.c -Wl,-z,now -o cases
 *	perfward run --cases -n sort -- ./cases
 */
#include <perfward/region.h>

enum {
	COUNT = 1000,
	ITERATIONS = 10,
	WORD_BYTES = 8
};

static int compare(const void *left, const void *right)
{
	return memcmp(left, right, WORD_BYTES);
}

static void measure(struct perfward_region *region, const char *name, unsigned step)
{
	static char words[COUNT][WORD_BYTES];

	for (int iteration = 0; iteration < ITERATIONS; iteration++) {
		for (unsigned i = 0; i < COUNT; i++)
			snprintf(words[i], WORD_BYTES, "%04u", i * step % COUNT);

		PERFWARD_REGION_CASE(region, name)
		{
			qsort(words, COUNT, WORD_BYTES, compare);
			perfward_region_iterations(region, 1);
		}
	}
	puts(words[COUNT - 1]);
}

int main(void)
{
	struct perfward_region region;

	perfward_region_open(&region);
	measure(&region, "sorted input", 1);
	measure(&region, "shuffled input", 7919);
	perfward_region_close(&region);
	return 0;
}
