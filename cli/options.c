// One table of flags, which drives both their parsing and their help.
#include "options.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "allocate.h"
#include "choices.h"

enum { MAX_THREADS = 1024 };

typedef struct flag {
    flag_id id;
    const char *name;
    const char *short_name;
    const char *value_name; // NULL for a flag that takes no value
    const char *help;
} flag;

static const flag flags[] = {
    {FLAG_OUTPUT, "--output", "-o", "FILE", "where to write, in place of standard output"},
    {FLAG_FOLDER, "--output", "-o", "DIR", "the folder to write, which is the package itself"},
    {FLAG_OUT_DTYPE, "--out-dtype", NULL, "TYPE",
     "the type of all results, such as f32, bf16, f8_e4m3, i8 or i64"},
    {FLAG_AXIS, "--axis", NULL, "AXES",
     "what rows run along: one axis (default: -1), several such as 0,2, or all"},
    {FLAG_TARGET, "--target", NULL, "TARGET", "the language to write: c, cuda or opencl"},
    {FLAG_STAGE, "--stage", NULL, "STAGE",
     "in place of the kernel: graph, numerics, schedule or loops"},
    {FLAG_SHAPE, "--shape", NULL, "SHAPE", "the input's sizes, with commas between"},
    {FLAG_DTYPE, "--dtype", NULL, "TYPE", "the inputs' type: f32 (default), bf16, f16 or f64"},
    {FLAG_THREADS, "--threads", NULL, "N", "the most threads to use"},
    {FLAG_DEVICE, "--device", NULL, "DEVICE", "where to run: cpu (default) or cuda"},
    {FLAG_CHIP_DTYPE, "--dtype", NULL, "TYPE",
     "on the chip: bf16 (default), f32 or bfloat8_b; NAME=TYPE is for one tensor"},
    {FLAG_CHIP, "--chip", NULL, "CHIP", "wormhole (default) or blackhole"},
    {FLAG_FORM, "--form", NULL, "FORM",
     "python (default), a package; or cpp, an op for the tt-metal tree"},
    {FLAG_LAYOUT, "--layout", NULL, "LAYOUT",
     "the tensors' layout on the chip: row_major (default) or tile"},
    {FLAG_SHARDING, "--sharding", NULL, "KIND",
     "how tensors are cut over the cores: none (default), height, width or block"},
    {FLAG_SHARD_SHAPE, "--shard-shape", NULL, "H,W",
     "a shard's rows and columns, in multiples of 32 (default: even shares)"},
    {FLAG_CORES, "--cores", NULL, "N", "the most cores to use (default: all)"},
    {FLAG_SEED, "--seed", NULL, "N", "decides how the kernels interleave (default: 0)"},
    {FLAG_TRACE, "--trace", NULL, "FILE", "where to write a timeline that Perfetto opens"},
    {FLAG_GRADIENT, "--gradient", NULL, NULL, "take the op's gradient in place of the op"},
    {FLAG_WRT, "--wrt", NULL, "NAMES",
     "which parameters get a gradient, such as x,weight (default: all tensors)"},
    {FLAG_JSON, "--json", NULL, NULL, "print JSON in place of a table"},
    {FLAG_FORCE, "--force", NULL, NULL, "overwrite files that were changed or added by hand"},
    {FLAG_NO_CHECK, "--no-check", NULL, NULL, "write the files, and run no stage"},
    {FLAG_HELP, "--help", "-h", NULL, "show this help"},
};

enum { FLAG_COUNT = sizeof flags / sizeof *flags };

// Reads a whole number from 1 to `limit`, and steps past it. 0 if there is none.
static int64_t read_positive(const char **text, int64_t limit) {
    int64_t value = 0;
    for (; isdigit((unsigned char)**text); ++*text) {
        const int digit = **text - '0';
        if (digit > limit || value > (limit - digit) / 10)
            return 0;
        value = value * 10 + digit;
    }
    return value;
}

