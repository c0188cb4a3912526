// The verifier's rules for compute calls: DEST, inits, formats, and which part of a tile is valid.
#include "tensix/verify/verifier.h"

#include <string.h>

static const char *text_of(const struct verifier *verifier, const struct walker *walker) {
    return instruction_text(verifier->program->arena, walker->call);
}

// The call's first buffer, to name in a failure.
static int64_t buffer_of(const struct walker *walker) {
    for (int i = 0; i < MAX_CALL_ARGUMENTS && walker->call->arguments[i]; i++)
        if (walker->call->arguments[i]->kind == QUANTITY_BUFFER)
            return walker->arguments[i];
    return NO_BUFFER;
}

static _Noreturn void refuse(const struct verifier *verifier, const struct walker *walker,
                             const char *problem) {
    verifier_fail(verifier, buffer_of(walker), "%s %s", text_of(verifier, walker), problem);
}

static void move_dest(struct verifier *verifier, const struct walker *walker) {
    const enum dest_state from = (enum dest_state)(walker->call->call - CALL_TILE_REGS_ACQUIRE);
    if (verifier->dest != from)
        refuse(verifier, walker, "is out of the order acquire, commit, wait, release");
    verifier->dest = from == DEST_PACKING ? DEST_FREE : from + 1;
    if (verifier->dest == DEST_FREE)
        memset(verifier->slots, 0, sizeof verifier->slots);
}

// Checks each buffer's format against its unit's; or, for a call that sets them, sets them.
static void match_formats(struct verifier *verifier, const struct walker *walker, const char *roles,
                          bool sets) {
    for (int i = 0; roles[i]; i++) {
        if (!strchr("abio", roles[i]))
            continue;
        const enum tile_format format = verifier->program->buffers[walker->arguments[i]].format;
        enum tile_format *units[] = {strchr("ai", roles[i]) ? &verifier->source_a : NULL,
                                     strchr("bi", roles[i]) ? &verifier->source_b : NULL,
                                     roles[i] == 'o' ? &verifier->packer : NULL};
        for (int unit = 0; unit < COUNT_OF(units); unit++) {
            if (units[unit] && sets)
                *units[unit] = format;
            else if (units[unit] && *units[unit] != format)
                verifier_fail(verifier, walker->arguments[i],
                              "%s comes with no change of data format", text_of(verifier, walker));
        }
        if (!sets && strchr("ab", roles[i]) && format == TILE_F32)
            verifier_fail(verifier, walker->arguments[i],
                          "it unpacks to DEST, and so cannot feed the FPU");
    }
}

static void check_init(const struct verifier *verifier, const struct walker *walker,
                       const struct call_info *info) {
    const struct instruction *init = verifier->init.call;
    bool matches = init && init->call == info->init &&
                   (init->call != CALL_SFPU_INIT ||
                    sfpu_family(init->operation) == sfpu_family(walker->call->operation));
    for (int i = 0; matches && info->class == CALL_IS_OPERATION && info->roles[i] &&
                    strchr("abi", info->roles[i]);
         i++)
        matches = verifier->init.arguments[i] == walker->arguments[i];
    if (!matches)
        refuse(verifier, walker, "lacks its init");
}

static unsigned char *slot_at(struct verifier *verifier, const struct walker *walker,
                              int argument) {
    const int64_t slot = walker->arguments[argument];
    if (slot < 0 || slot >= program_dest_tiles(verifier->program))
        verifier_fail(verifier, buffer_of(walker), "%s overruns DEST, which has %d slots",
                      text_of(verifier, walker), program_dest_tiles(verifier->program));
    return &verifier->slots[slot];
}

// What a call needs of its input `index`, if that is more than "whatever is valid passes through".
static unsigned needed_part(const struct instruction *call, int index) {
    if (call->call == CALL_BCAST_COL || (call->call == CALL_SUB_BCAST_COLS && index == 1))
        return VALID_COLUMN_0;
    if (call->call == CALL_BCAST_ROW || (call->call == CALL_ADD_BCAST_ROWS && index == 1))
        return VALID_ROW_0;
    return call->call == CALL_REDUCE_TILE ? VALID_ALL : 0;
}

