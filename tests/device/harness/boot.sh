#!/bin/sh
# The first program on a board: mounts the file systems and hands over to init.c.
set -e
export PATH=/usr/local/bin:/bin

/bin/busybox --install -s /bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
mkdir /dev/pts
mount -t devpts pts /dev/pts
for module in /lib/modules/*; do
    insmod "$module"
done
mount -t 9p -o trans=virtio,version=9p2000.L,msize=262144 share /share
ip link set lo up
hostname board
chown user:user /home/user

# The driver learns the port's name a moment after it loads.
until name=$(grep -ls jobs /sys/class/virtio-ports/*/name); do
    sleep 0.05
done
name=${name%/name}
exec /sbin/init <>"/dev/${name##*/}" >&0
