// The three threads of a compute kernel (unpack, math and pack), and who owns SrcA and SrcB.
//
// Each thread makes its part of every call, and they run apart. The unpacker fills a source's bank
// and hands it to math, which hands it back when it is done, so these two never collide. But some
// calls have math take SrcB for itself, with no handshake. The unpacker, which runs ahead, must
// then not fill SrcB until it knows that math is past that call. So this follows how far each
// thread knows math to be, and what it finds holds for every order in which the threads could run.
#ifndef TILEROW_TENSIX_MODEL_THREADS_H
#define TILEROW_TENSIX_MODEL_THREADS_H

#include <stdbool.h>
#include <stdint.h>

// Starts as {0}. Math's progress is counted in the calls that took SrcB.
struct threads {
    uint64_t borrowed;
    uint64_t known_to_pack;
    uint64_t known_to_unpack;
};

#define THREADS_RACE \
    "races with an earlier unary_bcast of f32: the unpacker may fill SrcB while math still has it"

// A tile goes straight to DEST, for which the unpacker waits until math has come to the same call.
static inline void threads_unpack_to_dest(struct threads *threads) {
    threads->known_to_unpack = threads->borrowed;
}

static inline void threads_borrow_srcb(struct threads *threads) {
    threads->borrowed++;
}

// Even a copy through SrcA needs both sources, as it adds zeros from SrcB.
static inline bool threads_may_fill_sources(const struct threads *threads) {
    return threads->known_to_unpack == threads->borrowed;
}

// Pack has waited for what math committed.
static inline void threads_pass_dest(struct threads *threads) {
    threads->known_to_pack = threads->borrowed;
}

// The unpacker has waited for pages that pack pushed when its known_to_pack was `stamp`.
static inline void threads_receive(struct threads *threads, uint64_t stamp) {
    if (stamp > threads->known_to_unpack)
        threads->known_to_unpack = stamp;
}

#endif
