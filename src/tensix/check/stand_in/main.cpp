// Runs one program on the model. Its job comes from runner.py on standard input, as 32-bit words
// and counted bytes. At the end, every tensor goes to the file that its one argument names.
#include "core.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

using namespace metalium;

namespace {

// Kernels turn 32-bit L1 addresses into pointers, so each core's L1 lies below 4 GiB.
enum : uint32_t { FIRST_L1_ADDRESS = 1U << 30, L1_STRIDE = 2U << 20 };

// A sharded one is kept in the model's DRAM too, but no kernel can reach it there.
struct tensor {
    uint32_t address; // as Python knows it
    uint32_t pages;
    uint32_t page_bytes;
    uint32_t aligned_page_bytes;
    uint32_t is_sharded;
    uint32_t model_address;
};

struct shard {
    const tensor *whole;
    const uint32_t *pages; // of `whole`; one beyond its last stands for padding
    uint32_t page_count;
    unsigned char *bytes;
    const shard *next;
};

struct counted {
    uint32_t size;
    char *bytes; // followed by a NUL, and kept until the process ends
};

tensor *tensors;
uint32_t tensor_count;
const shard *shards;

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

void *l1_at(uint32_t address) {
    return reinterpret_cast<void *>(uintptr_t{address});
}

void create_model() {
    model_setup setup = {};
    const char *name = read_counted().bytes;
    for (const chip &each : chips)
        if (strcmp(each.name, name) == 0)
            setup.chip = &each;
    require(setup.chip, "find its chip");
    setup.fp32_dest = read_word();
    setup.full_sync = read_word();
    setup.fidelity = static_cast<int>(read_word());
    setup.gap_columns = read_word();
    const size_t most_cores = read_word();
    setup.l1_address = FIRST_L1_ADDRESS;
    setup.l1 = mmap(l1_at(FIRST_L1_ADDRESS), most_cores * L1_STRIDE, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    require(setup.l1 == l1_at(FIRST_L1_ADDRESS), "map L1 below 4 GiB");
    core = model_create(&setup);
    require(core, "get memory");
}

void copy_shard(const shard &piece, bool to_whole) {
    const tensor &whole = *piece.whole;
    for (uint32_t i = 0; i < piece.page_count; i++) {
        if (piece.pages[i] >= whole.pages)
            continue;
        void *in_whole = model_dram_page(core, whole.model_address, piece.pages[i]);
        void *in_shard = piece.bytes + size_t{i} * whole.page_bytes;
        memcpy(to_whole ? in_whole : in_shard, to_whole ? in_shard : in_whole, whole.page_bytes);
    }
}

// NULL for a buffer that is no shard.
void *read_shard(uint32_t size) {
    const counted pages = read_counted();
    if (pages.size == 0)
        return nullptr;
    shards = new shard{&tensors[read_word()], reinterpret_cast<const uint32_t *>(pages.bytes),
                       pages.size / 4, new unsigned char[size], shards};
    model_poison(shards->bytes, size);
    copy_shard(*shards, false);
    return shards->bytes;
}

void add_buffers() {
    for (uint32_t left = read_word(); left > 0; left--) {
        model_buffer buffer = {};
        buffer.name = read_counted().bytes;
        buffer.index = read_word();
        buffer.format = static_cast<tile_format>(read_word());
        buffer.unpacks_to_dest = read_word();
        buffer.offset = read_word();
        buffer.bytes = read_word();
        buffer.shard = read_shard(buffer.bytes);
        model_add_buffer(core, &buffer);
    }
}

void add_semaphores() {
    for (uint32_t left = read_word(); left > 0; left--) {
        const uint32_t id = read_word();
        model_add_semaphore(core, id, read_word());
    }
}

void add_tensors() {
    tensor_count = read_word();
    tensors = new tensor[tensor_count];
    for (tensor *each = tensors; each < tensors + tensor_count; each++) {
        *each = {read_word(), read_word(), read_word(), read_word(), read_word(), 0};
        each->model_address = model_dram_allocate(core, each->pages, each->page_bytes);
        require(each->model_address, "get memory");
        const counted content = read_counted();
        for (uint32_t page = 0; content.size > 0 && page < each->pages; page++)
            memcpy(model_dram_page(core, each->model_address, page),
                   content.bytes + size_t{page} * each->page_bytes, each->page_bytes);
    }
}

void place_cores(uint32_t count) {
    model_place *places = new model_place[count];
    for (uint32_t i = 0; i < count; i++) {
        const uint32_t address = FIRST_L1_ADDRESS + i * L1_STRIDE;
        places[i] = {read_word(), read_word(), l1_at(address), address};
    }
    model_set_cores(core, places, static_cast<int>(count));
    require(!model_is_out_of_memory(core), "get memory");
    delete[] places;
}

// Runs some cores against each other.
void run_group(uint64_t seed) {
    const uint32_t count = read_word();
    place_cores(count);
    kernel_launch *launches = new kernel_launch[ROLE_COUNT * count];
    for (uint32_t i = 0; i < count; i++) {
        model_select_core(core, static_cast<int>(i));
        add_buffers();
        add_semaphores();
        for (uint32_t role = 0; role < ROLE_COUNT; role++) {
            const uint32_t kernel = read_word();
            const counted arguments = read_counted();
            launches[ROLE_COUNT * i + role] = {kernel_mains[kernel],
                                               reinterpret_cast<const uint32_t *>(arguments.bytes),
                                               arguments.size / 4};
        }
    }
    run_cores(launches, count, seed);
    delete[] launches;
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
        return each->is_sharded ? 0 : each->model_address;
    }
    fail("makes a TensorAccessor at %#x, where generic_op was given no tensor", address);
}

int main(int argument_count, char **arguments) {
    require(argument_count == 2, "run without a file for its results");
    create_model();
    const uint32_t seconds = read_word();
    const uint64_t seed = read_word();
    add_tensors();
    watch_kernels(seconds);
    for (uint32_t left = read_word(); left > 0; left--)
        run_group(seed << 32 | left);
    for (const shard *each = shards; each; each = each->next)
        copy_shard(*each, true);
    dump_tensors(arguments[1]);
    return 0;
}
