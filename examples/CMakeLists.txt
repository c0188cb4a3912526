# The program that `make demo` runs. It compiles just the kernels that it uses, as it goes.
add_executable(tilerow_demo demo.c)
target_link_libraries(tilerow_demo PRIVATE tilerow_timing tilerow_lazy m)
set_target_properties(tilerow_demo PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
