/* The program of `make demo`: a make-believe camera. It starts up, shows a preview, takes a burst
 * of pictures and saves them. Each phase has its own threads and functions, and lasts a set time
 * whatever the machine's speed. Argument: the length of a beat in milliseconds (500). */
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define KEPT_APART __attribute__((noinline))

enum {
    WIDTH = 512,
    HEIGHT = 256,
    PIXELS = WIDTH * HEIGHT,
    BLOCK = 8,
    MAX_WORKERS = 2,
};

struct picture {
    uint8_t pixels[PIXELS];
    uint32_t noise;
    uint32_t digest; /* of all the work, so that the compiler must do it */
};

struct worker {
    const char *name;
    void (*handle)(struct picture *picture);
    unsigned rest_percent; /* of its time */
};

struct phase {
    const char *name;
    unsigned beats;
    struct worker workers[MAX_WORKERS];
};

struct shift {
    const struct worker *worker;
    uint64_t end_ns;
    pthread_t thread;
    struct picture picture;
};

static uint64_t now_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void rest(uint64_t time_ns)
{
    const struct timespec length = { (time_t)(time_ns / 1000000000), (long)(time_ns % 1000000000) };

    nanosleep(&length, NULL);
}

KEPT_APART static void read_sensor(struct picture *picture)
{
    uint32_t noise = picture->noise;

    for (size_t i = 0; i < PIXELS; i++) {
        noise = noise * 1664525 + 1013904223;
        picture->pixels[i] = (uint8_t)(i % WIDTH / 4 + (noise >> 26));
    }
    picture->noise = noise;
}

static int compare_pixels(const void *a, const void *b)
{
    return *(const uint8_t *)a - *(const uint8_t *)b;
}

KEPT_APART static void find_black_level(struct picture *picture)
{
    qsort(picture->pixels, PIXELS / 8, 1, compare_pixels);
    picture->digest += picture->pixels[PIXELS / 80];
}

KEPT_APART static void measure_exposure(struct picture *picture)
{
    uint32_t histogram[256] = { 0 };

    for (size_t i = 0; i < PIXELS; i++)
        histogram[picture->pixels[i]]++;
    picture->digest += histogram[picture->noise & 0xff];
}

KEPT_APART static void measure_focus(struct picture *picture)
{
    const uint8_t *pixels = picture->pixels;

    for (size_t i = WIDTH; i < PIXELS; i++)
        picture->digest += (uint32_t)abs(2 * pixels[i] - pixels[i - 1] - pixels[i - WIDTH]);
}

KEPT_APART static void reduce_noise(struct picture *picture)
{
    uint8_t *pixels = picture->pixels;

    for (size_t i = WIDTH + 1; i < PIXELS - WIDTH - 1; i++) {
        unsigned sum = 0;
        for (size_t row = i - WIDTH; row <= i + WIDTH; row += WIDTH)
            sum += (unsigned)(pixels[row - 1] + pixels[row] + pixels[row + 1]);
        pixels[i] = (uint8_t)(sum / 9);
    }
}

KEPT_APART static void transform_blocks(struct picture *picture)
{
    for (const uint8_t *block = picture->pixels; block < picture->pixels + PIXELS; block += BLOCK) {
        for (unsigned frequency = 0; frequency < BLOCK; frequency++) {
            int sum = 0;
            for (unsigned i = 0; i < BLOCK; i++)
                sum += __builtin_parity(i & frequency) ? -block[i] : block[i];
            picture->digest += (uint32_t)abs(sum);
        }
    }
}

KEPT_APART static void pack_runs(struct picture *picture)
{
    for (size_t start = 0, end = 0; start < PIXELS; start = end) {
        while (end < PIXELS && picture->pixels[end] / 16 == picture->pixels[start] / 16)
            end++;
        picture->digest = picture->digest * 31 + (uint32_t)(end - start);
    }
}

KEPT_APART static void checksum_file(struct picture *picture)
{
    uint32_t crc = picture->digest;

    for (size_t i = 0; i < PIXELS; i++) {
        crc ^= picture->pixels[i];
        for (int bit = 0; bit < 8; bit++)
            crc = crc >> 1 ^ (crc & 1 ? 0xedb88320 : 0);
    }
    picture->digest = crc;
}

KEPT_APART static void calibrate(struct picture *picture)
{
    read_sensor(picture);
    find_black_level(picture);
}

KEPT_APART static void preview_frame(struct picture *picture)
{
    read_sensor(picture);
    measure_exposure(picture);
    measure_focus(picture);
}

KEPT_APART static void capture_frame(struct picture *picture)
{
    read_sensor(picture);
    reduce_noise(picture);
}

KEPT_APART static void encode_frame(struct picture *picture)
{
    transform_blocks(picture);
    pack_runs(picture);
}

static const struct phase phases[] = {
    { "starting up", 1, { { "startup", calibrate, 0 } } },
    { "showing the preview", 2, { { "preview", preview_frame, 70 } } },
    { "taking a burst", 3, { { "capture", capture_frame, 30 }, { "encode", encode_frame, 0 } } },
    { "waiting", 1, { { NULL } } },
    { "saving", 1, { { "storage", checksum_file, 10 } } },
};

static void *work(void *argument)
{
    struct shift *shift = argument;
    const struct worker *worker = shift->worker;

    pthread_setname_np(pthread_self(), worker->name);
    read_sensor(&shift->picture);
    for (uint64_t began_ns = now_ns(); began_ns < shift->end_ns; began_ns = now_ns()) {
        worker->handle(&shift->picture);
        if (worker->rest_percent > 0)
            rest((now_ns() - began_ns) * worker->rest_percent / (100 - worker->rest_percent));
    }
    return NULL;
}

static void run_phase(const struct phase *phase, uint64_t beat_ns)
{
    static struct shift shifts[MAX_WORKERS];
    size_t count = 0;

    fprintf(stderr, "camera: %s\n", phase->name);
    for (; count < MAX_WORKERS && phase->workers[count].name; count++) {
        struct shift *shift = &shifts[count];
        shift->worker = &phase->workers[count];
        shift->end_ns = now_ns() + phase->beats * beat_ns;
        const int fault = pthread_create(&shift->thread, NULL, work, shift);
        if (fault) {
            fprintf(stderr, "camera: cannot start a thread: %s\n", strerror(fault));
            exit(EXIT_FAILURE);
        }
    }
    rest(phase->beats * beat_ns);
    while (count > 0)
        pthread_join(shifts[--count].thread, NULL);
}

int main(int argc, char **argv)
{
    const uint64_t beat_ms = argc > 1 ? strtoul(argv[1], NULL, 10) : 500;

    for (size_t i = 0; i < sizeof phases / sizeof phases[0]; i++)
        run_phase(&phases[i], beat_ms * 1000000);
    return 0;
}
