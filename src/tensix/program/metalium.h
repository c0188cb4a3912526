// The Metalium calls that tile programs are made of. One table has their spellings, for one
// release.
#ifndef TILEROW_TENSIX_PROGRAM_METALIUM_H
#define TILEROW_TENSIX_PROGRAM_METALIUM_H

#include "tensix/model/model.h"

#define METALIUM_RELEASE "0.81.1"

enum { MAX_CALL_ARGUMENTS = 5 };

enum metalium_call {
    CALL_CB_RESERVE_BACK,
    CALL_CB_PUSH_BACK,
    CALL_CB_WAIT_FRONT,
    CALL_CB_POP_FRONT,
    CALL_GET_WRITE_PTR,
    CALL_GET_READ_PTR,
    CALL_GET_NOC_ADDR,
    CALL_NOC_ASYNC_READ,
    CALL_NOC_ASYNC_READ_BARRIER,
    CALL_NOC_ASYNC_WRITE,
    CALL_NOC_ASYNC_WRITE_BARRIER,
    CALL_STORE_WORD, // a data mover's own store to L1
    CALL_HW_STARTUP,
    CALL_RECONFIG_DATA_FORMAT,
    CALL_PACK_RECONFIG_DATA_FORMAT,
    CALL_TILE_REGS_ACQUIRE,
    CALL_TILE_REGS_COMMIT,
    CALL_TILE_REGS_WAIT,
    CALL_TILE_REGS_RELEASE,
    CALL_PACK_TILE,
    CALL_COPY_INIT,
    CALL_COPY_TILE,
    CALL_TILIZE_INIT,
    CALL_TILIZE_BLOCK,
    CALL_TILIZE_UNINIT,
    CALL_UNTILIZE_INIT,
    CALL_UNTILIZE_BLOCK,
    CALL_UNTILIZE_UNINIT,
    CALL_BCAST_COL_INIT,
    CALL_BCAST_COL,
    CALL_BCAST_COL_UNINIT,
    CALL_BCAST_ROW_INIT,
    CALL_BCAST_ROW,
    CALL_BCAST_ROW_UNINIT,
    CALL_SUB_BCAST_COLS_INIT,
    CALL_SUB_BCAST_COLS,
    CALL_ADD_BCAST_ROWS_INIT,
    CALL_ADD_BCAST_ROWS,
    CALL_REDUCE_INIT,
    CALL_REDUCE_TILE,
    CALL_REDUCE_UNINIT,
    CALL_SFPU_INIT, // these two have an sfpu_operation besides
    CALL_SFPU,
    CALL_COUNT
};

enum call_class {
    CALL_IS_PLAIN,
    CALL_IS_INIT,
    CALL_IS_OPENING_INIT, // one that leaves state behind until its uninit
    CALL_IS_UNINIT,
    CALL_IS_OPERATION // needs `init` to be the last init made
};

struct call_info {
    // C++, with $0, $1, ... for the arguments.
    const char *spelling;
    const char *header; // below api/; NULL for what every kernel of its kind includes
    // A letter for each argument: 'a' and 'b', buffers that feed SrcA and SrcB ('i' feeds both);
    // 'o', one that is packed to; 'c', any other buffer; 't', a tile's index in the input of the
    // same order; 'r', 'w' and 'm', a DEST slot that is read, written, or both; 'n', any other
    // number.
    const char *roles;
    enum call_class class;
    enum metalium_call init;
};

struct call_info call_info(enum metalium_call call, enum sfpu_operation operation);

#endif
