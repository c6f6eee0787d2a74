// shared_mutex FLAG: eight threads that, while FLAG exists, queue for one std::shared_mutex.
#include <cstdio>
#include <mutex>
#include <shared_mutex>
#include <thread>
#include <unistd.h>

static std::shared_mutex mutex;

static void work(const char *flag)
{
	for (;;) {
		if (access(flag, F_OK) == 0) {
			std::unique_lock held(mutex);
			usleep(5000);
		} else {
			usleep(20000);
		}
	}
}

int main(int, char **argv)
{
	for (int i = 0; i < 8; i++)
		std::thread(work, argv[1]).detach();
	std::puts("ready");
	std::fflush(stdout);
	pause();
}
