/* Takes what arrives from a source, one connection or many, to a saver. It never blocks. */
#ifndef ANALYZER_RECEIVE_RECEIVER_H
#define ANALYZER_RECEIVE_RECEIVER_H

#include "analyzer/receive/saver.h"
#include "analyzer/receive/source.h"

/* Both must outlive it. On failure, returns NULL and fills err. */
struct receiver *receiver_open(const struct source *source, struct saver *saver, struct error *err);
/* Ends the recordings under way with what has arrived. */
int receiver_finish(struct receiver *receiver, struct error *err);
void receiver_close(struct receiver *receiver);

/* Call receiver_work when this is readable, or after this many milliseconds (-1: never). */
int receiver_descriptor(const struct receiver *receiver);
int receiver_timeout_ms(const struct receiver *receiver);
/* Returns 1 while more may come, 0 at the end of the input or when the saver is done, or -1. */
int receiver_work(struct receiver *receiver, struct error *err);

uint64_t receiver_bytes(const struct receiver *receiver);

#endif
