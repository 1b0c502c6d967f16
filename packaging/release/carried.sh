# Gathers the libraries that a release carries, with their licences. Sourced by scripts/package.
# shellcheck shell=bash disable=SC2154

# Each library, and the conda package that it comes from.
declare -rA CARRIED=(
    [libssh2.so.1]=libssh2 [libcrypto.so.3]=openssl [libz.so.1]=libzlib
    [libuv.so.1]=libuv [libsqlite3.so.0]=libsqlite [libyaml-0.so.2]=yaml
)

# carry_libraries FOLDER
carry_libraries() {
    local library
    mkdir -p "$1"
    for library in "${!CARRIED[@]}"; do
        strip --strip-unneeded -o "$1/$library" "$(readlink -f "$tools/lib/$library")"
        chmod 644 "$1/$library"
    done
}

write_heading() {
    printf '\n\n==== %s ====\n\n' "$*"
}

# write_conda_notice PACKAGE
write_conda_notice() {
    local record=("$tools/conda-meta/$1"-[0-9]*.json) licences
    write_heading "$(jq -r '"\(.name) \(.version) (\(.license))"' "${record[0]}")"
    licences=$(jq -r .extracted_package_dir "${record[0]}")/info/licenses
    if [[ $1 == libsqlite ]]; then
        echo "SQLite is in the public domain."
    else
        cat "$licences"/*
    fi
}

write_notices() {
    local package
    cat "$root/LICENSE"
    printf '\nThis release also carries the libraries below: jansson and yajl inside the programs,\n'
    printf 'and the others in lib/railcheck.\n'
    write_heading "jansson $(sed -n 's/^Version: //p' "$work/x86_64/lib/pkgconfig/jansson.pc") (MIT)"
    cat "$work/jansson/LICENSE"
    write_heading "yajl $(sed -n 's/^Version: //p' "$work/x86_64/lib/pkgconfig/yajl.pc") (ISC)"
    cat "$work/yajl/COPYING"
    for package in $(printf '%s\n' "${CARRIED[@]}" | sort); do
        write_conda_notice "$package"
    done
}
