/* Makes a recording from a script, so that a test knows every figure in it.
 *
 * A line is a verb and its fields, with '|' between them. Times are milliseconds. A TASK is
 * PROCESS/PID/THREAD/TID. A STACK runs from the outermost frame, with '>' between frames, and may
 * start with "cut>" or "shed>". A frame is BINARY:FUNCTION, then @LINE where it has one; the binary
 * "kernel" is the kernel. A stack of one frame that starts with '=' was recorded without calls.
 *
 *   header|system or command|CPUS|INTERVAL        the first line
 *   run|TIME|SAMPLES|CPU|TASK|STACK               one sample an interval
 *   wait|TIME|LENGTH|TASK|STACK
 *   span|TIME|LENGTH|CPU
 *   loss|TIME|LENGTH|CPU|KIND|COUNT               KIND is a number of enum loss_kind
 *   priority|TIME|PHASE|TASK|POLICY|PRIORITY|NICE PHASE is a number of enum value_phase
 *   memory|TIME|PHASE|TASK|RSS|HEAP|STACK
 *   power|TIME|PHASE|MV|MA|FULL_MAH|STATUS
 *   counter|TIME|PHASE|NAME|UNIT|VALUE|DECIMALS
 *   key|TIME|ACTION|CODE|NAME
 *   mark|TIME|TEXT
 *   site|TIME|ID|OWNER|TASK|STACK|LEAST|MOST|ALLOCATIONS|BYTES|FREES|BYTES|SHORT_LIVED|AT_PEAK
 *   owner|TIME|PHASE|ID|TASK|LIVE|PEAK
 *   heap|TIME|PHASE|TASK|BLOCKS|LIVE|PEAK|MISSED
 *   leak|TIME|TASK|STACK|BLOCKS|BYTES|INDIRECT_BLOCKS|BYTES
 *   scan|TIME|TASK|MOMENT|LEAKED_BLOCKS|BYTES|REACHABLE_BLOCKS|BYTES|REASON
 *   bad-free|TIME|TASK|STACK|KIND|ADDRESS|SITE
 *   call|TIME|ID|TASK|STACK|FRAME or nothing|COUNT|SHALLOW_MICROSECONDS|BYTES
 *   count|TIME|LENGTH|TASK|NAME|COUNT
 *   notice|TEXT
 *   segment
 *   end|TIME|TARGET_CPU_TIME
 */
#ifndef TESTS_UNIT_SCENE_H
#define TESTS_UNIT_SCENE_H

#include "base/buffer.h"

/* Appends the recording's bytes. A script that is wrong ends the program. */
void scene_record(const char *script, struct buffer *out);

#endif
