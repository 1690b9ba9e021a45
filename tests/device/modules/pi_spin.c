/* Spins inside a module: writing N to /sys/module/pi_spin/parameters/spin_ms takes N ms. */
#include <linux/jiffies.h>
#include <linux/module.h>
#include <linux/sched.h>

/* `__noclone` keeps the compiler from adding a suffix to the name that the tests look for. */
static noinline __noclone void pi_spin_in_module(void)
{
    static volatile unsigned long turns;

    for (turns = 0; turns < 100000;)
        turns++;
}

static int spin(const char *text, const struct kernel_param *parameter)
{
    unsigned long end;
    unsigned int time_ms;

    if (kstrtouint(text, 10, &time_ms))
        return -EINVAL;
    end = jiffies + msecs_to_jiffies(time_ms);
    while (time_before(jiffies, end)) {
        pi_spin_in_module();
        cond_resched();
    }
    return 0;
}

static const struct kernel_param_ops operations = { .set = spin };
module_param_cb(spin_ms, &operations, NULL, 0200);
MODULE_DESCRIPTION("A busy loop for tests");
MODULE_LICENSE("Dual MIT/GPL");
