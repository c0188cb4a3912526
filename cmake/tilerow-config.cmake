# For find_package(tilerow). It gives tilerow::tilerow, the shared library, and
# tilerow::tilerow_static.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include("${CMAKE_CURRENT_LIST_DIR}/tilerow-targets.cmake")
