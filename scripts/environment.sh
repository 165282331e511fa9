# The other scripts source this file. `prepare EXTRAS` installs the project into $venv, unless it is there.

root=$(cd "$(dirname "$(readlink -f "${BASH_SOURCE[0]}")")/.." && pwd)
venv=$root/.venv

prepare() {
    local wanted stamp=$venv/installed-$1
    wanted="$(cksum < "$root/pyproject.toml") $root"
    [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && return
    if ! python3 -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
        echo "pulp-sim needs python3, version 3.11 or later" >&2
        exit 2
    fi
    mkdir -p "$venv"
    (
        flock 9 2>/dev/null || true # two first runs at once must not both install
        [ "$(cat "$stamp" 2>/dev/null)" = "$wanted" ] && exit
        echo "Installing pulp-sim into $venv"
        python3 -m venv "$venv" &&
            "$venv/bin/python" -m pip install --quiet --disable-pip-version-check --editable "$root[$1]" &&
            # pip compiles only wheels. Under PYTHONDONTWRITEBYTECODE, every start would compile again.
            { "$venv/bin/python" -m compileall -qq "$root/pulp_sim" || true; } &&
            echo "$wanted" > "$stamp"
    ) 9> "$venv/lock" >&2 || exit 2
}
