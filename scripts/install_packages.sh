#!/bin/sh
# Installs the packages of the named groups of mk/packages.txt that this machine lacks, and says
# which. With nothing lacking it is silent and needs no root.
set -eu

table=$(dirname "$0")/../mk/packages.txt

if ! command -v dpkg-query >/dev/null || ! command -v apt-get >/dev/null; then
    echo "Not Debian or Ubuntu, so nothing is installed; mk/packages.txt lists the needs of: $*" >&2
    exit 0
fi

# One name a line, with the names that installed packages provide.
installed=$(dpkg-query -W -f '${db:Status-Status} ${Package},${Provides}\n' |
    sed -n 's/ *([^)]*)//g; s/^installed //p' | tr -s ', ' '[\n*]')

lacking=
for group in "$@"; do
    if [ "$group" = "$(dpkg --print-architecture)" ]; then
        group=native
    fi
    wanted=$(sed -n "s/^$group  *//p" "$table")
    if [ -z "$wanted" ]; then
        echo "mk/packages.txt has no group '$group'" >&2
        exit 2
    fi
    for choices in $wanted; do
        if ! echo "$installed" | grep -qxF "$(echo "$choices" | tr '|' '\n')"; then
            case "$lacking " in
            *" $choices "*) ;;
            *) lacking="$lacking $choices" ;;
            esac
        fi
    done
done
[ -n "$lacking" ] || exit 0

echo "Installing the packages that this machine lacks:$lacking" >&2
sudo=
if [ "$(id -u)" != 0 ]; then
    if ! command -v sudo >/dev/null; then
        echo "That needs root, and there is no sudo. As root, run: $0 $*" >&2
        exit 1
    fi
    sudo=sudo
fi

apt_get() {
    $sudo env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=300 "$@" >&2
}

# The first of A|B that the machine's sources offer.
choose() {
    for name in $(echo "$1" | tr '|' ' '); do
        if LC_ALL=C apt-cache policy "$name" | grep -q 'Candidate: [0-9]'; then
            break
        fi
    done
    echo "$name"
}

# One unreachable source must not keep the others from serving.
apt_get update || true
set --
for choices in $lacking; do
    set -- "$@" "$(choose "$choices")"
done
apt_get install -y --no-install-recommends "$@"
