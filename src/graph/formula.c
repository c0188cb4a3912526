#include "graph/formula.h"

#include "base/text.h"

// Bounds the text, which could otherwise double with each level of shared, unnamed values.
enum { DEEPEST_SHOWN = 5 };

struct printer {
    struct text text;
    const struct graph *graph;
};

static void print_value(struct printer *printer, node_id id, enum precedence context, int depth);

static void print_infix(struct printer *printer, enum primitive primitive, const node_id *operands,
                        int depth) {
    const struct primitive_info *info = &primitives[primitive];
    bool groups_left = info->precedence == PRECEDENCE_SUM || info->precedence == PRECEDENCE_PRODUCT;
    print_value(printer, operands[0], info->precedence + !groups_left, depth);
    text_print(&printer->text, " %s ", info->symbol);
    print_value(printer, operands[1], info->precedence + 1, depth);
}

static enum precedence precedence_of(const struct node *node) {
    if (node->primitive == PRIMITIVE_FMA)
        return PRECEDENCE_SUM;
    if (node->primitive == PRIMITIVE_CONSTANT && node->number < 0)
        return PRECEDENCE_SIGN;
    return primitives[node->primitive].symbol ? primitives[node->primitive].precedence
                                              : PRECEDENCE_ATOM;
}

static void print_operation(struct printer *printer, const struct node *node, int depth) {
    struct text *text = &printer->text;
    if (node->primitive == PRIMITIVE_CONSTANT) {
        text_print(text, "%s", number_to_string(text->arena, node->number));
    } else if (node->primitive == PRIMITIVE_NEGATE) {
        text_print(text, "-");
        print_value(printer, node->operands[0], PRECEDENCE_POWER, depth);
    } else if (node->primitive == PRIMITIVE_FMA) {
        print_infix(printer, PRIMITIVE_MULTIPLY, node->operands, depth);
        text_print(text, " + ");
        print_value(printer, node->operands[2], PRECEDENCE_PRODUCT, depth);
    } else if (node->primitive == PRIMITIVE_DOT) {
        text_print(text, "sum(");
        print_infix(printer, PRIMITIVE_MULTIPLY, node->operands, depth);
        text_print(text, ")");
    } else if (node->primitive == PRIMITIVE_EXP_BELOW) {
        text_print(text, "exp(");
        print_infix(printer, PRIMITIVE_SUBTRACT, node->operands, depth);
        text_print(text, ")");
    } else if (primitives[node->primitive].symbol) {
        print_infix(printer, node->primitive, node->operands, depth);
    } else {
        text_print(text, "%s(", primitives[node->primitive].name);
        for (int i = 0; i < node_arity(node); i++) {
            text_print(text, "%s", i ? ", " : "");
            print_value(printer, node->operands[i], PRECEDENCE_COMPARISON, depth);
        }
        text_print(text, ")");
    }
}

static void print_value(struct printer *printer, node_id id, enum precedence context, int depth) {
    const struct node *node = &printer->graph->nodes[id];
    if (node->name && (depth > 0 || node_arity(node) == 0)) {
        text_print(&printer->text, "%s", node->name);
    } else if (depth > DEEPEST_SHOWN) {
        text_print(&printer->text, "...");
    } else {
        bool bracketed = precedence_of(node) < context;
        text_print(&printer->text, "%s", bracketed ? "(" : "");
        print_operation(printer, node, depth + 1);
        text_print(&printer->text, "%s", bracketed ? ")" : "");
    }
}

const char *formula_of(struct arena *arena, const struct graph *graph, node_id id) {
    struct printer printer = {.text = {.arena = arena}, .graph = graph};
    print_value(&printer, id, PRECEDENCE_COMPARISON, 0);
    return text_string(&printer.text);
}
