// Spins in three methods whose names pass 2,000 bytes. Two differ only at the end, two only midway.
#include <ctime>

#define TEN(prefix)                                                                               \
	struct prefix##0, struct prefix##1, struct prefix##2, struct prefix##3, struct prefix##4, \
		struct prefix##5, struct prefix##6, struct prefix##7, struct prefix##8,           \
		struct prefix##9
#define COLUMNS(side)                                                                             \
	TEN(side##_column_of_a_rather_wide_table_a), TEN(side##_column_of_a_rather_wide_table_b), \
		TEN(side##_column_of_a_rather_wide_table_c)

[[gnu::always_inline]] static inline void spin_until(int tenths)
{
	while (std::clock() < tenths * CLOCKS_PER_SEC / 10)
		for (int i = 0; i < 400000; i++)
			asm volatile("");
}

template <typename... Columns> struct Query {
	[[gnu::noipa]] static void scan(int tenths)
	{
		spin_until(tenths);
	}

	[[gnu::noipa]] static void sort(int tenths)
	{
		spin_until(tenths);
	}
};

int main()
{
	Query<COLUMNS(left), int, COLUMNS(right)>::scan(2);
	Query<COLUMNS(left), int, COLUMNS(right)>::sort(4);
	Query<COLUMNS(left), long, COLUMNS(right)>::scan(6);
}
