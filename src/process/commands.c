#include "process/commands.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "process/channel.h"

void commands_close(struct commands *commands)
{
	control_close(&commands->control);
	close_descriptor(&commands->signals);
	close_descriptor(&commands->either);
}

int commands_open(struct commands *commands, struct hc_error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };
	sigset_t endings;

	if (control_open(&commands->control, CHANNEL_SPECIFICATION, error) < 0)
		return -1;
	/* Or reading a command would wait for the disk's journal. */
	fcntl(commands->control.commands, F_SETFL, O_NONBLOCK | O_NOATIME);
	sigemptyset(&endings);
	sigaddset(&endings, SIGHUP);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if ((commands->signals = signalfd(-1, &endings, SFD_NONBLOCK | SFD_CLOEXEC)) < 0 ||
	    (commands->either = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    epoll_ctl(commands->either, EPOLL_CTL_ADD, commands->signals, &readable) < 0 ||
	    epoll_ctl(commands->either, EPOLL_CTL_ADD, commands->control.commands, &readable) < 0)
		return error_system(error, "cannot wait for commands");
	return 0;
}
