/* Brings recordings into a profile, from files or as they arrive. */
#include "analyzer/model/input.h"
#include "analyzer/model/intake.h"
#include "analyzer/model/labels.h"

static void count_damage(struct profile *profile, struct reader_totals totals)
{
    struct recording *facts = &store_newest(profile)->facts;

    facts->damaged_bytes += totals.damaged_bytes - profile->intake.reader_damaged_bytes;
    facts->cut_bytes = totals.cut_bytes;
    if (totals.passed_limit != LIMIT_NONE)
        facts->passed_limit = format_limit_text(totals.passed_limit);
    profile->intake.reader_damaged_bytes = totals.damaged_bytes;
}

static int end_recording(struct profile *profile, const struct progress *progress,
                         struct error *err)
{
    store_newest(profile)->facts.open = false;
    if (intake_settle(profile, progress, err) < 0)
        return -1;
    trace_store_end(profile, profile->totals.to_ns);
    return profile->failed ? error_no_memory(err) : 0;
}

int profile_load(struct profile *profile, const char *path, const struct progress *progress,
                 struct error *err)
{
    struct input_result result;

    if (intake_begin(profile, path, err) < 0 ||
        input_read(path, intake_sink(profile), progress, &result, err) < 0)
        return -1;
    store_newest(profile)->facts.file_bytes = result.file_bytes;
    count_damage(profile, result.totals);
    labels_load(profile);
    return end_recording(profile, progress, err);
}

int profile_stream_begin(struct profile *profile, const char *path, struct error *err)
{
    if (intake_begin(profile, path, err) < 0)
        return -1;
    profile->intake.reader = reader_open(intake_sink(profile));
    return profile->intake.reader ? 0 : error_no_memory(err);
}

int profile_stream_feed(struct profile *profile, const void *bytes, size_t size, struct error *err)
{
    struct reader *reader = profile->intake.reader;
    struct error later;

    if (!reader)
        return error_set(err, "no stream has begun");
    const uint64_t frames_before = reader_totals(reader).frames;
    const int result = reader_feed(reader, bytes, size, err);
    store_newest(profile)->facts.file_bytes += size;
    count_damage(profile, reader_totals(reader));
    if (result == 0 && reader_totals(reader).frames == frames_before)
        return 0;
    /* Even after a failure, what was taken must be fit to query. */
    return intake_settle(profile, NULL, result < 0 ? &later : err) < 0 ? -1 : result;
}

int profile_stream_end(struct profile *profile, struct error *err)
{
    struct reader *reader = profile->intake.reader;
    struct error later;

    if (!reader)
        return 0;
    const int result = reader_finish(reader, err);
    count_damage(profile, reader_totals(reader));
    intake_deinit(&profile->intake);
    return end_recording(profile, NULL, result < 0 ? &later : err) < 0 ? -1 : result;
}
