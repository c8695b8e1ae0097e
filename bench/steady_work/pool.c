/* Hands jobs of several sizes to four threads, through a short queue with a lock and two conditions. */
#include <pthread.h>
#include <stdio.h>

enum {
	THREADS = 4,
	JOBS = 20000,
	ROOM = 16,
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t has_job = PTHREAD_COND_INITIALIZER, has_room = PTHREAD_COND_INITIALIZER;
static int queue[ROOM], n_put, n_taken;

static void put(int size)
{
	pthread_mutex_lock(&lock);
	while (n_put - n_taken == ROOM)
		pthread_cond_wait(&has_room, &lock);
	queue[n_put++ % ROOM] = size;
	pthread_cond_signal(&has_job);
	pthread_mutex_unlock(&lock);
}

static int take(void)
{
	pthread_mutex_lock(&lock);
	while (n_put == n_taken)
		pthread_cond_wait(&has_job, &lock);
	int size = queue[n_taken++ % ROOM];
	pthread_cond_signal(&has_room);
	pthread_mutex_unlock(&lock);
	return size;
}

static void *work(void *sum)
{
	for (int size; (size = take()) > 0;)
		for (int i = 0; i < size; i++)
			*(volatile long *)sum += i;
	return NULL;
}

int main(void)
{
	pthread_t threads[THREADS];
	long sums[THREADS] = { 0 }, total = 0;

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, work, &sums[i]);
	for (int job = 0; job < JOBS + THREADS; job++)
		put(job < JOBS ? 1 + job % 100 : 0);
	for (int i = 0; i < THREADS; i++) {
		pthread_join(threads[i], NULL);
		total += sums[i];
	}
	printf("%ld\n", total);
}
