// Shows, without any data, that a tile program is sound for one shape.
#ifndef TILEROW_TENSIX_VERIFY_VERIFY_H
#define TILEROW_TENSIX_VERIFY_VERIFY_H

#include "tensix/program/launch.h"

// Fails the program's arena, naming the kernel, the phase and the buffer, unless: pushes match
// pops; nothing deadlocks; no call straddles a buffer's end; aliases are never in use together;
// DEST, L1 and the code space suffice; inits and format changes precede their use; the unpacker
// and math never race for a source; and what is read of each tile is valid. Between cores, each
// signal must be waited for, and no write may race with the use of its buffer.
void verify_launch(const struct launch *launch);

#endif
