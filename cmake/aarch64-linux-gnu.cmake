# Cross-builds for 64-bit Arm, with Debian's gcc-aarch64-linux-gnu and qemu-user:
#
#     cmake -S . -B build/arm -DCMAKE_TOOLCHAIN_FILE=cmake/aarch64-linux-gnu.cmake

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)

# It runs the generator and the tests. Its own allocator, glib's, can stay locked in the child
# when a threaded program starts the C compiler; with G_SLICE, it is malloc.
set(CMAKE_CROSSCOMPILING_EMULATOR
    env G_SLICE=always-malloc qemu-aarch64 -cpu cortex-a72 -L /usr/aarch64-linux-gnu)
