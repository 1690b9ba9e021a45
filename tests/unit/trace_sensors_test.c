/* Power and counters, on trees laid out as the kernel's ABI documents describe them. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#include "base/text.h"
#include "tests/unit/trace_fixture.h"

#define SUPPLY "/sys/class/power_supply/"
#define HWMON "/sys/class/hwmon/"
#define POWERCAP "/sys/class/powercap/"

static void a_battery_is_stored_first_on_change_and_last(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture_attributes(fixture, SUPPLY "gauge",
                       "status=Discharging,present=1,voltage_now=3800000,current_now=-250000,"
                       "charge_now=1500000,charge_full=2000000");
    fixture_attributes(fixture, SUPPLY "mains", "type=Mains,online=0");
    fixture_attributes(fixture, SUPPLY "mouse", "scope=Device,voltage_now=1200000");
    fixture_attributes(fixture, HWMON "hwmon0", "name=ina226,power1_input=5");
    assert_true(fixture_open(fixture, &power_trace));
    assert_string_equal(
        fixture_read(fixture, TRACE_FIRST, 0),
        "0 first gauge: 3800000uV -250000uA 1500000uAh 2000000uAh full Discharging\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250), "");

    fixture_attributes(fixture, SUPPLY "gauge", "status=Charging,current_now=90000");
    assert_string_equal(
        fixture_read(fixture, TRACE_DUE, 500),
        "500 changed gauge: 3800000uV 90000uA 1500000uAh 2000000uAh full Charging\n");
    assert_non_null(strstr(fixture_read(fixture, TRACE_RESTATE, 600), "600 restated gauge: 38"));
    fixture_attributes(fixture, SUPPLY "gauge", "present=0");
    assert_non_null(strstr(fixture_read(fixture, TRACE_DUE, 750), "750 gone gauge: 38"));
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 1000), "");
    fixture_attributes(fixture, SUPPLY "gauge", "present=1");
    assert_non_null(strstr(fixture_read(fixture, TRACE_DUE, 1250), "1250 first gauge: 38"));
    assert_non_null(strstr(fixture_read(fixture, TRACE_LAST, 1300), "1300 last gauge: 38"));
}

static void batteries_of_other_habits_get_the_same_units_and_signs(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture_attributes(fixture, SUPPLY "BAT0",
                       "status=Discharging,voltage_now=12000000,voltage_min_design=10000000,"
                       "power_now=-7500000,energy_now=30000000,energy_full=50000000");
    fixture_attributes(fixture, SUPPLY "BAT1", "status=Discharging,current_now=400000");
    fixture_attributes(fixture, SUPPLY "BAT2", "status=Charging,current_avg=-1000,voltage_now=");
    assert_true(fixture_open(fixture, &power_trace));
    assert_string_equal(
        fixture_read(fixture, TRACE_FIRST, 0),
        "0 first BAT0: 12000000uV 7500000uW 3000000uAh 5000000uAh full Discharging\n"
        "0 first BAT1: -400000uA Discharging\n"
        "0 first BAT2: -1000uA Charging\n");
}

static void hwmon_rails_stand_in_when_no_power_flows_through_a_supply(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture_attributes(fixture, SUPPLY "usb", "voltage_now=0,current_now=0");
    fixture_attributes(fixture, HWMON "hwmon0", "name=usb,in0_input=0,curr1_input=0");
    fixture_link(fixture, HWMON "hwmon0/device/subsystem", "../../../power_supply");
    fixture_attributes(
        fixture, HWMON "hwmon1",
        "name=ina226,in0_input=2,in1_input=5020,curr1_input=400,power1_input=2008000");
    fixture_attributes(fixture, HWMON "hwmon2", "name=ina226,in1_input=3300,curr1_input=-10");
    fixture_attributes(fixture, HWMON "hwmon3",
                       "name=ina3221,in2_label=VDD_GPU,in2_input=900,curr2_input=50,in5_input=40");
    fixture_attributes(fixture, HWMON "hwmon10",
                       "name=pmbus,power2_label=pout1,power2_average=9000000,curr2_label=iout1,"
                       "curr2_input=750,in2_label=vcap,in2_input=48000");
    fixture_attributes(fixture, HWMON "hwmon11", "name=lm75,temp1_input=40000,in1_input=3300");
    assert_true(fixture_open(fixture, &power_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0),
                        "0 first usb: 0uV 0uA\n"
                        "0 first ina226 1: 5020000uV 400000uA 2008000uW\n"
                        "0 first ina226 1 (hwmon2): 3300000uV -10000uA\n"
                        "0 first ina3221 VDD_GPU: 900000uV 50000uA\n"
                        "0 first pmbus pout1: 750000uA 9000000uW\n");
}

static void counted_energy_becomes_the_power_of_its_own_stretch(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture_attributes(fixture, POWERCAP "intel-rapl", "enabled=1");
    fixture_attributes(fixture, POWERCAP "intel-rapl:0",
                       "name=package-0,energy_uj=9000000,max_energy_range_uj=10000000");
    fixture_attributes(fixture, HWMON "hwmon0", "name=scmi,energy1_label=big,energy1_input=70000");
    assert_true(fixture_open(fixture, &power_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0), "");

    fixture_attributes(fixture, POWERCAP "intel-rapl:0", "energy_uj=9500000");
    fixture_attributes(fixture, HWMON "hwmon0", "energy1_input=95000");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250),
                        "0 first scmi big: 100000uW\n0 first package-0: 2000000uW\n");

    /* One count wraps at its range; the other, which has none, was reset. */
    fixture_attributes(fixture, POWERCAP "intel-rapl:0", "energy_uj=250000");
    fixture_attributes(fixture, HWMON "hwmon0", "energy1_input=3");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 500),
                        "250 gone scmi big: 100000uW\n250 changed package-0: 3000000uW\n");
    assert_string_equal(fixture_read(fixture, TRACE_LAST, 501), "501 last package-0: 3000000uW\n");
}

