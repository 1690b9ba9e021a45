#include <strings.h>

#include "analyzer/export/formats.h"
#include "analyzer/model/output_file.h"
#include "base/clock.h"
#include "base/text.h"

static const struct export_format formats[] = {
    { "folded", ".folded", "a line for each stack, for flame graph tools", false, export_folded },
    { "pprof", ".pb.gz", "for pprof, Pyroscope and Parca", true, export_pprof },
    { "speedscope", ".speedscope.json", "for speedscope", false, export_speedscope },
    { "trace", ".trace.json", "for Perfetto, with counters and marks", false, export_trace },
    { "callgrind", ".callgrind", "for KCachegrind", false, export_callgrind },
    { "svg", ".svg", "a flame graph that a browser can zoom and search", false, export_svg },
    { "lcov", ".info", "function coverage, for genhtml", false, export_lcov },
};

const struct export_format *export_format_at(size_t index)
{
    return index < COUNT_OF(formats) ? &formats[index] : NULL;
}

const struct export_format *export_format_find(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (strcasecmp(formats[i].name, name) == 0)
            return &formats[i];
    }
    return NULL;
}

int export_to_file(const struct export_format *format, struct selection *selection,
                   const char *path, struct error *err)
{
    struct output_file file;

    if (output_file_open(&file, path, err) < 0)
        return -1;
    return output_file_finish(&file, format->write(file.stream, selection), err);
}

uint64_t export_unit(const struct selection *selection)
{
    const struct profile *profile = selection->profile;
    uint64_t period_ns = MAX_OF(profile->totals.period_ns, 1);

    if (selection->filter.measure != MEASURE_CPU)
        return selection->filter.measure == MEASURE_OFF_CPU ? NS_PER_US : 1;
    for (uint32_t i = 0; i < profile->recordings.count; i++)
        period_ns = MIN_OF(period_ns, store_period(profile, i));
    return period_ns;
}

const char *export_unit_name(const struct selection *selection)
{
    static const char *const names[MEASURE_COUNT] = { "samples", "microseconds", "bytes" };

    return names[selection->filter.measure];
}

const char *export_title(const struct selection *selection)
{
    const struct profile *profile = selection->profile;

    return profile->recordings.count > 0 ? text_file_name(profile_recording(profile, 0)->path) : "";
}
