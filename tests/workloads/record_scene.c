/* Turns the script on standard input (see tests/unit/scene.h) into a recording on standard output.
 */
#include <unistd.h>

#include "base/file.h"
#include "tests/unit/scene.h"

int main(void)
{
    struct buffer script = { 0 };
    struct buffer recording = { 0 };
    int result = file_read_all(STDIN_FILENO, 1 << 20, &script);

    if (result == 0) {
        scene_record((const char *)script.bytes, &recording);
        result = file_write_all(STDOUT_FILENO, recording.bytes, recording.size);
    }
    buffer_deinit(&script);
    buffer_deinit(&recording);
    return result == 0 ? 0 : 1;
}
