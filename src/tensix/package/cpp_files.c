#include "tensix/package/cpp_files.h"

#include "tensix/print/cpp.h"

static void add(struct file_list *list, const struct package *package, enum step step,
                const char *name, const char *text) {
    add_file(list, step, with_op_name(package, name), text);
}

static void add_fixed(struct file_list *list, const struct package *package, enum step step,
                      const char *name) {
    const char *text = fixed_file(arena_print(list->arena, "cpp/%s", name));
    add(list, package, step, name, with_op_name(package, text));
}

static void add_scaffold(struct file_list *list, const struct package *package) {
    static const char *const fixed[] = {"row_op_nanobind.hpp",
                                        "device/row_op_device_operation.hpp",
                                        "device/row_op_device_operation.cpp",
                                        "device/row_op_request.hpp",
                                        "device/row_op_request.cpp",
                                        "device/plan/arguments.hpp",
                                        "device/plan/arguments.cpp",
                                        "device/plan/forms.hpp",
                                        "device/plan/forms.cpp",
                                        "device/plan/refusal.hpp",
                                        "CMakeLists.txt",
                                        "sources.cmake",
                                        "standalone/module.cmake",
                                        "standalone/module.cpp",
                                        "docs/building.md"};
    add(list, package, SCAFFOLD, "row_op.hpp", print_function_hpp(package));
    add(list, package, SCAFFOLD, "row_op.cpp", print_function_cpp(package));
    add(list, package, SCAFFOLD, "row_op_nanobind.cpp", print_binding_cpp(package));
    add(list, package, SCAFFOLD, "device/row_op_device_operation_types.hpp",
        print_types_hpp(package));
    for (int i = 0; i < COUNT_OF(fixed); i++)
        add_fixed(list, package, SCAFFOLD, fixed[i]);
}

static void add_factory(struct file_list *list, const struct package *package) {
    static const char *const fixed[] = {"device/row_op_program_factory.hpp",
                                        "device/row_op_program_factory.cpp",
                                        "device/plan/program.hpp",
                                        "device/plan/program.cpp",
                                        "device/plan/shares.hpp",
                                        "device/plan/shares.cpp",
                                        "device/plan/plan.hpp"};
    for (int i = 0; i < COUNT_OF(fixed); i++)
        add_fixed(list, package, FACTORY, fixed[i]);
    add(list, package, FACTORY, "device/plan/plan.cpp", print_plan_cpp(package));
}

// The kernels are those of a Python package to the byte, so clang-format is to leave them alone.
static void add_kernels(struct file_list *list, const struct package *package) {
    static const char *const paths[ROLE_COUNT] = {
        [ROLE_READER] = "device/kernels/dataflow/reader_row_op.cpp",
        [ROLE_COMPUTE] = "device/kernels/compute/row_op.cpp",
        [ROLE_WRITER] = "device/kernels/dataflow/writer_row_op.cpp"};
    for (enum role role = 0; role < ROLE_COUNT; role++)
        add(list, package, WRITE_KERNELS, paths[role], print_kernel(package, role));
    add_file(list, WRITE_KERNELS, "device/kernels/compute/lanes.h", fixed_file("lanes.h"));
    add_file(list, DESIGN_KERNELS, "device/kernels/.clang-format", "DisableFormat: true\n");
}

void add_cpp_files(struct file_list *list, const struct package *package) {
    add_scaffold(list, package);
    add_factory(list, package);
    add_kernels(list, package);
    add_file(list, PLAN, "tests/subject.py", print_subject_py(package));
}
