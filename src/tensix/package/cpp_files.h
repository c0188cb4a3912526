// The files of an op in C++, for the tt-metal tree.
#ifndef TILEROW_TENSIX_PACKAGE_CPP_FILES_H
#define TILEROW_TENSIX_PACKAGE_CPP_FILES_H

#include "tensix/package/file_list.h"

void add_cpp_files(struct file_list *list, const struct package *package);

#endif