static void a_device_without_sensors_says_so(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture->settings.counters = true;
    fixture_attributes(fixture, SUPPLY "mains", "type=Mains,online=1");
    fixture_write(fixture, "/proc/interrupts", "");
    assert_false(fixture_open(fixture, &power_trace));
    assert_non_null(strstr(fixture->err.message, "no meter in power_supply, hwmon or powercap"));
    assert_false(fixture_open(fixture, &counters_trace));
    assert_non_null(strstr(fixture->err.message, "name a file with --counter"));
}

static void frequencies_and_temperatures_have_their_units(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture->settings.counters = true;
    fixture_attributes(fixture, "/sys/devices/system/cpu/cpufreq",
                       "policy0/scaling_cur_freq=1416000,policy4/scaling_cur_freq=408000");
    fixture_attributes(fixture, "/sys/class/devfreq/ff9a0000.gpu", "cur_freq=297000000");
    fixture_attributes(fixture, "/sys/class/thermal/thermal_zone2", "type=soc,temp=48312");
    fixture_attributes(fixture, "/sys/class/thermal/thermal_zone10", "type=soc,temp=-5500");
    fixture_attributes(fixture, HWMON "hwmon0", "name=soc,temp1_input=48312");
    assert_true(fixture_open(fixture, &counters_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0),
                        "0 first cpu0 frequency: 1416MHz\n"
                        "0 first cpu4 frequency: 408MHz\n"
                        "0 first ff9a0000.gpu frequency: 297MHz\n"
                        "0 first soc temperature: 48.312C\n"
                        "0 first soc temperature (thermal_zone10): -5.5C\n");

    fixture_attributes(fixture, "/sys/devices/system/cpu/cpufreq",
                       "policy0/scaling_cur_freq=600000,policy4/scaling_cur_freq=<unknown>");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250),
                        "250 changed cpu0 frequency: 600MHz\n250 gone cpu4 frequency: 408MHz\n");
    assert_string_equal(fixture_read(fixture, TRACE_RESTATE, 500),
                        "500 restated cpu0 frequency: 600MHz\n"
                        "500 restated ff9a0000.gpu frequency: 297MHz\n"
                        "500 restated soc temperature: 48.312C\n"
                        "500 restated soc temperature (thermal_zone10): -5.5C\n");
}

static void hwmon_gives_temperatures_where_there_is_no_zone(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture->settings.counters = true;
    fixture_attributes(fixture, HWMON "hwmon0", "name=k10temp,temp1_label=Tctl,temp1_input=61250");
    fixture_attributes(fixture, HWMON "hwmon1", "name=drivetemp,temp1_input=30000");
    assert_true(fixture_open(fixture, &counters_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0),
                        "0 first k10temp Tctl temperature: 61.25C\n");
}

