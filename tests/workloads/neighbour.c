/*
 * neighbour: a quiet service. Ten times a second it works for 10 ms in serve > handle_request, runs
 * a short process named "errand", and waits in await_lock() for a mutex that "keeper" holds for
 * 80 ms. It prints "ready"; when its input ends, its number of errands, its CPU time and the time
 * that it waited for the mutex, both in microseconds.
 */
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>

#include "workload.h"

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t asked, held;

static int64_t now_us(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

static void *keep(void *unused)
{
	rename_thread("keeper");
	while (sem_wait(&asked) == 0) {
		pthread_mutex_lock(&mutex);
		sem_post(&held);
		usleep(80000);
		pthread_mutex_unlock(&mutex);
	}
	return unused;
}

static NAMED void handle_request(void)
{
	burn_cpu(10);
}

static NAMED void serve(void)
{
	handle_request();
}

static NAMED void await_lock(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_unlock(&mutex);
}

static void run_errand(void)
{
	pid_t child;

	if (posix_spawn(&child, "/proc/self/exe", NULL, NULL, (char *[]){ "neighbour", "-", NULL },
			environ) ||
	    waitpid(child, NULL, 0) < 0)
		errx(1, "cannot run an errand");
}

int main(int argc, char **argv)
{
	long errands = 0;
	int64_t waited_us = 0;
	pthread_t keeper;

	(void)argv;
	if (argc > 1) {
		rename_thread("errand");
		return 0;
	}
	if (sem_init(&asked, 0, 0) || sem_init(&held, 0, 0) ||
	    pthread_create(&keeper, NULL, keep, NULL))
		errx(1, "cannot start a thread");
	puts("ready");
	fflush(stdout);
	for (; poll(&(struct pollfd){ STDIN_FILENO, POLLIN, 0 }, 1, 0) == 0; errands++) {
		serve();
		run_errand();
		sem_post(&asked);
		sem_wait(&held);
		waited_us -= now_us();
		await_lock();
		waited_us += now_us();
	}
	printf("%ld %ld %ld\n", errands, (long)thread_cpu_time_us(), (long)waited_us);
	return 0;
}
