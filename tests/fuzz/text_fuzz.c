/* What people type, and what passes over the control socket. An input is a letter that says which
 * kind it is, then the bytes. */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "analyzer/model/query.h"
#include "analyzer/model/traces.h"
#include "base/key_codes.h"
#include "base/quantity.h"
#include "base/tcp_address.h"
#include "base/text.h"
#include "device/engine/control_server.h"
#include "device/engine/runtime_dir.h"
#include "device/settings/settings_file.h"
#include "device/settings/snapshot_trigger.h"
#include "tests/fuzz/fuzz.h"
#include "tests/unit/scene.h"

#define EVENTS_SCENE                                                                               \
    "header|command|1|1\nkey|5|0|116|KEY_POWER\nkey|5|1|30|\nmark|7|here\nend|9|0\n"

static void check_same_items(const char *before, const char *after)
{
    struct setting_text item;
    struct setting_text again;

    for (bool more = true; more;) {
        more = settings_next_item(&before, &item);
        settings_next_item(&after, &again);
        FUZZ_REQUIRE(strcmp(item.text, again.text) == 0);
    }
}

static void check_same_after_saving(const struct settings *settings)
{
    struct buffer saved = { 0 };
    struct settings again;
    struct error err;

    settings_file_format(settings, false, &saved);
    settings_init(&again);
    FUZZ_REQUIRE(settings_file_parse(&again, &saved, &err) == 0);
    for (size_t i = 0; i < settings_count(); i++)
        check_same_items(settings_get(settings, settings_at(i)).text,
                         settings_get(&again, settings_at(i)).text);
    buffer_deinit(&saved);
}

static void read_settings(struct cursor in)
{
    struct buffer content = { 0 };
    struct settings settings;
    struct error err;

    buffer_put(&content, in.at, in.left);
    settings_init(&settings);
    if (settings_file_parse(&settings, &content, &err) == 0)
        check_same_after_saving(&settings);
    buffer_deinit(&content);
}

/* As from the command line or the menu. */
static void read_value(struct cursor in)
{
    const struct setting *setting = settings_at(cursor_u8(&in) % settings_count());
    char *text = fuzz_text(fuzz_take(&in, SIZE_MAX));
    struct snapshot_trigger trigger;
    struct tcp_addresses addresses;
    struct settings settings;
    struct grouping grouping;
    struct error err;

    settings_init(&settings);
    if (settings_add(&settings, setting, text, &err) == 0)
        check_same_after_saving(&settings);
    snapshot_trigger_parse(text, &trigger, &err);
    if (tcp_address_is_meant(text))
        tcp_address_parse(text, &addresses, &err);
    grouping_parse(&grouping, text, &err);
    FUZZ_REQUIRE(key_code(text) <= KEY_CODE_MAX);
    text_write_json(fuzz_nowhere(), text);
    text_clean(text);
    FUZZ_REQUIRE(!strpbrk(text, "\033\n\r"));
    free(text);
}

static void name_events(struct cursor labels, struct cursor key_map)
{
    static struct buffer recording;
    struct profile *profile = profile_open();
    struct error err;
    size_t count = 0;

    if (recording.size == 0) {
        scene_record(EVENTS_SCENE, &recording);
        fuzz_write_file("events.dat", cursor_over(recording.bytes, recording.size));
    }
    fuzz_write_file("events.dat.labels", labels);
    FUZZ_REQUIRE(profile != NULL && profile_load(profile, "events.dat", NULL, &err) == 0);
    profile_add_key_map(profile, fuzz_write_file("keys.txt", key_map), &err);

    const struct event *events = profile_events(profile, &count);
    for (size_t i = 0; i < count; i++)
        FUZZ_REQUIRE(!strchr(events[i].label, '\033') && !strchr(events[i].comment, '\033'));
    profile_close(profile);
}

/* Through the real socket, which is made in the present folder. */
static void send_request(struct cursor in)
{
    static struct control_server *server;
    static struct sockaddr_un address;
    struct control_call call;
    struct error err;

    if (!server) {
        char folder[PATH_MAX];
        FUZZ_REQUIRE(getcwd(folder, sizeof folder) && setenv("XDG_RUNTIME_DIR", folder, 1) == 0);
        server = control_server_open(true, &err);
        address = runtime_dir_address(runtime_dir_open(&err), RUNTIME_ENGINE_SOCKET);
    }
    FUZZ_REQUIRE(server != NULL);
    const int fd = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    FUZZ_REQUIRE(fd >= 0 && connect(fd, (const struct sockaddr *)&address, sizeof address) == 0);
    FUZZ_REQUIRE(send(fd, in.at, in.left, MSG_NOSIGNAL) == (ssize_t)in.left);
    close(fd);
    while (control_server_take(server, &call)) {
        fuzz_touch(call.text);
        control_server_answer(&call, &(struct status){ 0 });
    }
}

static void read_answer(struct cursor in)
{
    struct buffer encoded = { 0 };
    struct buffer again = { 0 };
    struct status status;

    status_decode(&status, in.at, in.left);
    status_encode(&status, &encoded);
    status_decode(&status, encoded.bytes, encoded.size);
    status_encode(&status, &again);
    FUZZ_REQUIRE(again.size == encoded.size && memcmp(again.bytes, encoded.bytes, again.size) == 0);
    buffer_deinit(&encoded);
    buffer_deinit(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor in = cursor_over(data, size);
    const uint8_t kind = cursor_u8(&in);
    const struct cursor rest = fuzz_take(&in, SIZE_MAX);
    const struct cursor nothing = cursor_over("", 0);

    if (kind == 's')
        read_settings(rest);
    else if (kind == 'v')
        read_value(rest);
    else if (kind == 'l')
        name_events(rest, nothing);
    else if (kind == 'k')
        name_events(nothing, rest);
    else if (kind == 'r')
        send_request(rest);
    else
        read_answer(rest);
    return 0;
}