static void interrupts_are_rates_through_wraps_and_offline_cpus(void **state)
{
    struct trace_fixture *fixture = *state;

    fixture->settings.counters = true;
    fixture_write(fixture, "/proc/interrupts",
                  "           CPU0       CPU1       \n"
                  " 11: 4294967290        100     GICv3  27 Level     arch_timer\n"
                  " 14:          7          0     GICv3  33 Level     3f00b880.mailbox, uart\n"
                  "IPI0:        10         10       Rescheduling interrupts\n"
                  "Err:          0\n");
    assert_true(fixture_open(fixture, &counters_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0), "");

    fixture_write(fixture, "/proc/interrupts",
                  "           CPU0       CPU1       \n"
                  " 11:          4        115     GICv3  27 Level     arch_timer\n"
                  " 14:          7          0     GICv3  33 Level     3f00b880.mailbox, uart\n"
                  "IPI0:        11         10       Rescheduling interrupts\n"
                  "Err:          0\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250),
                        "0 first irq 11 arch_timer: 100/s\n"
                        "0 first irq IPI0 Rescheduling interrupts: 4/s\n");

    fixture_write(fixture, "/proc/interrupts",
                  "           CPU0       \n"
                  " 11:        900     GICv3  27 Level     arch_timer\n"
                  " 14:          7     GICv3  33 Level     3f00b880.mailbox, uart\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 500),
                        "250 gone irq IPI0 Rescheduling interrupts: 4/s\n");

    fixture_write(fixture, "/proc/interrupts",
                  "           CPU0       \n"
                  " 11:        900     GICv3  27 Level     arch_timer\n"
                  " 14:          9     GICv3  33 Level     3f00b880.mailbox, uart\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 750),
                        "500 changed irq 11 arch_timer: 0/s\n"
                        "0 first irq 14 3f00b880.mailbox, uart: 0/s\n"
                        "500 changed irq 14 3f00b880.mailbox, uart: 8/s\n");
}

static void add_process(struct trace_fixture *fixture, uint32_t pid)
{
    const struct event exec = { .kind = EVENT_EXEC, .pid = pid, .tid = pid, .text = "game" };

    tasks_apply(&fixture->tasks, &exec);
    fixture->settings.counters = true;
    fixture_write(fixture, "/dev/dri/renderD128", "");
}

static void write_client(const struct trace_fixture *fixture, const char *path, int id,
                         int fragment_ms, int resident_mb)
{
    char text[512];

    text_format(text, sizeof text,
                "pos:\t0\nflags:\t02400002\ndrm-driver:\tpanfrost\ndrm-client-id:\t%d\n"
                "drm-engine-fragment:\t%d000000 ns\ndrm-cycles-fragment:\t12345\n"
                "drm-maxfreq-fragment:\t799999987 Hz\n"
                "drm-total-memory:\t290 MiB\ndrm-resident-memory:\t%d MiB\n",
                id, fragment_ms, resident_mb);
    fixture_write(fixture, path, text);
}

static void each_gpu_client_counts_once(void **state)
{
    struct trace_fixture *fixture = *state;

    add_process(fixture, 40);
    add_process(fixture, 41);
    fixture_link(fixture, "/proc/40/fd/3", "/dev/dri/renderD128");
    fixture_link(fixture, "/proc/41/fd/3", "/dev/dri/renderD128");
    fixture_link(fixture, "/proc/41/fd/4", "/dev/dri/renderD128");
    write_client(fixture, "/proc/40/fdinfo/3", 14, 1000, 2);
    write_client(fixture, "/proc/41/fdinfo/3", 14, 1000, 2);
    write_client(fixture, "/proc/41/fdinfo/4", 15, 0, 1);
    assert_true(fixture_open(fixture, &counters_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0),
                        "0 first gpu panfrost memory: 3072KB\n");

    write_client(fixture, "/proc/40/fdinfo/3", 14, 1100, 2);
    write_client(fixture, "/proc/41/fdinfo/3", 14, 1100, 2);
    write_client(fixture, "/proc/41/fdinfo/4", 15, 25, 1);
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250),
                        "0 first gpu panfrost fragment busy: 50%\n");

    /* One count steps back, which the interface allows, and the other client closes. */
    write_client(fixture, "/proc/40/fdinfo/3", 14, 1050, 2);
    fixture_write(fixture, "/proc/41/fdinfo/4", "pos:\t0\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 500),
                        "500 changed gpu panfrost memory: 2048KB\n"
                        "250 changed gpu panfrost fragment busy: 0%\n");
    write_client(fixture, "/proc/40/fdinfo/3", 14, 1125, 2);
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 750),
                        "500 changed gpu panfrost fragment busy: 10%\n");
}

