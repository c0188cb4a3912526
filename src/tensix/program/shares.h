// How a launch's tiles are shared among the cores.
#ifndef TILEROW_TENSIX_PROGRAM_SHARES_H
#define TILEROW_TENSIX_PROGRAM_SHARES_H

#include "tensix/program/launch.h"

// Each sets the launch's parts, teams and cores. The first fails the arena for shards that the
// cores cannot hold. The second returns false, and changes nothing, if rows cannot be split
// further.
void share_out(struct launch *launch, bool splits_few_rows);
bool halve_parts(struct launch *launch);

// Sets the core's `width`, its run-time variables and its links.
void set_share(const struct launch *launch, int core);

#endif