static exit_status parse_threads(const char *value, options *parsed) {
    const char *at = value;
    parsed->threads = (int)read_positive(&at, MAX_THREADS);
    if (parsed->threads == 0 || *at)
        return report_wrong_call("--threads takes a number from 1 to %d, not '%s'", MAX_THREADS,
                                 value);
    return EXIT_OK;
}

static exit_status parse_shape(const char *value, options *parsed) {
    // No machine holds this many elements, and sums of many such tensors' sizes cannot overflow.
    int64_t room = INT64_C(1) << 48;
    const char *at = value;
    for (parsed->rank = 0; parsed->rank < TILEROW_MAX_RANK; at++) {
        const int64_t extent = read_positive(&at, room);
        if (extent == 0 || (*at && *at != ','))
            break;
        parsed->shape[parsed->rank++] = extent;
        room /= extent;
        if (!*at)
            return EXIT_OK;
    }
    return report_wrong_call("--shape takes 1 to %d positive sizes such as 2048,1024, with a "
                             "product of at most 2**48, not '%s'",
                             TILEROW_MAX_RANK, value);
}

static exit_status parse_axis(const char *value, options *parsed) {
    row_axes *axes = &parsed->axes;
    if (axes->are_all || axes->count > 0)
        return report_wrong_call("--axis is given twice; put commas between its axes");
    axes->are_all = strcmp(value, "all") == 0;
    if (axes->are_all)
        return EXIT_OK;
    for (const char *at = value; axes->count < TILEROW_MAX_RANK;) {
        char *end = NULL;
        const long long axis = strtoll(at, &end, 10);
        if (!isdigit((unsigned char)at[*at == '-']) || (*end && *end != ',') || axis < INT_MIN ||
            axis > INT_MAX)
            break;
        axes->list[axes->count++] = (int)axis;
        if (!*end)
            return EXIT_OK;
        at = end + 1;
    }
    return report_wrong_call("--axis takes 1 to %d axes such as 0 or 0,2, or all, not '%s'",
                             TILEROW_MAX_RANK, value);
}

static exit_status parse_dtype(const char *value, tilerow_dtype *dtype) {
    choices known = {0};
    for (tilerow_dtype each = TILEROW_F32; tilerow_dtype_name(each); each++) {
        if (strcmp(value, tilerow_dtype_name(each)) == 0) {
            *dtype = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_dtype_name(each));
    }
    return report_wrong_call("unknown type '%s'; %s", value, choices_list(&known, "types"));
}

static exit_status parse_target(const char *value, options *parsed) {
    if (strcmp(value, "c") == 0)
        parsed->target = TILEROW_TARGET_C;
    else if (strcmp(value, "cuda") == 0)
        parsed->target = TILEROW_TARGET_CUDA;
    else if (strcmp(value, "opencl") == 0)
        parsed->target = TILEROW_TARGET_OPENCL;
    else
        return report_wrong_call("unknown target '%s'; the targets are: c, cuda, opencl", value);
    return EXIT_OK;
}

static exit_status parse_stage(const char *value, options *parsed) {
    static const char *const names[] = {[TILEROW_STAGE_GRAPH] = "graph",
                                        [TILEROW_STAGE_NUMERICS] = "numerics",
                                        [TILEROW_STAGE_SCHEDULE] = "schedule",
                                        [TILEROW_STAGE_LOOPS] = "loops"};
    choices known = {.given = value};
    for (tilerow_stage each = TILEROW_STAGE_GRAPH; each <= TILEROW_STAGE_LOOPS; each++) {
        if (strcmp(value, names[each]) == 0) {
            parsed->stage = each;
            return EXIT_OK;
        }
        choices_add(&known, names[each]);
    }
    return report_wrong_call("unknown stage '%s'; %s", value, choices_list(&known, "stages"));
}

