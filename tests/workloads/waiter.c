/*
 * waiter NAME STEP...: takes that name, and does each step in turn.
 *
 *   spin=MS       uses that much CPU time
 *   naps=COUNT    sleeps for 10 ms so many times
 *   flock=FILE    takes the file's lock, in take_lock()
 *   mutex=MS      waits that long for a mutex that the thread "keeper" holds
 *   condition=MS  waits that long on a condition variable
 *   socket=MS     waits that long for a byte from the thread "sender"
 *   tcp=MS        the same over loopback, from the thread "peer"
 *   aliases=COUNT takes so many names, and sleeps for 20 us under each
 *   callers=COUNT is woken so many times by a thread that takes a new name each time
 *   volley=COUNT  sends a byte to the thread "echo" and back so many times
 *   threads=COUNT starts so many threads, one after the other
 *   hang          reads a line of its input, in await_input()
 *   say           prints its /proc/thread-self/schedstat
 */
#include <fcntl.h>
#include <netinet/in.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <unistd.h>

#include "workload.h"

struct errand {
	long amount;
	int ends[2];
	pthread_mutex_t mutex;
	const char *sender;
};

static void send_byte(int descriptor)
{
	if (write(descriptor, "", 1) != 1)
		err(1, "write");
}

/* Its caller is in a stack that follows frame pointers, though libc's read() has none. */
static NAMED char receive_byte(int descriptor)
{
	char byte;

	if (read(descriptor, &byte, 1) != 1)
		errx(1, "the input has ended");
	return byte;
}

static NAMED void lock_file(int file)
{
	if (flock(file, LOCK_EX) < 0)
		err(1, "flock");
}

static NAMED void take_lock(const char *path)
{
	lock_file(open(path, O_RDWR | O_CREAT, 0600));
}

static NAMED void await_input(const char *unused)
{
	(void)unused;
	while (receive_byte(STDIN_FILENO) != '\n')
		;
}

static void spin(const char *duration_ms)
{
	burn_cpu(parse_number(duration_ms));
}

static void nap(const char *count)
{
	for (long left = parse_number(count); left > 0; left--)
		usleep(10000);
}

static void *keep_mutex(void *context)
{
	struct errand *errand = context;

	rename_thread("keeper");
	pthread_mutex_lock(&errand->mutex);
	send_byte(errand->ends[1]);
	usleep(errand->amount * 1000);
	pthread_mutex_unlock(&errand->mutex);
	return NULL;
}

static void *send_late(void *context)
{
	struct errand *errand = context;

	rename_thread(errand->sender ?: "sender");
	usleep(errand->amount * 1000);
	send_byte(errand->ends[1]);
	return NULL;
}

static void *echo(void *context)
{
	struct errand *errand = context;

	rename_thread("echo");
	for (long left = errand->amount; left > 0; left--) {
		receive_byte(errand->ends[1]);
		send_byte(errand->ends[1]);
	}
	return NULL;
}

static pthread_t begin(struct errand *errand, void *(*run)(void *), const char *amount)
{
	pthread_t thread;

	*errand = (struct errand){ parse_number(amount), .mutex = PTHREAD_MUTEX_INITIALIZER };
	if (socketpair(AF_UNIX, SOCK_STREAM, 0, errand->ends) < 0 ||
	    pthread_create(&thread, NULL, run, errand))
		errx(1, "cannot start a thread");
	return thread;
}

static void await_mutex(const char *duration_ms)
{
	struct errand errand;
	pthread_t thread = begin(&errand, keep_mutex, duration_ms);

	receive_byte(errand.ends[0]);
	pthread_mutex_lock(&errand.mutex);
	pthread_join(thread, NULL);
}

static void await_socket(const char *duration_ms)
{
	struct errand errand;
	pthread_t thread = begin(&errand, send_late, duration_ms);

	receive_byte(errand.ends[0]);
	pthread_join(thread, NULL);
}

