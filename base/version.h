/* The release that both programs report, and the exit statuses that they share. */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

#define PI_VERSION "0.1.0"

enum exit_status {
    STATUS_DONE = 0,
    STATUS_FAILED = 1,
    STATUS_USAGE = 2, /* wrong usage or a bad setting */
};

#endif
