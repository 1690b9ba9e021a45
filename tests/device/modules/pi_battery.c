/* A battery whose readings are the module's parameters, in the units of the kernel's ABI. */
#include <linux/module.h>
#include <linux/power_supply.h>

static int voltage_uv = 3800000;
static int current_ua = -250000; /* negative while it discharges */
static int charge_uah = 1500000;
static int capacity_percent = 75;
module_param(voltage_uv, int, 0644);
module_param(current_ua, int, 0644);
module_param(charge_uah, int, 0644);
module_param(capacity_percent, int, 0644);

static const enum power_supply_property properties[] = {
    POWER_SUPPLY_PROP_STATUS,      POWER_SUPPLY_PROP_PRESENT,    POWER_SUPPLY_PROP_VOLTAGE_NOW,
    POWER_SUPPLY_PROP_CURRENT_NOW, POWER_SUPPLY_PROP_CHARGE_NOW, POWER_SUPPLY_PROP_CAPACITY,
};

static int get_property(struct power_supply *supply, enum power_supply_property property,
                        union power_supply_propval *value)
{
    switch (property) {
    case POWER_SUPPLY_PROP_STATUS:
        value->intval =
            current_ua > 0 ? POWER_SUPPLY_STATUS_CHARGING : POWER_SUPPLY_STATUS_DISCHARGING;
        return 0;
    case POWER_SUPPLY_PROP_PRESENT:
        value->intval = 1;
        return 0;
    case POWER_SUPPLY_PROP_VOLTAGE_NOW:
        value->intval = voltage_uv;
        return 0;
    case POWER_SUPPLY_PROP_CURRENT_NOW:
        value->intval = current_ua;
        return 0;
    case POWER_SUPPLY_PROP_CHARGE_NOW:
        value->intval = charge_uah;
        return 0;
    case POWER_SUPPLY_PROP_CAPACITY:
        value->intval = capacity_percent;
        return 0;
    default:
        return -EINVAL;
    }
}

static const struct power_supply_desc description = {
    .name = "battery",
    .type = POWER_SUPPLY_TYPE_BATTERY,
    .properties = properties,
    .num_properties = ARRAY_SIZE(properties),
    .get_property = get_property,
};

static struct power_supply *battery;

static int __init battery_init(void)
{
    battery = power_supply_register(NULL, &description, NULL);
    return PTR_ERR_OR_ZERO(battery);
}

static void __exit battery_exit(void)
{
    power_supply_unregister(battery);
}

module_init(battery_init);
module_exit(battery_exit);
MODULE_DESCRIPTION("A battery for tests");
MODULE_LICENSE("Dual MIT/GPL");
