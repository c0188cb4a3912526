// Runs one program on the model. Its job comes from runner.py on standard input, as 32-bit words
// and counted bytes. At the end, every tensor goes to the file that its one argument names.
#include "core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

using namespace metalium;

namespace {

struct tensor {
    uint32_t address; // as Python knows it
    uint32_t pages;
    uint32_t page_bytes;
    uint32_t aligned_page_bytes;
    uint32_t model_address;
};

struct counted {
    uint32_t size;
    char *bytes; // followed by a NUL, and kept until the process ends
};

tensor *tensors;
uint32_t tensor_count;

void require(bool condition, const char *what) {
    if (condition)
        return;
    fprintf(stderr, "the model cannot %s on this machine\n", what);
    exit(EXIT_UNSUPPORTED);
}

uint32_t read_word() {
    uint32_t word = 0;
    require(fread(&word, sizeof word, 1, stdin) == 1, "read its job");
    return word;
}

counted read_counted() {
    const uint32_t size = read_word();
    char *bytes = static_cast<char *>(calloc(size + size_t{1}, 1));
    require(bytes && fread(bytes, 1, size, stdin) == size, "read its job");
    return {size, bytes};
}

// Kernels turn 32-bit L1 addresses into pointers, so L1 must lie below 4 GiB.
void create_core() {
    model_setup setup = {};
    const char *name = read_counted().bytes;
    for (const chip &each : chips)
        if (strcmp(each.name, name) == 0)
            setup.chip = &each;
    require(setup.chip, "find its chip");
    setup.fp32_dest = read_word();
    setup.full_sync = read_word();
    setup.fidelity = static_cast<int>(read_word());
    setup.l1_address = 1U << 30;
    void *wanted = reinterpret_cast<void *>(uintptr_t{setup.l1_address});
    setup.l1 = mmap(wanted, setup.chip->l1_bytes, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(setup.l1 == wanted, "map L1 below 4 GiB");
    core = model_create(&setup);
    require(core, "get memory");
}

void add_buffers() {
    for (uint32_t left = read_word(); left > 0; left--) {
        model_buffer buffer = {};
        buffer.name = read_counted().bytes;
        buffer.index = read_word();
        buffer.format = read_word() ? TILE_F32 : TILE_BF16;
        buffer.unpacks_to_dest = read_word();
        buffer.offset = read_word();
        buffer.bytes = read_word();
        model_add_buffer(core, &buffer);
    }
}

void add_tensors() {
    tensor_count = read_word();
    tensors = new tensor[tensor_count];
    for (tensor *each = tensors; each < tensors + tensor_count; each++) {
        *each = {read_word(), read_word(), read_word(), read_word(), 0};
        each->model_address = model_dram_allocate(core, each->pages, each->page_bytes);
        require(each->model_address, "get memory");
        const counted content = read_counted();
        for (uint32_t page = 0; content.size > 0 && page < each->pages; page++)
            memcpy(model_dram_page(core, each->model_address, page),
                   content.bytes + size_t{page} * each->page_bytes, each->page_bytes);
    }
}

void run_cores(uint64_t seed) {
    kernel_launch launches[ROLE_COUNT];
    for (kernel_launch &launch : launches)
        launch.main = kernel_mains[read_word()];
    for (uint32_t left = read_word(); left > 0; left--) {
        for (kernel_launch &launch : launches) {
            const counted arguments = read_counted();
            launch.arguments = reinterpret_cast<const uint32_t *>(arguments.bytes);
            launch.argument_count = arguments.size / 4;
        }
        run_core(launches, seed << 32 | left);
    }
}

void dump_tensors(const char *path) {
    FILE *file = fopen(path, "wb");
    require(file, "write its results");
    for (const tensor *each = tensors; each < tensors + tensor_count; each++)
        for (uint32_t page = 0; page < each->pages; page++)
            fwrite(model_dram_page(core, each->model_address, page), 1, each->page_bytes, file);
    require(!ferror(file) && fclose(file) == 0, "write its results");
}

} // namespace

uint32_t metalium::find_tensor(uint32_t address, uint32_t aligned_page_bytes) {
    for (const tensor *each = tensors; each < tensors + tensor_count; each++) {
        if (each->address != address)
            continue;
        if (each->aligned_page_bytes != aligned_page_bytes)
            fail("makes a TensorAccessor with pages of %u bytes, for a tensor with pages of %u",
                 aligned_page_bytes, each->aligned_page_bytes);
        return each->model_address;
    }
    fail("makes a TensorAccessor at %#x, where generic_op was given no tensor", address);
}

int main(int argument_count, char **arguments) {
    require(argument_count == 2, "run without a file for its results");
    create_core();
    const uint32_t seconds = read_word();
    const uint32_t seed = read_word();
    add_buffers();
    add_tensors();
    watch_kernels(seconds);
    run_cores(seed);
    dump_tensors(arguments[1]);
    return 0;
}
