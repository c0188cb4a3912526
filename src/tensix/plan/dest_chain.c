// Computes one value in DEST: loads the tiles that it needs, and gives each intermediate value a
// slot for as long as it is needed.
#include "tensix/plan/planner.h"

enum { NO_SLOT = -1, MOST_COUNTED_SLOTS = 31 };

static const enum sfpu_operation sfpu_operations[PRIMITIVE_COUNT] = {
    [PRIMITIVE_NEGATE] = SFPU_NEGATIVE_TILE,
    [PRIMITIVE_ADD] = SFPU_ADD_BINARY_TILE,
    [PRIMITIVE_SUBTRACT] = SFPU_SUB_BINARY_TILE,
    [PRIMITIVE_MULTIPLY] = SFPU_MUL_BINARY_TILE,
    [PRIMITIVE_DIVIDE] = SFPU_DIV_BINARY_TILE,
    [PRIMITIVE_POWER] = SFPU_POWER_BINARY_TILE,
    [PRIMITIVE_LESS] = SFPU_LT_BINARY_TILE,
    [PRIMITIVE_LESS_EQUAL] = SFPU_LE_BINARY_TILE,
    [PRIMITIVE_EQUAL] = SFPU_EQ_BINARY_TILE,
    [PRIMITIVE_NOT_EQUAL] = SFPU_NE_BINARY_TILE,
    [PRIMITIVE_WHERE] = SFPU_WHERE_TILE,
    [PRIMITIVE_MINIMUM] = SFPU_BINARY_MIN_TILE,
    [PRIMITIVE_MAXIMUM] = SFPU_BINARY_MAX_TILE,
    [PRIMITIVE_ABS] = SFPU_ABS_TILE,
    [PRIMITIVE_SQRT] = SFPU_SQRT_TILE,
    [PRIMITIVE_RSQRT] = SFPU_RSQRT_TILE,
    [PRIMITIVE_EXP] = SFPU_EXP_TILE,
    [PRIMITIVE_LOG] = SFPU_LOG_TILE,
    [PRIMITIVE_TANH] = SFPU_TANH_TILE,
    [PRIMITIVE_SIGMOID] = SFPU_SIGMOID_TILE,
    [PRIMITIVE_ERF] = SFPU_ERF_TILE,
    [PRIMITIVE_SUM] = SFPU_REDUCE_SUM_ROW,
    [PRIMITIVE_MAX] = SFPU_REDUCE_MAX_ROW,
    [PRIMITIVE_MIN] = SFPU_REDUCE_MIN_ROW,
};

enum sfpu_operation sfpu_operation_of(enum primitive primitive) {
    return sfpu_operations[primitive];
}

// How a node is computed: from which operands in DEST, and with which number from outside it.
struct recipe {
    enum sfpu_operation operation;
    node_id operands[MAX_OPERANDS];
    int operand_count;
    bool in_place;
    node_id immediate; // or NO_NODE
    bool inverted;     // whether the call takes 1 / immediate
};

static const struct node *node_at(const struct chain *chain, node_id id) {
    return &chain->planner->graph->nodes[id];
}

static bool is_immediate(const struct chain *chain, node_id id) {
    return node_at(chain, id)->kind == TILEROW_SCALAR && node_arity(node_at(chain, id)) == 0;
}

static bool is_loaded(const struct chain *chain, node_id id) {
    return node_arity(node_at(chain, id)) == 0 ||
           (chain->planner->has_home[id] && id != chain->root);
}

static struct recipe in_place(enum sfpu_operation operation, node_id operand, node_id immediate) {
    return (struct recipe){operation, {operand}, 1, true, immediate, false};
}

static struct recipe recipe_for(const struct chain *chain, const struct node *node) {
    const node_id a = node->operands[0];
    const node_id b = node->operands[1];
    const enum primitive primitive = node->primitive;
    if (node_arity(node) == 1)
        return in_place(sfpu_operations[primitive], a, NO_NODE);
    if (primitive == PRIMITIVE_MULTIPLY && a == b)
        return in_place(SFPU_SQUARE_TILE, a, NO_NODE);
    if (primitive == PRIMITIVE_DIVIDE && graph_is_constant(chain->planner->graph, a, 1))
        return in_place(SFPU_RECIP_TILE, b, NO_NODE);
    // In f32, since 1 / W as a bf16 scaler would bias the mean.
    if (primitive == PRIMITIVE_DIVIDE && node_at(chain, b)->primitive == PRIMITIVE_WIDTH)
        return (struct recipe){SFPU_MUL_UNARY_TILE, {a}, 1, true, b, true};
    if (is_immediate(chain, a) || is_immediate(chain, b)) {
        const bool last = is_immediate(chain, b);
        if (primitive == PRIMITIVE_ADD || primitive == PRIMITIVE_MULTIPLY)
            return in_place(primitive == PRIMITIVE_ADD ? SFPU_ADD_UNARY_TILE : SFPU_MUL_UNARY_TILE,
                            last ? a : b, last ? b : a);
        if (primitive == PRIMITIVE_SUBTRACT)
            return in_place(last ? SFPU_SUB_UNARY_TILE : SFPU_RSUB_UNARY_TILE, last ? a : b,
                            last ? b : a);
    }
    return (struct recipe){sfpu_operations[primitive],
                           {a, b, node->operands[2]},
                           node_arity(node),
                           false,
                           NO_NODE,
                           false};
}

