#include <stdio.h>

int main(void)
{
	puts("hindcast " HINDCAST_VERSION);
	return 0;
}
