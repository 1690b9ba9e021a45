/* Compares the rules that the unwinder reads from machine code with the compiler's own.
 *
 *     compare_rules BINARY < SITES
 *
 * Each line of SITES is a hexadecimal address and a letter: a for ARM, t for Thumb and x for arm64.
 * BINARY has call-frame information. Prints counts as JSON, and each wrong rule on standard error.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/file.h"
#include "device/unwind/cfi.h"
#include "device/unwind/rule_search.h"

struct tally {
    unsigned right;
    unsigned wrong;
    unsigned missing;
    unsigned incomparable; /* based on different registers */
};

static struct rule_value without_cfa(const struct rule *rule, struct rule_value value)
{
    if (value.kind == RULE_UNKNOWN || value.base != RULE_CFA)
        return value;
    const struct rule_value sum = rule_value_plus(rule->cfa, value.offset);
    return value.kind == RULE_LOAD ? rule_value_load(sum) : sum;
}

static void compare(const struct code_site *site, const struct rule *truth, struct tally *tally)
{
    struct rule found;

    rule_search(site, &found);
    const struct rule_value expected = without_cfa(truth, truth->return_address);
    const struct rule_value actual = without_cfa(&found, found.return_address);
    /* Between saving and the first call, the link register and its copy are both right. */
    const bool same_return = expected.kind != actual.kind
                                 ? !site->returns
                                 : expected.base == actual.base && expected.offset == actual.offset;

    if (found.kind != RULE_CHECKED) {
        tally->missing++;
    } else if (found.cfa.base != truth->cfa.base || found.cfa.kind != truth->cfa.kind) {
        tally->incomparable++;
    } else if (found.cfa.offset == truth->cfa.offset && same_return) {
        tally->right++;
    } else {
        tally->wrong++;
        (void)fprintf(stderr, "%" PRIx64 "%s: the frame has %d bytes, not %d\n", site->address,
                      site->returns ? " after a call" : "", truth->cfa.offset, found.cfa.offset);
    }
}

static void check_site(const struct image *full, struct code_site site, struct tally *tally)
{
    const uint64_t address = site.address - site.returns;
    struct rule truth;

    if ((cfi_rule_at(&full->debug_frame, NULL, full->machine, address, &truth) ||
         cfi_rule_at(&full->eh_frame, NULL, full->machine, address, &truth)) &&
        truth.kind == RULE_TRUSTED)
        compare(&site, &truth, tally);
}

static void print_tally(const char *name, const struct tally *tally, const char *end)
{
    printf("\"%s\": {\"right\": %u, \"wrong\": %u, \"missing\": %u, \"incomparable\": %u}%s", name,
           tally->right, tally->wrong, tally->missing, tally->incomparable, end);
}

static void check_sites(const struct image *full)
{
    struct image stripped = *full;
    struct tally interrupted = { 0 };
    struct tally returning = { 0 };
    unsigned wrong_sets = 0;
    char line[64];

    stripped.eh_frame = (struct rule_frames){ 0 };
    stripped.debug_frame = (struct rule_frames){ 0 };
    while (fgets(line, sizeof(line), stdin)) {
        char *rest;
        const uint64_t address = strtoull(line, &rest, 16);
        const struct rule_span *code = image_segment_at_address(full, address);
        const enum instruction_set set = rest[1] == 'x'   ? SET_ARM64
                                         : rest[1] == 't' ? SET_THUMB
                                                          : SET_ARM;
        struct code_site site;
        struct instruction instruction;
        if (!code || !rule_search_site(&stripped, address - code->address + code->offset,
                                       SITE_INTERRUPTED, &site))
            continue;
        wrong_sets += site.set != set;
        check_site(full, site, &interrupted);
        if (instruction_decode(code, set, address, &instruction) &&
            (instruction.flow == FLOW_CALL || instruction.flow == FLOW_CALL_REGISTER)) {
            site.address += instruction.size;
            site.set = set;
            site.returns = true;
            check_site(full, site, &returning);
        }
    }
    printf("{\"wrong_sets\": %u, ", wrong_sets);
    print_tally("interrupted", &interrupted, ", ");
    print_tally("returning", &returning, "}\n");
}

int main(int argc, char **argv)
{
    int fd = argc == 2 ? file_open_regular(argv[1]) : -1;
    struct image image;

    if (fd < 0)
        return 2;
    struct rule_blocks *blocks = rule_blocks_open();
    const struct rule_span file = rule_span_of_file(blocks, fd);
    image_init(&image, &file);
    check_sites(&image);
    image_deinit(&image);
    rule_blocks_close(blocks);
    file_close(&fd);
    return 0;
}