static bool has_operands_in_dest(const struct chain *chain, node_id id) {
    const struct node *node = node_at(chain, id);
    return !is_loaded(chain, id) && !node_is_reduction(node) &&
           !is_fpu_difference(chain->planner, node);
}

int chain_take_slot(struct chain *chain) {
    int slot = 0;
    while (slot < MOST_COUNTED_SLOTS && chain->busy >> slot & 1)
        slot++;
    chain->busy |= 1U << slot;
    chain->slots_used = slot < chain->slots_used ? chain->slots_used : slot + 1;
    return slot;
}

static void note_read(struct chain *chain, node_id id) {
    if (!node_list_has(&chain->reads, id))
        node_list_add(chain->planner->arena, &chain->reads, id);
}

static quantity bits_of(const struct chain *chain, node_id id, bool inverted) {
    struct builder *builder = chain->builder;
    const struct node *node = node_at(chain, id);
    if (node->primitive == PRIMITIVE_WIDTH)
        return UNARY(inverted ? QUANTITY_BITS_OF_INVERSE : QUANTITY_BITS, VARIABLE(VARIABLE_WIDTH));
    if (node->primitive == PRIMITIVE_PARAMETER)
        return chain->planner->homes[id];
    return quantity_float(chain->planner->arena, node->number);
}

// For f32 buffers alone: from bf16 into a 32-bit DEST, unary_bcast gives wrong rows on Wormhole and
// has hung Blackhole. The SFPU's own column broadcast is no better, as it multiplies the other
// columns by 0, and an infinity there would spoil the row.
void build_broadcast(struct builder *builder, enum metalium_call call, quantity buffer,
                     quantity tile, int slot) {
    const bool columns = call == CALL_BCAST_COL;
    CALL(columns ? CALL_BCAST_COL_INIT : CALL_BCAST_ROW_INIT, buffer);
    CALL(call, buffer, tile, NUMBER(slot));
    CALL(columns ? CALL_BCAST_COL_UNINIT : CALL_BCAST_ROW_UNINIT, buffer);
}

quantity tile_of_input(const struct chain *chain, node_id input) {
    return stays_condition(chain->planner, input) ? chain->position.in_resident_row
                                                  : chain->position.in_block;
}

static void build_load(const struct chain *chain, node_id id, int slot) {
    struct builder *builder = chain->builder;
    const struct node *node = node_at(chain, id);
    const quantity home = chain->planner->homes[id];
    if (is_immediate(chain, id)) {
        SFPU(SFPU_FILL_TILE_BITCAST, NUMBER(slot), bits_of(chain, id, false));
    } else if (node->primitive == PRIMITIVE_COLUMN) {
        build_broadcast(builder, CALL_BCAST_ROW, chain->planner->columns, NUMBER(0), slot);
        SFPU(SFPU_ADD_UNARY_TILE, NUMBER(slot),
             UNARY(QUANTITY_BITS, TIMES(NUMBER(TILE_SIDE), chain->position.in_row)));
    } else if (!node_is_element(node) && chain->across_row) {
        build_broadcast(builder, CALL_BCAST_COL, home, NUMBER(0), slot);
    } else if (!node_is_element(node)) {
        CALL(CALL_COPY_TILE, home, NUMBER(0), NUMBER(slot));
    } else if (node->primitive != PRIMITIVE_PARAMETER) {
        CALL(CALL_COPY_TILE, home, chain->position.in_block, NUMBER(slot));
    } else if (node->kind == TILEROW_PER_COLUMN && chain->planner->zeros) {
        CALL(CALL_ADD_BCAST_ROWS, chain->planner->zeros, home, NUMBER(0),
             chain->position.in_weights, NUMBER(slot));
    } else if (node->kind == TILEROW_PER_COLUMN) {
        build_broadcast(builder, CALL_BCAST_ROW, home, chain->position.in_weights, slot);
    } else {
        CALL(CALL_COPY_TILE, home, tile_of_input(chain, id), NUMBER(slot));
    }
}

