/* The tables of a breakdown. Each fills a zeroed table with at most `rows`, and says how many.
 */
#pragma once

#include "analysis/waits/findings.h"
#include "render/text_table.h"

struct why_page {
	const struct breakdown *breakdown;
	struct findings findings;
	bool is_brief; /* leave out what has no bearing on the answer */
};

typedef size_t why_table(struct text_table *table, const struct why_page *page, size_t rows);

why_table why_table_of_states;
why_table why_table_of_waits;
why_table why_table_of_contenders;
why_table why_table_of_stalls;
why_table why_table_of_cpu_waits;
