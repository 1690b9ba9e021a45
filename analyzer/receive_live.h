/* piview receive --live: the analyzer on a stream that is being saved. */
#ifndef ANALYZER_RECEIVE_LIVE_H
#define ANALYZER_RECEIVE_LIVE_H

#include "analyzer/model/query.h"
#include "analyzer/receive/receiver.h"

/* Runs until the user leaves, with `profile` empty but for its symbol sources. It is the saver's
 * watcher meanwhile, and gives the messages to the saver's own afterwards. Returns as
 * receiver_work last did. */
int receive_live(struct receiver *receiver, struct saver *saver, const char *source_name,
                 struct profile *profile, const struct filter *filter, struct error *err);

#endif
