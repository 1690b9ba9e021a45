/* Where source files are on this machine, and a new profile that looks in the same places. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "analyzer/model/labels.h"
#include "analyzer/model/store.h"
#include "base/text.h"

static const char *store_folder(struct profile *profile, const char *text, size_t length)
{
    while (length > 0 && text[length - 1] == '/')
        length--;

    char *folder = strndup(text, length);
    const char *stored = folder ? store_raw_text(profile, folder) : "";
    store_check(profile, folder != NULL);
    free(folder);
    return stored;
}

int profile_check_source_map(const char *rule, struct error *err)
{
    const char *equals = strchr(rule, '=');

    if (equals && equals != rule && equals[1] != '\0')
        return 0;
    return error_set(err, "'%s' is not a source map; write OLD=NEW, as in /build=/home/me/src",
                     rule);
}

int profile_add_source_map(struct profile *profile, const char *rule, struct error *err)
{
    const char *equals = rule + strcspn(rule, "=");

    if (profile_check_source_map(rule, err) < 0)
        return -1;
    const struct source_map map = { store_folder(profile, rule, (size_t)(equals - rule)),
                                    store_folder(profile, equals + 1, strlen(equals + 1)) };
    profile->generation++;
    return STORE_APPEND(profile, &profile->source_maps, map) ? 0 : error_no_memory(err);
}

const char *profile_source_path(struct profile *profile, const char *file)
{
    char path[2 * PATH_MAX];

    for (size_t i = 0; i < profile->source_maps.count && *file; i++) {
        const struct source_map *map = &profile->source_maps.items[i];
        const size_t length = strlen(map->old_folder);
        if (strncmp(file, map->old_folder, length) == 0 &&
            (file[length] == '/' || file[length] == '\0') &&
            text_format(path, sizeof path, "%s%s", map->new_folder, file + length))
            return store_text(profile, path);
    }
    return file;
}

static int copy_sources(struct profile *profile, const struct profile *model, struct error *err)
{
    for (size_t i = 0; i < model->symbol_inputs.count; i++) {
        const struct symbol_input *input = &model->symbol_inputs.items[i];
        if (profile_add_symbols(profile, input->kind, input->path, err) < 0)
            return -1;
    }
    for (size_t i = 0; i < model->source_maps.count; i++) {
        const struct source_map *map = &model->source_maps.items[i];
        (void)STORE_APPEND(profile, &profile->source_maps,
                           (struct source_map){ store_raw_text(profile, map->old_folder),
                                                store_raw_text(profile, map->new_folder) });
    }
    labels_copy_key_maps(profile, model);
    return profile->failed ? error_no_memory(err) : 0;
}

struct profile *profile_open_like(const struct profile *model, struct error *err)
{
    struct profile *profile = profile_open();

    if (!profile) {
        error_no_memory(err);
    } else if (copy_sources(profile, model, err) < 0) {
        profile_close(profile);
        profile = NULL;
    }
    return profile;
}
