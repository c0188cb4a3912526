// How a row is dealt out to threads. This alone decides the order of summation.
//
// A row is cut into chunks, each at most 16 bytes of the first argument. The threads that share the
// row are its team, and take the chunks in turn.
#ifndef TILEROW_GPU_KERNEL_GEOMETRY_H
#define TILEROW_GPU_KERNEL_GEOMETRY_H

enum {
    GPU_CHUNK_BYTES = 16,
    GPU_WARP = 32,
    // Fewer threads would not touch 64 bytes of a row at once.
    GPU_SMALLEST_TEAM = 4,
    // The block that teams of at most a warp share.
    GPU_SHARED_BLOCK = 128,
    // Beyond this, threads may take more chunks, so that several blocks still fit on an SM.
    GPU_LARGEST_USUAL_TEAM = 256,
    // This leaves each thread 128 registers. MOST_WARPS in team_cuda.h has to match it.
    GPU_LARGEST_TEAM = 512
};

// A block is `team` threads by `rows`.
struct gpu_geometry {
    int team;   // a power of two up to a warp, or else whole warps
    int rows;   // 1 for a team above a warp
    int chunks; // the most that a thread has; 0 if they are too many to hold in registers
};

// `lanes` is the elements in a chunk. A thread takes `most_chunks` of the widest rows that are
// held.
static inline struct gpu_geometry gpu_geometry_for(long long width, int lanes, int usual_chunks,
                                                   int most_chunks) {
    const long long count = (width - 1) / lanes + 1;
    struct gpu_geometry geometry = {GPU_LARGEST_TEAM, 1, 0};
    if (count > 1LL * most_chunks * GPU_LARGEST_TEAM)
        return geometry;
    geometry.chunks =
        count > 1LL * usual_chunks * GPU_LARGEST_USUAL_TEAM ? most_chunks : usual_chunks;
    const int needed = ((int)count - 1) / geometry.chunks + 1;
    if (needed > GPU_WARP) {
        geometry.team = (needed + GPU_WARP - 1) / GPU_WARP * GPU_WARP;
        return geometry;
    }
    geometry.team = 1;
    while (geometry.team < needed || (geometry.team < GPU_SMALLEST_TEAM && geometry.team < count))
        geometry.team *= 2;
    geometry.rows = GPU_SHARED_BLOCK / geometry.team;
    return geometry;
}

#endif
