#include "device/sampler/traces/drm_usage.h"

#include <stdlib.h>
#include <string.h>

#include "base/array.h"
#include "base/text.h"

enum drm_key {
    KEY_CAPACITY,
    KEY_TIME,
    KEY_CYCLES,
    KEY_ALL_CYCLES,
    KEY_RESIDENT,
    KEY_ALLOCATED,
};

/* Where one start begins with another, the longer comes first. */
static const struct {
    const char *start;
    enum drm_key key;
} keys[] = {
    { "drm-engine-capacity-", KEY_CAPACITY },
    { "drm-engine-", KEY_TIME },
    { "drm-cycles-", KEY_CYCLES },
    { "drm-total-cycles-", KEY_ALL_CYCLES },
    { "drm-resident-", KEY_RESIDENT },
    { "drm-memory-", KEY_RESIDENT },
    { "drm-total-", KEY_ALLOCATED },
};

const struct drm_part *drm_usage_find(const struct drm_usage *usage, const struct drm_part *like)
{
    for (size_t i = 0; i < usage->part_count; i++) {
        const struct drm_part *part = &usage->parts[i];
        if (part->is_memory == like->is_memory && strcmp(part->name, like->name) == 0)
            return part;
    }
    return NULL;
}

static struct drm_part *part_named(struct drm_usage *usage, const char *name, bool is_memory)
{
    struct drm_part fresh = { .is_memory = is_memory, .capacity = 1 };

    text_copy(fresh.name, sizeof fresh.name, name);
    const struct drm_part *known = drm_usage_find(usage, &fresh);
    if (known)
        return &usage->parts[known - usage->parts];
    if (usage->part_count == DRM_MOST_PARTS)
        return NULL;
    usage->parts[usage->part_count] = fresh;
    return &usage->parts[usage->part_count++];
}

static void take_value(struct drm_part *part, enum drm_key key, const char *text)
{
    char *unit = NULL;
    uint64_t number = strtoull(text, &unit, 10);

    if (strstr(unit, "KiB"))
        number <<= 10;
    else if (strstr(unit, "MiB"))
        number <<= 20;

    if (key == KEY_CAPACITY)
        part->capacity = MAX_OF(number, 1);
    else if (key == KEY_ALL_CYCLES)
        part->all_cycles = number;
    else if (key == KEY_TIME || (key == KEY_CYCLES && !part->has_time))
        part->busy = number;
    else if (key == KEY_RESIDENT || (key == KEY_ALLOCATED && !part->has_resident))
        part->bytes = number;
    part->has_time |= key == KEY_TIME;
    part->has_resident |= key == KEY_RESIDENT;
}

static void take_part_line(struct drm_usage *usage, const char *key, const char *value)
{
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        if (!text_starts_with(key, keys[i].start))
            continue;
        const bool is_memory = keys[i].key == KEY_RESIDENT || keys[i].key == KEY_ALLOCATED;
        struct drm_part *part = part_named(usage, key + strlen(keys[i].start), is_memory);
        if (part)
            take_value(part, keys[i].key, value);
        return;
    }
}

bool drm_usage_parse(char *text, struct drm_usage *out)
{
    const char *driver = NULL;
    const char *address = "";
    char *rest = NULL;

    *out = (struct drm_usage){ 0 };
    for (char *key = strtok_r(text, "\n", &rest); key; key = strtok_r(NULL, "\n", &rest)) {
        char *value = strchr(key, ':');
        if (!value)
            continue;
        *value = '\0';
        value = text_trim(value + 1);
        if (strcmp(key, "drm-driver") == 0)
            driver = value;
        else if (strcmp(key, "drm-pdev") == 0)
            address = value;
        else if (strcmp(key, "drm-client-id") == 0)
            out->client_id = strtoull(value, NULL, 10);
        else
            take_part_line(out, key, value);
    }
    if (driver)
        text_format(out->device, sizeof out->device, "%s%s%s", driver, *address ? " " : "",
                    address);
    return driver != NULL;
}
