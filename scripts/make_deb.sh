#!/bin/sh
# make_deb.sh NAME VERSION STAGE FOLDER: turns the files installed under STAGE into a Debian package
# in FOLDER. Its dependencies are worked out from the libraries that its programs are linked to.
set -eu

name=$1
version=$2
stage=$(realpath "$3")
folder=$4
source=$(realpath "$(dirname "$0")/..")
architecture=$(dpkg --print-architecture)
umask 022

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

set -- "$stage/usr/bin/$name"
if [ -d "$stage/usr/lib/$name" ]; then
    set -- "$@" "$stage/usr/lib/$name"/*.so
fi
strip --strip-unneeded "$@"
gzip -9n "$stage/usr/share/man/man1/$name.1"
cat "$source/LICENSE" >"$stage/usr/share/doc/$name/copyright"
if [ "$name" = piview ]; then
    cat >>"$stage/usr/share/doc/$name/copyright" <<END

piview is linked with libbfd and libopcodes, so this binary as a whole is under the GNU General
Public License, version 3 or later: see /usr/share/common-licenses/GPL-3.
END
fi

# dpkg-shlibdeps works only in what looks like a source package.
mkdir "$scratch/debian" "$stage/DEBIAN"
printf 'Source: pi-profiler\n\nPackage: %s\nArchitecture: any\n' "$name" >"$scratch/debian/control"
depends=$(cd "$scratch" && dpkg-shlibdeps --warnings=0 -O "$@")

(cd "$stage" && find usr -type f -exec md5sum {} +) >"$stage/DEBIAN/md5sums"
cat - "$source/packaging/$name.control" >"$stage/DEBIAN/control" <<END
Package: $name
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-The PI Profiler authors} <${DEBEMAIL:-root@localhost}>
Installed-Size: $(du -sk "$stage/usr" | cut -f 1)
Depends: ${depends#shlibs:Depends=}
END
dpkg-deb --root-owner-group --build "$stage" "$folder/${name}_${version}_$architecture.deb"
