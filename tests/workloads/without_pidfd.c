/* without_pidfd COMMAND...: runs a command as if the kernel had been built without pidfd_open(). */
#include "without_call.h"

int main(int argc, char **argv)
{
	run_without(SYS_pidfd_open, argc, argv);
}