static exit_status parse_device(const char *value, options *parsed) {
    if (strcmp(value, "cpu") == 0)
        parsed->device = TILEROW_DEVICE_CPU;
    else if (strcmp(value, "cuda") == 0)
        parsed->device = TILEROW_DEVICE_CUDA;
    else
        return report_wrong_call("unknown device '%s'; the devices are: cpu, cuda", value);
    return EXIT_OK;
}

static exit_status parse_layout(const char *value, options *parsed) {
    choices known = {.given = value};
    for (tilerow_layout each = TILEROW_ROW_MAJOR; tilerow_layout_name(each); each++) {
        if (strcmp(value, tilerow_layout_name(each)) == 0) {
            parsed->placement.layout = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_layout_name(each));
    }
    return report_wrong_call("unknown layout '%s'; %s", value, choices_advise(&known, "layouts"));
}

static exit_status parse_form(const char *value, options *parsed) {
    choices known = {.given = value};
    for (tilerow_form each = TILEROW_FORM_PYTHON; tilerow_form_name(each); each++) {
        if (strcmp(value, tilerow_form_name(each)) == 0) {
            parsed->form = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_form_name(each));
    }
    return report_wrong_call("unknown form '%s'; %s", value, choices_advise(&known, "forms"));
}

static exit_status parse_chip(const char *value, options *parsed) {
    choices known = {.given = value};
    for (tilerow_chip each = TILEROW_WORMHOLE; tilerow_chip_name(each); each++) {
        if (strcmp(value, tilerow_chip_name(each)) == 0) {
            parsed->placement.chip = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_chip_name(each));
    }
    return report_wrong_call("unknown chip '%s'; %s", value, choices_advise(&known, "chips"));
}

// A type of the CPU's is no wrong call, but one more thing that the chip cannot do.
static exit_status read_chip_dtype(const char *value, tilerow_chip_dtype *dtype) {
    choices known = {.given = value};
    for (tilerow_chip_dtype each = TILEROW_CHIP_BF16; tilerow_chip_dtype_name(each); each++) {
        if (strcmp(value, tilerow_chip_dtype_name(each)) == 0) {
            *dtype = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_chip_dtype_name(each));
    }
    for (tilerow_dtype each = TILEROW_F32; tilerow_dtype_name(each); each++)
        if (strcmp(value, tilerow_dtype_name(each)) == 0)
            return report_failure("the chip has no %s tensors; use bf16, f32 or bfloat8_b", value);
    return report_wrong_call("unknown type '%s'; %s", value, choices_list(&known, "types"));
}

static exit_status parse_chip_dtype(const char *value, options *parsed) {
    const char *equals = strchr(value, '=');
    if (!equals)
        return read_chip_dtype(value, &parsed->placement.dtype);
    tilerow_named_dtype *named = &parsed->named_dtypes[parsed->placement.dtype_count++];
    named->name = require_memory(strndup(value, (size_t)(equals - value)));
    return read_chip_dtype(equals + 1, &named->dtype);
}

static exit_status parse_sharding(const char *value, options *parsed) {
    choices known = {.given = value};
    for (tilerow_sharding each = TILEROW_SHARDING_NONE; tilerow_sharding_name(each); each++) {
        if (strcmp(value, tilerow_sharding_name(each)) == 0) {
            parsed->placement.sharding = each;
            return EXIT_OK;
        }
        choices_add(&known, tilerow_sharding_name(each));
    }
    return report_wrong_call("unknown sharding '%s'; %s", value,
                             choices_advise(&known, "shardings"));
}

static exit_status parse_shard_shape(const char *value, options *parsed) {
    int64_t *shape = parsed->placement.shard_shape;
    const char *at = value;
    shape[0] = read_positive(&at, INT64_MAX);
    shape[1] = 0;
    if (*at == ',') {
        at++;
        shape[1] = read_positive(&at, INT64_MAX);
    }
    if (shape[0] == 0 || shape[1] == 0 || *at)
        return report_wrong_call("--shard-shape takes two positive sizes such as 32,128, not '%s'",
                                 value);
    return EXIT_OK;
}

