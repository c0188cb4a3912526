// Tells a check's outcome: on the terminal and as JSON.
#include "package/stages.h"

#include "formats/json.h"

// In the order of src/tensix/check/stages.py.
static const struct {
    const char *name;
    const char *claim;
} stages[MOST_STAGES] = {
    {"api", "the API exists"},
    {"refusals", "bad input is refused"},
    {"registration", "the op is registered"},
    {"shapes", "output shapes are right"},
    {"program", "the program builds"},
    {"kernels", "the kernels compile"},
    {"results", "the results are right"},
    {"simulator", "it is right on ttsim"},
};

const char *stage_claim(int stage) {
    return stages[stage].claim;
}

const char *stage_status_name(stage_status status) {
    static const char *const names[] = {"passed", "skipped", "failed"};
    return names[status];
}

int outcome_stage_count(const check_outcome *outcome) {
    return outcome->uses_simulator ? MOST_STAGES : MOST_STAGES - 1;
}

void outcome_skip_all(check_outcome *outcome, const char *reason) {
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        outcome->stages[i].status = STAGE_SKIPPED;
        snprintf(outcome->stages[i].detail, STAGE_DETAIL_CAPACITY, "%s", reason);
    }
}

stage_status outcome_worst(const check_outcome *outcome) {
    stage_status worst = STAGE_PASSED;
    for (int i = 0; i < outcome_stage_count(outcome); i++)
        if (outcome->stages[i].status > worst)
            worst = outcome->stages[i].status;
    return worst;
}

void print_verdict(FILE *out, const check_outcome *outcome) {
    const char *const verdicts[] = {
        [STAGE_PASSED] = outcome->uses_simulator
                             ? "all 8 stages passed, on a model and on ttsim, and not on a card"
                             : "all 7 stages passed, on a model of the chip and not on a card",
        [STAGE_SKIPPED] = "NOT fully checked, as stages were skipped",
        [STAGE_FAILED] = "the check FAILED"};
    fprintf(out, "%s for %s: %s.\n", outcome->op, outcome->chip, verdicts[outcome_worst(outcome)]);
}

// A detail quotes the package's files, which must not be able to steer the terminal.
void print_detail(FILE *out, const char *detail, const char *line_break, const char *bar) {
    for (const char *at = detail; *at; at++) {
        if (*at == '\n' || *at == '|')
            fputs(*at == '\n' ? line_break : bar, out);
        else
            fputc((unsigned char)*at < ' ' || *at == '\x7f' ? '?' : *at, out);
    }
}

void outcome_print_text(const check_outcome *outcome) {
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        const stage_status status = outcome->stages[i].status;
        printf("%d. %-24s %s", i + 1, stages[i].claim, stage_status_name(status));
        fputs(status == STAGE_FAILED ? ":\n     " : ": ", stdout);
        print_detail(stdout, outcome->stages[i].detail, "\n     ", "|");
        putchar('\n');
    }
    print_verdict(stdout, outcome);
}

void print_stage_members(FILE *out, const check_outcome *outcome, int stage) {
    fprintf(out, "\"name\": \"%s\", \"status\": \"%s\", \"detail\": ", stages[stage].name,
            stage_status_name(outcome->stages[stage].status));
    json_write_string(out, outcome->stages[stage].detail);
}

void outcome_print_json(const check_outcome *outcome) {
    fputs("{\"op\": ", stdout);
    json_write_string(stdout, outcome->op);
    fputs(", \"chip\": ", stdout);
    json_write_string(stdout, outcome->chip);
    printf(", \"status\": \"%s\", \"stages\": [", stage_status_name(outcome_worst(outcome)));
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        fputs(i > 0 ? ",\n  {" : "\n  {", stdout);
        print_stage_members(stdout, outcome, i);
        putchar('}');
    }
    fputs("]}\n", stdout);
}
