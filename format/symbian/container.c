#include "format/symbian/container.h"

#include "base/array.h"
#include "base/cursor.h"

size_t container_add_blocks(struct container *container, const uint8_t *bytes, size_t size)
{
    struct cursor rest = cursor_over(bytes, size);
    size_t whole = 0;

    while (rest.left >= BLOCK_HEADER_BYTES) {
        const size_t length = (size_t)cursor_le(&rest, 3);
        const uint8_t id = cursor_u8(&rest);
        const size_t present = MIN_OF(length, rest.left);
        const uint8_t *payload = cursor_take(&rest, present);
        if (container->broken[id])
            container->damaged_bytes += present;
        else if (present > 0)
            buffer_put(&container->streams[id], payload, present);
        if (present < length)
            break;
        container->blocks++;
        whole = size - rest.left;
    }
    return whole;
}

size_t container_whole_bytes(const uint8_t *bytes, size_t size)
{
    struct cursor rest = cursor_over(bytes, size);
    size_t whole = 0;

    while (cursor_take(&rest, cursor_le32(&rest) & 0xffffff))
        whole = size - rest.left;
    return whole;
}

bool container_read(struct container *container, const uint8_t *bytes, size_t size)
{
    if (debug_log_recognises(bytes, size)) {
        if (!debug_log_read(container, bytes, size))
            return false;
    } else {
        const size_t rest = size - container_add_blocks(container, bytes, size);
        container->cut_bytes = rest > BLOCK_HEADER_BYTES ? rest : 0;
    }
    for (size_t id = 0; id < STREAM_COUNT; id++) {
        if (container->streams[id].failed)
            return false;
    }
    return true;
}

void container_deinit(struct container *container)
{
    for (size_t id = 0; id < STREAM_COUNT; id++)
        buffer_deinit(&container->streams[id]);
}
