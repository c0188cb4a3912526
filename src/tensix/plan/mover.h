// What the parts of the reader and the writer share.
#ifndef TILEROW_TENSIX_PLAN_MOVER_H
#define TILEROW_TENSIX_PLAN_MOVER_H

#include "tensix/plan/section_code.h"
#include "tensix/program/launch.h"

enum {
    F32_BYTES = 4,
    F32_TILE_BYTES = F32_BYTES * TILE_ELEMENTS,
    F32_FACE_BYTES = F32_BYTES * FACE_SIDE * FACE_SIDE
};

struct mover {
    const struct planner *planner;
    struct builder *builder;
    bool reads;
    struct tile_row at;
};

// ---- transfers.c

// The bytes of so many of a tensor's elements.
quantity bytes_of(const struct mover *mover, int tensor, int elements);

// How many elements into a tile one of its rows starts.
quantity row_in_tile(const struct builder *builder, quantity row);

// The NoC address of a byte of a tensor's page.
quantity page_address(const struct mover *mover, int tensor, quantity page, quantity offset);

// Reads or writes, as the mover does.
void transfer(const struct mover *mover, quantity remote, quantity local, quantity bytes);

// The reader reserves pages, and the writer waits for them. Gives their address.
quantity take_pages(const struct mover *mover, quantity buffer, quantity pages,
                    enum validity validity);

// After a barrier, the reader pushes them, and the writer pops them.
void give_pages(const struct mover *mover, quantity buffer, quantity pages, enum validity validity);

// The real tiles of a block of a full tensor, which are `pages` of the buffer.
void move_block(const struct mover *mover, int tensor, quantity buffer, quantity pages,
                struct block block);

// Hands on a tile-row of a full tensor, if that is sharded. Nothing has to move.
void pass_shard(const struct mover *mover, int tensor, quantity buffer);

// A tile-row's numbers of a per-row tensor.
void read_row_numbers(const struct mover *mover, node_id id);
void write_row_numbers(const struct mover *mover, int tensor);

// ---- weights.c

// Those of a block; or, with none, of the core's whole part.
void read_weights(const struct mover *mover, node_id id, const struct block *block);

// ---- parts.c and column_sums.c

void exchange_parts(const struct mover *mover, const struct stage *stage);
void write_column_sums(const struct mover *mover, int result);

// ---- signals.c

void send_signal(struct builder *builder, quantity x, quantity y, int semaphore);
void await_signals(struct builder *builder, int semaphore, quantity count);
quantity semaphore_address(struct builder *builder, int semaphore);
quantity core_address(struct builder *builder, const char *name, quantity x, quantity y,
                      quantity address);
quantity read_link(struct builder *builder, const char *name, quantity index);

#endif