static void run_in_dest(struct verifier *verifier, const struct walker *walker, const char *roles) {
    const struct instruction *call = walker->call;
    unsigned validity = VALID_ALL;
    int input = 0;
    if (verifier->dest != (call->call == CALL_PACK_TILE ? DEST_PACKING : DEST_ACQUIRED))
        refuse(verifier, walker, "comes when DEST is not its to use");
    if ((call->call == CALL_BCAST_COL || call->call == CALL_BCAST_ROW) &&
        verifier->program->buffers[walker->arguments[0]].format != TILE_F32)
        refuse(verifier, walker,
               "is a broadcast that the chip lacks: from bf16 into a 32-bit DEST");
    for (int i = 0; roles[i]; i++) {
        if (roles[i] == 't') {
            const unsigned has =
                verifier_read(verifier, walker->arguments[input], walker->arguments[i]);
            const unsigned needs = needed_part(call, input);
            if (has == 0 || (needs & ~has))
                verifier_fail(verifier, walker->arguments[input],
                              "%s reads a part of the tile that is not valid",
                              text_of(verifier, walker));
            validity &= needs ? VALID_ALL : has;
            input++;
        } else if (roles[i] == 'r' || roles[i] == 'm') {
            validity &= *slot_at(verifier, walker, i);
        }
    }
    const bool reduces = call->call == CALL_SFPU && call->operation >= SFPU_REDUCE_SUM_ROW &&
                         call->operation <= SFPU_REDUCE_MIN_ROW;
    if (validity == 0 || (reduces && validity != VALID_ALL))
        refuse(verifier, walker, "reads a part of DEST that is not valid");
    if (reduces || call->call == CALL_REDUCE_TILE)
        validity &= VALID_COLUMN_0;
    for (int i = 0; roles[i]; i++)
        if (roles[i] == 'w' || roles[i] == 'm')
            *slot_at(verifier, walker, i) = (unsigned char)validity;
    if (call->call == CALL_PACK_TILE)
        verifier_pack(verifier, walker->arguments[1], (unsigned char)validity);
}

// Tilize and untilize pass each tile through DEST themselves.
static void change_layout(const struct verifier *verifier, const struct walker *walker) {
    const int64_t tiles = walker->arguments[1];
    if (verifier->dest != DEST_FREE)
        refuse(verifier, walker, "comes while DEST is acquired");
    if (walker->call->call == CALL_UNTILIZE_BLOCK && tiles > program_dest_tiles(verifier->program))
        refuse(verifier, walker, "overruns DEST");
    for (int64_t tile = 0; tile < tiles; tile++)
        verifier_pack(verifier, walker->arguments[2],
                      verifier_read(verifier, walker->arguments[0], tile));
}

void verify_compute_call(struct verifier *verifier, const struct walker *walker) {
    const enum metalium_call call = walker->call->call;
    const struct call_info info = call_info(call, walker->call->operation);
    const struct instruction *init = verifier->init.call;
    if (verifier->role != ROLE_COMPUTE || verifier->started == (call == CALL_HW_STARTUP))
        refuse(verifier, walker, "needs the compute kernel, started up exactly once");
    verifier->started = true;
    match_formats(verifier, walker, info.roles, call <= CALL_PACK_RECONFIG_DATA_FORMAT);

    if (info.class == CALL_IS_INIT || info.class == CALL_IS_OPENING_INIT) {
        if (init && call_info(init->call, init->operation).class == CALL_IS_OPENING_INIT)
            refuse(verifier, &verifier->init, "lacks its uninit");
        verifier->init = *walker;
    } else if (info.class != CALL_IS_PLAIN) {
        check_init(verifier, walker, &info);
    }
    if (info.class == CALL_IS_UNINIT)
        verifier->init.call = NULL;
    else if (call >= CALL_TILE_REGS_ACQUIRE && call <= CALL_TILE_REGS_RELEASE)
        move_dest(verifier, walker);
    else if (call == CALL_TILIZE_BLOCK || call == CALL_UNTILIZE_BLOCK)
        change_layout(verifier, walker);
    else if (info.class == CALL_IS_OPERATION || call == CALL_PACK_TILE)
        run_in_dest(verifier, walker, info.roles);
}
