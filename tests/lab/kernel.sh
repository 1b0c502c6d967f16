# shellcheck shell=bash
# The guests' kernel: the distribution's own, unpacked into a cache and never installed.
#
# KERNEL is a folder with `image` (what QEMU boots), `root/lib/modules` (every module) and
# `boot-modules` (those needed at boot, uncompressed, with names that sort in load order).

readonly KERNEL_MODULES=(virtio_pci virtio_net 9pnet_virtio 9p overlay ib_uverbs rdma_rxe rdma_ucm ib_umad)

# Prints the version in the package names of the current kernel, such as 6.1.0-18-amd64.
kernel_version() {
    apt-cache "$@" depends linux-image-amd64 linux-image-generic 2>/dev/null |
        sed -n 's/^ *Depends: linux-image-\([0-9].*\)$/\1/p' | sed -n 1p
}

# kernel_download [APT_OPTION...]: fetches the packages into the current folder.
kernel_download() {
    local version name packages=()
    version=$(kernel_version "$@") && [[ -n $version ]] || return 1
    # Debian 12 has all in one package. Ubuntu has Soft-RoCE in modules-extra.
    for name in linux-{image,binary,modules,modules-extra}-"$version"; do
        if [[ $(apt-cache "$@" policy "$name") == "$name:"*'Candidate: '[0-9]* ]]; then
            packages+=("$name")
        fi
    done
    rm -f ./*.deb
    apt-get "$@" -o Acquire::Retries=3 download "${packages[@]}"
}

# The system's package lists may be absent or name a withdrawn kernel, and only root can update them.
kernel_download_afresh() {
    local options=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD/lists")
    mkdir -p lists/partial
    apt-get "${options[@]}" update || true
    kernel_download "${options[@]}"
}

file_number() {
    od -An -t "u$3" -j "$2" -N "$3" "$1" | tr -d ' '
}

# Prints the ELF kernel inside a bzImage, found by the fields of the x86 boot protocol.
kernel_decompress() {
    local start length tool
    start=$((($(file_number "$1" 0x1f1 1) + 1) * 512 + $(file_number "$1" 0x248 4)))
    # The payload ends with four bytes of size, which are no part of the stream.
    length=$(($(file_number "$1" 0x24c 4) - 4))
    case $(od -An -t x1 -j "$start" -N 2 "$1") in
    ' fd 37') tool=xz ;;
    ' 28 b5') tool=zstd ;;
    *) return 1 ;;
    esac
    dd if="$1" iflag=skip_bytes,count_bytes bs=1M skip="$start" count="$length" status=none | "$tool" -dc
}

# An emulated CPU takes seconds to decompress a kernel, so it gets the ELF file where it can boot that.
kernel_make_image() {
    local images=(root/boot/vmlinuz-*)
    [[ -f ${images[0]} ]] || die "the kernel's packages hold no /boot/vmlinuz-*"
    if ! grep -qsx CONFIG_PVH=y root/boot/config-* || ! kernel_decompress "${images[0]}" >image; then
        cp "${images[0]}" image
    fi
}

kernel_make_boot_modules() {
    local version=$1 name path copy count=100
    local resolve=(modprobe --config /dev/null --dirname "$PWD/root" --set-version "$version" --show-depends)
    {
        # Older Soft-RoCE asks the crypto layer for this at run time, so no dependency names it.
        "${resolve[@]}" --quiet crc32_generic || true
        for name in "${KERNEL_MODULES[@]}"; do
            "${resolve[@]}" "$name" || die "kernel $version has no module $name, which the lab needs"
        done
    } >modules.txt
    mkdir boot-modules
    while read -r path; do
        name=${path##*/}
        copy=boot-modules/$((count++))-${name%.ko*}.ko
        case $path in
        *.xz) xz -dc "$path" ;;
        *.zst) zstd -dc "$path" ;;
        *.gz) gzip -dc "$path" ;;
        *) cat "$path" ;;
        esac >"$copy"
    done < <(sed -n 's/^insmod \(.*[^ ]\) *$/\1/p' modules.txt | awk '!seen[$0]++')
}

# Turns the packages in the current folder into a KERNEL folder.
kernel_unpack() {
    local package versions
    for package in ./*.deb; do
        dpkg-deb -x "$package" root
    done
    if [[ -d root/usr/lib/modules ]]; then
        [[ ! -d root/lib ]] || cp -al root/lib/. root/usr/lib
        rm -rf root/lib
        ln -s usr/lib root/lib
    fi
    versions=(root/lib/modules/*)
    depmod -b root "${versions[0]##*/}"
    kernel_make_image
    kernel_make_boot_modules "${versions[0]##*/}"
    rm -rf ./*.deb lists
}

# Sets KERNEL, and fills the cache if it is empty.
kernel_prepare() {
    local cache
    cache=$(realpath -m "${XDG_CACHE_HOME:-$HOME/.cache}/railcheck-lab")
    KERNEL=$cache/kernel
    [[ ! -d $KERNEL ]] || return 0
    mkdir -p "$cache" || die "cannot make the cache $cache; set XDG_CACHE_HOME to a folder of yours"
    (
        flock -w 900 8 || die "another lab has been filling $cache for 15 minutes"
        [[ ! -d $KERNEL ]] || exit 0
        echo "Fetching the guests' kernel into $cache (only this once)" >&2
        rm -rf "$cache/partial"
        mkdir "$cache/partial"
        cd "$cache/partial" || exit
        { kernel_download || kernel_download_afresh; } >apt.log 2>&1 ||
            die "could not download the kernel of Debian or Ubuntu with apt-get:"$'\n'"$(tail apt.log)"
        kernel_unpack
        mv "$cache/partial" "$KERNEL"
    ) 8>"$cache/lock"
}
