/* Sorts numbers that it draws with a seed from the clock, as many tests in C do. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

int main(void)
{
	static int numbers[4000];
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	srand(now.tv_sec ^ now.tv_nsec);
	size_t count = 2000 + rand() % 2000;
	for (size_t i = 0; i < count; i++)
		numbers[i] = rand() % 100000;
	qsort(numbers, count, sizeof(*numbers), compare);
	printf("%d\n", numbers[0]);
}
