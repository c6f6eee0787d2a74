// Uses a third of a second of CPU time in main > shapes::Mill<int>::grind.
#include <ctime>

namespace shapes {
template <typename Grain> struct Mill {
	[[gnu::noipa]] void grind(Grain amount)
	{
		while (std::clock() < CLOCKS_PER_SEC / 3)
			for (Grain i = 0; i < amount; i++)
				asm volatile("");
	}
};
}

int main()
{
	shapes::Mill<int>().grind(400000);
}
