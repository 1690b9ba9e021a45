/* What the user calls events: key maps, and the labels that are kept beside a recording. */
#ifndef ANALYZER_MODEL_LABELS_H
#define ANALYZER_MODEL_LABELS_H

#include "analyzer/model/store.h"

/* Reads the labels of the recording that is being read, if it has any. What is wrong with the file
 * becomes a warning, and the file is then never overwritten. */
void labels_load(struct profile *profile);
/* Makes the profile's events anew, if anything has changed. */
void labels_apply(struct profile *profile);
void labels_copy_key_maps(struct profile *profile, const struct profile *model);

/* "key_down", "key_up", "touch_down", "touch_up" or "mark". */
const char *event_action_name(const struct event *event);

#endif