static exit_status parse_cores(const char *value, options *parsed) {
    const char *at = value;
    parsed->placement.cores = (int)read_positive(&at, INT_MAX);
    if (parsed->placement.cores == 0 || *at)
        return report_wrong_call("--cores takes a positive number, not '%s'", value);
    return EXIT_OK;
}

static exit_status parse_seed(const char *value, options *parsed) {
    char *end = NULL;
    errno = 0;
    parsed->seed = strtoull(value, &end, 10);
    if (errno || !isdigit((unsigned char)*value) || *end)
        return report_wrong_call("--seed takes a number from 0 to 2**64 - 1, not '%s'", value);
    return EXIT_OK;
}

static exit_status parse_wrt(const char *value, options *parsed) {
    if (parsed->wrt)
        return report_wrong_call("--wrt is given twice; put commas between its names");
    const size_t length = strlen(value);
    if (length == 0 || *value == ',' || value[length - 1] == ',' || strstr(value, ",,"))
        return report_wrong_call("--wrt takes names such as x,weight, not '%s'", value);
    parsed->wrt = value;
    return EXIT_OK;
}

static exit_status apply_flag(flag_id id, const char *value, options *parsed) {
    switch (id) {
    case FLAG_OUTPUT:
    case FLAG_FOLDER:
        parsed->outputs[parsed->output_count++] = value;
        break;
    case FLAG_AXIS:
        return parse_axis(value, parsed);
    case FLAG_OUT_DTYPE:
        return parse_dtype(value, &parsed->out_dtype);
    case FLAG_TARGET:
        return parse_target(value, parsed);
    case FLAG_STAGE:
        return parse_stage(value, parsed);
    case FLAG_SHAPE:
        return parse_shape(value, parsed);
    case FLAG_DTYPE:
        return parse_dtype(value, &parsed->dtype);
    case FLAG_CHIP_DTYPE:
        return parse_chip_dtype(value, parsed);
    case FLAG_SHARDING:
        return parse_sharding(value, parsed);
    case FLAG_SHARD_SHAPE:
        return parse_shard_shape(value, parsed);
    case FLAG_CORES:
        return parse_cores(value, parsed);
    case FLAG_THREADS:
        return parse_threads(value, parsed);
    case FLAG_DEVICE:
        return parse_device(value, parsed);
    case FLAG_LAYOUT:
        return parse_layout(value, parsed);
    case FLAG_CHIP:
        return parse_chip(value, parsed);
    case FLAG_FORM:
        return parse_form(value, parsed);
    case FLAG_SEED:
        return parse_seed(value, parsed);
    case FLAG_TRACE:
        parsed->trace = value;
        break;
    case FLAG_GRADIENT:
        parsed->gradient = true;
        break;
    case FLAG_WRT:
        return parse_wrt(value, parsed);
    case FLAG_JSON:
        parsed->json = true;
        break;
    case FLAG_FORCE:
        parsed->force = true;
        break;
    case FLAG_NO_CHECK:
        parsed->no_check = true;
        break;
    case FLAG_HELP:
        parsed->help = true;
        break;
    }
    return EXIT_OK;
}

// NULL, after a report, if the command has no such flag.
static const flag *find_flag(const char *name, unsigned allowed_flags) {
    choices known = {.given = name};
    for (const flag *each = flags; each < flags + FLAG_COUNT; each++) {
        if (!(allowed_flags & each->id))
            continue;
        if (strcmp(name, each->name) == 0 ||
            (each->short_name && strcmp(name, each->short_name) == 0))
            return each;
        choices_add(&known, each->name);
    }
    report_wrong_call("unknown flag '%s'; %s", name, choices_advise(&known, "flags"));
    return NULL;
}

