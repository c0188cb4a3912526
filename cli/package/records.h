// A package's report.md and log.jsonl: the generator's steps, and then the check's stages.
#ifndef TILEROW_CLI_PACKAGE_RECORDS_H
#define TILEROW_CLI_PACKAGE_RECORDS_H

#include "package/folder.h"
#include "package/stages.h"

#define LOG_NAME "log.jsonl"

// Adds both to `files`, or brings them up to date. `steps` is the log as the library gave it.
void records_add(text_list *files, const char *steps, const check_outcome *outcome);

#endif
