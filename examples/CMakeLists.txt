# The program that `make demo` runs.
add_executable(tilerow_demo demo.c)
target_link_libraries(tilerow_demo PRIVATE tilerow_timing tilerow_static m)
set_target_properties(tilerow_demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