// Parses the flag at *words, as "--flag", "--flag value" or "--flag=value", and steps past it.
static exit_status parse_flag(char ***words, unsigned allowed_flags, options *parsed) {
    const char *word = *(*words)++;
    const size_t name_length = strcspn(word, "=");
    char *name = require_memory(strndup(word, name_length));
    const flag *found = find_flag(name, allowed_flags);
    free(name);
    if (!found)
        return EXIT_WRONG_CALL;

    const bool joined = word[name_length] == '=';
    if (joined && !found->value_name)
        return report_wrong_call("%s takes no value", found->name);
    const char *value = "";
    if (joined)
        value = word + name_length + 1;
    else if (found->value_name && **words)
        value = *(*words)++;
    if (found->value_name && !*value)
        return report_wrong_call("%s needs a value: %s %s", found->name, found->name,
                                 found->value_name);
    return apply_flag(found->id, value, parsed);
}

// The library checks a placement too, but cannot name the flag that is missing.
static exit_status check_combination(const options *parsed) {
    const tilerow_placement *placement = &parsed->placement;
    bool has_bfloat8 = placement->dtype == TILEROW_CHIP_BFLOAT8_B;
    for (size_t i = 0; i < placement->dtype_count; i++)
        has_bfloat8 |= placement->dtypes[i].dtype == TILEROW_CHIP_BFLOAT8_B;
    const bool is_sharded = placement->sharding != TILEROW_SHARDING_NONE;
    if (parsed->wrt && !parsed->gradient)
        return report_wrong_call("--wrt needs --gradient");
    if (placement->shard_shape[0] && !is_sharded)
        return report_wrong_call("--shard-shape needs --sharding height, width or block");
    if (is_sharded && placement->layout != TILEROW_TILE)
        return report_wrong_call("only tensors in tiles can be sharded; use --layout tile");
    if (has_bfloat8 && placement->layout != TILEROW_TILE)
        return report_wrong_call("bfloat8_b exists only in tiles; use --layout tile");
    return EXIT_OK;
}

exit_status options_parse(char **words, unsigned allowed_flags, options *parsed) {
    size_t count = 0;
    while (words[count])
        count++;
    *parsed = (options){.words = allocate(count, sizeof(char *)),
                        .outputs = allocate(count, sizeof(char *)),
                        .named_dtypes = allocate(count, sizeof(tilerow_named_dtype))};
    parsed->placement =
        (tilerow_placement){sizeof(tilerow_placement), TILEROW_WORMHOLE, TILEROW_CHIP_BF16,
                            TILEROW_ROW_MAJOR, .dtypes = parsed->named_dtypes};

    bool flags_ended = false;
    exit_status status = EXIT_OK;
    while (*words && status == EXIT_OK) {
        if (flags_ended || (*words)[0] != '-' || (*words)[1] == '\0') {
            parsed->words[parsed->word_count++] = *words++;
        } else if (strcmp(*words, "--") == 0) {
            flags_ended = true;
            words++;
        } else {
            status = parse_flag(&words, allowed_flags, parsed);
        }
    }
    return status == EXIT_OK && !parsed->help ? check_combination(parsed) : status;
}

void options_free(options *parsed) {
    free(parsed->words);
    free(parsed->outputs);
    for (size_t i = 0; i < parsed->placement.dtype_count; i++)
        free((void *)(uintptr_t)parsed->named_dtypes[i].name);
    free(parsed->named_dtypes);
}

void options_print_help(unsigned allowed_flags) {
    for (const flag *each = flags; each < flags + FLAG_COUNT; each++) {
        if (!(allowed_flags & each->id))
            continue;
        char spelling[32];
        snprintf(spelling, sizeof spelling, "%s%s%s %s", each->short_name ? each->short_name : "",
                 each->short_name ? ", " : "", each->name,
                 each->value_name ? each->value_name : "");
        printf("  %-19s %s\n", spelling, each->help);
    }
}
