// Writes a package's report and log, from the library's log of steps and a check's outcome.
#include "package/records.h"

#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "formats/json.h"

static void print_string(FILE *out, cursor *text) {
    char *value = allocate(text->end + 1, 1);
    json_read_string(text, value, text->end + 1);
    print_detail(out, value, "<br>", "\\|");
    free(value);
}

static void print_paths(FILE *out, cursor *text) {
    cursor_expect(text, "[");
    for (size_t i = 0; json_next(text, i, "]"); i++) {
        fputs(i > 0 ? ", `" : "`", out);
        print_string(out, text);
        fputc('`', out);
    }
}

// The library gives a step's members in the order of the table's columns.
static void print_step_row(FILE *out, cursor *text) {
    cursor_expect(text, "{");
    for (size_t i = 0; json_next(text, i, "}"); i++) {
        char key[16] = "";
        json_read_string(text, key, sizeof key);
        cursor_expect(text, ":");
        const bool is_list = strcmp(key, "files") == 0;
        if (is_list || strcmp(key, "name") == 0 || strcmp(key, "detail") == 0) {
            fputs("| ", out);
            (is_list ? print_paths : print_string)(out, text);
            fputc(' ', out);
        } else {
            json_skip_value(text);
        }
    }
    fputs("|\n", out);
}

static void print_step_rows(FILE *out, const char *steps) {
    for (const char *end = strchr(steps, '\n'); end; end = strchr(steps, '\n')) {
        cursor line = {.bytes = (const unsigned char *)steps, .end = (size_t)(end - steps)};
        print_step_row(out, &line);
        steps = end + 1;
    }
}

static void print_report(FILE *out, const char *steps, const check_outcome *outcome) {
    fprintf(out, "# Report on `%s`\n\n", outcome->op);
    print_verdict(out, outcome);
    fprintf(out,
            "\nThis is about the files as tilerow %s wrote them. After an edit, `tilerow check` "
            "runs the stages again.\n\n## Steps\n\n| step | made | found |\n|---|---|---|\n",
            tilerow_version());
    print_step_rows(out, steps);
    fputs("\n## Stages\n\n| stage | outcome | detail |\n|---|---|---|\n", out);
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        fprintf(out, "| %d. %s | %s | ", i + 1, stage_claim(i),
                stage_status_name(outcome->stages[i].status));
        print_detail(out, outcome->stages[i].detail, "<br>", "\\|");
        fputs(" |\n", out);
    }
    fputs("\nStages 1 to 7 use tilerow's own stand-ins for ttnn and for the Metalium API, and its\n"
          "model of Tensix cores.\n",
          out);
    if (outcome->uses_simulator)
        fputs("Stage 8 uses the real ttnn, and Tenstorrent's simulator.\n", out);
    fputs("An error is relative to the exact element, or to its row's RMS if that is larger.\n"
          "That of a column sum is relative to the sizes that it adds up. An index is exact.\n"
          "Nothing here has run on a card: `tests/test_on_device.py` does that.\n",
          out);
}

static void print_log(FILE *out, const char *steps, const check_outcome *outcome) {
    fputs(steps, out);
    for (int i = 0; i < outcome_stage_count(outcome); i++) {
        fputs("{\"kind\": \"stage\", ", out);
        print_stage_members(out, outcome, i);
        fputs("}\n", out);
    }
}

typedef void record_printer(FILE *out, const char *steps, const check_outcome *outcome);

static void add_record(text_list *files, const char *name, record_printer *print, const char *steps,
                       const check_outcome *outcome) {
    char *text = NULL;
    size_t length = 0;
    FILE *out = require_memory(open_memstream(&text, &length));
    print(out, steps, outcome);
    fclose(out);
    text_list_set(files, name, require_memory(text));
    free(text);
}

void records_add(text_list *files, const char *steps, const check_outcome *outcome) {
    add_record(files, "report.md", print_report, steps, outcome);
    add_record(files, LOG_NAME, print_log, steps, outcome);
}