static void a_gpu_may_count_in_cycles_of_several_like_engines(void **state)
{
    struct trace_fixture *fixture = *state;

    add_process(fixture, 40);
    fixture_link(fixture, "/proc/40/fd/3", "/dev/dri/card0");
    fixture_write(fixture, "/proc/40/fdinfo/3",
                  "drm-driver: xe\ndrm-pdev: 0000:03:00.0\ndrm-client-id: 3\n"
                  "drm-total-vram0: 23992 KiB\n"
                  "drm-cycles-vcs: 100\ndrm-total-cycles-vcs: 5000\ndrm-engine-capacity-vcs: 2\n");
    assert_true(fixture_open(fixture, &counters_trace));
    assert_string_equal(fixture_read(fixture, TRACE_FIRST, 0),
                        "0 first gpu xe 0000:03:00.0 vram0 memory: 23992KB\n");
    fixture_write(fixture, "/proc/40/fdinfo/3",
                  "drm-driver: xe\ndrm-pdev: 0000:03:00.0\ndrm-client-id: 3\n"
                  "drm-total-vram0: 23992 KiB\n"
                  "drm-cycles-vcs: 600\ndrm-total-cycles-vcs: 6000\ndrm-engine-capacity-vcs: 2\n");
    assert_string_equal(fixture_read(fixture, TRACE_DUE, 250),
                        "0 first gpu xe 0000:03:00.0 vcs busy: 25%\n");
}

static void a_user_s_file_gives_its_first_number(void **state)
{
    static const char *const cases[][2] = {
        { "42", "first n: 42\n" },
        { "\xef\xbb\xbf  -0.50\r\n", "changed n: -0.5\n" },
        { "temp=48.3'C\n", "changed n: 48.3\n" },
        { "cpu0_12: +17 of 20\n", "changed n: 17\n" },
        { "0x1F\n", "changed n: 31\n" },
        { "1.5e3\n", "changed n: 1500\n" },
        { "25E-3", "changed n: 0.025\n" },
        { ".75", "changed n: 0.75\n" },
        { "3.14159265358979323846264338\n", "changed n: 3.14159265359\n" },
        { "12 errors\n", "changed n: 12\n" },
        { "1,234\n", "gone n: 12\n" },
        { "7, 8\n", "first n: 7\n" },
        { "99999999999999999999\n", "gone n: 7\n" },
        { "-9223372036854775807", "first n: -9.22337203685e+18\n" },
        { "1e999999999999999999999", "gone n: -9.22337203685e+18\n" },
    };
    struct trace_fixture *fixture = *state;

    text_format(fixture->settings.counter_list, SETTING_TEXT_BYTES, "n = %s/n", fixture->root);
    assert_true(fixture_open(fixture, &counters_trace));
    assert_non_null(strstr(fixture->journal.notices, "/n does not exist"));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        fixture_write(fixture, "/n", "");
        assert_string_equal(fixture_read(fixture, TRACE_DUE, 0), "");
        fixture_write(fixture, "/n", cases[i][0]);
        assert_string_equal(fixture_read(fixture, TRACE_DUE, 0) + strlen("0 "), cases[i][1]);
    }
    assert_non_null(strstr(fixture->journal.notices, "/n holds no number"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TRACE_TEST(a_battery_is_stored_first_on_change_and_last),
        TRACE_TEST(batteries_of_other_habits_get_the_same_units_and_signs),
        TRACE_TEST(hwmon_rails_stand_in_when_no_power_flows_through_a_supply),
        TRACE_TEST(counted_energy_becomes_the_power_of_its_own_stretch),
        TRACE_TEST(a_device_without_sensors_says_so),
        TRACE_TEST(frequencies_and_temperatures_have_their_units),
        TRACE_TEST(hwmon_gives_temperatures_where_there_is_no_zone),
        TRACE_TEST(interrupts_are_rates_through_wraps_and_offline_cpus),
        TRACE_TEST(each_gpu_client_counts_once),
        TRACE_TEST(a_gpu_may_count_in_cycles_of_several_like_engines),
        TRACE_TEST(a_user_s_file_gives_its_first_number),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
