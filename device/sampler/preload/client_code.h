/* Answers a client's questions about its code. The thread that asks is waiting with that code on
 * its stack, so /proc shows for certain what the address means. */
#ifndef DEVICE_SAMPLER_PRELOAD_CLIENT_CODE_H
#define DEVICE_SAMPLER_PRELOAD_CLIENT_CODE_H

#include "device/preload/protocol.h"
#include "device/sampler/preload/client.h"

/* `rule_dir` is as for unwind_open. On failure, returns NULL and fills err. */
struct client_code *client_code_open(struct tasks *tasks, const char *rule_dir, struct error *err);
void client_code_close(struct client_code *code);

/* Each fills the reply to its kind of request, and returns whether that is granted. */
bool client_code_mapping(struct client *client, uint64_t address, struct preload_reply *reply);
bool client_code_unmapped(struct client *client, uint32_t tid, struct preload_reply *reply);
bool client_code_place(struct client_code *code, struct client *client,
                       const struct preload_request *request, struct preload_reply *reply);

#endif
