#include "process/commands.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>

#include "process/channel.h"

void inbox_close(struct inbox *inbox)
{
	control_close(&inbox->control);
	close_descriptor(&inbox->signals);
	close_descriptor(&inbox->either);
}

int inbox_open(struct inbox *inbox, struct hc_error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };
	sigset_t endings;

	if (control_open(&inbox->control, CHANNEL_SPECIFICATION, error) < 0)
		return -1;
	/* Or reading a command would wait for the disk's journal. */
	fcntl(inbox->control.commands, F_SETFL, O_NONBLOCK | O_NOATIME);
	sigemptyset(&endings);
	sigaddset(&endings, SIGHUP);
	sigaddset(&endings, SIGINT);
	sigaddset(&endings, SIGTERM);
	sigprocmask(SIG_BLOCK, &endings, NULL);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if ((inbox->signals = signalfd(-1, &endings, SFD_NONBLOCK | SFD_CLOEXEC)) < 0 ||
	    (inbox->either = epoll_create1(EPOLL_CLOEXEC)) < 0 ||
	    epoll_ctl(inbox->either, EPOLL_CTL_ADD, inbox->signals, &readable) < 0 ||
	    epoll_ctl(inbox->either, EPOLL_CTL_ADD, inbox->control.commands, &readable) < 0)
		return error_system(error, "cannot wait for commands");
	return 0;
}
