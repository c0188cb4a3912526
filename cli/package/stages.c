// Tells a check's outcome: on the terminal, as JSON, and in a package's report and log.
#include "package/stages.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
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

// The steps that come before the stages, with the files that each makes.
static const struct {
    const char *name;
    const char *files[6];
} steps[] = {
    {"analyze", {"op.row", "docs/analysis.md"}},
    {"plan", {"docs/specification.md", "tests/reference.py", "tests/test_on_device.py"}},
    {"scaffold", {"__init__.py", "op.py", "py.typed"}},
    {"factory", {"plan.py", "launch.py"}},
    {"design kernels", {"docs/kernel_design.md"}},
    {"write kernels", {"kernels/reader.cpp", "kernels/compute.cpp", "kernels/writer.cpp"}},
};

enum { STEP_COUNT = sizeof steps / sizeof *steps };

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

static void print_verdict(FILE *out, const check_outcome *outcome) {
    const char *const verdicts[] = {
        [STAGE_PASSED] = outcome->uses_simulator
                             ? "all 8 stages passed, on a model and on ttsim, and not on a card"
                             : "all 7 stages passed, on a model of the chip and not on a card",
        [STAGE_SKIPPED] = "NOT fully checked, as stages were skipped",
        [STAGE_FAILED] = "the check FAILED"};
    fprintf(out, "%s for %s: %s.\n", outcome->op, outcome->chip, verdicts[outcome_worst(outcome)]);
}

// A detail quotes the package's files, which must not be able to steer the terminal.
static void print_detail(FILE *out, const char *detail, const char *line_break, const char *bar) {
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

static void print_stage_members(FILE *out, const check_outcome *outcome, int stage) {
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

static void print_step_files(FILE *out, int step, char quote) {
    for (const char *const *file = steps[step].files; *file; file++)
        fprintf(out, "%s%c%s%c", file > steps[step].files ? ", " : "", quote, *file, quote);
}

static void print_log(FILE *out, const check_outcome *outcome) {
    for (int i = 0; i < STEP_COUNT; i++) {
        fprintf(out, "{\"kind\": \"step\", \"name\": \"%s\", \"status\": \"done\", \"files\": [",
                steps[i].name);
        print_step_files(out, i, '"');
        fputs("]}\n", out);
    }
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        fputs("{\"kind\": \"stage\", ", out);
        print_stage_members(out, outcome, i);
        fputs("}\n", out);
    }
}

static void print_report(FILE *out, const check_outcome *outcome) {
    fprintf(out, "# Report on `%s`\n\n", outcome->op);
    print_verdict(out, outcome);
    fprintf(out,
            "\nThis is about the files as tilerow %s wrote them. After an edit, `tilerow check` "
            "runs the stages again.\n\n## Steps\n\n| step | made |\n|---|---|\n",
            tilerow_version());
    for (int i = 0; i < STEP_COUNT; i++) {
        fprintf(out, "| %s | ", steps[i].name);
        print_step_files(out, i, '`');
        fputs(" |\n", out);
    }
    fputs("\n## Stages\n\n| stage | outcome | detail |\n|---|---|---|\n", out);
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        fprintf(out, "| %d. %s | %s | ", i + 1, stages[i].claim,
                stage_status_name(outcome->stages[i].status));
        print_detail(out, outcome->stages[i].detail, "<br>", "\\|");
        fputs(" |\n", out);
    }
    fputs("\nStages 1 to 7 use tilerow's own stand-ins for ttnn and for the Metalium API, and its\n"
          "model of a Tensix core.\n",
          out);
    if (outcome->uses_simulator)
        fputs("Stage 8 uses the real ttnn, and Tenstorrent's simulator.\n", out);
    fputs("An error is relative to the exact element, or to its row's RMS if that is larger.\n"
          "Nothing here has run on a card: `tests/test_on_device.py` does that.\n",
          out);
}

static void add_record(text_list *files, const char *name, const check_outcome *outcome,
                       void (*print)(FILE *, const check_outcome *)) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = require_memory(open_memstream(&text, &length));
    print(out, outcome);
    fclose(out);
    text_list_set(files, name, require_memory(text));
    free(text);
}

void outcome_add_records(const check_outcome *outcome, text_list *files) {
    add_record(files, "report.md", outcome, print_report);
    add_record(files, "log.jsonl", outcome, print_log);
}
