#!/bin/sh
# Run as root on a guest of the lab. Starts an sshd on port 2222 whose logins find another system:
#   x86_64 SYSROOT    a root with busybox and only the C library of SYSROOT
#   aarch64 SYSROOT   uname says aarch64, and such programs run under qemu-user with that library;
#                     /run/foreign/emulated lists the first argument of each
#   stop              undoes either
set -eu

state=/run/foreign
binfmt=$state/binfmt
PATH=/usr/sbin:/usr/bin:/sbin:/bin

# Its mounts belong to the namespace of this sshd, and end with it.
start_sshd() {
    /usr/sbin/sshd -f /etc/lab/sshd_config -E /run/sshd.log -p 2222 -o PidFile=$state/pid "$@"
}

start_x86_64() {
    mkdir $state/root
    mount -t tmpfs -o mode=755 tmpfs $state/root
    cd $state/root
    mkdir -p bin lib64 proc sys dev home/lab
    mkdir -m 1777 tmp
    mount --bind $state/lib64 lib64
    for folder in proc sys dev; do
        mount --rbind /$folder $folder
    done
    cp /bin/busybox bin
    chroot . /bin/busybox --install -s /bin
    printf '#!/bin/sh\nexec /bin/sh "$@"\n' | install /dev/stdin bin/bash
    start_sshd -o ChrootDirectory=$state/root
}

start_aarch64() {
    printf '#!/bin/sh\necho aarch64\n' | install /dev/stdin $state/uname
    mount --bind $state/uname /usr/bin/uname
    start_sshd -o SetEnv=QEMU_LD_PREFIX=$state
}

register_qemu() {
    install -m 666 /dev/null $state/emulated
    # qemu opens /proc/self/exe by the program's name, which must outlast the agent's own file.
    install /dev/stdin $state/qemu <<'END'
#!/bin/sh
echo "$2" >>/run/foreign/emulated
exec 9<"$1"
shift
exec qemu-aarch64 /proc/self/fd/9 "$@"
END
    # Of the ELF header, only the magic number and the machine count.
    skipped='\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00'
    modprobe binfmt_misc
    mkdir $binfmt
    mount -t binfmt_misc binfmt_misc $binfmt
    printf ':aarch64:M::%s:%s:%s:' "\x7fELF$skipped\xb7\x00" \
        "\xff\xff\xff\xff$skipped\xff\xff" $state/qemu >$binfmt/register
}

case $1 in
stop)
    [ ! -s $state/pid ] || kill "$(cat $state/pid)"
    [ ! -e $binfmt/aarch64 ] || { echo -1 >$binfmt/aarch64 && umount $binfmt; }
    rm -rf $state "$0"
    ;;
x86_64 | aarch64)
    # The sysroot itself may be where only root can read it.
    mkdir -p $state/lib64
    ln -s lib64 $state/lib
    (cd "$2/lib64" && cp -L ld-linux* libc.so.6 libm.so.6 libdl.so.2 libpthread.so.0 $state/lib64)
    [ "$1" = x86_64 ] || register_qemu
    unshare --mount sh "$0" "start_$1"
    ;;
start_*) "$1" ;;
esac
