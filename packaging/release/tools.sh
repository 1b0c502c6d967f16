# Fetches what a release is built against into $work, once. Sourced by scripts/package.
# shellcheck shell=bash disable=SC2154

# OpenSSL reads its configuration, and loads the modules named there, from under the prefix that is
# written into the library. That must be root's on every host, and not the folder of this build.
readonly CARRIED_PREFIX=/usr/lib/railcheck
readonly CONDA_PACKAGES=(
    "sysroot_linux-64=$GLIBC" "sysroot_linux-aarch64=$GLIBC"
    libgcc-devel_linux-64 libgcc-devel_linux-aarch64
    "libssh2>=1.11.1" "openssl=3" libuv libsqlite yaml
)

fetch_conda() {
    rm -rf "$tools"
    CONDA_OVERRIDE_GLIBC=$GLIBC micromamba create --quiet --yes --root-prefix "$work/mamba" \
        --prefix "$tools" --relocate-prefix "$CARRIED_PREFIX" \
        --override-channels --channel conda-forge "${CONDA_PACKAGES[@]}"
    sed -i "s|$CARRIED_PREFIX|$tools|" "$tools"/lib/pkgconfig/*.pc
}

# fetch_source NAME. conda-forge has no archive of jansson, and the distribution's yajl has fixes that
# its last release lacks, so both are built from the distribution's source packages.
# apt gets lists of its own for that: the system's seldom have sources, and belong to root.
fetch_source() {
    local state=$work/apt-$1 origin
    local apt=(apt-get -qq -o Acquire::Retries=3 -o Dir::Etc::SourceList="$state/sources.list"
        -o Dir::Etc::SourceParts=- -o Dir::State::Lists="$state/lists" -o Dir::Cache="$state/cache")

    origin=$(apt-cache madison "lib$1-dev" |
        awk '$NF == "Packages" && !n++ { sub("/", " ", $6); print $5, $6 }')
    [[ $origin ]] || die "apt does not know where $1 comes from; run apt-get update"
    rm -rf "$state" "${work:?}/$1"
    mkdir -p "$state/lists/partial"
    echo "deb-src $origin" >"$state/sources.list"
    "${apt[@]}" update
    (cd "$state" && "${apt[@]}" source --download-only "$1")
    dpkg-source --extract "$state/$1"_*.dsc "$work/$1"
}

# The sysroots lack the headers of rdma-core, which are the same for every architecture. The agent
# takes only declarations from them.
copy_rdma_headers() {
    mkdir -p "$1"
    cp -R /usr/include/infiniband /usr/include/rdma "$1"
}

# configure MACHINE SOURCE BUILD OPTION...
configure() {
    PKG_CONFIG_PATH='' PKG_CONFIG_LIBDIR=$work/$1/lib/pkgconfig:$tools/lib/pkgconfig \
        cmake -S "$2" -B "$3" -G Ninja -DCMAKE_BUILD_TYPE=Release -DMACHINE="$1" -DTOOLS="$tools" \
        -DCMAKE_TOOLCHAIN_FILE="$root/packaging/release/toolchain.cmake" "${@:4}"
}

# build_jansson MACHINE
build_jansson() {
    configure "$1" "$work/jansson" "$work/$1/jansson" -DCMAKE_INSTALL_PREFIX="$work/$1" \
        -DCMAKE_POLICY_VERSION_MINIMUM=3.5 -DJANSSON_BUILD_DOCS=OFF -DJANSSON_EXAMPLES=OFF \
        -DJANSSON_WITHOUT_TESTS=ON
    cmake --build "$work/$1/jansson" --target install
}

# Only the orchestrator needs it.
build_yajl() {
    local version
    version=$(sed -n '1s/.*(\([0-9.]*\).*/\1/p' "$work/yajl/debian/changelog")
    configure x86_64 "$root/packaging/release/yajl" "$work/x86_64/yajl" \
        -DCMAKE_INSTALL_PREFIX="$work/x86_64" -DSOURCE="$work/yajl" -DVERSION="$version"
    cmake --build "$work/x86_64/yajl" --target install
}

# All that the contents of $work depend on, less railcheck's sources.
describe_tools() {
    echo "$GLIBC $work"
    cat "$root"/packaging/release/{tools.sh,toolchain.cmake,yajl/CMakeLists.txt}
}

prepare_tools() {
    local stamp=$work/tools.stamp machine
    cmp -s <(describe_tools) "$stamp" && return
    rm -rf "$work"
    mkdir -p "$work"
    start "fetching from conda-forge" fetch_conda
    start "fetching the source of jansson" fetch_source jansson
    start "fetching the source of yajl" fetch_source yajl
    finish
    for machine in "${MACHINES[@]}"; do
        copy_rdma_headers "$tools/$machine-conda-linux-gnu/sysroot/usr/include"
        start "building jansson for $machine" build_jansson "$machine"
    done
    start "building yajl" build_yajl
    finish
    describe_tools >"$stamp"
}
