#include "budget/quota.h"

#include "base/clock.h"
#include "base/macros.h"

struct quota quota_make(double rate, uint64_t burst, double services)
{
	return (struct quota){ .debts.bound = (uint64_t)((double)burst * services),
			       .burst = burst,
			       .rate = rate,
			       .host_rate = rate * services };
}

void quota_free(struct quota *quota)
{
	shares_free(&quota->debts);
}

double quota_services_of_host(void)
{
	return 4 + (double)sysconf(_SC_NPROCESSORS_ONLN) / 4;
}

void quota_advance(struct quota *quota, uint64_t now)
{
	double seconds = (double)(now - MIN(quota->time, now)) / SECOND;
	uint64_t each = (uint64_t)(quota->rate * seconds);
	uint64_t payable = MIN(quota->debts.others, each);

	if (!each)
		return;
	array_for_each(share, &quota->debts.services)
		payable += MIN(share->used, each);
	shares_drain(&quota->debts, MIN(payable, (uint64_t)(quota->host_rate * seconds)));
	quota->time += (uint64_t)((double)each / quota->rate * SECOND);
}

bool quota_allows(const struct quota *quota, uint64_t service, double part)
{
	struct shares scaled = quota->debts;

	scaled.bound = (uint64_t)((double)scaled.bound * part);
	return (double)shares_used(&scaled, service) < (double)quota->burst * part &&
	       shares_allow(&scaled, service, 0);
}
