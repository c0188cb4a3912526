// Runs the checker in src/tensix/check/, which the command carries inside it.
#ifndef TILEROW_CLI_PACKAGE_CHECKER_H
#define TILEROW_CLI_PACKAGE_CHECKER_H

#include "package/stages.h"
#include "report.h"

// Fills in the stages. The status is the checker's own, whatever it found in the package.
exit_status run_checker(const char *folder, check_outcome *outcome);

#endif