// A node that comes from buffers or is a number, with no operand in DEST.
static int fetch(struct chain *chain, node_id id) {
    struct builder *builder = chain->builder;
    const struct planner *planner = chain->planner;
    const struct node *node = node_at(chain, id);
    const int slot = chain_take_slot(chain);
    const bool is_difference = !is_loaded(chain, id) && !node_is_reduction(node);
    for (int i = 0; is_difference && i < 2; i++)
        note_read(chain, node->operands[i]);
    if (!is_difference && !is_immediate(chain, id))
        note_read(chain, id);
    if (!builder)
        return slot;

    if (is_loaded(chain, id)) {
        build_load(chain, id, slot);
    } else if (is_difference) {
        CALL(CALL_SUB_BCAST_COLS, planner->homes[node->operands[0]],
             planner->homes[node->operands[1]], tile_of_input(chain, node->operands[0]), NUMBER(0),
             NUMBER(slot));
    } else {
        CALL(CALL_COPY_TILE, planner->accumulators[id], NUMBER(0), NUMBER(slot));
        if (!is_summed_by_fpu(planner, id))
            SFPU(sfpu_operations[node->primitive], NUMBER(slot));
    }
    return slot;
}

static int compute(struct chain *chain, node_id id);

// Whether this use of the operand was its last. A loaded value is loaded again for each use.
static bool use_up(struct chain *chain, node_id id) {
    return is_loaded(chain, id) || --chain->uses[id] == 0;
}

static int apply_in_place(struct chain *chain, const struct recipe *recipe) {
    struct builder *builder = chain->builder;
    const int source = compute(chain, recipe->operands[0]);
    const int slot = use_up(chain, recipe->operands[0]) ? source : chain_take_slot(chain);
    if (!builder)
        return slot;
    if (slot != source)
        SFPU(SFPU_COPY_DEST_VALUES, NUMBER(source), NUMBER(slot));
    if (recipe->immediate == NO_NODE)
        SFPU(recipe->operation, NUMBER(slot));
    else if (recipe->operation != SFPU_ADD_UNARY_TILE ||
             !graph_is_constant(chain->planner->graph, recipe->immediate, 0))
        SFPU(recipe->operation, NUMBER(slot), bits_of(chain, recipe->immediate, recipe->inverted));
    return slot;
}

// The operand that needs the most slots goes first, while the most are free.
static int apply_to_slots(struct chain *chain, const struct recipe *recipe) {
    struct builder *builder = chain->builder;
    int slots[MAX_OPERANDS] = {NO_SLOT, NO_SLOT, NO_SLOT};
    const int count = recipe->operand_count == MAX_OPERANDS ? MAX_OPERANDS : 2;
    for (int done = 0; done < count; done++) {
        int next = 0;
        int most = -1;
        for (int i = 0; i < count; i++) {
            int need = is_loaded(chain, recipe->operands[i])
                           ? 0
                           : chain->planner->slots[recipe->operands[i]];
            if (slots[i] == NO_SLOT && need > most) {
                next = i;
                most = need;
            }
        }
        slots[next] = compute(chain, recipe->operands[next]);
    }
    for (int i = 0; i < count; i++)
        if (use_up(chain, recipe->operands[i]))
            chain->busy &= ~(1U << slots[i]);
    const int slot = chain_take_slot(chain);
    if (builder && recipe->operand_count == MAX_OPERANDS)
        SFPU(recipe->operation, NUMBER(slots[0]), NUMBER(slots[1]), NUMBER(slots[2]), NUMBER(slot));
    else if (builder)
        SFPU(recipe->operation, NUMBER(slots[0]), NUMBER(slots[1]), NUMBER(slot));
    return slot;
}

static int compute(struct chain *chain, node_id id) {
    if (is_loaded(chain, id))
        return fetch(chain, id);
    if (chain->slot_of[id] != NO_SLOT)
        return chain->slot_of[id];
    if (!has_operands_in_dest(chain, id))
        return chain->slot_of[id] = fetch(chain, id);
    const struct recipe recipe = recipe_for(chain, node_at(chain, id));
    return chain->slot_of[id] =
               recipe.in_place ? apply_in_place(chain, &recipe) : apply_to_slots(chain, &recipe);
}

int chain_compute(struct chain *chain, node_id id) {
    int *uses = chain->uses = chain->planner->scratch;
    chain->slot_of = uses + chain->planner->graph->count;
    for (node_id other = 0; other <= id; other++) {
        uses[other] = other == id;
        chain->slot_of[other] = NO_SLOT;
    }
    for (node_id user = id; user >= 0; user--) {
        if (!uses[user] || !has_operands_in_dest(chain, user))
            continue;
        const struct recipe recipe = recipe_for(chain, node_at(chain, user));
        for (int i = 0; i < recipe.operand_count; i++)
            uses[recipe.operands[i]]++;
    }
    return compute(chain, id);
}
