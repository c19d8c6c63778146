#!/bin/sh
# Rebuilds the test images with the formats' own tools: squashfs-tools, cpio, zip, xz, bzip2, lz4, zstd,
# u-boot-tools, mtd-utils and binutils.
set -eu
cd "$(dirname "$0")"
out=$PWD
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
cd "$work"

mkdir -p root/bin root/etc/empty
seq 1 2000 > root/bin/numbers
echo hello > root/etc/motd
{ head -c 12288 /dev/zero; echo end; } > root/etc/sparse
ln -s numbers root/bin/link
find root -exec touch -h -d @0 {} +

squash() {
    name=$1
    shift
    mksquashfs root "$out/$name.squashfs" -noappend -quiet -no-progress -all-root -mkfs-time 0 -nopad -b 8K "$@"
}
for compression in gzip lz4 lzma lzo zstd; do squash $compression -comp $compression; done
squash xz -comp xz -Xbcj arm,armthumb -always-use-fragments
squash stored -noI -noD -noF -no-fragments

tar --sort=name --owner=0 --group=0 -b 1 -C root -cf root.tar .
gzip -9nc root.tar > "$out/root.tar.gz"
bzip2 -c root.tar > "$out/root.tar.bz2"
lz4 -9c root.tar > "$out/root.tar.lz4"
xz -c --arm --lzma2 root.tar > "$out/root.tar.xz"
xz -c --format=lzma root.tar > "$out/root.tar.lzma"
zstd -19c root.tar > "$out/root.tar.zst"
(cd root && find . | sort | cpio -o -H newc -R 0:0 --reproducible --quiet) | gzip -9n > "$out/root.cpio.gz"
rm -f "$out"/*.zip
(cd root && zip -qrXy "$out/root.zip" . && zip -qX -P password "$out/locked.zip" etc/motd)
(cd "$out" && zip -qX0 nested.zip root.zip xz.squashfs)

echo kernel > kernel
SOURCE_DATE_EPOCH=0 mkimage -A mips -T multi -C none -d "kernel:$out/root.cpio.gz" "$out/multi.uimage" > /dev/null
mkfs.jffs2 -r root/etc -o "$out/etc.jffs2"
objcopy -I binary -O ihex --change-addresses 0x800f000 root/bin/numbers "$out/numbers.hex"
