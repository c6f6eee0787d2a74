#include "budget/shares.h"

#include "base/macros.h"

/* Where the service is, or would be. */
static size_t place_of(const struct shares *shares, uint64_t service)
{
	return array_lower_bound(&shares->services, service, service);
}

static struct share *find(const struct shares *shares, uint64_t service)
{
	size_t place = place_of(shares, service);

	return place < shares->services.count && shares->services.items[place].service == service
		       ? &shares->services.items[place]
		       : NULL;
}

static bool has_room_for(const struct shares *shares, uint64_t service)
{
	return service && shares->services.count < SHARES_LIMIT;
}

void shares_add(struct shares *shares, uint64_t service, uint64_t amount)
{
	struct share *share = find(shares, service);

	shares->total += amount;
	if (share)
		share->used += amount;
	else if (!amount || !has_room_for(shares, service) ||
		 !array_insert(&shares->services, place_of(shares, service),
			       (struct share){ service, amount }))
		shares->others += amount;
}

void shares_remove(struct shares *shares, uint64_t service, uint64_t amount)
{
	struct share *share = find(shares, service);
	uint64_t own = share ? MIN(share->used, amount) : 0;
	/* The rest was added while there was no room for the service. */
	uint64_t pooled = MIN(shares->others, amount - own);

	shares->others -= pooled;
	shares->total -= own + pooled;
	if (share && (share->used -= own) == 0)
		array_remove(&shares->services, (size_t)(share - shares->services.items), 1);
}

/* Takes at most `part` from each, and at most `amount` in all. Returns what is left of that. */
static uint64_t drain_each(struct shares *shares, uint64_t part, uint64_t amount)
{
	uint64_t taken = MIN(shares->others, MIN(part, amount));
	size_t kept = 0;

	shares->others -= taken;
	amount -= taken;
	array_for_each(share, &shares->services) {
		taken = MIN(share->used, MIN(part, amount));
		amount -= taken;
		if ((share->used -= taken))
			shares->services.items[kept++] = *share;
	}
	shares->services.count = kept;
	return amount;
}

void shares_drain(struct shares *shares, uint64_t amount)
{
	amount = MIN(amount, shares->total);
	shares->total -= amount;
	while (amount) {
		size_t users = shares->services.count + (shares->others > 0);

		amount = drain_each(shares, MAX(amount / MAX(users, 1), 1), amount);
	}
}

uint64_t shares_used(const struct shares *shares, uint64_t service)
{
	const struct share *share = find(shares, service);

	if (share)
		return share->used;
	return has_room_for(shares, service) ? 0 : shares->others;
}

/* It is within its share if the bound would hold, were all who use more cut down to its use. */
bool shares_allow(const struct shares *shares, uint64_t service, uint64_t amount)
{
	if (shares->total + amount <= shares->bound)
		return true;

	uint64_t wanted = shares_used(shares, service) + amount;
	uint64_t sum = amount + MIN(shares->others, wanted);

	for (size_t i = 0; i < shares->services.count && sum <= shares->bound; i++)
		sum += MIN(shares->services.items[i].used, wanted);
	return sum <= shares->bound;
}

struct share shares_heaviest(const struct shares *shares)
{
	struct share heaviest = { 0, shares->others };

	array_for_each(share, &shares->services)
		if (share->used > heaviest.used)
			heaviest = *share;
	return heaviest;
}

void shares_clear(struct shares *shares)
{
	shares->total = shares->others = shares->services.count = 0;
}

void shares_free(struct shares *shares)
{
	array_free(&shares->services);
	shares_clear(shares);
}
