#include "base/quantity.h"
#include "base/text.h"
#include "device/ui/dialog.h"
#include "device/ui/pages.h"

struct details {
    char text[12 * 1024];
};

/* An empty value is left out. */
static void add(struct details *details, const char *label, const char *value)
{
    if (*value)
        text_append(details->text, sizeof details->text, "%s: %s\n", label, value);
}

static void add_figures(struct details *details, const struct status *status)
{
    char command[2 * NAME_MAX] = "piview ";

    add(details, "Time", quantity_clock(status->elapsed_ns).text);
    add(details, "Samples", quantity_count(status->samples).text);
    add(details, "Lost", quantity_count(status->lost_samples).text);
    add(details, "Size", quantity_size(status->bytes).text);
    if (status->file[0] &&
        text_append_shell_word(command, sizeof command, text_file_name(status->file)))
        add(details, "On the PC", command);
}

void details_page_open(struct menu *menu)
{
    const struct status *status = &menu->session.status;
    const char *notices = status->notices;
    struct details details = { "" };
    struct setting_text notice;

    add(&details, "No contact", menu->session.trouble.message);
    add(&details, "Error", status->failure);
    add(&details, status->state == STATE_FINISHED ? "Ended" : "Now", status->reason);
    while (settings_next_item(&notices, &notice))
        add(&details, "Warning", notice.text);
    if (details.text[0])
        text_append(details.text, sizeof details.text, "\n");
    add(&details, "File", status->file);
    add(&details, "Port", status->port);
    if (status->keep_ns > 0)
        add(&details, "Snapshots", quantity_count(status->snapshot.count).text);
    add(&details, "Target", status->target);
    add(&details, "Sampler", status->sampler);
    if (status->state != STATE_READY)
        add_figures(&details, status);
    dialog_tell(menu, status->failure[0] ? "It ended early" : "Details", "%s", details.text);
}
