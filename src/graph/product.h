// A value as a list of factors, whatever the order, the signs and the reciprocals that it was
// written with.
#ifndef TILEROW_GRAPH_PRODUCT_H
#define TILEROW_GRAPH_PRODUCT_H

#include "graph/graph.h"

// A longer product is not taken apart further, which bounds the time of every search through one.
enum { MOST_FACTORS = 12 };

enum factor_use {
    FACTOR_MULTIPLIES,
    FACTOR_DIVIDES,
    FACTOR_GATES // where(factor, the rest, 0)
};

struct factor {
    enum factor_use use;
    node_id id;    // NO_NODE for a number
    double number; // never negative
};

struct product {
    bool is_negative;
    bool is_incomplete; // a factor found no room, so the product matches nothing
    int count;
    struct factor factors[MOST_FACTORS];
};

// What is not taken apart.
struct whole_values {
    node_id one;        // or NO_NODE
    const bool *others; // NULL, or a flag for each node
};

#define WHOLE(id) ((struct whole_values){id, NULL})

struct product product_of(const struct graph *graph, node_id id, struct whole_values whole);

// The same, for the term of a sum. Only here is a `where` a factor.
struct product product_of_term(const struct graph *graph, node_id id, struct whole_values whole);

static inline struct factor factor_of(node_id id, enum factor_use use) {
    return (struct factor){use, id, 0};
}

// The primitive of a factor that multiplies. For any other factor, PRIMITIVE_COUNT.
enum primitive factor_primitive(const struct graph *graph, struct factor factor);
bool factor_is_element(const struct graph *graph, struct factor factor);

// A per-row factor cancels its own reciprocal.
void product_add(const struct graph *graph, struct product *product, struct factor factor);

// These return false if a factor is not there.
bool product_remove(struct product *product, struct factor factor);
bool product_remove_all(struct product *product, const struct product *part);

// Takes the per-row factors out of a sum's term, and multiplies `outside` by them. Those behind a
// gate stay, since the gate may be there to hide an infinite one.
void product_pull_out(const struct graph *graph, struct product *term, struct product *outside);

// Whether they have the same factors, whatever their signs. A comparison may multiply in one and
// gate in the other.
bool product_matches(const struct graph *graph, const struct product *a, const struct product *b);

// The gates alone.
struct product product_gates(const struct product *product);

// value * product, but for the product's sign. `value` may be NO_NODE, for 1. With a `map`, the
// factors are another graph's nodes, which that map places in this one.
node_id product_build(struct graph *graph, const struct product *product, node_id value,
                      const node_id *map);

#endif
