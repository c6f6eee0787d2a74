/* without_bpf COMMAND...: runs a command as if the kernel had been built without bpf(). */
#include "without_call.h"

int main(int argc, char **argv)
{
	run_without(SYS_bpf, argc, argv);
}
