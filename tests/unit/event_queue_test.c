/* The way from a back end to the sampler: what arrives, and when the sampler is woken. */
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/clock.h"
#include "base/hash_map.h"
#include "device/sampler/backend.h"

enum {
    PATIENCE_MS = 30000
};

static bool is_announced(const struct event_queue *queue, int timeout_ms)
{
    struct pollfd wait = { .fd = event_queue_descriptor(queue), .events = POLLIN };

    return poll(&wait, 1, timeout_ms) == 1;
}

static struct event sample_of(const struct unwind_registers *registers, const uint8_t *stack,
                              uint32_t size)
{
    struct event event = { .kind = EVENT_SAMPLE };

    event.sample = (struct event_sample){ .registers = registers, .stack = stack };
    event.sample.stack_size = size;
    return event;
}

static void a_full_queue_keeps_samples_and_sheds_their_stacks(void **state)
{
    static uint8_t stack[8192];
    const struct unwind_registers registers = { .pc = 5 };
    struct event event = sample_of(&registers, stack, sizeof stack);
    struct error err;
    struct event_queue *queue = event_queue_open(64 << 10, &err);
    size_t whole = 0;
    size_t shed = 0;

    (void)state;
    memset(stack, 1, sizeof stack);
    while (event_queue_push(queue, &event))
        memset(stack, (uint8_t)(++event.time_ns + 1), sizeof stack);
    event_queue_take(queue);
    for (const struct event *taken = event_queue_next(queue); taken;
         taken = event_queue_next(queue)) {
        assert_int_equal(taken->time_ns, whole + shed);
        if (taken->sample.shed)
            shed += !taken->sample.registers && taken->sample.stack_size == 0;
        else
            whole += taken->sample.registers->pc == 5 && taken->sample.stack[0] == whole + 1;
    }
    assert_int_equal(whole + shed, event.time_ns);
    assert_int_equal(whole, 6);
    assert_true(shed > 50);
    assert_true(event_queue_push(queue, &event));
    event_queue_close(queue);
}

static uint32_t random_below(uint32_t limit)
{
    static uint64_t count;

    count++;
    return (uint32_t)(hash_bytes(&count, sizeof count) % limit);
}

/* A sample's address carries the hash of its stack. */
static void push_random_stack(struct event_queue *queue)
{
    static uint8_t memory[3 * EVENT_MOST_STACK_BYTES];
    const struct unwind_registers registers = { .sp = random_below(2 * EVENT_MOST_STACK_BYTES) };
    struct event event =
        sample_of(&registers, memory + registers.sp, random_below(EVENT_MOST_STACK_BYTES + 1));

    for (uint32_t changes = random_below(200); changes > 0; changes--)
        memory[random_below(sizeof memory)]++;
    event.cpu = random_below(3) * 32;
    event.sample.address = hash_bytes(event.sample.stack, event.sample.stack_size);
    assert_true(event_queue_push(queue, &event));
}

static void stacks_arrive_as_they_were_though_some_are_shed(void **state)
{
    struct error err;
    struct event_queue *queue = event_queue_open(256 << 10, &err);
    size_t whole = 0;
    size_t shed = 0;

    (void)state;
    for (unsigned round = 0; round < 100; round++) {
        for (uint32_t left = random_below(40); left > 0; left--)
            push_random_stack(queue);
        event_queue_take(queue);
        for (const struct event *taken = event_queue_next(queue); taken;
             taken = event_queue_next(queue)) {
            const struct event_sample *sample = &taken->sample;
            shed += sample->shed;
            whole += !sample->shed;
            if (!sample->shed)
                assert_int_equal(hash_bytes(sample->stack, sample->stack_size), sample->address);
        }
    }
    assert_true(whole > 500 && shed > 50);
    event_queue_close(queue);
}

static void samples_wake_the_sampler_in_batches_and_tasks_at_once(void **state)
{
    static const uint8_t stack[EVENT_MOST_STACK_BYTES] = { 7 };
    const struct unwind_registers registers = { 0 };
    const struct event sample = sample_of(&registers, stack, sizeof stack);
    struct error err;
    struct event_queue *queue = event_queue_open(1 << 20, &err);
    size_t pushed = 0;

    (void)state;
    for (; !is_announced(queue, 0); pushed++) {
        assert_true(event_queue_push(queue, &sample));
        event_queue_announce(queue);
    }
    assert_in_range(pushed, 100, 1000);
    event_queue_take(queue);
    while (event_queue_next(queue))
        pushed--;
    assert_int_equal(pushed, 0);

    assert_false(is_announced(queue, 0));
    assert_true(event_queue_push(queue, &(struct event){ .kind = EVENT_EXIT }));
    event_queue_announce(queue);
    assert_true(is_announced(queue, 0));
    event_queue_close(queue);
}

static void await_mapping(struct event_queue *queue, const void *start)
{
    for (bool has_come = false; !has_come;) {
        assert_true(is_announced(queue, PATIENCE_MS));
        event_queue_take(queue);
        for (const struct event *taken = event_queue_next(queue); taken;
             taken = event_queue_next(queue))
            has_come |= taken->kind == EVENT_MAP && taken->map.start == (uintptr_t)start;
    }
}

static void a_single_mapping_comes_without_being_asked_for(void **state)
{
    uint32_t pid = (uint32_t)getpid();
    struct journal journal = { 0 };
    struct error err;
    const struct backend_request request = {
        .scope = SCOPE_PROCESSES,
        .pids = &(struct pid_list){ .ids = { .items = &pid, .count = 1 } },
        .period_ns = NS_PER_S,
        .mappings = true,
        .queue = event_queue_open(64 << 10, &err),
        .journal = &journal,
    };
    enum backend_refusal refusal = REFUSED_OTHER;
    void *backend = perf_backend.open(&request, &refusal, &err);

    (void)state;
    if (!backend) {
        event_queue_close(request.queue);
        assert_int_equal(refusal, REFUSED_KERNEL);
        print_message("%s\n", err.message);
        skip();
    }
    /* The first may come along with the news of the back end's own thread. */
    for (unsigned i = 0; i < 3; i++) {
        const int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
        await_mapping(request.queue, mmap(NULL, 1, PROT_EXEC, MAP_PRIVATE, fd, 0));
        close(fd);
        poll(NULL, 0, 50);
    }
    perf_backend.close(backend);
    event_queue_close(request.queue);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_full_queue_keeps_samples_and_sheds_their_stacks),
        cmocka_unit_test(stacks_arrive_as_they_were_though_some_are_shed),
        cmocka_unit_test(samples_wake_the_sampler_in_batches_and_tasks_at_once),
        cmocka_unit_test(a_single_mapping_comes_without_being_asked_for),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
