#include "process/commands.h"

#include <fcntl.h>
#include <sys/epoll.h>

#include "base/signals.h"

void commands_close(struct commands *commands)
{
	control_close(&commands->control);
	close_descriptor(&commands->signals);
	close_descriptor(&commands->any);
}

int commands_watch(const struct commands *commands, int descriptor, struct hc_error *error)
{
	struct epoll_event readable = { .events = EPOLLIN };

	if (descriptor < 0 || epoll_ctl(commands->any, EPOLL_CTL_ADD, descriptor, &readable) < 0)
		return error_system(error, "cannot wait for commands");
	return 0;
}

int commands_open(struct commands *commands, struct hc_error *error)
{
	const struct control *control = &commands->control;

	if (control_open(&commands->control, CONTROL_OF_CHILD, error) < 0)
		return -1;
	/* Or reading a command would wait for the disk's journal. */
	fcntl(control->commands, F_SETFL, O_NONBLOCK | O_NOATIME);
	signal(SIGUSR2, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	if ((commands->any = epoll_create1(EPOLL_CLOEXEC)) >= 0)
		commands->signals = signals_catch(SIGNALS(SIGHUP, SIGINT, SIGTERM), NULL, NULL);
	if (commands_watch(commands, commands->signals, error) < 0 ||
	    commands_watch(commands, control->commands, error) < 0)
		return -1;
	return control->channel < 0 ? 0 : commands_watch(commands, control->channel, error);
}

bool commands_next(struct commands *commands, struct message *request)
{
	struct signalfd_siginfo ending;

	commands->told_to_stop |= read(commands->signals, &ending, sizeof(ending)) > 0;
	if (!control_next(&commands->control, request))
		return false;
	commands->told_to_stop |= request->kind == MESSAGE_STOP;
	return true;
}