static void await_packet(const char *duration_ms)
{
	struct sockaddr_in address = { AF_INET, .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct sockaddr *any = (struct sockaddr *)&address;
	socklen_t size = sizeof(address);
	struct errand errand = { parse_number(duration_ms),
				 { -1, socket(AF_INET, SOCK_STREAM, 0) },
				 .sender = "peer" };
	int listener = socket(AF_INET, SOCK_STREAM, 0);
	pthread_t thread;

	if (bind(listener, any, size) < 0 || listen(listener, 1) < 0 ||
	    getsockname(listener, any, &size) < 0 || connect(errand.ends[1], any, size) < 0 ||
	    pthread_create(&thread, NULL, send_late, &errand))
		err(1, "loopback");
	receive_byte(accept(listener, NULL, NULL));
	pthread_join(thread, NULL);
}

static void take_aliases(const char *count)
{
	for (long left = parse_number(count); left > 0; left--) {
		char name[32];

		snprintf(name, sizeof(name), "alias%ld", left);
		rename_thread(name);
		usleep(20);
	}
}

static void *call_under_aliases(void *context)
{
	struct errand *errand = context;

	for (long left = errand->amount; left > 0; left--) {
		char name[32];

		snprintf(name, sizeof(name), "caller%ld", left);
		rename_thread(name);
		usleep(20);
		send_byte(errand->ends[1]);
		receive_byte(errand->ends[1]);
	}
	return NULL;
}

static void await_callers(const char *count)
{
	struct errand errand;
	pthread_t thread = begin(&errand, call_under_aliases, count);

	for (long left = errand.amount; left > 0; left--) {
		receive_byte(errand.ends[0]);
		send_byte(errand.ends[0]);
	}
	pthread_join(thread, NULL);
}

static void volley(const char *count)
{
	static struct errand errand; /* the thread may outlive this call */
	pthread_t thread = begin(&errand, echo, count);

	for (long left = errand.amount; left > 0; left--) {
		send_byte(errand.ends[0]);
		receive_byte(errand.ends[0]);
	}
	pthread_detach(thread);
}

static void await_condition(const char *duration_ms)
{
	pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
	pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
	struct timespec end;

	clock_gettime(CLOCK_REALTIME, &end);
	end.tv_nsec += parse_number(duration_ms) * 1000000;
	end.tv_sec += end.tv_nsec / 1000000000;
	end.tv_nsec %= 1000000000;
	pthread_mutex_lock(&mutex);
	pthread_cond_timedwait(&condition, &mutex, &end);
}

static void *do_nothing(void *context)
{
	return context;
}

static void churn(const char *count)
{
	pthread_t thread;

	for (long left = parse_number(count); left > 0; left--)
		if (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL))
			errx(1, "cannot start a thread");
}

static void say(const char *unused)
{
	FILE *file = fopen("/proc/thread-self/schedstat", "r");
	char line[128];

	(void)unused;
	if (!file || !fgets(line, sizeof(line), file))
		err(1, "schedstat");
	fputs(line, stdout);
	fflush(stdout);
	fclose(file);
}

static const struct step {
	const char *name;
	void (*run)(const char *value);
} steps[] = {
	{ "spin", spin },
	{ "naps", nap },
	{ "flock", take_lock },
	{ "mutex", await_mutex },
	{ "condition", await_condition },
	{ "socket", await_socket },
	{ "tcp", await_packet },
	{ "aliases", take_aliases },
	{ "callers", await_callers },
	{ "volley", volley },
	{ "threads", churn },
	{ "hang", await_input },
	{ "say", say },
	{ 0 },
};

int main(int argc, char **argv)
{
	if (argc < 2)
		errx(2, "usage: waiter NAME STEP...");
	rename_thread(argv[1]);
	for (int index = 2; index < argc; index++) {
		const char *name = strsep(&argv[index], "=");
		const struct step *step = steps;

		while (step->name && strcmp(step->name, name) != 0)
			step++;
		if (!step->name)
			errx(2, "there is no step '%s'", name);
		step->run(argv[index]);
	}
	return 0;
}
